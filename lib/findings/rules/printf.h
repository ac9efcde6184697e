#pragma once

#include "findings/rule.h"

namespace ptxi::findings {

inline constexpr Topic kPrintfRules = {
    "printf",
    {
        {"unsupported-printf-conversion", FindingKind::PrintfFormat, Severity::Warning, Consequence::Continues,
         "The device's printf knows only the sizes h, l and ll, and takes no precision from an argument. With %zu, "
         "%hhd, %Lf or .* it prints garbage, for the later arguments too.",
         "CUDA C++ Programming Guide, Formatted Output; an H200 printed garbage"},
        {"too-many-printf-arguments", FindingKind::PrintfFormat, Severity::Warning, Consequence::Continues,
         "The device's printf takes at most 32 arguments after the format.",
         "CUDA C++ Programming Guide, Formatted Output; an H200 printed garbage"},
    }};

} // namespace ptxi::findings

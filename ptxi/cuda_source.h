#pragma once

#include "findings/finding.h"

namespace ptxi::cli {

inline bool isCudaPath(std::string_view path) { return path.ends_with(".cu"); }

/// Whether C++ text defines `main`, going by the text alone.
bool definesMain(std::string_view text);

/// For PTX that the user never saw: the finding at its line of CUDA C++, with the instruction in a note. As
/// `toDiagnostic` gives it, if there is no line information.
Diagnostic atSourceLine(const findings::Finding& finding);

} // namespace ptxi::cli

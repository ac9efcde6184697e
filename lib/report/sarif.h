#pragma once

#include "report/report.h"

namespace ptxi::report {

/// The findings as SARIF 2.1.0. Suppressed ones are left out, because code scanning would raise alerts for them.
std::string sarifText(const Report& report);

} // namespace ptxi::report

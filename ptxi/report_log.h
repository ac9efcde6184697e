#pragma once

// The processes of one `ptxi exec` leave their reports in one file. A process appends its whole report whenever it has
// news, because it may crash next, and its last one counts.

#include "report/report.h"

namespace ptxi::cli {

/// `process` is a name without spaces. Throws Error.
void appendToReportLog(const std::string& path, const std::string& process, const report::Report& report);

struct MergedReports {
  report::Report report;
  /// The findings that only processes with a standard error of their own have shown, as tests under ctest do.
  std::string unseenText;
};

MergedReports mergeReportLog(const std::string& path);

} // namespace ptxi::cli

#pragma once

// `ptxi exec` starts the program with ptxi's CUDA libraries loaded, and the kernels run in the program's own process.
// The two talk through the environment.

#include "ptxi/options/execution_options.h"
#include "ptxi/reporting.h"
#include "ptxi/tracing.h"

namespace ptxi::cli {

/// The options: each one's name and value, with a separator after both.
inline constexpr const char* kOptionsVariable = "PTXI_EXEC_OPTIONS";
inline constexpr char kOptionSeparator = '\x1f';
/// A file to which the libraries append a digit for each Status that they come to.
inline constexpr const char* kStatusFileVariable = "PTXI_EXEC_STATUS";
/// The file of report_log.h.
inline constexpr const char* kReportLogVariable = "PTXI_EXEC_REPORTS";

/// The options of `ptxi exec`.
struct ProgramOptions {
  ExecutionOptions execution;
  Tracing tracing;
  Reporting reporting;
  bool quiet = false;
  bool leaks = false;

  void declare(OptionTable& options) {
    execution.declare(options);
    reporting.declare(options, execution.policy);
    options.flag("leaks", "Warn of memory that the program allocates and never frees", leaks);
    options.section("Output");
    options.flag("quiet", "Leave out the summary line", quiet);
    tracing.declare(options);
    execution.declareLimits(options);
  }
};

} // namespace ptxi::cli

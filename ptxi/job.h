#pragma once

#include "launch/instance.h"

#include "ptxi/options/execution_options.h"
#include "ptxi/terminal/progress.h"
#include "support/files.h"

namespace ptxi::cli {

/// What `ptxi run` was asked to do, once its options and files have been read.
struct Job {
  launch::Plan plan;
  ExecutionOptions execution;
  bool quiet = false;
  bool silent = false; ///< An output takes standard output, so not even printf's text may go there.

  bool compiled = false; ///< The user wrote CUDA C++, and has not seen the PTX.

  std::unique_ptr<launch::Instance> load(const arch::Arch& arch) const;

  /// Shows the findings, and why the launch ended early if it did.
  void showOutcome(const schedule::Outcome& outcome) const;
  /// In the file that the user wrote.
  unsigned lineOf(const findings::Finding& finding) const;
  /// "clean", "1 error and 2 warnings", "stopped early".
  std::string verdict(const schedule::Outcome& outcome) const;
};

/// `--arch A,B`: runs the job under each, and prints the verdicts and the differences side by side.
Status compareArchs(Job& job, std::span<const arch::Arch> archs);

} // namespace ptxi::cli

#pragma once

#include "launch/spec.h"
#include "ptxi/options/execution_options.h"
#include "ptxi/reporting.h"
#include "ptxi/tracing.h"
#include "toolchain/input_kind.h"

namespace ptxi::cli {

/// A file that `ptxi run` hands to the REPL's machinery, with the options that apply to it.
struct PasteJob {
  std::shared_ptr<const SourceFile> source;
  launch::Spec spec;
  ExecutionOptions execution;
  bool quiet = false;
  bool silent = false; ///< As in Job.

  std::vector<Save> saves;
};

/// Whether the file holds inline assembly or a script of the REPL; or loose lines of PTX whose only results are their
/// registers, when no option asks for a whole launch. Throws Error for an option that a paste cannot take.
bool isPaste(const SourceFile& source, toolchain::InputKind kind, const Operands& operands);

/// Throws Error.
Status runPaste(const PasteJob& job, Tracing& tracing, Reporting& reporting, Outputs& outputs);

} // namespace ptxi::cli

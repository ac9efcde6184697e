#pragma once

// `ptxi run FILE.cu`. The flags after `--` go to the compiler. Everything here throws Error.

#include "ptxi/options/execution_options.h"
#include "toolchain/input_kind.h"

namespace ptxi::cli {

/// The file has a `main`, and the command line does not ask to launch one of its kernels instead.
bool runsAsProgram(toolchain::InputKind kind, const Operands& operands);

/// Builds it, and hands it to `ptxi exec` with the options.
Status runCudaProgram(const SourceFile& source, const Operands& operands, const ExecutionOptions& execution);

/// The PTX of its kernels.
std::shared_ptr<const SourceFile> compileCudaKernels(const SourceFile& source, const Operands& operands,
                                                     const ExecutionOptions& execution);

} // namespace ptxi::cli

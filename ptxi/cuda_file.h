#pragma once

// `ptxi run FILE.cu`. The flags after `--` go to the compiler. Everything here throws Error.

#include "ptxi/options/execution_options.h"

namespace ptxi::cli {

/// It has a `main`, and the command line does not ask to launch one of its kernels instead.
bool isProgram(const SourceFile& source, const Operands& operands);

/// Builds it, and hands it to `ptxi exec` with the options.
Status runCudaProgram(const SourceFile& source, const Operands& operands, const ExecutionOptions& execution);

/// The PTX of its kernels.
std::shared_ptr<const SourceFile> compileCudaKernels(const SourceFile& source, const Operands& operands,
                                                     const ExecutionOptions& execution);

} // namespace ptxi::cli

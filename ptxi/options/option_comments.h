#pragma once

#include "launch/spec.h"
#include "ptxi/options/execution_options.h"

namespace ptxi::cli {

/// What a file's `// ptxi: OPTIONS` lines ask for.
struct FileOptions {
  launch::Spec spec;
  ExecutionOptions execution;
  Operands operands; ///< The lines that are for all kernels, as they were written.
};

/// A line with --kernel and those after it are for that kernel alone; lines before any are for all. `kernel` is the
/// user's choice among those of `module`; if it is empty or there is no module yet, the first --kernel stands. Paths
/// start from `folder`. Throws Error.
FileOptions readOptionComments(const SourceFile& file, const std::string& folder, const ir::Module* module,
                               const std::string& kernel);

} // namespace ptxi::cli

#pragma once

#include "lower/program.h"

namespace ptxi::lower {

/// Turns a kernel, and all that it can call, into ops. Throws Error if it cannot run.
std::unique_ptr<machine::Kernel> lowerKernel(const Program& program, std::uint32_t entry,
                                             std::uint32_t dynamicSharedBytes, const Options& options);

} // namespace ptxi::lower

#pragma once

#include "ir/module.h"

namespace ptxi::runtime {

/// The index of the kernel with that name: mangled, demangled, or demangled without its parameters. An empty name picks
/// the only kernel. Throws Error, which lists the kernels.
std::uint32_t findKernel(const ir::Module& module, std::string_view name = {});

} // namespace ptxi::runtime

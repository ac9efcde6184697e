#pragma once

// PTX lets ptxas turn a `mul` and an `add` or `sub` into one `fma` if neither names a rounding mode. The interpreter
// never does, so a GPU's last bits can differ there.

#include "ir/module.h"
#include "support/diagnostic.h"

namespace ptxi::gpu {

/// A note on the first such pair in the functions (indices into Module::functions), if they have any.
std::optional<Diagnostic> noteFusablePairs(const ir::Module& module, std::span<const std::uint32_t> functions);

} // namespace ptxi::gpu

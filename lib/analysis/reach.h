#pragma once

#include "arch/arch.h"
#include "ir/module.h"

namespace ptxi::analysis {

/// What a kernel can get to, as ascending indices into its module.
struct Reach {
  std::vector<std::uint32_t> functions;
  std::vector<std::uint32_t> variables;
  /// Whether it asks where the reserved shared memory is.
  bool reservedShared = false;
};

/// An indirect call reaches every function whose address the module takes.
Reach reachOf(const ir::Module& module, std::uint32_t kernel);

/// Throws Error if the kernel can reach what ptxi or the architecture lacks, or a function that nothing defines.
void requireRunnable(const ir::Module& module, const Reach& reach, const arch::Arch& arch);

} // namespace ptxi::analysis

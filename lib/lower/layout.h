#pragma once

#include "analysis/reach.h"
#include "machine/code.h"

#include <unordered_map>

// Where variables lie. Gaps between them turn an overrun into a finding rather than a neighbour's corruption.
namespace ptxi::lower {

/// For the shared variables and the kernel's parameters, by index in Module::variables: the address in their own space.
using Placement = std::unordered_map<std::uint32_t, machine::Address>;

/// Lays out the parameters and the shared memory of `kernel`. Throws Error if the architecture has no room for them.
Placement placeKernelVariables(machine::Kernel& kernel, const ir::Function& entry, const analysis::Reach& reach,
                               const arch::Arch& arch);

/// Lays out `variables`, in ascending order, in the frame of `routine`. Throws Error if they do not fit.
void placeLocals(machine::Routine& routine, const ir::Module& module, std::span<const std::uint32_t> variables,
                 const arch::Arch& arch);

} // namespace ptxi::lower

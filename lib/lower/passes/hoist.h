#pragma once

#include "lower/row_pools.h"
#include "machine/warp/warp.h"

// Much of a short kernel is the same for every warp, or for every block: parameters, constants, and arithmetic on %tid
// or on %ctaid. Such a register moves out of the frame and is computed once. Its op stays, and still counts as a step.
namespace ptxi::lower {

/// For a kernel whose routines are lowered and analysed, and whose constants are in place.
void hoistInvariants(machine::Kernel& kernel, SharedRows& rows);

/// Runs hoisted ops for a warp that has not begun.
void computeHoisted(machine::Warp& warp, std::span<const machine::Op* const> ops);

} // namespace ptxi::lower

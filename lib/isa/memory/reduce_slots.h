#pragma once

#include "isa/memory/reduction.h"
#include "machine/memory/access.h"

namespace ptxi::isa {

/// Combines each lane's `slots` into the `access.size` bytes at its address in global memory, as red does. The op must
/// order blocks, since this takes no lock.
void reduceSlots(machine::Warp& warp, const machine::Op& op, LaneMask lanes, const machine::Access& access,
                 const machine::LaneAddresses& addresses, std::span<const machine::Slot> slots, Reduction reduction);

} // namespace ptxi::isa

#pragma once

#include "machine/grid.h"

// The values of special registers.
namespace ptxi::lower {

/// The bytes from shared address 0 that cooperative groups use for tiles of several warps, as on an H200.
inline constexpr std::uint32_t kReservedSharedInUse = 288;

bool variesByThread(ir::Special special);

bool variesByBlock(ir::Special special);

/// For the clocks, which count the warp's steps: how far the count is shifted right.
std::optional<unsigned> clockShiftOf(ir::Special special);

/// Fills the rows that stay the same while the block's objects serve one block after another.
void fillLastingSpecials(machine::Block& block);
/// Fills those that depend on where in the grid the block is.
void fillPositionSpecials(machine::Block& block);

} // namespace ptxi::lower

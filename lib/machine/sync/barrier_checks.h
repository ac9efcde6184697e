#pragma once

#include "machine/sync/barrier.h"

// The rules that a warp can break when it arrives at a block's barrier.
namespace ptxi::machine {

inline BarrierMode modeOf(const Op& op) { return unpackFlags<BarrierMode>(op.flags); }

/// All threads at an aligned barrier without a count must be at the same instruction. The first to come sets it.
void checkSameInstruction(Warp& warp, const LaneGroup& group, Barrier& barrier);

/// The arrivals of one phase must agree on the count and on any reduction, and come from different warps.
void checkAgainstEarlierArrivals(Warp& warp, const LaneGroup& group, const Barrier& barrier);

/// Reports the lanes that went past the group's aligned barrier, if there are any.
void reportSkippers(Warp& warp, const LaneGroup& group);

/// Reports that only the group has reached its barrier. If the warp `hangs` for it, that ends the launch.
void reportDividedWarp(Warp& warp, const LaneGroup& group, bool hangs);

} // namespace ptxi::machine

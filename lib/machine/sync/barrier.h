#pragma once

#include "machine/block.h"

namespace ptxi::machine {

/// Op::flags of a barrier instruction. Its sources are the barrier, then any count, then any predicate.
struct BarrierMode {
  enum class Action : std::uint8_t { Sync, Arrive, Count, And, Or };

  Action action = Action::Sync;
  bool aligned = true;
  bool counted = false;
};

/// The handler of bar and barrier in all their forms.
const Op* arriveAtBarrier(Warp& warp, const Op& op, LaneMask lanes);

/// The same, but quicker, for a plain sync without a count whose barrier is the same in all lanes.
const Op* syncWholeWarp(Warp& warp, const Op& op, LaneMask lanes);

/// Lets the warp arrive, if all its live lanes have now gathered at one barrier.
void completeGathering(Warp& warp);

/// For a warp in which nothing can go on, while some lanes wait for the others at a barrier. Reports that; then lets
/// those lanes stand for the warp where the architecture does, and otherwise ends the launch.
void forceGathering(Warp& warp);

/// Releases the barriers that were waiting only for warps that have exited.
void releaseAfterExit(Block& block);

} // namespace ptxi::machine

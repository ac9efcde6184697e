#pragma once

#include "machine/warp/warp.h"

// Lanes arrive at a collective, and it completes when all that it names are there. Its semantics are Flow::Custom.
namespace ptxi::machine {

/// `arrive`, for masks that are not simply the lanes that are there.
const Op* arriveApart(Warp& warp, const Op& op, LaneMask lanes, const Slot& masks, Completion complete);

/// For an op whose lanes name each other in the row `masks`. Applies the architecture's rule for member masks.
inline const Op* arrive(Warp& warp, const Op& op, LaneMask lanes, const Slot& masks, Completion complete) {
  const LaneMask* named = warp.row<LaneMask>(masks);
  LaneMask differences = warp.frame->undefined[masks.row] & lanes;
  if (isUniform(masks))
    differences |= named[0] ^ lanes;
  else
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      differences |= (named[lane] ^ lanes) & laneSelector<LaneMask>(lanes, lane);
  if (differences != 0)
    return arriveApart(warp, op, lanes, masks, complete);
  const Party party{&op, warp, lanes};
  complete(warp, {&party, 1});
  return op.next();
}

/// For an `.aligned` op, which all lanes of the warp that have not exited must execute. They complete as one party.
const Op* arriveAligned(Warp& warp, const Op& op, LaneMask lanes, Completion complete);

/// Completes the collectives that no longer lack anyone.
void completeCollectives(Warp& warp);

/// Ends the launch if lanes of a warp in which nothing can go on wait at a collective.
void faultOnStuckCollective(Warp& warp);

} // namespace ptxi::machine

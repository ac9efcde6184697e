#pragma once

#include "machine/warp/warp.h"

namespace ptxi::schedule {

/// Runs the warp's running group, and those that follow it at a branch or a join, until the scheduler has to choose.
/// For step observers, for slices that may end anywhere and under an Interleaver, it goes an instruction at a time.
/// Returns false if an observer paused it; none is asked about the first instruction when `resuming`.
bool runGroup(machine::Warp& warp, bool resuming);

/// Whether any of the lanes, whose registers are `rows`, is about to execute an event.
inline bool standsAtEvent(const machine::Rows& rows, LaneMask lanes, const machine::Op& op) {
  return isEvent(op.detail->semantics.exposure) && (!op.guarded || (rows.predicate(op.guard) & lanes) != 0);
}

} // namespace ptxi::schedule

#pragma once

#include "machine/warp/warp.h"

namespace ptxi::schedule {

/// Runs the warp's running group, and those that follow it at a branch or a join, until the scheduler has to choose.
/// For step observers, and for slices that may end anywhere, it goes an instruction at a time. Returns false if an
/// observer paused it; none is asked about the first instruction when `resuming`.
bool runGroup(machine::Warp& warp, bool resuming);

} // namespace ptxi::schedule

#pragma once

#include "machine/warp.h"

namespace ptxi::exec {

/// Runs the warp's running group, and those that follow it at a branch or a join, until the scheduler has to choose.
void runGroup(machine::Warp& warp);

/// The same, an instruction at a time, for step observers and for slices that may end anywhere. Returns false if an
/// observer paused it; none is asked about the first instruction when `resuming`.
bool stepGroup(machine::Warp& warp, bool resuming);

} // namespace ptxi::exec

#pragma once

#include "machine/grid.h"

namespace ptxi::schedule {

enum class Turn : std::uint8_t {
  Worked,
  Spun,    ///< It only went round loops that saw nothing new.
  Blocked, ///< No lane could run.
  Paused,  ///< An observer stopped it before an instruction.
};

/// Runs a warp until its lanes have exited, must wait, spin, or reach `warp.sliceEnd`. This is where the architecture's
/// scheduling policy chooses among lane groups. `resuming` continues a turn that was paused.
Turn takeTurn(machine::Warp& warp, bool resuming);

// For the Interleaver, which cuts a turn into transitions.

/// Finishes whatever a warp that has begun was waiting for, and returns whether it can run.
bool canRun(machine::Warp& warp);
/// The lanes of those of its groups that can take turns.
LaneMask schedulableLanes(const machine::Warp& warp);
/// Runs a warp that can run through at most one event, and on until all its ready groups stand before another. It stops
/// sooner if a group spins, or at `warp.sliceEnd`.
Turn runToNextEvent(machine::Warp& warp, bool resuming);

} // namespace ptxi::schedule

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

} // namespace ptxi::schedule

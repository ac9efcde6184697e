#pragma once

#include "machine/code.h"

// Questions about single ops of a routine whose branches have their targets. Each call walks the routine afresh.
namespace ptxi::analysis {

/// Whether some path from `from` reads the row before anything overwrites it in all lanes.
bool isLiveAt(const machine::Routine& routine, std::uint32_t row, const machine::Op& from);

/// For each op, the ops of the outermost loop around it; none if no backward branch can lead to it again.
std::vector<std::span<const machine::Op>> outermostLoops(const machine::Routine& routine);

} // namespace ptxi::analysis

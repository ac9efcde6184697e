#pragma once

#include "machine/block.h"
#include "trace/listing.h"

namespace ptxi::trace {

/// Why and for whom the `lanes` of a group wait at an instruction.
Wait waitOf(const machine::Warp& warp, const machine::LaneGroup& group, LaneMask lanes, const ListedInstruction& at);

} // namespace ptxi::trace

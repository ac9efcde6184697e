#pragma once

#include "ir/instruction.h"

namespace ptxi::isa {

/// The lane that a shuffle asks for. If it is out of range, the asking lane keeps its own value.
struct ShuffleSource {
  int lane;
  bool inRange;
};

/// `b` and `c` are the values of those operands in the asking lane.
ShuffleSource shuffleSourceOf(const ir::Instruction& shuffle, int lane, std::uint32_t b, std::uint32_t c);

} // namespace ptxi::isa

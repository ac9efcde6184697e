#pragma once

#include "native/graph.h"

namespace ptxi::native {

/// How many vector registers the steps may use. With AVX2 the assembler needs the last three for itself.
inline constexpr unsigned kAvx512Vectors = 32;
inline constexpr unsigned kAvx2Vectors = 13;

/// A node whose values have their registers: vector registers, or mask registers for masks.
struct Step {
  Opcode opcode = Opcode::Move;
  bool wide = false;
  std::uint8_t result = 0;
  std::array<std::uint8_t, 3> arguments{};
  std::uint64_t immediate = 0;
};

struct Steps {
  std::vector<Step> steps;
  std::uint32_t stackBytes = 0;
};

/// Gives registers to all that the wanted stores need, and leaves the rest of the graph out. `wanted` has an entry for
/// each node.
Steps allocateRegisters(const Graph& graph, const std::vector<bool>& wanted);

} // namespace ptxi::native

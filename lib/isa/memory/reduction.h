#pragma once

#include "ir/instruction.h"

namespace ptxi::isa {

/// How atom, red, redux and the asynchronous reductions combine two values.
struct Reduction {
  enum class Operator : std::uint8_t { Add, Min, Max, Increment, Decrement, And, Or, Xor, Exchange, CompareAndSwap };

  Operator op = Operator::Add;
  ir::Type type = ir::Type::U32;
  bool keepsSubnormals = false; ///< .noftz
};

/// From the modifiers, and the last of the types.
Reduction reductionOf(const ir::Instruction& instruction);

/// The new value, for every operator but CompareAndSwap. In global memory, an f32 sum drops subnormals by default.
std::uint64_t reduce(Reduction reduction, std::uint64_t old, std::uint64_t value, bool inGlobalMemory = false);

} // namespace ptxi::isa

#pragma once

// What the floating-point families share: types as formats, modifiers as a mode, and the slow but general handler.

#include "isa/table/lanewise.h"
#include "numeric/gpu_float.h"

namespace ptxi::isa {

/// The format of a floating-point type, or of each element of a packed one.
numeric::Format formatOf(ir::Type type);

/// Whether a floating-point type holds two numbers.
bool isFloatPair(ir::Type type);

numeric::FloatMode floatModeOf(const Instruction& instruction);

/// Whether it is a floating-point `mul`, `add` or `sub` without a rounding mode, which ptxas may fuse with another.
bool leavesRoundingOpen(const Instruction& instruction);

/// The mnemonic of such an instruction with `.rn`, which gives the same result and forbids fusing.
std::string withRoundingPinned(const Instruction& instruction);

/// Element 0 or 1 of a register.
constexpr numeric::Bits elementOf(numeric::Format format, std::uint64_t word, unsigned index) {
  return word >> index * format.width() & (format.signBit() | format.nan());
}

namespace detail {

struct SoftFlags {
  numeric::Format format;
  numeric::FloatMode mode;
  bool pair;
};

template <auto Operation, class... Words>
struct SoftLane {
  using Word = std::common_type_t<Words...>;

  static Word run(Words... operands, Flags<SoftFlags> flags) {
    const auto element = [&](unsigned index) {
      return Operation(flags->format, elementOf(flags->format, operands, index)..., flags->mode);
    };
    return static_cast<Word>(flags->pair ? element(0) | element(1) << 16 : element(0));
  }
};

template <auto Operation, class Word>
Semantics softFloatOn(const SoftFlags& flags) {
  using numeric::Format, numeric::FloatMode;
  if constexpr (std::is_invocable_v<decltype(Operation), Format, Word, FloatMode>)
    return scalar<SoftLane<Operation, Word>::run>({}, flags);
  else if constexpr (std::is_invocable_v<decltype(Operation), Format, Word, Word, FloatMode>)
    return scalar<SoftLane<Operation, Word, Word>::run>({}, flags);
  else
    return scalar<SoftLane<Operation, Word, Word, Word>::run>({}, flags);
}

} // namespace detail

/// Runs an operation of numeric::gpu on the instruction's type, with all of its modifiers.
template <auto Operation>
Semantics softFloat(const Instruction& instruction) {
  const ir::Type type = instruction.type();
  const detail::SoftFlags flags{formatOf(type), floatModeOf(instruction), isFloatPair(type)};
  return type == ir::Type::F64 ? detail::softFloatOn<Operation, std::uint64_t>(flags)
                               : detail::softFloatOn<Operation, std::uint32_t>(flags);
}

} // namespace ptxi::isa

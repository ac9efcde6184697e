#pragma once

#include "isa/table/form.h"

namespace ptxi::machine {

/// The operations that superinstructions and native code are made of. Types and modifiers are the instruction's.
enum class Primitive : std::uint8_t {
  None,
  // On bits, and on predicates.
  Copy,
  And,
  Or,
  Xor,
  Not,
  LookUp3,
  Select,
  Pack,   ///< Two halves into a whole.
  Unpack, ///< And back.
  Permute,
  ShiftLeft,
  ShiftRight,
  FunnelShiftLeft,
  FunnelShiftRight,
  ExtractField,
  // On integers and floats alike.
  Add,
  Subtract,
  Multiply,
  MultiplyAdd,
  Divide,
  Negate,
  Absolute,
  Minimum,
  Maximum,
  Compare, ///< Its flags are an isa::Comparison.
  Convert,
  // On integers.
  MultiplyHigh,
  MultiplyWide,
  MultiplyAddWide,
  Remainder,
  DotProduct,
  // On floats.
  Reciprocal,
  SquareRoot,
  ConvertPair,
  // On addresses.
  ToGeneric, ///< Its flags are the window.
  FromGeneric,
  // Of auxiliary ops.
  Extend,       ///< Its flags are an isa::Extension.
  FrameAddress, ///< Its flags are the offset.
};

} // namespace ptxi::machine

namespace ptxi::isa {

using machine::Primitive;

/// The low bits of a value, extended.
struct Extension {
  std::uint8_t bits;
  bool isSigned;
};

inline Semantics as(Primitive primitive, Semantics semantics) {
  semantics.primitive = primitive;
  return semantics;
}

/// The same for a row of the table.
template <Primitive Name, auto Select>
Semantics as(const Instruction& instruction) {
  return as(Name, Select(instruction));
}

} // namespace ptxi::isa

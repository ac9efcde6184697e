#pragma once

#include "ir/instruction.h"

#include <algorithm>

// How elements of four and six bits are held. Registers and tensor memory give each a byte, except under the kinds
// mxf4 and mxf4nvf4. Shared memory packs sixteen at the start of 16 bytes.
namespace ptxi::isa {

/// A product takes an .e2m1 from the middle of its byte, and the six-bit types from the bottom.
inline constexpr unsigned kE2m1Inset = 2;

/// The width of an element in shared memory, for an instruction that may widen elements to bytes.
inline unsigned packedElementBits(const ir::Instruction& instruction) {
  return instruction.has("b4x16_p64") ? 4 : (instruction.has("b6x16_p32") ? 6 : 8);
}

/// A row's check: the formats of such an instruction are in order.
inline std::string checkPackedFormats(const ir::Instruction& instruction) {
  const auto& words = instruction.mnemonic->modifiers;
  const auto source = std::ranges::find(words, packedElementBits(instruction) == 4 ? "b4x16_p64" : "b6x16_p32");
  return std::find(source, words.end(), "b8x16") == words.end() ? "" : "the destination's format .b8x16 comes first";
}

} // namespace ptxi::isa

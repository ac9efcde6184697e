#pragma once

#include "isa/alu/float_mode.h"

namespace ptxi::isa {

/// The flags of a cvt.
struct Conversion {
  ir::Type to;
  ir::Type from;
  numeric::FloatMode mode;

  bool operator==(const Conversion&) const = default;
};

inline Conversion conversionOf(const Instruction& instruction) {
  return {instruction.type(0), instruction.type(1), floatModeOf(instruction)};
}

/// `general` converts lane by lane, and has a Conversion as its flags. This makes it the reference of a vectorised
/// handler, if the conversion has one. That is so for most that have a type of at most 16 bits on either side.
Semantics withSmallTypesVectorised(Semantics general);

} // namespace ptxi::isa

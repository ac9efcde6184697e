#pragma once

#include "isa/table/form.h"

// What lowering puts around an instruction whose operands are not plain rows of its types.
namespace ptxi::isa {

/// Copies one row into another of any width, extending from `type`.
Semantics resizing(ir::Type type);

/// `register + constant` for an operand of `type`.
Semantics offsetting(ir::Type type, std::uint64_t constant);

/// The address of `array[index]`, from the array's address and an index of `type`.
Semantics indexing(ir::Type type, std::uint32_t elementBytes);

/// The address of the local variable at `offset` from the frame's base.
Semantics framing(std::uint64_t offset);

/// The clock, shifted right.
Semantics clocking(unsigned shift);

} // namespace ptxi::isa

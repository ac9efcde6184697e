#pragma once

#include "isa/table/form.h"

namespace ptxi::isa {

Semantics groupProduct(const Instruction& instruction);
Semantics waitForProducts(const Instruction& instruction);

/// The last operands of a product, as far as it has them: the scales of A and B, and whether each is transposed.
std::span<const ir::Operand> factorOptionsOf(const Instruction& product);

// A product reaches its accumulator when it is waited for. But compilers move accumulators that are in flight between
// registers, and through local memory in a debug build, and ptxas makes that work. So such a copy completes it too.

/// Whether the instruction is a copy of that kind; for a generic load or store, that depends on its address.
bool mayCopyRegisters(const Instruction& instruction);

/// What lowering puts before such an instruction. Its sources are the generic address, if any, then the accumulators.
Semantics awaitingAccumulators();

} // namespace ptxi::isa

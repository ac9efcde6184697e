#pragma once

#include "ir/instruction.h"

namespace ptxi::gpu {

/// Calls `visit(operand)` for each register that the instruction writes, in the order written.
template <class Visit>
void forEachDestination(const ir::Instruction& instruction, Visit visit) {
  for (const ir::Operand& operand : instruction.operands) {
    if (operand.written && operand.is(ir::Operand::Kind::Register))
      visit(operand);
    if (!operand.is(ir::Operand::Kind::Address))
      for (const ir::Operand& element : operand.elements)
        if ((operand.written || element.written) && element.is(ir::Operand::Kind::Register))
          visit(element);
  }
}

} // namespace ptxi::gpu

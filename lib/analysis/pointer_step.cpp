#include "analysis/pointer_step.h"

#include <span>

namespace ptxi::analysis {
namespace {

PointerStep::Kind stepKindOf(const ir::Instruction& instruction) {
  switch (instruction.effects->flow) {
  case ir::ValueFlow::Loaded:
  case ir::ValueFlow::Shuffled:
  case ir::ValueFlow::Returned: return PointerStep::Kind::Receives;
  case ir::ValueFlow::Compared: return PointerStep::Kind::Compares;
  default:
    return instruction.operandIn(ir::Role::Carried) != nullptr ? PointerStep::Kind::Carries
                                                               : PointerStep::Kind::Computes;
  }
}

} // namespace

PointerStep pointerStepOf(const ir::Instruction& instruction) {
  PointerStep step{stepKindOf(instruction)};
  for (std::size_t position = 0; position < instruction.operands.size(); ++position) {
    const ir::Operand& operand = instruction.operands[position];
    if (operand.is(ir::Operand::Kind::Address) || (operand.written && !operand.read))
      continue;
    for (const ir::Operand& value : operand.elements.empty() ? std::span(&operand, 1) : std::span(operand.elements))
      if (value.read || !value.written)
        step.sources.push_back({&value, instruction.effects->useOf(position).role});
  }
  return step;
}

} // namespace ptxi::analysis

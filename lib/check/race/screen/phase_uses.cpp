#include "check/race/screen/phase_uses.h"

#include "check/race/uses/load_uses.h"

namespace ptxi::check {
namespace {

using Marks = analysis::MarksAhead::Marks;

/// The size of an atomic operation, which is a power of two, is its mark.
constexpr Marks kLoadsShared = 1 << 8;

Marks sharedUsesOf(const machine::Op& op) {
  if (op.detail->auxiliary || op.detail->semantics.exposure == machine::Exposure::None)
    return 0;
  const ir::Instruction& instruction = op.instruction();
  Marks marks = 0;
  for (std::size_t position = 0; position < instruction.operands.size(); ++position) {
    const ir::MemoryEffect effect = instruction.effects->useOf(position).memory;
    if (effect == ir::MemoryEffect::None || instruction.operands[position].space == ir::Space::Global)
      continue;
    const std::optional<machine::Access> access = plainAccessOf(op);
    if (effect == ir::MemoryEffect::Read)
      marks |= kLoadsShared;
    else
      marks |= access && access->kind == machine::AccessKind::Atomic ? access->size : analysis::MarksAhead::kAll;
  }
  return marks;
}

bool endsPhase(const machine::Op& op) {
  return !op.detail->auxiliary && !op.instruction().guarded() &&
         op.instruction().operandIn(ir::Role::BarrierNumber) != nullptr;
}

} // namespace

PhaseUses::PhaseUses(const machine::Kernel& kernel) {
  // With thread counts about, not even a barrier without one is sure to hold the whole block.
  if (!kernel.shared.empty() && !kernel.needs.phasedBarriers && !kernel.needs.tensorMemory)
    ahead_.emplace(kernel, sharedUsesOf, endsPhase);
}

bool PhaseUses::areAlike(const machine::Block& block) const {
  const Marks marks = ahead_ ? ahead_->of(block) : analysis::MarksAhead::kAll;
  return (marks & (marks - 1)) == 0;
}

} // namespace ptxi::check

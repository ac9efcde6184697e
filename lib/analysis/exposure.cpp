#include "analysis/exposure.h"

#include "analysis/liveness.h"
#include "analysis/retry_loops.h"
#include "isa/control/device_runtime.h"
#include "isa/memory/memory_order.h"

#include <algorithm>
#include <set>

namespace ptxi::analysis {
namespace {

using machine::Exposure;
using machine::Sensitivity;

bool isPrivateSpace(ir::Space space) {
  return space == ir::Space::Local || space == ir::Space::Param || space == ir::Space::Const;
}

Exposure exposureOf(const machine::OpDetail& detail) {
  const ir::Instruction& instruction = *detail.instruction;
  if (detail.auxiliary || detail.semantics.exposure != Exposure::None)
    return detail.semantics.exposure;
  if (instruction.operandIn(ir::Role::BarrierThreads) != nullptr)
    return Exposure::CountedBarrier;
  Exposure exposure = Exposure::None;
  for (const ir::OperandUse& use : instruction.effects->operands) {
    if (use.memory == ir::MemoryEffect::None || isPrivateSpace(instruction.space()))
      continue;
    if (use.role == ir::Role::Mbarrier)
      exposure = std::max(exposure, Exposure::Mbarrier);
    else if (use.memory == ir::MemoryEffect::Update)
      exposure = std::max(exposure, Exposure::Update);
    else if (instruction.effects->async == ir::AsyncClass::None &&
             isa::orderOf(instruction, machine::Order::Weak) != machine::Order::Weak)
      exposure = std::max(exposure, Exposure::StrongAccess);
    else
      exposure = std::max(exposure, Exposure::PlainAccess);
  }
  return exposure;
}

/// Lanes may rejoin anywhere in the straight code after the post-dominator, short of an op that they must execute
/// together. That is worth a choice only if some op on the way can tell.
void findLateJoins(machine::Routine& routine) {
  std::set<const machine::Op*> entries;
  for (const machine::OpDetail& detail : routine.details) {
    entries.insert(detail.targets.begin(), detail.targets.end());
    entries.insert(detail.rejoin);
  }
  for (machine::OpDetail& branch : routine.details)
    for (const machine::Op* op = branch.rejoin; op != nullptr; op = op->next()) {
      const machine::OpDetail& detail = *op->detail;
      if (detail.semantics.control != machine::Control::None ||
          op->instruction().effects->collective != ir::Collective::None ||
          (op != branch.rejoin && entries.contains(op)))
        break;
      const Exposure exposure = detail.semantics.exposure;
      if (exposure == Exposure::Convergence || exposure == Exposure::StrongAccess || exposure == Exposure::Update)
        branch.lateRejoin = op->next();
    }
}

/// The classes of a kernel's atomic updates, for each kind of memory that they may be in.
class UpdateClasses {
public:
  void add(const machine::OpDetail& detail) {
    const ir::Space space = detail.instruction->space();
    if (!machine::hasShortAddresses(space))
      global_.insert(detail.semantics.updateClass);
    if (space != ir::Space::Global)
      shared_.insert(detail.semantics.updateClass);
  }

  bool mixedInGlobalMemory() const { return global_.size() > 1; }
  bool commutes(const machine::OpDetail& detail) const {
    const ir::Space space = detail.instruction->space();
    return detail.semantics.updateClass != 0 && (machine::hasShortAddresses(space) || global_.size() == 1) &&
           (space == ir::Space::Global || shared_.size() == 1);
  }

private:
  std::set<std::uint64_t> global_;
  std::set<std::uint64_t> shared_;
};

bool readsPlacement(const ir::Instruction& instruction) {
  bool reads = false;
  ir::forEachOperand(instruction.operands, [&](const ir::Operand& operand) {
    const auto special = static_cast<ir::Special>(operand.index);
    reads |= operand.is(ir::Operand::Kind::Special) && (special == ir::Special::WarpId || special == ir::Special::SmId);
  });
  return reads;
}

/// malloc and free give addresses that depend on the order of the calls.
bool callsOrderedFunction(const machine::Kernel& kernel, const ir::Instruction& instruction) {
  if (!instruction.effects->isCall())
    return false;
  const auto isOrdered = [](const std::unique_ptr<machine::Routine>& routine) {
    return routine && !routine->function->hasBody && isa::runtimeFunctionNamed(routine->function->name)->ordersBlocks;
  };
  const ir::Operand& callee = instruction.operands[1];
  return callee.is(ir::Operand::Kind::Function) ? isOrdered(kernel.routines[callee.index])
                                                : std::ranges::any_of(kernel.routines, isOrdered);
}

std::optional<Sensitivity> sensitivityOf(const machine::Kernel& kernel, const machine::Routine& routine,
                                         const machine::Op& op, const UpdateClasses& updates) {
  const machine::OpDetail& detail = *op.detail;
  if (detail.semantics.readsClock)
    return Sensitivity::Clock;
  if (detail.auxiliary)
    return std::nullopt;
  if (readsPlacement(op.instruction()))
    return Sensitivity::Placement;
  if (callsOrderedFunction(kernel, op.instruction()))
    return Sensitivity::DeviceRuntime;
  if (showsMbarrierState(routine, op))
    return Sensitivity::Phase;
  switch (detail.semantics.exposure) {
  case Exposure::StrongAccess: return Sensitivity::StrongAccess;
  case Exposure::Update:
    return detail.resultRead || !updates.commutes(detail) ? std::optional(Sensitivity::Atomic) : std::nullopt;
  case Exposure::Election: return Sensitivity::Election;
  case Exposure::Convergence: return Sensitivity::Convergence;
  default: return detail.semantics.ordersBlocks ? std::optional(Sensitivity::BlockOrder) : std::nullopt;
  }
}

} // namespace

void analyseExposure(machine::Kernel& kernel) {
  UpdateClasses updates;
  for (const auto& routine : kernel.routines)
    for (std::size_t i = 0; routine && i < routine->details.size(); ++i) {
      machine::OpDetail& detail = routine->details[i];
      detail.semantics.exposure = exposureOf(detail);
      if (detail.semantics.exposure == Exposure::Update)
        updates.add(detail);
    }
  kernel.ordersBlocks = updates.mixedInGlobalMemory();
  for (const auto& routine : kernel.routines) {
    if (!routine)
      continue;
    findLateJoins(*routine);
    const std::vector<std::span<const machine::Op>> loops = outermostLoops(*routine);
    for (const machine::Op& op : routine->ops) {
      const machine::Semantics& semantics = op.detail->semantics;
      const bool drawsTicket = semantics.ordersBlocksIfRead && op.detail->resultRead;
      const std::optional<Sensitivity> sensitivity = sensitivityOf(kernel, *routine, op, updates);
      kernel.ordersBlocks |= semantics.ordersBlocks || drawsTicket || sensitivity == Sensitivity::DeviceRuntime;
      kernel.drawsTickets |= drawsTicket && (!routine->function->isKernel || !loops[&op - routine->ops.data()].empty());
      if (sensitivity)
        kernel.sensitiveOps.push_back({&op, *sensitivity});
    }
  }
}

} // namespace ptxi::analysis

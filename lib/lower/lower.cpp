#include "lower/lower.h"

#include "analysis/exposure.h"
#include "analysis/flow_graph.h"
#include "analysis/needs.h"
#include "isa/alu/move.h"
#include "isa/control/call.h"
#include "isa/matrix/wgmma.h"
#include "isa/table/table.h"
#include "lower/layout.h"
#include "lower/passes/pipeline.h"
#include "lower/row_pools.h"
#include "lower/specials.h"

#include <algorithm>
#include <set>

namespace ptxi::lower {
namespace {

using ir::Operand;
using machine::OpDetail;
using machine::Slot;
using OperandKind = ir::Operand::Kind;

/// What the routines of one kernel share while they are lowered.
struct KernelLowering {
  const Program& program;
  machine::Kernel& kernel;
  Placement placement;
  SharedRows rows;
};

class RoutineLowering {
public:
  RoutineLowering(KernelLowering& shared, machine::Routine& routine)
      : shared_(shared), module_(shared.program.module()), routine_(routine), function_(*routine.function),
        rows_(routine) {}

  void run();

private:
  OpDetail detailFor(const ir::Instruction& instruction, machine::Semantics semantics) const {
    return {.instruction = &instruction, .function = &function_, .semantics = std::move(semantics)};
  }
  OpDetail auxiliary(machine::Semantics semantics, const Slot& destination, std::vector<Slot> sources) const;
  /// Computes a row just before the instruction.
  Slot prepare(machine::Semantics semantics, machine::RowKind kind, std::vector<Slot> sources = {});

  Slot addressOf(const Operand& operand, machine::RowKind kind, bool generic);
  Slot registerSource(const Operand& operand, bool anyWidth);
  Slot specialSource(const Operand& operand);
  void addAddress(const Operand& operand, OpDetail& detail);
  void addSource(const Operand& operand, OpDetail& detail);
  void addDestination(const Operand& operand, OpDetail& detail);
  void addOperand(const Operand& operand, OpDetail& detail);
  void addCallOperands(OpDetail& detail);
  void awaitAccumulatorsOf(const OpDetail& detail);
  void lowerInstruction(const ir::Instruction& instruction);

  void addTargets(OpDetail& detail, const std::vector<std::uint32_t>& firstOps) const;
  void noteReaders();
  void makeOps(const std::vector<std::uint32_t>& firstOps);

  KernelLowering& shared_;
  const ir::Module& module_;
  machine::Routine& routine_;
  const ir::Function& function_;
  FrameRows rows_;
  const ir::Instruction* current_ = nullptr;
  std::vector<OpDetail> afterwards_;
  std::set<std::uint32_t> accumulators_; ///< The rows that any wgmma writes.
};

OpDetail RoutineLowering::auxiliary(machine::Semantics semantics, const Slot& destination,
                                    std::vector<Slot> sources) const {
  OpDetail detail = detailFor(*current_, std::move(semantics));
  detail.auxiliary = true;
  detail.destinations = {destination};
  detail.sources = std::move(sources);
  return detail;
}

Slot RoutineLowering::prepare(machine::Semantics semantics, machine::RowKind kind, std::vector<Slot> sources) {
  const Slot slot = rows_.temporary(kind);
  routine_.details.push_back(auxiliary(std::move(semantics), slot, std::move(sources)));
  return slot;
}

Slot RoutineLowering::addressOf(const Operand& operand, machine::RowKind kind, bool generic) {
  if (operand.is(OperandKind::Function))
    return shared_.rows.constant(kind, machine::addressOfFunction(operand.index));
  const ir::Variable& variable = module_.variables[operand.index];
  const auto placed = shared_.placement.find(operand.index);
  const bool inFrame = placed == shared_.placement.end() && machine::hasShortAddresses(variable.space) &&
                       variable.space != ir::Space::Const;
  const machine::Address window = machine::windowOf(inFrame ? ir::Space::Local : variable.space);
  const machine::Address addend = operand.value + (generic ? window : 0);
  if (inFrame) {
    const machine::Address offset = routine_.local(operand.index).region.base + addend;
    return function_.isKernel ? shared_.rows.constant(kind, machine::kStackBase + offset)
                              : prepare(isa::framing(offset), kind);
  }
  if (variable.space == ir::Space::Shared)
    return shared_.rows.special(kind, std::nullopt, placed->second + addend);
  if (variable.space == ir::Space::Param)
    return shared_.rows.constant(kind, placed->second + addend);
  return shared_.rows.constant(kind, shared_.program.addressOf(operand.index) - window + addend);
}

Slot RoutineLowering::registerSource(const Operand& operand, bool anyWidth) {
  Slot slot = routine_.registers[operand.index];
  const ir::Type type = operand.type != ir::Type::None ? operand.type : function_.registers[operand.index].type;
  slot.bits = std::min<unsigned>(slot.bits, std::max(ir::bitsOf(type), 8U));
  if (slot.kind != rowKindOf(type) && !anyWidth)
    slot = prepare(isa::resizing(slot.bits < ir::bitsOf(type) ? function_.registers[operand.index].type : type),
                   rowKindOf(type), {slot});
  if (operand.value != 0)
    slot = prepare(isa::offsetting(type, operand.value), slot.kind, {slot});
  return slot;
}

Slot RoutineLowering::specialSource(const Operand& operand) {
  const auto special = static_cast<ir::Special>(operand.index);
  if (const auto shift = clockShiftOf(special))
    return prepare(isa::clocking(*shift), rowKindOf(operand.type));
  return shared_.rows.special(rowKindOf(operand.type), special, operand.value);
}

void RoutineLowering::addAddress(const Operand& operand, OpDetail& detail) {
  constexpr auto kWide = machine::RowKind::DoubleWord;
  const Operand& base = operand.elements.front();
  Slot slot;
  if (base.is(OperandKind::Register)) {
    slot = routine_.registers[base.index];
    if (slot.bits < 32)
      slot = prepare(isa::resizing(ir::typeWith(ir::TypeKind::Unsigned, slot.bits)), slot.kind, {slot});
  } else if (base.is(OperandKind::Immediate)) {
    slot = shared_.rows.constant(kWide, base.value);
  } else {
    const bool generic = base.generic || current_->space() == ir::Space::Generic;
    const bool isShort =
        !generic && base.is(OperandKind::Variable) && module_.variables[base.index].space != ir::Space::Global;
    slot = addressOf(base, isShort ? machine::RowKind::Word : kWide, generic);
  }
  const Operand* second = operand.elements.size() > 1 ? &operand.elements[1] : nullptr;
  if (second != nullptr && second->is(OperandKind::Register)) {
    if (slot.kind != kWide)
      slot = prepare(isa::resizing(ir::Type::U32), kWide, {slot});
    slot = prepare(isa::indexing(function_.registers[second->index].type, operand.index), kWide,
                   {slot, routine_.registers[second->index]});
  }
  detail.sources.push_back(slot);
  detail.offsets.push_back(static_cast<std::int64_t>(operand.value));
  if (second != nullptr && second->is(OperandKind::Vector))
    addSource(*second, detail);
}

void RoutineLowering::addSource(const Operand& operand, OpDetail& detail) {
  Slot slot;
  switch (operand.kind) {
  case OperandKind::Register: slot = registerSource(operand, detail.semantics.anyWidth); break;
  case OperandKind::Special: slot = specialSource(operand); break;
  case OperandKind::Immediate: slot = shared_.rows.constant(rowKindOf(operand.type), operand.value); break;
  case OperandKind::Variable:
  case OperandKind::Function: slot = addressOf(operand, rowKindOf(operand.type), operand.generic); break;
  case OperandKind::Vector:
    for (const Operand& element : operand.elements)
      addSource(element, detail);
    return;
  default: return;
  }
  slot.negated = operand.negated && slot.kind == machine::RowKind::Predicate;
  detail.sources.push_back(slot);
  if (operand.type == ir::Type::B128)
    detail.sources.push_back(operand.is(OperandKind::Register) ? highHalf(slot) : shared_.rows.constant(slot.kind, 0));
}

void RoutineLowering::addDestination(const Operand& operand, OpDetail& detail) {
  if (operand.is(OperandKind::Vector) || operand.is(OperandKind::Pair)) {
    for (const Operand& element : operand.elements)
      addDestination(element, detail);
    return;
  }
  if (operand.is(OperandKind::Absent) && detail.semantics.pure)
    return;
  const bool named = operand.is(OperandKind::Register);
  const machine::RowKind kind = rowKindOf(operand.type);
  Slot slot = named ? routine_.registers[operand.index] : rows_.temporary(kind);
  if (slot.kind != kind && !detail.semantics.anyWidth) {
    const Slot narrow = rows_.temporary(kind);
    afterwards_.push_back(auxiliary(isa::resizing(operand.type), slot, {narrow}));
    slot = narrow;
  }
  detail.destinations.push_back(slot);
  if (operand.type == ir::Type::B128)
    detail.destinations.push_back(named ? highHalf(slot) : slot);
}

void RoutineLowering::addOperand(const Operand& operand, OpDetail& detail) {
  if (operand.is(OperandKind::Address))
    return addAddress(operand, detail);
  if (operand.read || !operand.written)
    addSource(operand, detail);
  if (operand.written)
    addDestination(operand, detail);
}

void RoutineLowering::addCallOperands(OpDetail& detail) {
  const std::vector<Operand>& operands = current_->operands;
  detail.semantics.anyWidth = true;
  if (!operands[1].is(OperandKind::Function))
    addSource(operands[1], detail);
  for (const Operand& argument : operands[2].elements)
    if (!argument.is(OperandKind::Variable))
      addSource(argument, detail);
    else if (module_.variables[argument.index].space != ir::Space::Param || shared_.placement.contains(argument.index))
      throw Error(Status::Unsupported,
                  "ptxi passes only registers, constants and the .param variables of a function's body",
                  module_.source->locate(current_->range));
  for (const Operand& result : operands[0].elements)
    if (!result.is(OperandKind::Variable))
      addDestination(result, detail);
}

void RoutineLowering::awaitAccumulatorsOf(const OpDetail& detail) {
  OpDetail wait = detailFor(*current_, isa::awaitingAccumulators());
  wait.auxiliary = true;
  for (const auto* slots : {&detail.sources, &detail.destinations})
    std::ranges::copy_if(*slots, std::back_inserter(wait.sources),
                         [&](const Slot& slot) { return accumulators_.contains(slot.row); });
  if (wait.sources.empty())
    return;
  if (!detail.offsets.empty() && current_->space() == ir::Space::Generic) {
    wait.sources.insert(wait.sources.begin(), detail.sources.front());
    wait.offsets = detail.offsets;
  }
  routine_.details.push_back(std::move(wait));
}

void RoutineLowering::lowerInstruction(const ir::Instruction& instruction) {
  current_ = &instruction;
  rows_.releaseTemporaries();
  OpDetail detail = detailFor(instruction, isa::allForms()[instruction.form]->select(instruction));
  if (detail.semantics.control == machine::Control::Call)
    addCallOperands(detail);
  else
    for (const Operand& operand : instruction.operands)
      addOperand(operand, detail);
  if (detail.semantics.readsCarry)
    detail.sources.push_back(routine_.carry);
  if (detail.semantics.writesCarry)
    detail.destinations.push_back(routine_.carry);
  if (!accumulators_.empty() && isa::mayCopyRegisters(instruction))
    awaitAccumulatorsOf(detail);
  routine_.details.push_back(std::move(detail));
  for (OpDetail& each : afterwards_)
    routine_.details.push_back(std::move(each));
  afterwards_.clear();
}

void RoutineLowering::addTargets(OpDetail& detail, const std::vector<std::uint32_t>& firstOps) const {
  const auto add = [&](std::uint32_t label) {
    detail.targets.push_back(&routine_.ops[firstOps[function_.labels[label].instruction]]);
  };
  for (const Operand& operand : detail.instruction->operands) {
    if (operand.is(OperandKind::Label))
      add(operand.index);
    else if (operand.is(OperandKind::Targets))
      std::for_each(function_.targetLists[operand.index].targets.begin(),
                    function_.targetLists[operand.index].targets.end(), add);
  }
}

void RoutineLowering::noteReaders() {
  std::vector<bool> read(routine_.registerOfRow.size());
  for (const OpDetail& detail : routine_.details) {
    for (const Slot& slot : detail.sources)
      read[slot.row] = true;
    if (detail.instruction->guarded())
      read[routine_.registers[detail.instruction->guard].row] = true;
  }
  for (const Slot& slot : analysis::slotsOf(routine_, function_.results))
    read[slot.row] = true;
  for (OpDetail& detail : routine_.details) {
    // The user of a snippet looks at its registers, so what an atomic returns there shows the order.
    const bool isShown = module_.isSnippet && detail.instruction->effects->useOf(1).memory == ir::MemoryEffect::Update;
    detail.resultRead =
        std::ranges::any_of(detail.destinations, [&](const Slot& slot) { return isShown || read[slot.row]; });
  }
}

void RoutineLowering::makeOps(const std::vector<std::uint32_t>& firstOps) {
  routine_.ops.resize(routine_.details.size());
  for (std::size_t i = 0; i < routine_.ops.size(); ++i) {
    OpDetail& detail = routine_.details[i];
    machine::Op& op = routine_.ops[i];
    op.detail = &detail;
    op.handler = detail.semantics.handler;
    op.flags = detail.semantics.flags;
    op.flow = detail.semantics.flow;
    op.steps = detail.auxiliary ? 0 : 1;
    op.refreshSlots();
    op.guarded = detail.instruction->guarded();
    if (op.guarded) {
      op.guard = routine_.registers[detail.instruction->guard];
      op.guard.negated = detail.instruction->guardNegated;
    }
    if (!detail.offsets.empty())
      op.offset = detail.offsets.front();
    if (detail.semantics.control == machine::Control::Branch) {
      addTargets(detail, firstOps);
      op.target = detail.targets.front();
    }
  }
}

void RoutineLowering::run() {
  for (const ir::Instruction& instruction : function_.body)
    if (instruction.effects->is(ir::AsyncClass::GroupProduct, ir::AsyncStep::Issue))
      for (const Operand& sum : instruction.operands.front().elements)
        if (sum.is(OperandKind::Register))
          accumulators_.insert(routine_.registers[sum.index].row);

  std::vector<std::uint32_t> firstOps;
  routine_.details.reserve(function_.body.size() + 1);
  for (const ir::Instruction& instruction : function_.body) {
    firstOps.push_back(routine_.details.size());
    lowerInstruction(instruction);
  }
  firstOps.push_back(routine_.details.size());

  static const ir::Mnemonic kReturn = ir::Mnemonic::parse("ret");
  routine_.end = {.mnemonic = &kReturn,
                  .range = function_.body.empty() ? function_.range : function_.body.back().range};
  routine_.details.push_back(detailFor(routine_.end, isa::returning()));
  routine_.details.back().auxiliary = true;

  noteReaders();
  makeOps(firstOps);
  analysis::analyseFlow(routine_);
  if (module_.isSnippet)
    routine_.readBeforeWritten.insert(routine_.readBeforeWritten.end(), routine_.registers.begin(),
                                      routine_.registers.end());
}

/// For each function, the variables in its frame. Local variables at module scope go into the kernel's own.
std::unordered_map<std::uint32_t, std::vector<std::uint32_t>>
framesOf(const KernelLowering& shared, const analysis::Reach& reach, std::uint32_t entry) {
  std::unordered_map<std::uint32_t, std::vector<std::uint32_t>> frames;
  const ir::Module& module = shared.program.module();
  for (const std::uint32_t index : reach.variables) {
    const ir::Variable& variable = module.variables[index];
    if ((variable.space != ir::Space::Local && variable.space != ir::Space::Param) || shared.placement.contains(index))
      continue;
    if (variable.owner == ir::Variable::kModuleScope && reach.functions.size() > 1)
      throw Error(Status::Unsupported,
                  "ptxi supports .local variables at module scope only in kernels that make no call",
                  module.source->locate(variable.range));
    frames[variable.owner == ir::Variable::kModuleScope ? entry : variable.owner].push_back(index);
  }
  return frames;
}

} // namespace

std::unique_ptr<machine::Kernel> lowerKernel(const Program& program, std::uint32_t entry,
                                             std::uint32_t dynamicSharedBytes, const Options& options) {
  const ir::Module& module = program.module();
  const analysis::Reach reach = analysis::reachOf(module, entry);
  analysis::requireRunnable(module, reach, program.arch());

  auto kernel = std::make_unique<machine::Kernel>();
  kernel->module = program.sharedModule();
  kernel->dynamicSharedBytes = dynamicSharedBytes;
  kernel->needs = analysis::needsOf(module, reach);
  if (options.instrumentation != Instrumentation::None)
    kernel->writeSources = analysis::writeSourcesOf(module, reach);
  kernel->routines.resize(module.functions.size());
  kernel->locals.resize(module.variables.size());
  KernelLowering shared{program, *kernel, placeKernelVariables(*kernel, module.functions[entry], reach, program.arch()),
                        SharedRows(*kernel)};
  auto frames = framesOf(shared, reach, entry);
  for (const std::uint32_t index : reach.functions) {
    machine::Routine& routine = *(kernel->routines[index] = std::make_unique<machine::Routine>());
    routine.function = &module.functions[index];
    routine.index = index;
    routine.inspected = module.isSnippet || options.instrumentation == Instrumentation::Debug;
    if (!routine.function->hasBody)
      continue;
    placeLocals(routine, module, frames[index], program.arch());
    for (const machine::LocalVariable& local : routine.locals)
      kernel->locals[local.variable] = &local;
    routine.kernelLocals = kernel->locals;
    RoutineLowering(shared, routine).run();
  }
  shared.rows.finish();
  analysis::analyseExposure(*kernel);
  runPasses(*kernel, shared.rows, options);
  kernel->entry = kernel->routines[entry].get();
  return kernel;
}

} // namespace ptxi::lower

#include "repl/state/history.h"

#include "support/text.h"

#include <algorithm>
#include <utility>

namespace ptxi::repl {

std::string instructionText(const ir::Module& module, const ir::Instruction& instruction) {
  std::string text = oneLine(module.source->text(instruction.range));
  std::erase(text, ';');
  return text;
}

const History::Write* History::Step::writeTo(std::uint32_t index) const {
  const auto found = std::ranges::find(writes, index, &Write::index);
  return found == writes.end() ? nullptr : &*found;
}

std::string History::nameOf(const ir::Function& function, std::uint32_t index) const {
  if (index == kCarry)
    return "the carry";
  return snippet ? snippet->withOperandNames(function.registers[index].name) : function.registers[index].name;
}

std::string History::textOf(const ir::Instruction& instruction) const {
  if (isGenerated(instruction))
    return oneLine(module->source->locate(instruction.range).excerpt);
  const std::string text = instructionText(*module, instruction);
  return snippet ? snippet->withOperandNames(text) : text;
}

bool History::isGenerated(const ir::Instruction& instruction) const {
  return snippet && std::ranges::any_of(snippet->expansions, [&](const paste::Expansion& expansion) {
           return expansion.isGenerated && expansion.range.contains(instruction.range.offset - userText.offset);
         });
}

bool History::isGlue(const ir::Instruction& instruction) const {
  const std::vector<ir::Operand>& operands = instruction.operands;
  const auto isRegister = [](const ir::Operand& operand) { return operand.is(ir::Operand::Kind::Register); };
  return snippet && snippet->isCompiled && instruction.effects->flow == ir::ValueFlow::Moved && operands.size() == 2 &&
         std::ranges::all_of(operands, isRegister) &&
         std::min(operands[0].index, operands[1].index) < snippet->registers.size();
}

Held History::valueBefore(std::size_t step, const ir::Function& function, std::uint32_t index, unsigned thread) const {
  const unsigned lane = thread % kWarpSize;
  while (step-- > 0) {
    const Step& earlier = steps[step];
    if (earlier.warp != thread / kWarpSize || earlier.function != &function || !hasLane(earlier.executed, lane))
      continue;
    if (const Write* write = earlier.writeTo(index))
      return hasLane(write->undefined, lane) ? Held() : Held::of(write->bits[lane]);
  }
  const auto seed = seeds.find(index);
  return seed == seeds.end() || &function != entry ? Held() : seed->second.at(thread);
}

ir::Type viewOf(const ir::Operand& operand, ir::Type declared) {
  if (ir::bitsOf(operand.type) == ir::bitsOf(declared) && ir::kindOf(operand.type) != ir::TypeKind::Bits)
    return operand.type == ir::Type::TF32 ? ir::Type::F32 : operand.type;
  // A narrower integer is extended to fill the register.
  const bool isInteger = ir::isSigned(operand.type) || ir::kindOf(operand.type) == ir::TypeKind::Unsigned;
  return isInteger && ir::bitsOf(declared) <= 64 ? ir::typeWith(ir::kindOf(operand.type), ir::bitsOf(declared))
                                                 : declared;
}

bool Recorder::records(const machine::Warp& warp) {
  if (warp.block->index != 0)
    return false;
  history_.isCutShort = history_.steps.size() == History::kMaxSteps;
  return !history_.isCutShort;
}

void Recorder::onStep(machine::Warp& warp, const machine::Step& step) {
  if (records(warp) && (step.active & ~step.waiting) != 0)
    record(warp, step.op, step.rows, step.active & ~step.waiting, step.executed & ~step.waiting);
}

void Recorder::onResume(machine::Warp& warp, const machine::Party& party) {
  if (records(warp))
    record(warp, *party.op, party.rows, party.lanes, party.lanes);
}

void Recorder::onAccess(machine::Warp& warp, const machine::Op& /*op*/, const machine::Access& access,
                        const machine::Footprint& footprint) {
  if (!records(warp))
    return;
  History::Touch touch = {access.kind, access.size, footprint.lanes, demangle(footprint.region->name), footprint.base};
  for (const unsigned lane : Lanes(footprint.lanes))
    touch.offsets[lane] = footprint.offsetInRegion(lane);
  touches_.push_back(std::move(touch));
}

void Recorder::record(const machine::Warp& warp, const machine::Op& op, const machine::Rows& rows, LaneMask active,
                      LaneMask executed) {
  const machine::Routine& routine = *rows.frame->routine;
  History::Step step = {
      &op.instruction(), op.detail->function, warp.index, active, executed, op.detail->semantics.readsCarry};
  step.touches = std::exchange(touches_, {});
  const auto add = [&](std::uint32_t index, const machine::Slot& slot, ir::Type type, ir::Type view) {
    History::Write& write = step.writes.emplace_back(History::Write{index, view});
    for (const unsigned lane : Lanes(executed)) {
      const Held held = readRegister(rows, slot, type, lane);
      write.bits[lane] = held.bits;
      write.undefined |= held.isDefined() ? 0 : laneBit(lane);
    }
  };
  if (routine.function == step.function) {
    for (const ir::Operand* operand : op.instruction().registersWritten()) {
      const ir::Type type = routine.function->registers[operand->index].type;
      add(operand->index, routine.registers[operand->index], type, viewOf(*operand, type));
    }
    if (op.detail->semantics.writesCarry)
      add(History::kCarry, routine.carry, ir::Type::Pred, ir::Type::Pred);
  }
  history_.steps.push_back(std::move(step));
}

} // namespace ptxi::repl

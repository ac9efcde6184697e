#include "repl/state/stores.h"

#include <algorithm>

namespace ptxi::repl {
namespace {

/// Each eight lanes name the rows of one matrix, and each lane gets two 16-bit elements of it.
LoadedBytes bytesOfMatrix(const ir::Instruction& instruction, const History::Touch& touch, unsigned matrix,
                          unsigned lane) {
  if (!instruction.has("m8n8") || instruction.type() != ir::Type::B16)
    return {&touch, lane};
  const bool isTransposed = instruction.has("trans");
  const unsigned row = 8 * matrix + (isTransposed ? lane % 4 * 2 : lane / 4);
  if (isTransposed)
    return {&touch, row, {touch.offsets[row] + lane / 4 * 2, touch.offsets[row + 1] + lane / 4 * 2}};
  return {&touch, row, {touch.offsets[row] + lane % 4 * 4}};
}

} // namespace

std::optional<LoadedBytes> bytesLoadedBy(const History::Step& step, std::uint32_t index, unsigned lane) {
  const ir::Instruction& instruction = *step.instruction;
  if (instruction.operands.empty())
    return std::nullopt;
  const std::vector<ir::Operand>& parts = instruction.operands[0].elements;
  const auto part = std::ranges::find_if(
      parts, [&](const ir::Operand& one) { return one.is(ir::Operand::Kind::Register) && one.index == index; });
  const unsigned position = part == parts.end() ? 0 : part - parts.begin();
  const bool namesRows = instruction.operandIn(ir::Role::MatrixRow) != nullptr;
  for (const History::Touch& touch : step.touches) {
    if (touch.kind == machine::AccessKind::Store)
      continue;
    if (namesRows && hasLane(touch.lanes, 8 * position % kWarpSize))
      return bytesOfMatrix(instruction, touch, position % 4, lane);
    if (instruction.operandIn(ir::Role::Data) == nullptr && instruction.operandIn(ir::Role::Mbarrier) == nullptr &&
        !namesRows)
      return LoadedBytes{&touch, lane};
    if (hasLane(touch.lanes, lane) && !namesRows)
      return LoadedBytes{&touch,
                         lane,
                         {touch.offsets[lane] + position * touch.size / instruction.vectorLength() *
                                                    (instruction.vectorLength() > 1 ? 1 : 0)}};
  }
  return std::nullopt;
}

std::optional<RecordedStore> lastStoreTo(std::span<const std::unique_ptr<History>> histories, std::size_t history,
                                         std::size_t step, machine::Address base, std::uint64_t offset,
                                         unsigned thread) {
  const bool isPrivate = machine::spaceOf(base) == ir::Space::Local;
  std::optional<RecordedStore> skipped;
  while (true) {
    const History& record = *histories[history];
    if (record.isCutShort && step == record.steps.size())
      return std::nullopt;
    while (step-- > 0)
      for (const History::Step& earlier = record.steps[step]; const History::Touch& store : earlier.touches) {
        if (store.kind == machine::AccessKind::Load || store.base != base)
          continue;
        for (const unsigned lane : Lanes(store.lanes))
          if (const unsigned storer = earlier.warp * kWarpSize + lane;
              offset - store.offsets[lane] < store.size && (!isPrivate || storer == thread))
            return RecordedStore{history, step, storer, offset - store.offsets[lane]};
        if (!skipped && earlier.warp == thread / kWarpSize &&
            hasLane(earlier.active & ~earlier.executed, thread % kWarpSize))
          skipped = {history, step, thread, 0, true};
      }
    const auto before = record.earlierWriters.find(base);
    if (before == record.earlierWriters.end())
      return skipped;
    history = before->second;
    step = histories[history]->steps.size();
  }
}

} // namespace ptxi::repl

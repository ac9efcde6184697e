#include "lower/row_pools.h"

#include "lower/specials.h"
#include "machine/warp/rows.h"

namespace ptxi::lower {
namespace {

using machine::RowKind;

/// Takes room for a row at the end of a bank.
machine::Slot appendRow(machine::Bank bank, RowKind kind, std::uint32_t& bankBytes) {
  const std::uint32_t offset =
      machine::alignUp(bankBytes, std::min<std::uint32_t>(bytesOf(kind), sizeof(machine::RowChunk)));
  bankBytes = offset + bytesOf(kind);
  const std::uint8_t bits = kind == RowKind::Predicate ? 1 : (kind == RowKind::Word ? 32 : 64);
  return {.offset = offset, .bank = bank, .kind = kind, .bits = bits};
}

} // namespace

RowKind rowKindOf(ir::Type type) {
  if (type == ir::Type::Pred)
    return RowKind::Predicate;
  return ir::bitsOf(type) > 32 ? RowKind::DoubleWord : RowKind::Word;
}

machine::Slot SharedRows::constant(RowKind kind, std::uint64_t value) {
  if (kind != RowKind::DoubleWord)
    value = kind == RowKind::Word ? static_cast<std::uint32_t>(value) : static_cast<std::uint32_t>(value != 0);
  const auto [entry, added] = constants_.try_emplace({kind, value});
  if (added)
    entry->second = appendRow(machine::Bank::Constant, kind, constantBytes_);
  return entry->second;
}

machine::Slot SharedRows::fresh(machine::Bank bank, RowKind kind) {
  return appendRow(bank, kind, bank == machine::Bank::Thread ? kernel_.threadBankBytes : kernel_.blockBankBytes);
}

machine::Slot SharedRows::special(RowKind kind, std::optional<ir::Special> special, std::uint64_t argument) {
  const auto [entry, added] = specials_.try_emplace({kind, special, argument});
  if (added) {
    entry->second = fresh(special && variesByThread(*special) ? machine::Bank::Thread : machine::Bank::Block, kind);
    kernel_.specials.push_back({entry->second, special, argument});
  }
  return entry->second;
}

void SharedRows::finish() {
  kernel_.constants.resize(constantBytes_);
  machine::Rows rows;
  rows.banks[static_cast<std::size_t>(machine::Bank::Constant)] = kernel_.constants.data();
  for (const auto& [key, slot] : constants_)
    rows.fill(slot, kAllLanes, key.second);
}

FrameRows::FrameRows(machine::Routine& routine) : routine_(routine) {
  routine.registerOfRow = {machine::Routine::kNoRegister};
  const std::vector<ir::Register>& registers = routine.function->registers;
  for (std::uint32_t index = 0; index < registers.size(); ++index) {
    machine::Slot slot = add(rowKindOf(registers[index].type), index);
    slot.bits = std::min(ir::bitsOf(registers[index].type), 64U);
    routine.registers.push_back(slot);
    if (registers[index].type == ir::Type::B128)
      add(RowKind::DoubleWord, index);
  }
  routine.carry = add(RowKind::Predicate, machine::Routine::kNoRegister);
}

machine::Slot FrameRows::add(RowKind kind, std::uint32_t owner) {
  // Predicates are small, and share a chunk with the one before where there is room.
  const bool fits = kind == RowKind::Predicate && nextPredicate_ % sizeof(machine::RowChunk) != 0;
  machine::Slot slot = appendRow(machine::Bank::Frame, kind, fits ? nextPredicate_ : routine_.frameBytes);
  if (kind == RowKind::Predicate && !fits) {
    nextPredicate_ = routine_.frameBytes;
    routine_.frameBytes = machine::alignUp(routine_.frameBytes, sizeof(machine::RowChunk));
  }
  slot.row = routine_.registerOfRow.size();
  routine_.registerOfRow.push_back(owner);
  return slot;
}

machine::Slot FrameRows::temporary(RowKind kind) {
  std::vector<machine::Slot>& pool = temporaries_[static_cast<std::size_t>(kind)];
  std::size_t& inUse = temporariesInUse_[static_cast<std::size_t>(kind)];
  if (inUse == pool.size())
    pool.push_back(add(kind, machine::Routine::kNoRegister));
  return pool[inUse++];
}

} // namespace ptxi::lower

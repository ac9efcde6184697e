#include "native/run.h"

#include "native/operands.h"

namespace ptxi::native {
namespace {

using machine::RowKind;
using machine::Slot;

Results translate(const Operands& in) {
  switch (in.primitive()) {
  case Primitive::Compare: return translateComparison(in);
  case Primitive::Convert:
  case Primitive::ConvertPair: return translateConversion(in);
  default: break;
  }
  if (Results results = translateBits(in); !results.empty())
    return results;
  return ir::isFloat(in.type()) ? translateFloats(in) : translateIntegers(in);
}

} // namespace

std::uint64_t Run::placeOf(const Slot& slot, unsigned part) const {
  const std::uint8_t elementBytes = slot.kind == RowKind::DoubleWord ? 8 : 4;
  Place place{.area = static_cast<std::uint8_t>(slot.bank), .offset = slot.offset};
  if (!isUniform(slot)) {
    place.laneBytes = slot.kind == RowKind::Predicate ? 0 : elementBytes;
    place.firstLane = part * graph_.vectorBytes() / elementBytes;
  }
  return machine::packFlags(place);
}

Row Run::load(const Slot& slot) {
  Row row{&graph_, slot.kind == RowKind::DoubleWord};
  const bool isMask = slot.kind == RowKind::Predicate;
  if (slot.bank == machine::Bank::Constant && !isMask) {
    std::uint64_t value = 0;
    std::memcpy(&value, constants_ + slot.offset, sizeof(value));
    return row.of(value);
  }
  for (unsigned part = 0; part < row.size(); ++part)
    row.parts[part] =
        graph_.add({.opcode = isMask ? Opcode::LoadMask : Opcode::Load, .immediate = placeOf(slot, part)});
  return row;
}

Row Run::read(const Slot& slot) {
  const auto known = rows_.find(slot.row);
  const Row row = known != rows_.end() ? known->second.value : load(slot);
  return slot.negated ? apply(Opcode::MaskNot, {row}) : row;
}

void Run::noteInput(const Slot& slot) {
  if (slot.row != 0 && rows_.count(slot.row) == 0) {
    rows_[slot.row].value = load(slot);
    inputs_.push_back(slot);
  }
}

void Run::write(const Slot& slot, const Row& value) {
  Known& known = rows_[slot.row];
  known.value = value;
  if (!known.write) {
    known.write = writes_.size();
    writes_.emplace_back();
  }
  const bool storeRepairs = value.hostNans && !graph_.hasAvx512();
  const Row bits = value.hostNans && !storeRepairs ? withGpuNans(value) : value;
  const auto firstStore = static_cast<Value>(graph_.nodes().size());
  if (slot.kind == RowKind::Predicate) {
    graph_.add({Opcode::StoreMask, false, {bits.parts[0], bits.parts[1]}, placeOf(slot, 0)});
  } else {
    for (unsigned part = 0; part < bits.size(); ++part) {
      const Node active = {.opcode = Opcode::ActiveLanes, .immediate = part * kWarpSize / bits.size()};
      const Value lanes = graph_.hasAvx512() ? graph_.add(active) : 0;
      graph_.add({storeRepairs ? Opcode::StoreFloats : Opcode::Store,
                  bits.wide,
                  {bits.parts[part], lanes},
                  placeOf(slot, part)});
    }
  }
  writes_[*known.write] = {slot, firstStore, static_cast<Value>(graph_.nodes().size())};
}

bool Run::append(const machine::Op& op) {
  Operands in{op, graph_};
  if (in.primitive() == Primitive::None)
    return false;
  for (const Slot& slot : op.sources())
    in.numbers.push_back(read(slot));
  const Results results = translate(in);
  if (graph_.takeDeclined() || results.empty())
    return false;
  for (const Slot& slot : op.sources())
    noteInput(slot);
  // Where both destinations are one register, setp leaves the first there, and mov the second.
  for (std::size_t i = 0; i < results.size(); ++i) {
    const std::size_t index = in.primitive() == Primitive::Compare ? results.size() - 1 - i : i;
    write(op.destinations()[index], results[index]);
  }
  return true;
}

void Run::appendMove(const machine::Op& op, const Slot& from, const Slot& to) {
  // Its handler will need them, should the run be taken one op at a time.
  for (const Slot& slot : op.sources())
    noteInput(slot);
  noteInput(from);
  write(to, read(from));
}

} // namespace ptxi::native

#include "check/race/history/history.h"

#include "check/race/history/pruning.h"

namespace ptxi::check {
namespace {

/// Whether a stamp for each of its lanes takes less room, and no more time, than a record for all.
bool isSmall(const Section& section) {
  constexpr unsigned kFewBytes = 8;
  constexpr unsigned kWidestElement = 16;
  return (isOneLane(section.lanes) || laneCount(section.lanes) * section.size <= kFewBytes) &&
         section.size <= kWidestElement && (section.size & (section.size - 1)) == 0 &&
         ((section.origin | section.stride) & (section.size - 1)) == 0;
}

void pushAnyway(StampTable& table, unsigned element, Stamp stamp) {
  if (const StampTable::Stack stack = table.stackOf(element); stack.top == stack.limit)
    table.deepen(element);
  table.push(table.stackOf(element), stamp);
}

} // namespace

void History::enterSuperseded(Line& line, const Entrant& entrant, const Floors* floors) const {
  const bool needsRecord = !isolatesBlocks || (spansBlocks && !markRewritten(line, entrant));
  const Epoch& epoch = entrant.record.epoch;
  if (needsRecord || floors == nullptr || epoch.block != floors->block || epoch.track.isAsync() ||
      epoch.time >= floors->ofBlock)
    add(line, line.supersededBinFor(entrant.accessClass, *expenses), entrant);
}

bool History::markRewritten(Line& line, const Entrant& entrant) const {
  const AccessClass& accessClass = entrant.accessClass;
  // A narrower store of another block may have repeated the part of a store that has stayed the same.
  const bool suffices = !accessClass.isStrong() && !accessClass.is(AccessClass::Asynchronous) &&
                        (accessClass.writes() ? entrant.record.section.size <= launch->sites.narrowestGlobalStore()
                                              : launch->sites.standsForOthers(*entrant.record.op));
  line.rewritten |= suffices ? entrant.bytes : 0;
  return suffices;
}

void History::endLease(Line& line, const Lease& ended) const {
  using machine::AccessKind;
  line.leased = false;
  expenses->add(-static_cast<std::int64_t>(ended.heapBytes()));
  const unsigned size = ended.elementSize;
  for (unsigned offset = 0; offset < kLineBytes; offset += size) {
    const auto entrantOf = [&](AccessKind kind, Stamp stamp) {
      return Entrant{{kind}, stamps().unpack(stamp, false, offset, size), byteRange(offset, size)};
    };
    const Lease::Element& element = ended.elements[offset / size];
    if (element.store != 0)
      enter(line, entrantOf(AccessKind::Store, element.store));
    for (const Stamp load : std::span(element.others).first(element.laterLoads))
      enter(line, entrantOf(AccessKind::Load, load));
    for (const Stamp earlier : std::span(element.others).first(element.laterLoads == 0 ? element.superseded : 0))
      enterSuperseded(line, entrantOf(element.supersededKind, earlier));
  }
}

void History::enterWithCare(const Line& line, Bin& bin, Entrant entrant) const {
  Section& section = entrant.record.section;
  // An atomic that returns the old value has seen all earlier ones, so it stands for them. Lanes go in ascending order.
  if (entrant.accessClass.writes() && observes(entrant.accessClass, *entrant.record.op)) {
    if (section.stride == 0)
      section.lanes = std::bit_floor(section.lanes);
    if ((bin.touched & entrant.bytes) != 0)
      bin.eraseWithin(section, entrant.bytes, stamps(), [](const Record&) { return true; });
  }
  if (bin.overflow && enterInTable(line, bin, entrant))
    return;
  if ((entrant.bytes & ~bin.touched) == 0 && Pruning(*this, line, entrant).isImpliedByOldestOf(bin.list))
    return;
  if (bin.list.size() == bin.list.capacity()) {
    const std::size_t before = bin.heapBytes();
    makeRoomInList(line, bin, entrant);
    expenses->add(bin.heapBytes() - before);
    if (bin.overflow && enterInTable(line, bin, entrant))
      return;
  }
  bin.touched |= entrant.bytes;
  bin.list.push_back(entrant.record);
  if (bin.overflow) {
    bin.overflow->listed |= entrant.bytes;
    bin.summarise(entrant.record);
  }
}

bool History::enterInTable(const Line& line, Bin& bin, const Entrant& entrant) const {
  const Section& section = entrant.record.section;
  const StampTable& table = bin.overflow->table;
  if (section.size != table.elementSize() || !isSmall(section))
    return false;
  const Stamp stamp = stamps().pack(entrant.record, entrant.accessClass.isStrong());
  if (stamp == 0)
    return false;
  const std::size_t before = table.heapBytes();
  for (const unsigned lane : Lanes(section.lanes))
    pushStamp(line, bin, entrant, table.elementAt(section.offsetOf(lane)), stamp + lane);
  expenses->add(table.heapBytes() - before);
  bin.touched |= entrant.bytes;
  bin.summarise(entrant.record);
  return true;
}

void History::pushStamp(const Line& line, Bin& bin, const Entrant& entrant, unsigned element, Stamp stamp) const {
  StampTable& table = bin.overflow->table;
  const StampTable::Stack stack = table.stackOf(element);
  if (stack.height() == 0)
    return table.push(stack, stamp);

  const Pruning pruning(*this, line, entrant);
  const auto recordOf = [&](Stamp each) {
    return stamps().unpack(each, entrant.accessClass.isStrong(), table.offsetOf(element), table.elementSize());
  };
  if (pruning.isImpliedBy(recordOf(table[stack.bottom])))
    return;
  if (stamps().repeats(table[stack.top - 1], stamp) && !pruning.keepsObservations())
    return table.replaceTop(stack, stamp);
  if (stack.top < stack.limit)
    return table.push(stack, stamp);

  llvm::SmallVector<Record, 8> records;
  for (std::uint32_t place = stack.bottom; place < stack.top; ++place)
    records.push_back(recordOf(table[place]));
  pruning.prune(records);
  const Record* record = records.begin();
  table.eraseIf(element, [&](Stamp) { return record++->section.lanes == 0; });
  // A stack that is left nearly full would be pruned again too soon.
  if (4 * table.stackOf(element).height() > 3 * stack.height())
    table.deepen(element);
  table.push(table.stackOf(element), stamp);
}

void History::makeRoomInList(const Line& line, Bin& bin, const Entrant& entrant) const {
  constexpr std::size_t kShortestList = 4;
  constexpr std::size_t kLongList = 32;
  const std::size_t capacity = bin.list.capacity();
  if (capacity >= (bin.accessClass.kind == machine::AccessKind::Store ? tidyStoresFrom : tidyFrom)) {
    if ((bin.touched & entrant.bytes) != 0) {
      Pruning(*this, line, entrant).prune(bin.list);
      llvm::erase_if(bin.list, [](const Record& record) { return record.section.lanes == 0; });
    }
    const std::size_t small = llvm::count_if(bin.list, [](const Record& record) { return isSmall(record.section); });
    const bool scattered = 4 * small >= 3 * capacity && !bin.accessClass.is(AccessClass::Asynchronous);
    if (!bin.overflow && (scattered || (spansBlocks && bin.list.size() >= kLongList)))
      bin.overflow = std::make_unique<Bin::Overflow>(Bin::Overflow{bin.touched});
    if (scattered || (bin.overflow && small != 0))
      moveSmallRecordsToTable(bin);
  }
  if (bin.list.empty())
    bin.reallocateList(1);
  else if (4 * bin.list.size() > 3 * capacity)
    bin.reallocateList(std::max(kShortestList, 2 * capacity));
}

void History::moveSmallRecordsToTable(Bin& bin) const {
  StampTable& table = bin.overflow->table;
  bin.overflow->listed = 0;
  const bool wasEmpty = table.empty();
  llvm::erase_if(bin.list, [&](const Record& record) {
    const Section& section = record.section;
    // The list's records may be older than those of a table that is in use, whose stacks must stay in order.
    const Stamp stamp = wasEmpty && isSmall(section) ? stamps().pack(record, bin.accessClass.isStrong()) : 0;
    if (stamp != 0 && table.empty() && table.elementSize() != section.size)
      table = StampTable(section.size, stamp);
    if (stamp == 0 || table.elementSize() != section.size) {
      bin.overflow->listed |= section.bytes();
      return false;
    }
    for (const unsigned lane : Lanes(section.lanes))
      pushAnyway(table, table.elementAt(section.offsetOf(lane)), stamp + lane);
    return true;
  });
}

} // namespace ptxi::check

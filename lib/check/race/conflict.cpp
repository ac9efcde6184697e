#include "check/race/conflict.h"

#include <llvm/ADT/STLExtras.h>

namespace ptxi::check {
namespace {

using machine::AccessKind;
using Cause = Race::Cause;

/// Enough for the widest vector.
using LaneValue = std::array<std::uint8_t, 64>;

/// The memory model takes a vector as one access for each element.
unsigned elementSize(const machine::Op& op, const AccessClass& accessClass) {
  return accessClass.strongSize / op.instruction().vectorLength();
}

} // namespace

LaneMask ConflictFinder::knownTo(unsigned lane, const Epoch& epoch) const {
  const unsigned warp = current_.warp.index;
  return order_.known(warp, laneBit(lane), epoch) | (order_.knownToOwners(warp, epoch) & laneBit(lane));
}

bool ConflictFinder::compareAsync(const Section& section, const Earlier& earlier) {
  const Record& record = earlier.record;
  if (const LaneMask unknown = unknownLanes(section, record))
    compareLanes(section, earlier, unknown);
  if (current_.ticket->proxy == machine::Proxy::Generic || class_.writes() || record.epoch.track.isAsync())
    return false;
  for (const unsigned lane : Lanes(section.lanes & ~racing_)) {
    const LaneMask writers = record.section.lanesTouching(section.offsetOf(lane), section.size);
    if (const LaneMask hidden = writers & ~order_.proxied(current_.warp.index, laneBit(lane), record.epoch))
      note(Cause::MissingProxyFence, section, lane, earlier, hidden);
  }
  return false;
}

bool ConflictFinder::compareLanes(const Section& section, const Earlier& earlier, LaneMask unknown) {
  const std::optional<Cause> cause = causeAgainst(earlier);
  if (!cause)
    return false;
  const Record& record = earlier.record;
  const bool bothStore = class_.kind == AccessKind::Store && earlier.accessClass.kind == AccessKind::Store &&
                         current_.ticket == nullptr && !current_.frees && !record.epoch.track.isAsync();
  if (bothStore && current_.values != nullptr && (record.op != &current_.op || record.epoch != self_) &&
      !changesMemory(section))
    return true;
  bool sameValues = false;
  for (const unsigned lane :
       Lanes(section.lanesTouching(record.section.begin, record.section.end - record.section.begin) & ~racing_)) {
    LaneMask others = unknown & record.section.lanesTouching(section.offsetOf(lane), section.size);
    if (others != 0)
      others &= ~knownTo(lane, record.epoch);
    if (others == 0 || (*cause != Cause::Volatile && hasObserved(lane, earlier, others)))
      continue;
    if (bothStore)
      others = overwritten(section, lane, record, others);
    if (others == 0)
      sameValues = true;
    else if (bothStore && sameInstruction(section, lane, record, others) != 0)
      note(Cause::SameInstruction, section, lane, earlier, others);
    else
      note(*cause, section, lane, earlier, others);
  }
  return sameValues;
}

std::optional<Cause> ConflictFinder::causeAgainst(const Earlier& earlier) const {
  const AccessClass& other = earlier.accessClass;
  const Epoch& epoch = earlier.record.epoch;
  if (!class_.isStrong() || !other.isStrong())
    return Cause::Unordered;
  const unsigned level = std::min(class_.level, other.level);
  if (epoch.block != self_.block && (level == 0 || (level == 1 && !sharesCluster(*current_.warp.block, epoch.block))))
    return Cause::NarrowScope;
  const bool inBulk = current_.ticket != nullptr || epoch.track.isAsync();
  if (class_.strongSize != other.strongSize && !inBulk && earlier.record.op != nullptr &&
      elementSize(current_.op, class_) != elementSize(*earlier.record.op, other))
    return Cause::MixedSizes;
  if (class_.bareVolatile && other.bareVolatile && isOwnWarp(epoch))
    return Cause::Volatile;
  return std::nullopt;
}

LaneMask ConflictFinder::sameInstruction(const Section& section, unsigned lane, const Record& record,
                                         LaneMask others) const {
  if (record.op != &current_.op || record.epoch != self_)
    return 0;
  const machine::Footprint& footprint = current_.footprint;
  LaneMask same = 0;
  // Sections are entered in the order of their lanes, so the record of a later lane is from an earlier round of a loop.
  for (const unsigned other : Lanes(others & footprint.lanes & firstLanes(lowestLane(section.lanes))))
    if (footprint.offsets[other] == footprint.offsets[lane])
      same |= laneBit(other);
  return same;
}

bool ConflictFinder::storesSame(unsigned lane, unsigned other) const {
  return llvm::all_of(current_.values->slots, [&](const machine::Slot& slot) {
    const machine::Rows& rows = current_.values->rows;
    return (rows.read(slot, lane) ^ rows.read(slot, other)) << (64 - 8 * current_.values->elementBytes) == 0;
  });
}

bool ConflictFinder::changesMemory(const Section& section) {
  if (!changesMemory_) {
    changesMemory_ = false;
    // The lanes of a broadcast have been compared with each other.
    for (const unsigned lane : Lanes(section.stride == 0 ? laneBit(lowestLane(section.lanes)) : section.lanes)) {
      LaneValue value;
      current_.values->copy(lane, value.data());
      *changesMemory_ |= std::memcmp(value.data(), current_.footprint.bytesOf(lane), current_.access.size) != 0;
    }
  }
  return *changesMemory_;
}

LaneMask ConflictFinder::overwritten(const Section& section, unsigned lane, const Record& record,
                                     LaneMask others) const {
  // Without the values, as for mbarrier.init, one instruction is taken to store the same each time.
  if (current_.values == nullptr)
    return record.op == &current_.op || record.op == nullptr ? 0 : others;

  // This instruction's own values have not reached memory yet.
  const LaneMask beside = sameInstruction(section, lane, record, others);
  LaneMask differing = 0;
  for (const unsigned other : Lanes(beside))
    differing |= storesSame(lane, other) ? 0 : laneBit(other);

  LaneValue value;
  current_.values->copy(lane, value.data());
  const unsigned start = section.offsetOf(lane);
  for (unsigned byte = 0; byte < section.size; ++byte)
    if (value[byte] != current_.footprint.bytesOf(lane)[byte])
      differing |= others & ~beside & record.section.lanesTouching(start + byte, 1);
  return differing;
}

bool ConflictFinder::hasObserved(unsigned lane, const Earlier& earlier, LaneMask others) const {
  if (!earlier.accessClass.isStrong() || !earlier.accessClass.writes() || earlier.record.epoch.track.isAsync())
    return false;
  const unsigned start = earlier.record.section.offsetOf(lowestLane(others));
  if (earlier.record.section.stride != 0 && !std::has_single_bit(others))
    return hasObserved(lane, earlier, laneBit(lowestLane(others))) && hasObserved(lane, earlier, others & (others - 1));
  for (const Bin& bin : earlier.line.bins) {
    if (!bin.accessClass.isStrong() || bin.accessClass.kind == AccessKind::Store)
      continue;
    for (const Record& read : llvm::reverse(bin.records)) {
      // A condensed read may have come at any time.
      if (read.position < earlier.record.position && read.epoch.block != kSomeEarlierBlock)
        continue;
      const LaneMask readers = read.section.lanesTouching(start, 1) & knownTo(lane, read.epoch);
      // The lanes of one atomic take their turns in ascending order.
      const bool later = &read == &earlier.record ? readers > others : readers != 0;
      // A thread learns nothing from a read whose result it ignores.
      if (later && (read.op == nullptr || read.op->detail->resultRead))
        return true;
    }
  }
  return false;
}

void ConflictFinder::compareWithin(const Section& section, const Line& line) {
  if ((class_.isStrong() && !class_.bareVolatile) || current_.values == nullptr)
    return;
  const unsigned first = lowestLane(section.lanes);
  const Record record(&current_.op, self_, section, 0);
  for (const unsigned lane : Lanes(section.lanes))
    if (!storesSame(lane, first))
      note(Cause::SameInstruction, section, lane, {line, class_, record}, laneBit(first));
}

void ConflictFinder::note(Cause cause, const Section& section, unsigned lane, const Earlier& earlier, LaneMask others) {
  const Record& record = earlier.record;
  racing_ |= laneBit(lane);
  if (race_.lanes == 0) {
    if (cause == Cause::Unordered && (order_.oneFenceAway(current_.warp.index, lane, record.epoch) & others) != 0)
      cause = Cause::MissingAcquire;
    const unsigned start = std::max(section.offsetOf(lane), record.section.offsetOf(lowestLane(others)));
    race_ = {cause,        0, lineOffset_ + start,    record.op, earlier.accessClass.kind,
             record.epoch, 0, others == laneBit(lane)};
  }
  if (record.op == race_.otherOp && record.epoch == race_.otherEpoch) {
    race_.lanes |= laneBit(lane);
    race_.otherLanes |= others;
  }
}

} // namespace ptxi::check

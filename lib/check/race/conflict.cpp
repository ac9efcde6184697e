#include "check/race/conflict.h"

#include <llvm/ADT/STLExtras.h>

namespace ptxi::check {
namespace {

using machine::AccessKind;
using Cause = Race::Cause;

/// Enough for the widest vector.
using LaneValue = std::array<std::uint8_t, 64>;

/// The memory model takes a vector as one access for each element.
unsigned elementSize(const machine::Op& op, const Manner& manner) {
  return manner.strongSize / op.instruction().vectorLength();
}

} // namespace

LaneMask ConflictFinder::knownTo(unsigned lane, const Moment& moment) const {
  const unsigned warp = subject_.warp.index;
  return order_.known(warp, laneBit(lane), moment) | (order_.knownToOwners(warp, moment) & laneBit(lane));
}

bool ConflictFinder::compareAsync(const Run& run, const Earlier& earlier) {
  const Record& record = earlier.record;
  if (const LaneMask unknown = unknownLanes(run, record))
    compareLanes(run, earlier, unknown);
  if (subject_.ticket->proxy == machine::Proxy::Generic || manner_.writes() || record.moment.track.isAsync())
    return false;
  for (const unsigned lane : Lanes(run.lanes & ~racing_)) {
    const LaneMask writers = record.run.lanesTouching(run.offsetOf(lane), run.size);
    if (const LaneMask hidden = writers & ~order_.proxied(subject_.warp.index, laneBit(lane), record.moment))
      note(Cause::MissingProxyFence, run, lane, earlier, hidden);
  }
  return false;
}

bool ConflictFinder::compareLanes(const Run& run, const Earlier& earlier, LaneMask unknown) {
  const std::optional<Cause> cause = causeAgainst(earlier);
  if (!cause)
    return false;
  const Record& record = earlier.record;
  const bool bothStore = manner_.kind == AccessKind::Store && earlier.manner.kind == AccessKind::Store &&
                         subject_.ticket == nullptr && !subject_.frees && !record.moment.track.isAsync();
  if (bothStore && subject_.values != nullptr && (record.op != &subject_.op || record.moment != self_) &&
      !changesMemory(run))
    return true;
  bool sameValues = false;
  for (const unsigned lane : Lanes(run.lanesTouching(record.run.begin, record.run.end - record.run.begin) & ~racing_)) {
    LaneMask others = unknown & record.run.lanesTouching(run.offsetOf(lane), run.size);
    if (others != 0)
      others &= ~knownTo(lane, record.moment);
    if (others == 0 || (*cause != Cause::Volatile && hasObserved(lane, earlier, others)))
      continue;
    if (bothStore)
      others = overwritten(run, lane, record, others);
    if (others == 0)
      sameValues = true;
    else if (bothStore && sameInstruction(run, lane, record, others) != 0)
      note(Cause::SameInstruction, run, lane, earlier, others);
    else
      note(*cause, run, lane, earlier, others);
  }
  return sameValues;
}

std::optional<Cause> ConflictFinder::causeAgainst(const Earlier& earlier) const {
  const Manner& other = earlier.manner;
  const Moment& moment = earlier.record.moment;
  if (!manner_.isStrong() || !other.isStrong())
    return Cause::Unordered;
  const unsigned level = std::min(manner_.level, other.level);
  if (moment.block != self_.block && (level == 0 || (level == 1 && !sharesCluster(*subject_.warp.block, moment.block))))
    return Cause::NarrowScope;
  const bool inBulk = subject_.ticket != nullptr || moment.track.isAsync();
  if (manner_.strongSize != other.strongSize && !inBulk && earlier.record.op != nullptr &&
      elementSize(subject_.op, manner_) != elementSize(*earlier.record.op, other))
    return Cause::MixedSizes;
  if (manner_.bareVolatile && other.bareVolatile && isOwnWarp(moment))
    return Cause::Volatile;
  return std::nullopt;
}

LaneMask ConflictFinder::sameInstruction(const Run& run, unsigned lane, const Record& record, LaneMask others) const {
  if (record.op != &subject_.op || record.moment != self_)
    return 0;
  const machine::Footprint& footprint = subject_.footprint;
  LaneMask same = 0;
  // Runs are entered in the order of their lanes, so the record of a later lane is from an earlier round of a loop.
  for (const unsigned other : Lanes(others & footprint.lanes & firstLanes(lowestLane(run.lanes))))
    if (footprint.offsets[other] == footprint.offsets[lane])
      same |= laneBit(other);
  return same;
}

bool ConflictFinder::storesSame(unsigned lane, unsigned other) const {
  return llvm::all_of(subject_.values->slots, [&](const machine::Slot& slot) {
    const machine::Rows& rows = subject_.values->rows;
    return (rows.read(slot, lane) ^ rows.read(slot, other)) << (64 - 8 * subject_.values->elementBytes) == 0;
  });
}

bool ConflictFinder::changesMemory(const Run& run) {
  if (!changesMemory_) {
    changesMemory_ = false;
    // The lanes of a broadcast have been compared with each other.
    for (const unsigned lane : Lanes(run.stride == 0 ? laneBit(lowestLane(run.lanes)) : run.lanes)) {
      LaneValue value;
      subject_.values->copy(lane, value.data());
      *changesMemory_ |= std::memcmp(value.data(), subject_.footprint.bytesOf(lane), subject_.access.size) != 0;
    }
  }
  return *changesMemory_;
}

LaneMask ConflictFinder::overwritten(const Run& run, unsigned lane, const Record& record, LaneMask others) const {
  // Without the values, as for mbarrier.init, one instruction is taken to store the same each time.
  if (subject_.values == nullptr)
    return record.op == &subject_.op || record.op == nullptr ? 0 : others;

  // This instruction's own values have not reached memory yet.
  const LaneMask beside = sameInstruction(run, lane, record, others);
  LaneMask differing = 0;
  for (const unsigned other : Lanes(beside))
    differing |= storesSame(lane, other) ? 0 : laneBit(other);

  LaneValue value;
  subject_.values->copy(lane, value.data());
  const unsigned start = run.offsetOf(lane);
  for (unsigned byte = 0; byte < run.size; ++byte)
    if (value[byte] != subject_.footprint.bytesOf(lane)[byte])
      differing |= others & ~beside & record.run.lanesTouching(start + byte, 1);
  return differing;
}

bool ConflictFinder::hasObserved(unsigned lane, const Earlier& earlier, LaneMask others) const {
  if (!earlier.manner.isStrong() || !earlier.manner.writes() || earlier.record.moment.track.isAsync())
    return false;
  const unsigned start = earlier.record.run.offsetOf(lowestLane(others));
  if (earlier.record.run.stride != 0 && !std::has_single_bit(others))
    return hasObserved(lane, earlier, laneBit(lowestLane(others))) && hasObserved(lane, earlier, others & (others - 1));
  for (const Bin& bin : earlier.line.bins) {
    if (!bin.manner.isStrong() || bin.manner.kind == AccessKind::Store)
      continue;
    for (const Record& read : llvm::reverse(bin.records)) {
      // A condensed read may have come at any time.
      if (read.turn < earlier.record.turn && read.moment.block != kSomeEarlierBlock)
        continue;
      const LaneMask readers = read.run.lanesTouching(start, 1) & knownTo(lane, read.moment);
      // The lanes of one atomic take their turns in ascending order.
      const bool later = &read == &earlier.record ? readers > others : readers != 0;
      // A thread learns nothing from a read whose result it ignores.
      if (later && (read.op == nullptr || read.op->detail->resultRead))
        return true;
    }
  }
  return false;
}

void ConflictFinder::compareWithin(const Run& run, const Line& line) {
  if ((manner_.isStrong() && !manner_.bareVolatile) || subject_.values == nullptr)
    return;
  const unsigned first = lowestLane(run.lanes);
  const Record record(&subject_.op, self_, run, 0);
  for (const unsigned lane : Lanes(run.lanes))
    if (!storesSame(lane, first))
      note(Cause::SameInstruction, run, lane, {line, manner_, record}, laneBit(first));
}

void ConflictFinder::note(Cause cause, const Run& run, unsigned lane, const Earlier& earlier, LaneMask others) {
  const Record& record = earlier.record;
  racing_ |= laneBit(lane);
  if (race_.lanes == 0) {
    if (cause == Cause::Unordered && (order_.oneFenceAway(subject_.warp.index, lane, record.moment) & others) != 0)
      cause = Cause::MissingAcquire;
    const unsigned start = std::max(run.offsetOf(lane), record.run.offsetOf(lowestLane(others)));
    race_ = {cause, 0, lineOffset_ + start, record.op, earlier.manner.kind, record.moment, 0, others == laneBit(lane)};
  }
  if (record.op == race_.otherOp && record.moment == race_.otherMoment) {
    race_.lanes |= laneBit(lane);
    race_.otherLanes |= others;
  }
}

} // namespace ptxi::check

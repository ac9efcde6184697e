#include "check/race/conflict.h"

#include "check/race/pending_races.h"
#include "support/vectorised.h"

#include <llvm/ADT/STLExtras.h>

namespace ptxi::check {
namespace {

using machine::AccessKind;
using Cause = Race::Cause;
using Fate = ConflictFinder::Fate;

/// The memory model takes a vector as one access for each element.
unsigned elementSize(const machine::Op& op, const AccessClass& accessClass) {
  return accessClass.strongSize / op.instruction().vectorLength();
}

bool isOnMbarrier(const machine::Op& op) {
  return llvm::any_of(op.instruction().effects->operands,
                      [](ir::OperandUse use) { return use.role == ir::Role::Mbarrier; });
}

bool isPlainWrite(const Earlier& earlier) {
  return earlier.accessClass.writes() && !earlier.accessClass.is(AccessClass::Asynchronous) &&
         !isOnMbarrier(*earlier.record.op);
}

} // namespace

LaneMask ConflictFinder::knownTo(unsigned lane, const Epoch& epoch) const {
  const unsigned warp = current_.warp.index;
  return order_.known(warp, laneBit(lane), epoch) | (order_.knownToOwners(warp, epoch) & laneBit(lane));
}

LaneMask ConflictFinder::knownUnderRestriction(LaneMask viewers, const Earlier& earlier) const {
  if (!order_.hasRestrictedViews())
    return 0;
  const Epoch& epoch = earlier.record.epoch;
  const auto in = [&](Aspect aspect) { return order_.covered(current_.warp.index, viewers, epoch, aspect); };
  LaneMask lanes = 0;
  if (const machine::Block* owner = current_.footprint.region->block) {
    lanes |= in(Aspect::Shared);
    lanes |= static_cast<BlockId>(owner->index) == epoch.block ? in(Aspect::OwnShared) : 0;
    lanes |= earlier.accessClass.kind == AccessKind::Store && isOnMbarrier(*earlier.record.op)
                 ? in(Aspect::MbarrierInits)
                 : 0;
  }
  // Libraries tell other blocks that a buffer is free with the default scope, .cta. Only data needs a wider one.
  return epoch.block == self_.block || !isPlainWrite(earlier) ? lanes | in(Aspect::NarrowScope) : lanes;
}

Fate ConflictFinder::compareAsync(const Section& section, const Earlier& earlier) {
  const Record& record = earlier.record;
  const LaneMask unknown = unknownLanes(section, record);
  const Fate fate = unknown != 0 ? compareLanes(section, earlier, unknown) : Fate::Ordinary;
  if (current_.ticket->proxy == machine::Proxy::Generic || !earlier.accessClass.writes() ||
      record.epoch.track.isAsync() || (class_.writes() && isOnMbarrier(*record.op)))
    return fate;
  const Aspect ofSpace = current_.footprint.region->block != nullptr ? Aspect::ProxiedShared : Aspect::ProxiedGlobal;
  for (const unsigned lane : Lanes(section.lanes & ~racing_)) {
    LaneMask hidden = record.section.lanesTouching(section.offsetOf(lane), section.size);
    for (const Aspect aspect : {Aspect::Proxied, ofSpace})
      hidden &= hidden != 0 ? ~order_.covered(current_.warp.index, laneBit(lane), record.epoch, aspect) : 0;
    if (hidden != 0)
      note(class_.writes() ? Cause::MissingProxyFenceForWrite : Cause::MissingProxyFence, section, lane, earlier,
           hidden);
  }
  return fate;
}

Fate ConflictFinder::compareLanes(const Section& section, const Earlier& earlier, LaneMask unknown) {
  const std::optional<Cause> cause = causeAgainst(earlier);
  unknown &= cause ? ~knownUnderRestriction(section.lanes, earlier) : 0;
  if (unknown == 0)
    return Fate::Ordinary;
  const Record& record = earlier.record;
  // A superseded store no longer has its value in memory. A store without values is compared by its instruction.
  const bool bothStore = class_.mayShareValues() && !current_.frees && earlier.accessClass.mayShareValues() &&
                         (!earlier.superseded || current_.values == nullptr);
  if (bothStore && (record.op != &current_.op || record.epoch != self_) && changedBytes(section) == 0)
    return Fate::Spared;

  Fate fate = Fate::Ordinary;
  const LaneMask near = section.lanesTouching(record.section.begin, record.section.end - record.section.begin);
  for (const unsigned lane : Lanes(near & ~racing_)) {
    LaneMask others = unknown & record.section.lanesTouching(section.offsetOf(lane), section.size);
    if (others != 0)
      others &= ~knownTo(lane, record.epoch) & ~knownUnderRestriction(laneBit(lane), earlier);
    if (others == 0 || (*cause != Cause::Volatile && hasObserved(lane, earlier, others)))
      continue;
    const LaneMask differing = bothStore ? overwritten(section, lane, record, others) : others;
    if (differing == 0)
      fate = Fate::Spared;
    else if (bothStore && sameInstruction(section, lane, record, differing) != 0)
      note(Cause::SameInstruction, section, lane, earlier, differing);
    else if (note(*cause, section, lane, earlier, differing) == Gravity::Warning && earlier.accessClass.isWeakLoad())
      fate = Fate::Spent;
  }
  return fate;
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
  if (class_.strongSize != other.strongSize && !inBulk &&
      elementSize(current_.op, class_) != elementSize(*earlier.record.op, other))
    return Cause::MixedSizes;
  if (class_.is(AccessClass::BareVolatile) && other.is(AccessClass::BareVolatile) && isOwnWarp(epoch))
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

LaneMask ConflictFinder::lanesUnlike(unsigned lane) const {
  return ~vectorised([&] { return current_.values->lanesLike(lane); });
}

ByteMask ConflictFinder::changedBytes(const Section& section) {
  if (current_.values == nullptr)
    return section.bytes();
  if (!changedBytes_)
    changedBytes_ = ByteChanges(current_).of(section);
  return *changedBytes_;
}

ByteMask ConflictFinder::storedAlready(const Section& section) const {
  const Record own = {&current_.op, self_, section};
  ByteMask bytes = 0;
  for (const unsigned lane : Lanes(section.lanes))
    if (sameInstruction(section, lane, own, kAllLanes) != 0)
      bytes |= byteRange(section.offsetOf(lane), section.size);
  return bytes;
}

LaneMask ConflictFinder::overwritten(const Section& section, unsigned lane, const Record& record, LaneMask others) {
  // Without the values, as for mbarrier.init, one instruction is taken to store the same each time.
  if (current_.values == nullptr)
    return record.op == &current_.op ? 0 : others;

  // This instruction's own values have not reached memory yet.
  const LaneMask beside = sameInstruction(section, lane, record, others);
  LaneMask differing = beside != 0 ? beside & lanesUnlike(lane) : 0;

  const unsigned start = section.offsetOf(lane);
  for (unsigned byte = start; byte < start + section.size; ++byte)
    if ((changedBytes(section) >> byte & 1) != 0)
      differing |= others & ~beside & record.section.lanesTouching(byte, 1);
  return differing;
}

bool ConflictFinder::hasObserved(unsigned lane, const Earlier& write, LaneMask writers,
                                 llvm::function_ref<bool(const AccessClass&, const Record&)> counts) const {
  if (!write.accessClass.isStrong() || !write.accessClass.writes() || write.accessClass.is(AccessClass::Asynchronous))
    return false;
  const Section& written = write.record.section;
  if (written.stride != 0 && !isOneLane(writers))
    return hasObserved(lane, write, laneBit(lowestLane(writers)), counts) &&
           hasObserved(lane, write, writers & (writers - 1), counts);
  const Section byte = Section::ofLane(0, written.offsetOf(lowestLane(writers)), 1);
  bool seen = false;
  for (const BinChain<const Bin> bins : {write.line.bins(), write.line.supersededBins()})
    for (const Bin& bin : bins)
      if (!seen && bin.accessClass.isStrong() && bin.accessClass.kind != AccessKind::Store)
        bin.forEachNear<Direction::NewestFirst>(byte, byte.bytes(), history_.stamps(), [&](const Record& read) {
          seen = read.position > write.record.position && observes(bin.accessClass, *read.op) &&
                 (read.section.lanesTouching(byte.origin, 1) & knownTo(lane, read.epoch)) != 0 &&
                 (!counts || counts(bin.accessClass, read));
          return !seen;
        });
  return seen;
}

void ConflictFinder::compareWithin(const Section& section, const Line& line) {
  if ((class_.isStrong() && !class_.is(AccessClass::BareVolatile)) || current_.values == nullptr)
    return;
  const unsigned first = lowestLane(section.lanes);
  const Record record = {&current_.op, self_, section};
  for (const unsigned lane : Lanes(section.lanes & lanesUnlike(first)))
    note(Cause::SameInstruction, section, lane, {line, class_, record}, laneBit(first));
}

void ConflictFinder::noteOverlap(Cause cause, const Section& section, const Earlier& earlier) {
  for (const unsigned lane : Lanes(section.lanes & ~racing_))
    if (const LaneMask others = earlier.record.section.lanesTouching(section.offsetOf(lane), section.size))
      note(cause, section, lane, earlier, others);
}

std::pair<ConflictFinder::Gravity, Race::Excuse> ConflictFinder::weigh(Cause cause, const Earlier& earlier) const {
  using Excuse = Race::Excuse;
  if (cause >= Cause::MissingProxyFenceForWrite)
    return {Gravity::Warning, Excuse::None};
  const bool loads = class_.isWeakLoad();
  const AccessClass& loadClass = loads ? class_ : earlier.accessClass;
  if (!loadClass.isWeakLoad() || loadClass.is(AccessClass::Asynchronous))
    return {Gravity::Error, Excuse::None};
  const LoadUses& uses = history_.launch->sites.usesOf(loads ? current_.op : *earlier.record.op);
  const machine::Op& write = loads ? *earlier.record.op : current_.op;
  if (uses.used || (uses.seedsSwap && !uses.swapsSameAddress && !isCompareAndSwap(write)))
    return {Gravity::Error, Excuse::None};
  if (!uses.sinks.empty())
    return {earlier.record.epoch.block == self_.block ? Gravity::Pending : Gravity::Error, Excuse::None};
  return {Gravity::Warning, uses.seedsSwap ? Excuse::Guess : Excuse::UnusedValue};
}

ConflictFinder::Gravity ConflictFinder::note(Cause cause, const Section& section, unsigned lane, const Earlier& earlier,
                                             LaneMask others) {
  const Record& record = earlier.record;
  const unsigned warp = current_.warp.index;
  if (cause == Cause::Unordered && order_.hasRestrictedViews() &&
      (others & ~order_.covered(warp, laneBit(lane), record.epoch, Aspect::NarrowScope)) == 0)
    cause = Cause::NarrowBarrierScope;
  else if (cause == Cause::Unordered && (order_.oneFenceAway(warp, lane, record.epoch) & others) != 0)
    cause = Cause::MissingAcquire;
  Gravity gravity = Gravity::Error;
  Race::Excuse excuse = Race::Excuse::None;
  std::tie(gravity, excuse) = weigh(cause, earlier);
  if (gravity == Gravity::Error || (class_.isWeakLoad() && excuse != Race::Excuse::None))
    racing_ |= laneBit(lane);

  const bool hasError = !notes_.empty() && notes_.front().gravity == Gravity::Error;
  if (gravity == Gravity::Error && !hasError)
    notes_.clear();
  // One warning is enough for an instruction, but whether a load's value is used depends on its thread.
  auto* noted = llvm::find_if(notes_, [&](const Noted& each) {
    return each.race.earlier.op == record.op && each.gravity == gravity &&
           (each.race.earlierEpoch == record.epoch || gravity == Gravity::Warning ||
            (gravity == Gravity::Pending && class_.isWeakLoad()));
  });
  if (noted == notes_.end()) {
    if (hasError)
      return gravity;
    noted = &notes_.emplace_back(Noted{Race::between(current_, cause, earlier.accessClass, record), gravity});
    noted->race.offset = lineOffset_ + std::max(section.offsetOf(lane), record.section.offsetOf(lowestLane(others)));
    noted->race.excuse = excuse;
    noted->race.sameLane = others == laneBit(lane);
  }
  noted->race.later.lanes |= laneBit(lane);
  noted->race.earlier.lanes |= noted->race.earlierEpoch == record.epoch ? others : 0;
  return gravity;
}

void ConflictFinder::reportNotes() const {
  for (const Noted& noted : notes_) {
    if (noted.gravity != Gravity::Pending)
      reportRace(noted.race);
    else if (PendingRaces::of(*current_.warp.block).reportOrHold(noted.race))
      return;
  }
}

} // namespace ptxi::check

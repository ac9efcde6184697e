#include "check/race/volatile_rules.h"

namespace ptxi::check {

using machine::AccessKind;

bool VolatileRules::check(const Line& line, const Section& section, ByteMask bytes) {
  const machine::Access& access = current_.access;
  const bool isVolatile = access.order == machine::Order::Volatile;
  const bool updates = isVolatile && access.kind == AccessKind::Store && isUpdate(line, section, bytes);
  if (access.kind != AccessKind::Load)
    noteOwnWrite();
  const std::optional<Write> write = lastStrongWrite(line, section, bytes);
  if (!write || isOwnWarp(write->record))
    return updates;

  const bool readsFlag = access.kind != AccessKind::Store && mayReadFlag({access.kind}, current_.op);
  const bool wasSignalled =
      signals_.sawFlag && history_.launch->blocks.has(write->record.epoch.block, BlockFacts::Signalled);
  signals_.sawFlag |= readsFlag;
  // After a flag, it is the load of an update that is reported, since the cure is a fence.
  const bool losesUpdate =
      access.kind != AccessKind::Load && !wasSignalled && (updates || write->accessClass.is(AccessClass::Update));
  const bool takesData = access.kind == AccessKind::Load && isVolatile && !readsFlag &&
                         current_.op.detail->resultRead && wasSignalled && write->accessClass.is(AccessClass::Volatile);
  if (losesUpdate || takesData) {
    const Earlier earlier = {line, write->accessClass, write->record};
    Section unordered = section;
    unordered.lanes = unorderedLanes(section, earlier);
    finder_.noteOverlap(losesUpdate ? Race::Cause::LostUpdate : Race::Cause::UnfencedHandOver, unordered, earlier);
  }
  return updates;
}

bool VolatileRules::isOwnWarp(const Record& record) const {
  return record.epoch.block == static_cast<BlockId>(current_.warp.block->index) &&
         record.epoch.track == Track(current_.warp.index);
}

bool VolatileRules::mayReadFlag(const AccessClass& accessClass, const machine::Op& op) const {
  return op.detail->resultRead && plainAccessOf(op) &&
         (accessClass.writes() || history_.launch->sites.usesOf(op).polls);
}

std::optional<VolatileRules::Write> VolatileRules::lastStrongWrite(const Line& line, const Section& section,
                                                                   ByteMask bytes) const {
  std::optional<Write> last;
  for (const Bin& bin : line.bins()) {
    const AccessClass& kind = bin.accessClass;
    if ((bin.touched & bytes) != 0 && kind.isStrong() && kind.writes() && !kind.is(AccessClass::Asynchronous))
      bin.forEachNear<Direction::NewestFirst>(section, bytes, history_.stamps(), [&](const Record& record) {
        if ((record.section.bytes() & bytes) == 0)
          return true;
        if (!last || record.position > last->record.position)
          last = {kind, record};
        return false;
      });
  }
  return last;
}

bool VolatileRules::isUpdate(const Line& line, const Section& section, ByteMask bytes) const {
  // A thread's load is among the last, unless very many others came between it and its store.
  constexpr unsigned kMostLooks = 256;
  const unsigned lane = lowestLane(section.lanes);
  const machine::Op* load = nullptr;
  for (const Bin& bin : line.bins()) {
    unsigned looks = 0;
    if ((bin.touched & bytes) != 0 && !bin.accessClass.writes() && bin.accessClass.is(AccessClass::Volatile))
      bin.forEachNear<Direction::NewestFirst>(section, bytes, history_.stamps(), [&](const Record& record) {
        if (isOwnWarp(record) && hasLane(record.section.lanesTouching(section.offsetOf(lane), section.size), lane))
          load = record.op;
        return load == nullptr && ++looks < kMostLooks;
      });
  }
  if (load == nullptr)
    return false;
  const LoadUses& uses = history_.launch->sites.usesOf(*load);
  return !uses.polls && llvm::is_contained(uses.dependentStores, &current_.op) && finder_.changedBytes(section) != 0;
}

LaneMask VolatileRules::unorderedLanes(const Section& section, const Earlier& write) const {
  const auto waits = [&](const AccessClass& accessClass, const Record& read) {
    return mayReadFlag(accessClass, *read.op);
  };
  LaneMask lanes = 0;
  for (const unsigned lane : Lanes(section.lanes)) {
    const LaneMask writers = write.record.section.lanesTouching(section.offsetOf(lane), section.size) &
                             ~finder_.knownTo(lane, write.record.epoch);
    lanes |= writers != 0 && !finder_.hasObserved(lane, write, writers, waits) ? laneBit(lane) : 0;
  }
  return lanes;
}

void VolatileRules::noteOwnWrite() const {
  if (signals_.lastVolatileStore != nullptr && signals_.lastVolatileStore != &current_.op && plainAccessOf(current_.op))
    history_.launch->blocks.note(static_cast<BlockId>(current_.warp.block->index), BlockFacts::Signalled);
  if (current_.access.order == machine::Order::Volatile)
    signals_.lastVolatileStore = &current_.op;
}

} // namespace ptxi::check

#include "check/race/history/pruning.h"

#include <llvm/ADT/DenseMap.h>

#include <tuple>

namespace ptxi::check {
namespace {

/// Records with one key are of one warp or queue, and a lane has the same bytes in all. The last part tells them apart
/// further, as the user of the key sees fit.
using RepeatKey = std::tuple<std::uint64_t, BlockId, std::uintptr_t>;
using LanesByKey = llvm::SmallDenseMap<RepeatKey, LaneMask, 16>;

RepeatKey repeatKeyOf(const Record& record, std::uintptr_t detail) {
  const Section& section = record.section;
  const std::uint64_t shape = section.origin | section.stride << 8 | section.size << 16;
  return {shape << 16 | record.epoch.track.bits(), record.epoch.block, detail};
}

LanesByKey tableFor(std::span<const Record> records) {
  return LanesByKey(std::bit_ceil(static_cast<unsigned>(2 * records.size())));
}

} // namespace

bool Pruning::standsFor(const machine::Op& op, const machine::Op& other) const {
  return &op == &other || !class_.isWeakLoad() || history_.launch->sites.standsForOthers(op);
}

bool Pruning::isImpliedByOldestOf(std::span<const Record> records) const {
  constexpr std::size_t kFew = 8;
  ByteMask missing = entrant_.bytes;
  for (const Record& record : records.first(history_.spansBlocks ? std::min(records.size(), kFew) : 0)) {
    if (record.section.mayOverlap(entrant_.record.section) && isImpliedBy(record))
      missing &= ~record.section.bytes();
    if (missing == 0)
      return true;
  }
  return false;
}

void Pruning::prune(std::span<Record> records) const {
  pruneRepeats(records);
  if (history_.spansBlocks)
    pruneBehindAbandoned(records);
  // Whoever is ordered after such a record only may need it to conflict with, or to show what was seen.
  if (entrant_.order != nullptr && !keepsObservations() && !class_.is(AccessClass::BareVolatile) &&
      !class_.is(AccessClass::Asynchronous))
    pruneBeforeEntrant(records);
}

llvm::SmallVector<LaneMask, 16> Pruning::observations(std::span<const Record> records) const {
  std::uint32_t oldestWrite = std::numeric_limits<std::uint32_t>::max();
  for (const Bin& bin : line_.bins())
    if (bin.accessClass.isStrong() && bin.accessClass.writes())
      bin.forEachNear(Section::ofLane(0, 0, kLineBytes), bin.touched, history_.stamps(), [&](const Record& write) {
        oldestWrite = std::min(oldestWrite, write.position);
        // A list is in order, but each element of a table has an order of its own.
        return bin.overflow && !bin.overflow->table.empty();
      });
  llvm::SmallVector<LaneMask, 16> firsts;
  LanesByKey seen = tableFor(records);
  for (const Record& record : records) {
    const bool sees = record.position > oldestWrite && observes(class_, *record.op);
    const LaneMask lanes = sees ? record.section.lanes : 0;
    LaneMask& before = seen[repeatKeyOf(record, record.position)];
    firsts.push_back(lanes & ~std::exchange(before, before | lanes));
  }
  return firsts;
}

void Pruning::pruneRepeats(std::span<Record> records) const {
  const auto kept = keepsObservations() ? observations(records) : llvm::SmallVector<LaneMask, 16>();
  const auto keyOf = [&](const Record& record) {
    return repeatKeyOf(record, class_.isWeakLoad() && !record.epoch.track.isAsync() ? record.op->site : 0);
  };
  LanesByKey later = tableFor(records);
  later[keyOf(entrant_.record)] = entrant_.record.section.lanes;
  for (std::size_t i = records.size(); i-- > 0;) {
    LaneMask& lanes = records[i].section.lanes;
    LaneMask& taken = later[keyOf(records[i])];
    lanes &= ~std::exchange(taken, taken | lanes) | (kept.empty() ? 0 : kept[i]);
  }
}

void Pruning::pruneBehindAbandoned(std::span<Record> records) const {
  const bool impliesLive = !keepsObservations() && !class_.is(AccessClass::BareVolatile);
  llvm::SmallVector<std::pair<const machine::Op*, ByteMask>, 4> abandoned;
  for (Record& record : llvm::reverse(records)) {
    Section& section = record.section;
    if (section.lanes == 0)
      continue;
    const bool ended = isAbandoned(record);
    ByteMask covered = 0;
    for (const auto& [op, bytes] : abandoned)
      if ((ended || impliesLive) && (bytes & section.bytes()) != 0 && standsFor(*op, *record.op))
        covered |= bytes;
    section.lanes &= ~section.lanesWithin(covered);
    if (section.lanes == 0 || !ended)
      continue;
    auto* same = llvm::find_if(abandoned, [&](const auto& each) { return each.first == record.op; });
    (same != abandoned.end() ? *same : abandoned.emplace_back(record.op, 0)).second |= section.bytes();
  }
}

void Pruning::pruneBeforeEntrant(std::span<Record> records) const {
  const Record& entrant = entrant_.record;
  for (Record& record : records) {
    if (record.section.lanes == 0 || !record.section.mayOverlap(entrant.section))
      continue;
    // Within a block, whether a load's race is harmless depends on its thread. Across blocks, a narrow scope conflicts
    // with other accesses than the entrant's does.
    const bool sameBlock = record.epoch.block == entrant.epoch.block;
    if (sameBlock ? class_.isWeakLoad() : class_.isStrong() && class_.level < kScopeCount - 1)
      continue;
    const LaneMask known = entrant_.order->known(entrant.epoch.track.warp(), entrant.section.lanes, record.epoch);
    if (known != 0 && standsFor(*entrant.op, *record.op))
      record.section.lanes &= ~(known & record.section.lanesWithin(entrant_.bytes));
  }
}

} // namespace ptxi::check

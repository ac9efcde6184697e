#include "check/race/pending_races.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>

namespace ptxi::check {
namespace {

bool laterLoads(const Race& race) { return race.later.kind == machine::AccessKind::Load; }

/// The lanes whose numbers differ from one of `lanes` in `laneBits` only.
LaneMask spreadOver(LaneMask lanes, unsigned laneBits) {
  for (const unsigned bit : Lanes(laneBits))
    for (const unsigned lane : Lanes(lanes))
      lanes |= laneBit(lane ^ 1U << bit);
  return lanes;
}

void reportEach(const Race& race, std::uint64_t count) {
  while (count-- > 0)
    reportRace(race);
}

} // namespace

void PendingRaces::begin(const machine::Block& block, const AccessSites& sites) {
  sites_ = &sites;
  executed_.assign(block.warps.size() * sites.count(), 0);
  races_.clear();
}

bool PendingRaces::isUsed(const Race& race) const {
  const Race::Side& load = laterLoads(race) ? race.later : race.earlier;
  const unsigned warp = laterLoads(race) ? race.warp->index : race.earlierEpoch.track.warp();
  return llvm::any_of(sites_->usesOf(*load.op).sinks, [&](const LoadUses::Sink& sink) {
    const LaneMask executed = executed_[warp * sites_->count() + sink.op->site];
    return executed != 0 && (executed & spreadOver(load.lanes, sink.laneBits)) != 0;
  });
}

bool PendingRaces::reportOrHold(const Race& race) {
  if (isUsed(race)) {
    reportRace(race);
    return true;
  }
  const std::tuple key(race.later.op, race.warp->index, race.earlier.op, unsigned{race.earlierEpoch.track.bits()});
  Pending& held = races_.insert({key, {race}}).first->second;
  held.race.later.lanes |= race.later.lanes;
  held.race.earlier.lanes |= race.earlier.lanes;
  ++held.count;
  return false;
}

void PendingRaces::reportUsed() {
  // An access has one finding, however many others it races with.
  llvm::SmallDenseSet<std::pair<const machine::Op*, unsigned>> reported;
  const auto accessOf = [](const Race& race) { return std::pair(race.later.op, race.warp->index); };
  for (const auto& [key, held] : races_)
    if (!reported.contains(accessOf(held.race)) && isUsed(held.race)) {
      reportEach(held.race, held.count);
      reported.insert(accessOf(held.race));
    }
  if (!reported.empty())
    races_.remove_if([&](const auto& each) { return reported.contains(accessOf(each.second.race)); });
}

void PendingRaces::endBlock() {
  for (auto& [key, held] : races_) {
    held.race.excuse = Race::Excuse::UnusedValue;
    reportEach(held.race, held.count);
  }
  races_.clear();
}

} // namespace ptxi::check

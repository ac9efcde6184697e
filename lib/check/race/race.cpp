#include "check/race/race.h"

#include "findings/rules/races.h"
#include "findings/rules/tensor_memory.h"
#include "machine/grid.h"
#include "machine/report.h"
#include "support/text.h"

#include <llvm/ADT/STLExtras.h>

namespace ptxi::check {
namespace {

using machine::AccessKind;
using machine::AsyncQueue;

using Cause = Race::Cause;
using Distance = findings::RacingAccesses::Distance;

Distance distanceOf(const Race& race) {
  const machine::Warp& warp = *race.warp;
  if (race.earlierEpoch.block != static_cast<BlockId>(warp.block->index))
    return sharesCluster(*warp.block, race.earlierEpoch.block) ? Distance::SameCluster : Distance::OtherBlock;
  if (race.earlierEpoch.track.warp() != warp.index)
    return Distance::SameBlock;
  const bool own = race.earlierEpoch.track.isAsync() && race.sameLane;
  return own ? Distance::SameThread : Distance::SameWarp;
}

/// Whether the two sides would be one thread, had the schedule not elected another lane than the first.
bool comesOfElection(const Race& race) {
  const unsigned leader = race.warp->worker->election.value_or(0);
  const auto [low, high] = std::minmax(race.earlier.lanes, race.later.lanes);
  return race.cause == Cause::Unordered && distanceOf(race) == Distance::SameWarp && leader != 0 && low == laneBit(0) &&
         high == laneBit(leader);
}

const findings::Rule& ruleOf(const Race& race) {
  using findings::kRaceRules;
  if (race.excuse != Race::Excuse::None)
    return race.excuse == Race::Excuse::Guess ? kRaceRules["racing-guess"] : kRaceRules["unused-racing-load"];
  if (comesOfElection(race))
    return kRaceRules["leader-taken-for-lane-0"];
  switch (race.cause) {
  case Cause::MissingAcquire: return kRaceRules["missing-acquire"];
  case Cause::NarrowScope: return kRaceRules["scope-too-narrow"];
  case Cause::MixedSizes: return kRaceRules["mixed-size-atomics"];
  case Cause::Volatile: return kRaceRules["volatile-within-warp"];
  case Cause::SameInstruction: return kRaceRules["lanes-store-to-one-address"];
  case Cause::MissingProxyFence:
    return race.later.op->instruction().effects->async == ir::AsyncClass::TensorMemory
               ? findings::kTensorMemoryRules["tcgen05-operand-not-fenced"]
               : kRaceRules["missing-proxy-fence"];
  case Cause::StaleReadOnly: return kRaceRules["stale-read-only-load"];
  case Cause::MissingProxyFenceForWrite: return kRaceRules["missing-proxy-fence-for-write"];
  case Cause::NarrowBarrierScope: return kRaceRules["barrier-scope-too-narrow"];
  case Cause::LostUpdate: return kRaceRules["lost-update"];
  case Cause::UnfencedHandOver: return kRaceRules["unfenced-hand-over"];
  case Cause::SameValueAfterUse:
  case Cause::Unordered: break;
  }
  return race.earlierEpoch.track.isAsync() ? kRaceRules["missing-async-wait"] : kRaceRules["unordered-accesses"];
}

std::string nounFor(AccessKind kind, bool async) {
  constexpr std::array<std::string_view, 3> kPlain = {"load", "store", "atomic"};
  constexpr std::array<std::string_view, 3> kAsync = {"read", "write", "reduction"};
  const auto index = static_cast<std::size_t>(kind);
  return async ? concat("asynchronous ", kAsync[index]) : std::string(kPlain[index]);
}

std::string withArticle(const std::string& noun) { return concat(noun.front() == 'a' ? "an " : "a ", noun); }

std::string describeOtherSide(const machine::Grid& grid, const Race& race) {
  const Track track = race.earlierEpoch.track;
  const ir::Dim3 block = grid.size.positionOf(race.earlierEpoch.block);
  if (track.isAsync() && track.queue() == AsyncQueue::Wgmma)
    return concat("the warpgroup of ", findings::describeThreads(block, track.warp(), laneBit(0)));
  return findings::describeThreads(block, track.warp(), race.earlier.lanes);
}

std::string_view waitFor(AsyncQueue queue) {
  switch (queue) {
  case AsyncQueue::Copy: return "cp.async.wait_group or cp.async.wait_all";
  case AsyncQueue::BulkRead: return "cp.async.bulk.wait_group.read";
  case AsyncQueue::BulkWrite: return "cp.async.bulk.wait_group, without .read";
  case AsyncQueue::Wgmma: return "wgmma.wait_group";
  case AsyncQueue::TensorCore: return "tcgen05.commit and a wait at its mbarrier";
  case AsyncQueue::Mbarrier: break;
  }
  return "mbarrier.try_wait, until the phase that tracks it has ended";
}

std::string adviceOnAsyncWork(AsyncQueue queue, Distance distance) {
  std::string advice = concat("asynchronous work may go on until it is waited for, with ", waitFor(queue));
  if (distance == Distance::SameThread || queue == AsyncQueue::Mbarrier)
    return advice;
  return concat(advice, "; the threads that issued it must wait first, and a barrier must follow");
}

std::string_view adviceOnOrder(Distance distance, bool severalWarps) {
  switch (distance) {
  case Distance::SameThread:
  case Distance::SameWarp:
    // Repeats by other warps are folded into this finding, so the cure must suit those too.
    return severalWarps
               ? "put a barrier (bar.sync, __syncthreads) between them, or bar.warp.sync (__syncwarp) if each warp "
                 "keeps to its own data; shuffles and votes do not order memory"
               : "put bar.warp.sync (__syncwarp) between them; shuffles and votes do not order memory";
  case Distance::SameBlock: return "put a barrier (bar.sync, __syncthreads) between them";
  case Distance::SameCluster: return "put barrier.cluster.arrive and .wait (cluster.sync) between them";
  case Distance::OtherBlock: break;
  }
  return "blocks run in any order: use separate kernels, or a flag with a fence (__threadfence) before it is set and "
         "another after it is read";
}

std::string adviceOn(const Race& race, Distance distance) {
  switch (race.cause) {
  case Cause::MissingAcquire:
    return "the flag that publishes it was read, but a relaxed read orders nothing: make that read .acquire, or follow "
           "it with a fence whose scope takes in both threads";
  case Cause::NarrowScope:
    return concat("strong accesses are exempt only if the scope of each takes in the other thread: use ",
                  distance == Distance::SameCluster ? ".cluster" : ".gpu", " on both");
  case Cause::MixedSizes: return "strong accesses are exempt only if they touch exactly the same bytes";
  case Cause::Volatile:
    return "volatile does not keep the lanes of a warp in step: put bar.warp.sync (__syncwarp) between them";
  case Cause::SameInstruction: return "which value stays is undefined: let one lane store, or use an atomic";
  case Cause::MissingProxyFence:
    return "bulk copies and wgmma see ordinary stores only after fence.proxy.async: put one after the store";
  case Cause::MissingProxyFenceForWrite:
    return "the ordinary store may land after the asynchronous one: put fence.proxy.async after the store";
  case Cause::SameValueAfterUse:
    return "the two store one value, but the other block has read these bytes or stored another value there before";
  case Cause::StaleReadOnly:
    return "the read-only cache may keep the old value for the whole launch, whatever orders the two: use an ordinary "
           "load, without __ldg or const __restrict__";
  case Cause::NarrowBarrierScope:
    return "the two meet at a barrier, but with a scope that covers one block only: write .release.cluster on the "
           "arrival and .acquire.cluster on the wait";
  case Cause::LostUpdate:
    return "volatile does not make a load and a store one step, so the other write can fall between them: use an "
           "atomic";
  case Cause::UnfencedHandOver:
    return "volatile orders nothing, so the load may give the old value although the flag is set: put a fence before "
           "the flag is set and another after it is read, both with a scope that takes in the other thread";
  case Cause::Unordered: break;
  }
  if (comesOfElection(race))
    return concat("this schedule has elect.sync choose lane ", *race.warp->worker->election,
                  ", where an H100 chooses lane 0: let one predicate guard both");
  if (race.earlierEpoch.track.isAsync())
    return adviceOnAsyncWork(race.earlierEpoch.track.queue(), distance);
  const bool updates = race.earlier.op == race.later.op && race.later.kind == AccessKind::Store;
  return concat("nothing orders the two, and one writes: ", adviceOnOrder(distance, race.warp->block->warps.size() > 1),
                updates ? "; to update a value that threads share, use an atomic" : "");
}

std::string summaryOf(const Race& race, Distance distance) {
  constexpr std::array<std::string_view, 5> kWho = {"the same thread", "another lane of the warp", "another warp",
                                                    "another block of the cluster", "another block"};
  const std::string place = concat(race.region->describe(), " at offset ", race.offset);
  const std::string own = race.frees ? "free" : nounFor(race.later.kind, race.laterIsAsync);
  const std::string other = withArticle(nounFor(race.earlier.kind, race.earlierEpoch.track.isAsync()));
  const std::string_view who = kWho[static_cast<std::size_t>(distance)];
  switch (race.cause) {
  case Cause::SameInstruction: return concat("lanes of one warp store different values to ", place);
  case Cause::MissingProxyFence:
  case Cause::MissingProxyFenceForWrite:
    return concat("this ", own, " of ", place, " follows ", other, " with no proxy fence between");
  case Cause::StaleReadOnly:
    return concat("this read-only load of ", place, " may miss ", other, " of the same launch");
  case Cause::LostUpdate:
    return concat("an update of ", place, " can be lost between this ", own, " and ", other, " by ", who);
  case Cause::UnfencedHandOver:
    return concat("this volatile load takes ", place, " from ", who, " through a flag that does not order it");
  default: return concat("this ", own, " races with ", other, " by ", who, ", on ", place);
  }
}

void explainRace(const Race& race, findings::Finding& finding) {
  const machine::Grid& grid = *race.warp->grid;
  const Distance distance = distanceOf(race);
  finding.message = summaryOf(race, distance);
  finding.payload = findings::RacingAccesses{operationOf(race.later.kind),
                                             operationOf(race.earlier.kind),
                                             distance,
                                             race.offset,
                                             grid.size.positionOf(race.earlierEpoch.block),
                                             race.earlierEpoch.track.warp(),
                                             race.earlier.lanes};
  if (race.cause != Cause::SameInstruction) {
    const std::string other = nounFor(race.earlier.kind, race.earlierEpoch.track.isAsync());
    finding.notes.push_back(
        machine::noteAt(grid, *race.earlier.op, concat("the earlier ", other, ", by ", describeOtherSide(grid, race))));
  }
  finding.notes.push_back(machine::remark(
      race.excuse == Race::Excuse::Guess
          ? "the loaded value is only the first guess of a compare-and-swap, so a stale one just costs a retry; a "
            "volatile load makes the race go away"
          : adviceOn(race, distance)));
  if (race.excuse == Race::Excuse::UnusedValue)
    finding.notes.push_back(machine::remark("the loaded value was never used, so this race did no harm"));
}

} // namespace

bool sharesCluster(const machine::Block& block, BlockId other) {
  return llvm::any_of(block.cluster->blocks,
                      [&](const machine::Block& each) { return static_cast<BlockId>(each.index) == other; });
}

Race Race::between(const CurrentAccess& current, Cause cause, const AccessClass& earlierClass, const Record& record) {
  return {.cause = cause,
          .warp = &current.warp,
          .later = {&current.op, current.access.kind},
          .laterIsAsync = current.ticket != nullptr,
          .frees = current.frees,
          .earlier = {record.op, earlierClass.kind},
          .earlierEpoch = record.epoch,
          .region = current.footprint.region};
}

void reportRace(const Race& race) {
  // Only cooperative groups use the reserved shared memory. They order it with a shuffle, which users cannot mend.
  if (race.region->block != nullptr && (race.region->base & machine::kSharedOffsetMask) == 0)
    return;
  const LaneMask lanes = race.later.lanes | (race.cause == Cause::SameInstruction ? race.earlier.lanes : 0);
  machine::report(*race.warp, {ruleOf(race), *race.later.op, lanes, race.earlier.op, race.region},
                  [&](findings::Finding& finding) { explainRace(race, finding); });
}

} // namespace ptxi::check

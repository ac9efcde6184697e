#include "check/race/race.h"

#include "findings/rules/races.h"
#include "machine/grid.h"
#include "machine/report.h"
#include "support/text.h"

#include <llvm/ADT/STLExtras.h>

namespace ptxi::check {
namespace {

using machine::AccessKind;
using machine::AsyncQueue;

using Distance = findings::RacingAccesses::Distance;

const findings::Rule& ruleOf(const Race& race) {
  using findings::kRaceRules;
  switch (race.cause) {
  case Race::Cause::MissingAcquire: return kRaceRules["missing-acquire"];
  case Race::Cause::NarrowScope: return kRaceRules["scope-too-narrow"];
  case Race::Cause::MixedSizes: return kRaceRules["mixed-size-atomics"];
  case Race::Cause::Volatile: return kRaceRules["volatile-within-warp"];
  case Race::Cause::SameInstruction: return kRaceRules["lanes-store-to-one-address"];
  case Race::Cause::MissingProxyFence: return kRaceRules["missing-proxy-fence"];
  case Race::Cause::Unordered: break;
  }
  return race.otherEpoch.track.isAsync() ? kRaceRules["missing-async-wait"] : kRaceRules["unordered-accesses"];
}

Distance distanceOf(const machine::Warp& warp, const Race& race) {
  if (race.otherEpoch.block != static_cast<BlockId>(warp.block->index))
    return sharesCluster(*warp.block, race.otherEpoch.block) ? Distance::SameCluster : Distance::OtherBlock;
  if (race.otherEpoch.track.warp() != warp.index)
    return Distance::SameBlock;
  const bool own = race.otherEpoch.track.isAsync() && race.sameLane;
  return own ? Distance::SameThread : Distance::SameWarp;
}

std::string nounFor(AccessKind kind, bool async) {
  constexpr std::array<std::string_view, 3> kPlain = {"load", "store", "atomic"};
  constexpr std::array<std::string_view, 3> kAsync = {"read", "write", "reduction"};
  const auto index = static_cast<std::size_t>(kind);
  return async ? concat("asynchronous ", kAsync[index]) : std::string(kPlain[index]);
}

std::string withArticle(const std::string& noun) { return concat(noun.front() == 'a' ? "an " : "a ", noun); }

std::string describeOtherSide(const machine::Grid& grid, const Race& race) {
  if (race.otherEpoch.block == kSomeEndedBlock)
    return "a block that has ended";
  if (race.otherEpoch.block == kSomeEarlierBlock)
    return "a block that started before";
  const Track track = race.otherEpoch.track;
  const ir::Dim3 block = grid.size.positionOf(race.otherEpoch.block);
  if (track.isAsync() && track.queue() == AsyncQueue::Wgmma)
    return concat("the warpgroup of ", findings::describeThreads(block, track.warp(), laneBit(0)));
  return findings::describeThreads(block, track.warp(), race.otherLanes);
}

std::string_view waitFor(AsyncQueue queue) {
  switch (queue) {
  case AsyncQueue::Copy: return "cp.async.wait_group or cp.async.wait_all";
  case AsyncQueue::BulkRead: return "cp.async.bulk.wait_group.read";
  case AsyncQueue::BulkWrite: return "cp.async.bulk.wait_group, without .read";
  case AsyncQueue::Wgmma: return "wgmma.wait_group";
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

std::string adviceOn(const CurrentAccess& current, const Race& race, Distance distance) {
  switch (race.cause) {
  case Race::Cause::MissingAcquire:
    return "the flag that publishes it was read, but a relaxed read orders nothing: make that read .acquire, or follow "
           "it with a fence whose scope takes in both threads";
  case Race::Cause::NarrowScope:
    return concat("strong accesses are exempt only if the scope of each takes in the other thread: use ",
                  distance == Distance::SameCluster ? ".cluster" : ".gpu", " on both");
  case Race::Cause::MixedSizes: return "strong accesses are exempt only if they touch exactly the same bytes";
  case Race::Cause::Volatile:
    return "volatile does not keep the lanes of a warp in step: put bar.warp.sync (__syncwarp) between them";
  case Race::Cause::SameInstruction: return "which value stays is undefined: let one lane store, or use an atomic";
  case Race::Cause::MissingProxyFence:
    return "bulk copies and wgmma see ordinary stores only after fence.proxy.async: put one after the store";
  case Race::Cause::Unordered: break;
  }
  if (race.otherEpoch.track.isAsync())
    return adviceOnAsyncWork(race.otherEpoch.track.queue(), distance);
  const bool updates = race.otherOp == &current.op && current.access.kind == AccessKind::Store;
  return concat(
      "nothing orders the two, and one writes: ", adviceOnOrder(distance, current.warp.block->warps.size() > 1),
      updates ? "; to update a value that threads share, use an atomic" : "");
}

std::string summaryOf(const CurrentAccess& current, const Race& race, Distance distance) {
  constexpr std::array<std::string_view, 5> kWho = {"the same thread", "another lane of the warp", "another warp",
                                                    "another block of the cluster", "another block"};
  const std::string place = concat(current.footprint.region->describe(), " at offset ", race.offset);
  const std::string own = current.frees ? "free" : nounFor(current.access.kind, current.ticket != nullptr);
  const std::string other = withArticle(nounFor(race.otherKind, race.otherEpoch.track.isAsync()));
  if (race.cause == Race::Cause::SameInstruction)
    return concat("lanes of one warp store different values to ", place);
  if (race.cause == Race::Cause::MissingProxyFence)
    return concat("this ", own, " of ", place, " follows ", other, " with no proxy fence between");
  return concat("this ", own, " races with ", other, " by ", kWho[static_cast<std::size_t>(distance)], ", on ", place);
}

} // namespace

bool sharesCluster(const machine::Block& block, BlockId other) {
  return llvm::any_of(block.cluster->blocks,
                      [&](const machine::Block& each) { return static_cast<BlockId>(each.index) == other; });
}

void reportRace(const CurrentAccess& current, const Race& race) {
  // Only cooperative groups use the reserved shared memory. They order it with a shuffle, which users cannot mend.
  const machine::Region& region = *current.footprint.region;
  if (region.block != nullptr && (region.base & machine::kSharedOffsetMask) == 0)
    return;
  const bool oneInstruction = race.cause == Race::Cause::SameInstruction;
  const LaneMask lanes = oneInstruction ? race.lanes | race.otherLanes : race.lanes;
  machine::report(current.warp, {ruleOf(race), current.op, lanes, race.otherOp, &region},
                  [&](findings::Finding& finding) {
                    const machine::Grid& grid = *current.warp.grid;
                    const Distance distance = distanceOf(current.warp, race);
                    finding.message = summaryOf(current, race, distance);
                    finding.payload = findings::RacingAccesses{operationOf(current.access.kind),
                                                               operationOf(race.otherKind), distance, race.offset};
                    if (!oneInstruction) {
                      const std::string other = nounFor(race.otherKind, race.otherEpoch.track.isAsync());
                      const std::string text = concat("the earlier ", other, ", by ", describeOtherSide(grid, race));
                      finding.notes.push_back(race.otherOp != nullptr ? machine::noteAt(grid, *race.otherOp, text)
                                                                      : machine::remark(text));
                    }
                    finding.notes.push_back(machine::remark(adviceOn(current, race, distance)));
                  });
}

} // namespace ptxi::check

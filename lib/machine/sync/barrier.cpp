#include "machine/sync/barrier.h"

#include "findings/rules/barriers.h"
#include "machine/grid.h"
#include "machine/report.h"
#include "machine/sync/barrier_checks.h"
#include "machine/warp/control.h"
#include "machine/warp/definedness.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::machine {
namespace {

bool gathers(const LaneGroup& group) { return group.wait.reason == Wait::For::WarpAtBarrier; }

/// An operand that all lanes must agree on.
std::uint32_t agreedOperand(Warp& warp, const Op& op, LaneMask lanes, const Slot& slot, std::string_view what) {
  const std::uint32_t* row = warp.row<std::uint32_t>(slot);
  const std::uint32_t value = row[lowestLane(lanes)];
  if (isUniform(slot))
    return value;
  requireDefined(warp, op, lanes, slot, concat("as ", what));
  for (const unsigned lane : Lanes(lanes))
    if (row[lane] != value)
      fault(warp, {findings::kBarrierRules["barrier-operands-differ"], op, lanes}, [&](findings::Finding& finding) {
        finding.message = concat("lanes of one warp give both ", value, " and ", row[lane], " as ", what);
      });
  return value;
}

[[gnu::noinline]] void release(Block& block, unsigned id) {
  const Barrier barrier = std::exchange(block.barriers[id], {});
  block.busyBarriers &= ~(1U << id);
  std::uint64_t released = 0;
  for (Warp& warp : block.warps) {
    for (LaneGroup& group : warp.groups) {
      if (group.wait.reason != Wait::For::Barrier || group.wait.barrier != id)
        continue;
      using enum BarrierMode::Action;
      if (const BarrierMode::Action action = modeOf(*group.op).action; action != Sync) {
        const bool holds = action == And ? barrier.votes == barrier.voters : barrier.votes != 0;
        warp.rowsOf(*group.frame).fill(group.op->dst[0], group.lanes, action == Count ? barrier.votes : holds);
        markDefined(*group.frame, group.op->dst[0], group.lanes);
      }
      resume(warp, group);
      released |= std::uint64_t{1} << warp.index;
    }
  }
  block.cluster->grid->notify(&Observer::onBarrierRelease, block, id, released);
}

void releaseIfComplete(Block& block, unsigned id) {
  const Barrier& barrier = block.barriers[id];
  const unsigned expected = barrier.expectedThreads != 0 ? barrier.expectedThreads / kWarpSize : block.liveWarps;
  if (barrier.arrivedWarps != 0 && barrier.arrivedWarps >= expected)
    release(block, id);
}

void countIn(Warp& warp, const LaneGroup& group, Barrier& barrier) {
  const Op& op = *group.op;
  const BarrierMode mode = modeOf(op);
  const Party party{&op, warp.rowsOf(*group.frame), group.lanes};
  if (mode.counted)
    barrier.expectedThreads = party.rows.read(op.src[1], lowestLane(group.lanes));
  if (mode.action >= BarrierMode::Action::Count) {
    const Slot& vote = op.src[mode.counted ? 2 : 1];
    requireDefined(warp, party, vote, "in a vote of the whole block");
    barrier.voters += laneCount(group.lanes);
    barrier.votes += laneCount(group.lanes & party.rows.predicate(vote));
  }
}

void countWarpIn(Warp& warp, const Op& op, unsigned id, bool waits) {
  Barrier& barrier = warp.block->barriers[id];
  ++barrier.arrivedWarps;
  barrier.arrivers |= std::uint64_t{1} << warp.index;
  barrier.lastOp = &op;
  warp.block->busyBarriers |= 1U << id;
  warp.grid->notify(&Observer::onBarrierArrive, warp, op, id, waits);
  releaseIfComplete(*warp.block, id);
}

/// The groups that have gathered at barrier `id` arrive for the whole warp.
void warpArrives(Warp& warp, const Op& op, unsigned id) {
  Barrier& barrier = warp.block->barriers[id];
  bool waits = false;
  for (LaneGroup& group : warp.groups) {
    if (!gathers(group) || group.wait.barrier != id)
      continue;
    checkSameInstruction(warp, group, barrier);
    checkAgainstEarlierArrivals(warp, group, barrier);
    reportSkippers(warp, group);
    countIn(warp, group, barrier);
    if (modeOf(*group.op).action == BarrierMode::Action::Arrive) {
      resume(warp, group);
    } else {
      group.wait.reason = Wait::For::Barrier;
      waits = true;
    }
  }
  countWarpIn(warp, op, id, waits);
}

} // namespace

const Op* arriveAtBarrier(Warp& warp, const Op& op, LaneMask lanes) {
  const std::uint32_t id = agreedOperand(warp, op, lanes, op.src[0], "the number of a barrier");
  const std::uint32_t count =
      modeOf(op).counted ? agreedOperand(warp, op, lanes, op.src[1], "a barrier's thread count") : 0;
  if (id >= kBarrierCount || count % kWarpSize != 0)
    fault(warp, {findings::kBarrierRules["invalid-barrier-operand"], op, lanes}, [&](findings::Finding& finding) {
      finding.message = id >= kBarrierCount ? concat("there is no barrier ", id, "; a block has barriers 0 to 15")
                                            : concat("a barrier's thread count must be a multiple of 32, not ", count);
    });
  suspend(warp, op, lanes,
          {.reason = Wait::For::WarpAtBarrier, .barrier = static_cast<std::uint8_t>(id), .members = kAllLanes});
  return nullptr;
}

const Op* syncWholeWarp(Warp& warp, const Op& op, LaneMask lanes) {
  const std::uint32_t id = *warp.row<std::uint32_t>(op.src[0]);
  Block& block = *warp.block;
  // Whoever watches steps hears of the wait before the arrival.
  if (lanes != warp.live || warp.stepped || id >= kBarrierCount ||
      (block.barriers[id].firstOp != &op && block.barriers[id].arrivedWarps != 0))
    return arriveAtBarrier(warp, op, lanes);
  Barrier& barrier = block.barriers[id];
  LaneGroup& group = warp.running();
  group.op = &op;
  group.wait = {.reason = Wait::For::Barrier, .barrier = static_cast<std::uint8_t>(id), .members = kAllLanes};
  if (barrier.arrivedWarps == 0)
    checkSameInstruction(warp, group, barrier);
  countWarpIn(warp, op, id, true);
  return nullptr;
}

void completeGathering(Warp& warp) {
  const LaneGroup& last = warp.groups.back();
  const auto atSameBarrier = [&](const LaneGroup& group) {
    return gathers(group) && group.wait.barrier == last.wait.barrier;
  };
  if (!std::all_of(warp.groups.begin(), warp.groups.end(), atSameBarrier))
    return;
  if (warp.groups.size() > 1 && warp.grid->arch->barriers == arch::BarrierRule::PerWarp)
    reportDividedWarp(warp, last, false);
  warpArrives(warp, *last.op, last.wait.barrier);
}

void forceGathering(Warp& warp) {
  const LaneGroup& group = *std::find_if(warp.groups.rbegin(), warp.groups.rend(), gathers);
  reportDividedWarp(warp, group, warp.grid->arch->barriers == arch::BarrierRule::PerThread);
  warpArrives(warp, *group.op, group.wait.barrier);
}

void releaseAfterExit(Block& block) {
  for (std::uint32_t busy = block.busyBarriers; busy != 0; busy &= busy - 1)
    releaseIfComplete(block, std::countr_zero(busy));
}

} // namespace ptxi::machine

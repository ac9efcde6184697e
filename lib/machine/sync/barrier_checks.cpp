#include "machine/sync/barrier_checks.h"

#include "findings/rules/barriers.h"
#include "machine/grid.h"
#include "machine/report.h"
#include "support/text.h"

namespace ptxi::machine {
namespace {

void checkSameCount(Warp& warp, const LaneGroup& group, const Barrier& barrier) {
  const Op& op = *group.op;
  const std::uint32_t count =
      modeOf(op).counted ? warp.rowsOf(*group.frame).read(op.src[1], lowestLane(group.lanes)) : 0;
  // No count means the whole block, with or without the warps that have exited.
  const auto meansAll = [&](std::uint32_t threads) {
    return threads == 0 || threads == warp.block->warps.size() * kWarpSize ||
           threads == warp.block->liveWarps * kWarpSize;
  };
  const std::uint32_t other = barrier.expectedThreads;
  if (count == other || (count * other == 0 && meansAll(count) && meansAll(other)))
    return;
  const auto describe = [](std::uint32_t threads) {
    return threads == 0 ? "the whole block" : counted(threads, "thread");
  };
  report(warp, {findings::kBarrierRules["barrier-counts-differ"], op, group.lanes, barrier.lastOp},
         [&](findings::Finding& finding) {
           finding.message = concat("this barrier is for ", describe(count),
                                    ", but an earlier arrival made it one for ", describe(other));
           finding.notes = {noteAt(*warp.grid, *barrier.lastOp, "the earlier arrival"),
                            remark("give both the same count, or each group of warps a barrier of its own")};
         });
}

void checkSameReduction(Warp& warp, const LaneGroup& group, const Barrier& barrier) {
  const BarrierMode::Action own = modeOf(*group.op).action;
  const BarrierMode::Action other = modeOf(*barrier.lastOp).action;
  // Two aligned barriers without a count are wrong for being two, which is reported on its own.
  const auto isPlain = [](const Op& op) { return modeOf(op).aligned && !modeOf(op).counted; };
  if (own == other || std::max(own, other) < BarrierMode::Action::Count ||
      (isPlain(*group.op) && isPlain(*barrier.lastOp)))
    return;
  report(warp, {findings::kBarrierRules["mixed-barrier-reduction"], *group.op, group.lanes, barrier.lastOp},
         [&](findings::Finding& finding) {
           finding.message =
               "a reduction shares its barrier with another kind of arrival, so its result is unpredictable";
           finding.notes = {noteAt(*warp.grid, *barrier.lastOp, "the other arrival")};
         });
}

} // namespace

void checkAgainstEarlierArrivals(Warp& warp, const LaneGroup& group, const Barrier& barrier) {
  if (barrier.lastOp == nullptr)
    return;
  checkSameCount(warp, group, barrier);
  checkSameReduction(warp, group, barrier);
  if ((barrier.arrivers >> warp.index & 1) != 0)
    report(warp, {findings::kBarrierRules["repeated-barrier-arrival"], *group.op, group.lanes},
           [&](findings::Finding& finding) {
             finding.message = concat("the warp arrives at barrier ", group.wait.barrier,
                                      " a second time before it has completed, and is counted twice");
           });
}

void checkSameInstruction(Warp& warp, const LaneGroup& group, Barrier& barrier) {
  const BarrierMode mode = modeOf(*group.op);
  if (mode.counted || (!mode.aligned && warp.grid->arch->barriers == arch::BarrierRule::PerThread))
    return;
  if (barrier.firstOp == nullptr) {
    barrier.firstOp = group.op;
    barrier.firstWarp = warp.index;
    barrier.firstLanes = group.lanes;
  } else if (barrier.firstOp != group.op) {
    // Under this rule, the warp has been reported as divided already.
    if (barrier.firstWarp == warp.index && warp.grid->arch->barriers == arch::BarrierRule::PerWarp)
      return;
    const bool specialised =
        warp.grid->kernel->needs.registerLimits && barrier.firstWarp != warp.index && group.lanes == warp.live;
    const findings::Rule& rule = specialised ? findings::kBarrierRules["barriers-of-specialised-warps"]
                                             : findings::kBarrierRules["different-barriers"];
    report(warp, {rule, *group.op, group.lanes, barrier.firstOp}, [&](findings::Finding& finding) {
      finding.message = "threads of one block wait at different aligned barrier instructions";
      const std::string others = findings::describeThreads(warp.block->position, barrier.firstWarp, barrier.firstLanes);
      finding.notes = {noteAt(*warp.grid, *barrier.firstOp, concat("the other barrier, reached by ", others)),
                       remark("the whole block must execute the same aligned barrier; move it out of the branch")};
    });
  }
}

void reportSkippers(Warp& warp, const LaneGroup& group) {
  const LaneMask skippers = group.wait.skipped & ~warp.live;
  if (skippers == 0 || !modeOf(*group.op).aligned)
    return;
  report(warp, {findings::kBarrierRules["skipped-barrier"], *group.op, group.lanes}, [&](findings::Finding& finding) {
    finding.message = concat(describeLanes(skippers), " skipped this aligned barrier and went on working");
    finding.payload = findings::LaneMismatch{kAllLanes, skippers};
    finding.notes = {remark("it completed only once they had exited; the conditions around an aligned barrier must be "
                            "the same for all threads")};
  });
}

void reportDividedWarp(Warp& warp, const LaneGroup& group, bool hangs) {
  const findings::Rule& rule =
      hangs ? findings::kBarrierRules["barrier-never-completes"] : findings::kBarrierRules["divided-warp-at-barrier"];
  report(warp, {rule, *group.op, group.lanes}, [&](findings::Finding& finding) {
    finding.payload = findings::LaneMismatch{warp.live, warp.live & ~group.lanes};
    finding.message = concat("only ", describeLanes(group.lanes), " of the warp reached this barrier",
                             hangs ? ", and the others never can" : " together");
    for (const LaneGroup& other : warp.groups)
      if (&other != &group)
        finding.notes.push_back(noteAt(*warp.grid, *other.op, describeGroup(warp, other)));
    finding.notes.push_back(
        remark(concat("on ", warp.grid->arch->name, " all lanes that have not exited must reach ",
                      hangs ? "the same barrier" : "a barrier together", "; move it out of the branch")));
  });
}

} // namespace ptxi::machine

#include "machine/sync/cluster_barrier.h"

#include "findings/rules/barriers.h"
#include "machine/report.h"
#include "support/text.h"

#include <algorithm>
#include <utility>

namespace ptxi::machine {

ClusterBarrier::Arrivals& ClusterBarrier::arrivalsOf(const Warp& warp) {
  warps_.resize(warpsInCluster(warp));
  return warps_[indexInCluster(warp)];
}

void ClusterBarrier::arrive(Warp& warp, const Party& party, Order order) {
  Arrivals& arrivals = arrivalsOf(warp);
  const LaneMask again = party.lanes & (arrivals.arrived | arrivals.released);
  if (again != 0)
    report(
        warp, {findings::kBarrierRules["repeated-cluster-arrival"], *party.op, again}, [](findings::Finding& finding) {
          finding.message = "a second arrival at the cluster's barrier, with no barrier.cluster.wait since the first";
        });
  arrivals.arrived |= party.lanes;
  arrivals.released &= ~party.lanes;
  arrivals.waiters &= ~party.lanes;
  warp.grid->notify(&Observer::onPhaseArrive, warp, party.lanes, PhaseEvent{.order = order});
  endPhaseIfComplete(*warp.block->cluster);
}

void ClusterBarrier::requireAlignedWait(Warp& warp, const Op& op, LaneMask lanes) {
  Arrivals& arrivals = arrivalsOf(warp);
  const LaneMask others = arrivals.waiters & ~lanes;
  if (others != 0 && arrivals.wait != &op)
    report(warp, {findings::kBarrierRules["divided-cluster-wait"], op, lanes, arrivals.wait},
           [&](findings::Finding& finding) {
             finding.message = "lanes of one warp wait at different aligned barrier.cluster.wait instructions";
             finding.payload = findings::LaneMismatch{warp.live, others};
             finding.notes = {
                 noteAt(*warp.grid, *arrivals.wait, concat("the other wait, reached by ", describeLanes(others))),
                 remark("move the wait out of the branch, or leave out .aligned")};
           });
  arrivals.wait = &op;
  arrivals.waiters |= lanes;
}

bool ClusterBarrier::hasReleased(Warp& warp, LaneMask lanes) {
  const Arrivals& arrivals = arrivalsOf(warp);
  // The last thread that the phase lacked may have exited instead.
  if ((lanes & arrivals.arrived) != 0)
    endPhaseIfComplete(*warp.block->cluster);
  return (lanes & ~arrivals.released) == 0;
}

void ClusterBarrier::leave(Warp& warp, LaneMask lanes) {
  arrivalsOf(warp).released &= ~lanes;
  warp.grid->notify(&Observer::onPhaseSeen, warp, lanes, PhaseEvent{.order = Order::Acquire});
}

void ClusterBarrier::endPhaseIfComplete(Cluster& cluster) {
  for (const Block& block : cluster.blocks)
    for (const Warp& warp : block.warps)
      if ((warp.live & ~warps_[indexInCluster(warp)].arrived) != 0)
        return;
  for (Arrivals& arrivals : warps_)
    arrivals.released |= std::exchange(arrivals.arrived, 0);
  cluster.grid->notify(&Observer::onPhaseEnd, cluster, kClusterBarrier);
}

void ClusterBarrier::explainDeadlock(const Cluster& cluster, std::vector<Note>& notes) const {
  if (std::ranges::all_of(warps_, [](const Arrivals& arrivals) { return arrivals.arrived == 0; }))
    return;
  for (const Block& block : cluster.blocks)
    for (const Warp& warp : block.warps)
      if (const LaneMask absent = warp.live & ~warps_[indexInCluster(warp)].arrived)
        return notes.push_back(
            remark(concat("the first that the cluster's barrier lacks are ", describeThreads(warp, absent))));
}

} // namespace ptxi::machine

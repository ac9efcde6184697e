#include "explore/certificate/phase_order.h"

#include "explore/certificate/thread_clocks.h"
#include "machine/memory/address.h"

#include <map>

namespace ptxi::explore {
namespace {

using machine::Op;
using machine::Warp;

/// An operation that must come before the end of the barrier's current phase.
struct Obligation {
  const Op* op;
  std::size_t firstThread;
  LaneMask lanes;
  std::uint32_t time;

  bool isKnownTo(const PhaseClock& clock) const {
    for (const unsigned lane : Lanes(lanes))
      if (clock[firstThread + lane] < time)
        return false;
    return true;
  }
};

struct BarrierOrder {
  std::size_t index = 0; ///< In a clock, whose entry counts the phases that are known to have ended.
  std::uint32_t ended = 0;
  PhaseClock arrived;
  SharedClock atEnd = std::make_shared<PhaseClock>();
  std::vector<Obligation> obligations;
};

/// An asynchronous operation that is going to signal an mbarrier.
struct Issued {
  const Op* op;
  PhaseClock clock;
};

struct ClusterOrder {
  std::size_t warpsInBlock = 0;
  std::vector<ThreadClocks> warps;
  std::map<std::uint64_t, BarrierOrder> barriers;
  std::map<std::uint32_t, Issued> issued; ///< By ticket.
  /// For each warp and wait, the lanes whose last try failed.
  std::map<std::pair<const Warp*, const Op*>, LaneMask> failed;
  const Op* lastOp = nullptr; ///< The mbarrier instruction whose events are coming.
  std::set<const Op*> unordered;

  ThreadClocks& clocksOf(const Warp& warp) { return warps[warp.block->rank * warpsInBlock + warp.index]; }

  BarrierOrder& barrier(std::uint64_t key) {
    const auto [entry, isNew] = barriers.try_emplace(key);
    if (isNew)
      entry->second.index = warps.size() * kWarpSize + barriers.size();
    return entry->second;
  }
  BarrierOrder& namedBarrier(const machine::Block& block, unsigned id) {
    return barrier(std::uint64_t{block.rank + 1} << 32 | id);
  }

  void require(bool holds, const Op* op) {
    if (!holds && op != nullptr)
      unordered.insert(op);
  }
  void oblige(BarrierOrder& barrier, const Warp& warp, LaneMask lanes) {
    ThreadClocks& clocks = clocksOf(warp);
    // Once the lanes' latest operation is known, so are their earlier ones.
    std::erase_if(barrier.obligations, [&](const Obligation& each) {
      return each.firstThread == clocks.firstThread() && (each.lanes & ~lanes) == 0;
    });
    barrier.obligations.push_back({lastOp, clocks.firstThread(), lanes, clocks.tick()});
  }
  void settle(BarrierOrder& barrier, const PhaseClock& clock) {
    for (const Obligation& obligation : std::exchange(barrier.obligations, {}))
      require(obligation.isKnownTo(clock), obligation.op);
  }
  void endPhase(BarrierOrder& barrier) {
    settle(barrier, barrier.arrived);
    barrier.arrived.raise(barrier.index, ++barrier.ended);
    barrier.atEnd = std::make_shared<PhaseClock>(std::exchange(barrier.arrived, {}));
  }
};

ClusterOrder& orderOf(machine::Cluster& cluster) { return cluster.attachments.get<ClusterOrder>(); }
ClusterOrder& orderOf(Warp& warp) { return orderOf(*warp.block->cluster); }

} // namespace

void PhaseOrder::onClusterBegin(machine::Cluster& cluster) {
  ClusterOrder& order = orderOf(cluster) = {.warpsInBlock = cluster.blocks.front().warps.size()};
  const SharedClock start = std::make_shared<PhaseClock>();
  for (std::size_t warp = 0; warp < order.warpsInBlock * cluster.blocks.size(); ++warp)
    order.warps.emplace_back(warp * kWarpSize, start);
}

void PhaseOrder::onClusterEnd(machine::Cluster& cluster) {
  ClusterOrder& order = orderOf(cluster);
  // Lanes have gone on after a failed wait, so its loop does not wait for the phase to end.
  for (const auto& [wait, lanes] : order.failed)
    order.require(lanes == 0, wait.second);
  const std::lock_guard lock(lock_);
  unordered_.merge(order.unordered);
}

void PhaseOrder::onAccess(Warp& warp, const Op& op, const machine::Access& access,
                          const machine::Footprint& footprint) {
  if (op.detail->semantics.exposure != machine::Exposure::Mbarrier)
    return;
  ClusterOrder& order = orderOf(warp);
  order.lastOp = &op;
  if (access.kind == machine::AccessKind::Load) {
    order.failed[{&warp, &op}] |= footprint.lanes;
    return;
  }
  BarrierOrder& barrier = order.barrier(footprint.address(lowestLane(footprint.lanes)) - machine::kSharedWindow);
  ThreadClocks& clocks = order.clocksOf(warp);
  order.require(clocks.least(footprint.lanes, barrier.index) >= barrier.ended, &op);
  if (op.instruction().effects->useOf(0).memory != ir::MemoryEffect::Write)
    return order.oblige(barrier, warp, footprint.lanes);
  PhaseClock known; // All that was done with the barrier must come before it is reset.
  clocks.publish(footprint.lanes, known);
  order.settle(barrier, known);
}

void PhaseOrder::onWarpBarrier(Warp& warp, const Op& /*op*/, LaneMask lanes) {
  ThreadClocks& clocks = orderOf(warp).clocksOf(warp);
  auto joined = std::make_shared<PhaseClock>();
  clocks.publish(lanes, *joined);
  clocks.replace(lanes, std::move(joined));
}

void PhaseOrder::onBarrierArrive(Warp& warp, const Op& op, unsigned id, bool /*waits*/) {
  ClusterOrder& order = orderOf(warp);
  BarrierOrder& barrier = order.namedBarrier(*warp.block, id);
  const ThreadClocks& clocks = order.clocksOf(warp);
  const bool isCounted = op.detail->semantics.exposure == machine::Exposure::CountedBarrier;
  order.require(!isCounted || clocks.least(warp.live, barrier.index) >= barrier.ended, &op);
  clocks.publish(warp.live, barrier.arrived);
}

void PhaseOrder::onBarrierRelease(machine::Block& block, unsigned id, std::uint64_t warps) {
  ClusterOrder& order = orderOf(*block.cluster);
  BarrierOrder& barrier = order.namedBarrier(block, id);
  order.endPhase(barrier);
  for (const Warp& warp : block.warps)
    if ((warps >> warp.index & 1) != 0)
      order.clocksOf(warp).replace(kAllLanes, barrier.atEnd);
}

void PhaseOrder::onAsyncAccess(Warp& warp, const Op& op, const machine::Access& /*access*/,
                               const machine::Footprint& footprint, const machine::AsyncTicket& ticket) {
  ClusterOrder& order = orderOf(warp);
  if (ticket.queue != machine::AsyncQueue::Mbarrier) {
    order.lastOp = op.detail->semantics.exposure == machine::Exposure::Mbarrier ? &op : order.lastOp;
    return;
  }
  if (const auto [entry, isNew] = order.issued.try_emplace(ticket.number, Issued{&op}); isNew)
    order.clocksOf(warp).publish(laneBit(lowestLane(footprint.lanes)), entry->second.clock);
}

void PhaseOrder::onAsyncSignal(Warp& warp, LaneMask /*lanes*/, const machine::AsyncTicket& ticket) {
  ClusterOrder& order = orderOf(warp);
  const auto issued = order.issued.extract(ticket.number);
  if (!issued) // Such as an arrival after copies, whose phase this does not follow.
    return order.require(false, order.lastOp);
  BarrierOrder& barrier = order.barrier(ticket.barrier);
  order.require(issued.mapped().clock[barrier.index] >= barrier.ended, issued.mapped().op);
}

void PhaseOrder::onPhaseArrive(Warp& warp, LaneMask lanes, const machine::PhaseEvent& event) {
  ClusterOrder& order = orderOf(warp);
  order.clocksOf(warp).publish(lanes, order.barrier(event.barrier).arrived);
}

void PhaseOrder::onPhaseEnd(machine::Cluster& cluster, machine::PhasedBarrier barrier) {
  orderOf(cluster).endPhase(orderOf(cluster).barrier(barrier));
}

void PhaseOrder::onPhaseSeen(Warp& warp, LaneMask lanes, const machine::PhaseEvent& event) {
  ClusterOrder& order = orderOf(warp);
  BarrierOrder& barrier = order.barrier(event.barrier);
  ThreadClocks& clocks = order.clocksOf(warp);
  const std::uint32_t known = clocks.least(lanes, barrier.index);
  if (event.barrier != machine::kClusterBarrier) {
    order.failed[{&warp, order.lastOp}] &= ~lanes;
    order.require(known + 1 >= barrier.ended, order.lastOp); // Or else an earlier phase of that parity would have done.
    order.oblige(barrier, warp, lanes);
  }
  if (known < barrier.ended)
    clocks.learn(lanes, *barrier.atEnd);
}

} // namespace ptxi::explore

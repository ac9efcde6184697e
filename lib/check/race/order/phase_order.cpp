#include "check/race/order/phase_order.h"

namespace ptxi::check {
namespace {

constexpr unsigned kClusterLevel = levelOf(machine::Scope::Cluster);

} // namespace

void PhaseOrder::arrive(const machine::Warp& warp, LaneMask lanes, const machine::PhaseEvent& arrival) {
  BlockOrder& order = BlockOrder::of(*warp.block);
  Arrivals& arrived = barriers_[arrival.barrier].arrived;
  const bool atMbarrier = arrival.barrier != machine::kClusterBarrier;
  const bool isRelease = releases(arrival.order);
  const View released = isRelease ? order.release(warp.index, lanes) : order.fenced(warp.index, lanes, 0);
  if (atMbarrier ? arrival.barrier >> machine::kClusterRankShift == warp.block->rank : isRelease) {
    arrived.direct |= released;
    return;
  }
  View& others = atMbarrier ? arrived.remote : arrived.direct;
  if (isRelease && arrival.scope != machine::Scope::Block) {
    others |= released;
  } else {
    others |= released.restrictedTo(Aspect::NarrowScope);
    others |= order.fenced(warp.index, lanes, kClusterLevel);
  }
}

void PhaseOrder::endPhase(machine::PhasedBarrier barrier) {
  Phases& phases = barriers_[barrier];
  phases.ended = phases.arrived;
}

void PhaseOrder::see(const machine::Warp& warp, LaneMask lanes, const machine::PhaseEvent& wait) {
  BlockOrder& order = BlockOrder::of(*warp.block);
  const Arrivals& ended = barriers_[wait.barrier].ended;
  const auto take = [&](const View& view) {
    if (acquires(wait.order))
      order.acquire(warp.index, lanes, view);
    else
      order.observe(warp.index, lanes, 0, view);
  };
  take(ended.direct);
  if (ended.remote.empty())
    return;
  if (acquires(wait.order) && wait.scope != machine::Scope::Block)
    return take(ended.remote);
  take(ended.remote.restrictedTo(Aspect::NarrowScope));
  order.observe(warp.index, lanes, kClusterLevel, ended.remote);
}

} // namespace ptxi::check

// How fences, barriers and asynchronous work pass views on.
#include "schedule/adversarial/attached_views.h"
#include "schedule/adversarial/weak_memory.h"

namespace ptxi::schedule {
namespace {

using machine::Order;
using machine::Scope;

void signalCluster(machine::Warp& warp) { viewsOf(*warp.block->cluster).signalled |= viewsOf(warp).seen; }
void heedCluster(machine::Warp& warp) { viewsOf(warp).seen |= viewsOf(*warp.block->cluster).signalled; }

} // namespace

void WeakMemory::onFence(machine::Warp& warp, const machine::Op& /*op*/, LaneMask /*lanes*/, Order order, Scope scope) {
  fence(warp, order, scope);
}

void WeakMemory::onRestrictedFence(machine::Warp& warp, LaneMask /*lanes*/, machine::FenceRestriction restriction) {
  fence(warp, restriction == machine::FenceRestriction::AcquireShared ? Order::Acquire : Order::Release,
        Scope::Cluster);
}

void WeakMemory::fence(machine::Warp& warp, Order order, Scope scope) {
  WarpViews& views = viewsOf(warp);
  scope = std::min(scope, Scope::Device);
  for (const Offer& offer : views.offers)
    if (acquires(order) && offer.scope <= scope)
      views.seen |= offer.view;
  if (order == Order::SequentiallyConsistent) {
    // The order of execution is the Fence-SC order, among the fences whose scopes include each other.
    const std::array<View*, kScopes.size()> orders = {&viewsOf(*warp.block).fences,
                                                      &viewsOf(*warp.block->cluster).fences, &deviceFences_};
    const auto joined = std::span(orders).first(static_cast<std::size_t>(scope) + 1);
    for (const View* earlier : joined)
      views.seen |= *earlier;
    for (View* later : joined)
      *later |= views.seen;
  }
  if (releases(order))
    views.fenced[static_cast<std::size_t>(scope)] = views.seen;
}

void WeakMemory::onClusterBegin(machine::Cluster& cluster) { viewsOf(cluster) = {}; }

void WeakMemory::onBlockBegin(machine::Block& block) {
  viewsOf(block) = {};
  for (machine::Warp& warp : block.warps)
    viewsOf(warp) = {};
  for (const machine::Region& region : block.shared)
    history_.forget(region);
}

void WeakMemory::onExit(machine::Warp& warp, LaneMask /*lanes*/) {
  viewsOf(*warp.block).exited |= viewsOf(warp).seen;
  viewsOf(*warp.block->cluster).exited |= viewsOf(warp).seen;
}

void WeakMemory::onBarrierArrive(machine::Warp& warp, const machine::Op& op, unsigned barrier, bool /*waits*/) {
  viewsOf(*warp.block).counted[barrier] = op.detail->semantics.exposure == machine::Exposure::CountedBarrier;
  viewsOf(*warp.block).barriers[barrier] |= viewsOf(warp).seen;
}

void WeakMemory::onBarrierRelease(machine::Block& block, unsigned barrier, std::uint64_t warps) {
  View passed = std::exchange(viewsOf(block).barriers[barrier], {});
  // A barrier of the whole block takes the warps that have exited to have arrived.
  if (!viewsOf(block).counted[barrier])
    passed |= viewsOf(block).exited;
  for (machine::Warp& warp : block.warps)
    if ((warps >> warp.index & 1) != 0)
      viewsOf(warp).seen |= passed;
}

void WeakMemory::onAsyncAccess(machine::Warp& warp, const machine::Op& /*op*/, const machine::Access& access,
                               const machine::Footprint& footprint, const machine::AsyncTicket& /*ticket*/) {
  signalCluster(warp);
  if (access.kind != machine::AccessKind::Load)
    history_.propagate(footprint.region);
}

void WeakMemory::onAsyncWait(machine::Warp& warp, LaneMask /*lanes*/, const machine::AsyncTicket& /*ticket*/) {
  heedCluster(warp);
}

void WeakMemory::onAsyncSignal(machine::Warp& warp, LaneMask /*lanes*/, const machine::AsyncTicket& /*ticket*/) {
  signalCluster(warp);
}

void WeakMemory::onPhaseArrive(machine::Warp& warp, LaneMask /*lanes*/, const machine::PhaseEvent& /*event*/) {
  signalCluster(warp);
}

void WeakMemory::onPhaseSeen(machine::Warp& warp, LaneMask /*lanes*/, const machine::PhaseEvent& event) {
  heedCluster(warp);
  if (event.barrier == machine::kClusterBarrier)
    viewsOf(warp).seen |= viewsOf(*warp.block->cluster).exited;
}

} // namespace ptxi::schedule

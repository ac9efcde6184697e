#include "explore/search/events.h"

#include "schedule/adversarial/interleaver.h"

#include <algorithm>

namespace ptxi::explore {
namespace {

using machine::Op;
using machine::Warp;

enum Domain : std::uint64_t {
  kGlobalMemory,
  kBlockFences,
  kClusterFences,
  kDeviceFences,
  kCountedBarriers,
  kHeap,
  kFirstSharedMemory
};

Touch writeOf(Domain domain, std::uint64_t index) { return {domain, index, index + 1, true}; }

std::uint64_t namedBarrierKey(const machine::Block& block, unsigned barrier) {
  return 2 * (block.index * machine::kBarrierCount + barrier);
}
std::uint64_t clusterBarrierKey(const machine::Cluster& cluster) { return 2 * cluster.index + 1; }

} // namespace

bool conflict(const Touches& a, const Touches& b) {
  for (const Touch& one : a)
    for (const Touch& other : b)
      if (one.conflictsWith(other))
        return true;
  return false;
}

void join(TraceClock& clock, const TraceClock& other) {
  clock.resize(std::max(clock.size(), other.size()));
  for (std::size_t i = 0; i < other.size(); ++i)
    clock[i] = std::max(clock[i], other[i]);
}

void Events::applyBarriers(std::vector<TraceClock>& clocks) {
  for (const BarrierEvent& event : barrierEvents_) {
    BarrierClocks& barrier = barriers_[event.barrier];
    switch (event.kind) {
    case BarrierEvent::Kind::Arrive: join(barrier.arrived, clocks[event.warp]); break;
    case BarrierEvent::Kind::End: barrier.ended = std::exchange(barrier.arrived, {}); break;
    case BarrierEvent::Kind::Leave: join(clocks[event.warp], barrier.ended); break;
    }
  }
  barrierEvents_.clear();
}

void Events::onLaunchBegin(const machine::Grid& grid) {
  *this = {};
  // A stale load could tell the order of updates that leave the same value.
  updatesMayCommute_ = std::ranges::count(grid.kernel->sensitiveOps, machine::Sensitivity::StrongAccess,
                                          &machine::SensitiveOp::why) == 0;
}

void Events::touch(const machine::Access& access, const machine::Footprint& footprint, bool writes,
                   std::uint64_t updateClass) {
  const machine::Block* owner = footprint.region->block;
  const std::uint64_t domain = owner != nullptr ? kFirstSharedMemory + owner->index : std::uint64_t{kGlobalMemory};
  Touches& touches = transition_.touches;
  const std::size_t earlier = touches.size();
  for (const unsigned lane : Lanes(footprint.lanes)) {
    const machine::Address address = footprint.address(lane);
    if (touches.size() > earlier && touches.back().begin <= address && address <= touches.back().end)
      touches.back().end = std::max(touches.back().end, address + access.size);
    else
      touches.push_back({domain, address, address + access.size, writes, updateClass});
  }
  transition_.hasEffect |= writes;
}

void Events::beforeUpdate(Warp& /*warp*/, const Op& /*op*/, const machine::Access& access,
                          const machine::Footprint& footprint) {
  footprint.copyBytes(access.size, beforeUpdate_.emplace());
}

void Events::onAccess(Warp& /*warp*/, const Op& op, const machine::Access& access,
                      const machine::Footprint& footprint) {
  const std::optional<std::vector<std::uint8_t>> before = std::exchange(beforeUpdate_, std::nullopt);
  if (before && updatesMayCommute_ && (access.scope >= machine::Scope::Device || footprint.region->block != nullptr) &&
      !op.detail->resultRead && op.detail->semantics.updateClass != 0)
    return touch(access, footprint, true, op.detail->semantics.updateClass);
  // An atomic that changes nothing, such as a failed attempt at a lock, is a read.
  touch(access, footprint, before ? !footprint.holds(access.size, *before) : access.kind != machine::AccessKind::Load,
        0);
}

void Events::onAsyncAccess(Warp& /*warp*/, const Op& op, const machine::Access& access,
                           const machine::Footprint& footprint, const machine::AsyncTicket& ticket) {
  touch(access, footprint, access.kind != machine::AccessKind::Load, 0);
  transition_.hasEffect = true;
  if (ticket.queue == machine::AsyncQueue::Mbarrier || op.detail->semantics.exposure == machine::Exposure::Mbarrier)
    signaller_ = &op;
}

void Events::onFence(Warp& warp, const Op& /*op*/, LaneMask /*lanes*/, machine::Order order, machine::Scope scope) {
  if (order != machine::Order::SequentiallyConsistent)
    return;
  transition_.touches.push_back(writeOf(kBlockFences, warp.block->index));
  if (scope >= machine::Scope::Cluster)
    transition_.touches.push_back(writeOf(kClusterFences, warp.block->cluster->index));
  if (scope >= machine::Scope::Device)
    transition_.touches.push_back(writeOf(kDeviceFences, 0));
}

void Events::onAllocate(Warp& /*warp*/, const Op& /*op*/, unsigned /*lane*/, const machine::Region& /*region*/) {
  transition_.touches.push_back(writeOf(kHeap, 0));
  transition_.hasEffect = true;
}

void Events::onFree(Warp& warp, const Op& op, unsigned lane, const machine::Region& region) {
  onAllocate(warp, op, lane, region);
  transition_.touches.push_back({kGlobalMemory, region.base, region.base + region.allocatedSize, true});
}

void Events::onPrint(Warp& /*warp*/, const Op& /*op*/, unsigned /*lane*/, std::string_view /*text*/) {
  transition_.hasEffect = true;
}

void Events::onBarrierArrive(Warp& warp, const Op& /*op*/, unsigned barrier, bool /*waits*/) {
  const std::uint64_t key = namedBarrierKey(*warp.block, barrier);
  barrierEvents_.push_back({BarrierEvent::Kind::Arrive, key, schedule::idOf(warp)});
  transition_.hasEffect = true;
  // Where only some warps take part, their order decides which of them meet.
  const std::uint32_t expected = warp.block->barriers[barrier].expectedThreads;
  if (expected != 0 && expected / kWarpSize < warp.block->warps.size())
    transition_.touches.push_back(writeOf(kCountedBarriers, key));
}

void Events::onBarrierRelease(machine::Block& block, unsigned barrier, std::uint64_t warps) {
  barrierEvents_.push_back({BarrierEvent::Kind::End, namedBarrierKey(block, barrier)});
  for (const Warp& warp : block.warps)
    if ((warps >> warp.index & 1) != 0)
      barrierEvents_.push_back({BarrierEvent::Kind::Leave, namedBarrierKey(block, barrier), schedule::idOf(warp)});
}

// An mbarrier needs none of the following, since its operations are accesses to its word.

void Events::onPhaseArrive(Warp& warp, LaneMask /*lanes*/, const machine::PhaseEvent& event) {
  transition_.hasEffect = true;
  if (event.barrier == machine::kClusterBarrier)
    barrierEvents_.push_back(
        {BarrierEvent::Kind::Arrive, clusterBarrierKey(*warp.block->cluster), schedule::idOf(warp)});
}

void Events::onPhaseEnd(machine::Cluster& cluster, machine::PhasedBarrier barrier) {
  if (barrier == machine::kClusterBarrier)
    barrierEvents_.push_back({BarrierEvent::Kind::End, clusterBarrierKey(cluster)});
}

void Events::onPhaseSeen(Warp& warp, LaneMask /*lanes*/, const machine::PhaseEvent& event) {
  if (event.barrier == machine::kClusterBarrier)
    barrierEvents_.push_back(
        {BarrierEvent::Kind::Leave, clusterBarrierKey(*warp.block->cluster), schedule::idOf(warp)});
}

} // namespace ptxi::explore

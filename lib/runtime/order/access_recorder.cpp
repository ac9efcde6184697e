#include "runtime/order/access_recorder.h"

namespace ptxi::runtime {
namespace {

/// How far a warp has come through the two griddepcontrol instructions.
struct DependencyProgress {
  bool waited = false;
  bool triggered = false;
};

DependencyProgress& progressOf(machine::Warp& warp) { return warp.attachments.get<DependencyProgress>(); }

bool anyHasWaited(machine::Block& block) {
  return std::ranges::any_of(block.warps, [](machine::Warp& warp) { return warp.started && progressOf(warp).waited; });
}

void passOnWait(machine::Block& block) {
  for (machine::Warp& warp : block.warps)
    progressOf(warp).waited = true;
}

Use useOf(const machine::Access& access) {
  if (access.kind == machine::AccessKind::Atomic)
    return Use::Atomic;
  const bool strong = access.order != machine::Order::Weak;
  if (access.kind == machine::AccessKind::Load)
    return strong ? Use::StrongRead : Use::Read;
  return strong ? Use::StrongWrite : Use::Write;
}

bool releasesToDevice(machine::Order order, machine::Scope scope) {
  return order >= machine::Order::Release && scope >= machine::Scope::Device;
}

std::atomic<std::uint64_t> recordersMade = 0;

} // namespace

AccessRecorder::AccessRecorder(bool beginsEarly) : serial_(++recordersMade), beginsEarly_(beginsEarly) {}

AccessSet& AccessRecorder::ownSet() {
  thread_local std::pair<std::uint64_t, AccessSet*> cached;
  if (cached.first != serial_) {
    const std::lock_guard guard(lock_);
    cached = {serial_, &sets_[std::this_thread::get_id()]};
  }
  return *cached.second;
}

AccessSet AccessRecorder::take() {
  AccessSet all;
  for (auto& entry : sets_)
    all.add(std::exchange(entry.second, {}));
  return all;
}

void AccessRecorder::onWarpBegin(machine::Warp& warp) {
  if (beginsEarly_ || triggered_)
    progressOf(warp) = {};
}

void AccessRecorder::onAccess(machine::Warp& warp, const machine::Op& op, const machine::Access& access,
                              const machine::Footprint& footprint) {
  if (footprint.region->space != ir::Space::Global)
    return;
  AccessClass kind{useOf(access)};
  if (beginsEarly_ || triggered_) {
    kind.beforeWait = beginsEarly_ && !progressOf(warp).waited;
    kind.afterTrigger = progressOf(warp).triggered;
  }
  if (releasesToDevice(access.order, access.scope) && !releases_)
    releases_ = true;

  AccessSet& set = ownSet();
  if (footprint.contiguous && footprint.lanes == kAllLanes)
    return set.add(footprint.address(0), std::uint64_t{kWarpSize} * access.size, kind, &op);
  // Lanes that repeat or continue the bytes of the lane before them are added together.
  Address begin = footprint.address(lowestLane(footprint.lanes));
  Address end = begin + access.size;
  for (const unsigned lane : Lanes(footprint.uniform ? 0 : footprint.lanes)) {
    const Address address = footprint.address(lane);
    if (address < begin || address > end) {
      set.add(begin, end - begin, kind, &op);
      begin = end = address;
    }
    end = std::max(end, address + access.size);
  }
  set.add(begin, end - begin, kind, &op);
}

void AccessRecorder::onAsyncAccess(machine::Warp& warp, const machine::Op& op, const machine::Access& access,
                                   const machine::Footprint& footprint, const machine::AsyncTicket& /*ticket*/) {
  onAccess(warp, op, access, footprint);
}

void AccessRecorder::onFence(machine::Warp& /*warp*/, const machine::Op& /*op*/, LaneMask /*lanes*/,
                             machine::Order order, machine::Scope scope) {
  if (releasesToDevice(order, scope))
    releases_ = true;
}

void AccessRecorder::onWaitForPrerequisites(machine::Warp& warp) {
  waited_ = true;
  progressOf(warp).waited = true;
}

void AccessRecorder::onLaunchDependents(machine::Warp& warp) {
  triggered_ = true;
  progressOf(warp).triggered = true;
  if (!progressOf(warp).waited)
    triggeredEarly_ = true;
}

// One warp often waits for all, and tells the others through a barrier.

void AccessRecorder::onBarrierRelease(machine::Block& block, unsigned /*barrier*/, std::uint64_t /*warps*/) {
  if (beginsEarly_ && anyHasWaited(block))
    passOnWait(block);
}

void AccessRecorder::onPhaseEnd(machine::Cluster& cluster, machine::PhasedBarrier /*barrier*/) {
  if (beginsEarly_ && std::ranges::any_of(cluster.blocks, anyHasWaited))
    std::ranges::for_each(cluster.blocks, passOnWait);
}

} // namespace ptxi::runtime

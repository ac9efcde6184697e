#pragma once

#include "machine/observer.h"
#include "runtime/order/access_set.h"

#include <mutex>
#include <thread>

namespace ptxi::runtime {

/// Notes the bytes of global memory that a launch touches, so that they can be held against those of other commands.
class AccessRecorder final : public machine::Observer {
public:
  /// `beginsEarly`: the launch has a programmatic dependency.
  explicit AccessRecorder(bool beginsEarly);

  /// The accesses since the last call. The launch must be paused or over.
  AccessSet take();
  /// Whether it has run a fence or a release that reaches other launches.
  bool releases() const { return releases_; }
  /// Whether its dependents may begin before its own prerequisites have ended.
  bool triggersEarly() const { return beginsEarly_ && (triggeredEarly_ || !waited_); }

  Interests interests() const override { return {.concurrent = true}; }
  void onWarpBegin(machine::Warp& warp) override;
  void onAccess(machine::Warp& warp, const machine::Op& op, const machine::Access& access,
                const machine::Footprint& footprint) override;
  void onAsyncAccess(machine::Warp& warp, const machine::Op& op, const machine::Access& access,
                     const machine::Footprint& footprint, const machine::AsyncTicket& ticket) override;
  void onFence(machine::Warp& warp, const machine::Op& op, LaneMask lanes, machine::Order order,
               machine::Scope scope) override;
  void onWaitForPrerequisites(machine::Warp& warp) override;
  void onLaunchDependents(machine::Warp& warp) override;
  void onBarrierRelease(machine::Block& block, unsigned barrier, std::uint64_t warps) override;
  void onPhaseEnd(machine::Cluster& cluster, machine::PhasedBarrier barrier) override;

private:
  /// That of the calling thread.
  AccessSet& ownSet();

  const std::uint64_t serial_;
  const bool beginsEarly_;
  std::atomic<bool> releases_ = false;
  std::atomic<bool> waited_ = false;
  std::atomic<bool> triggered_ = false;
  std::atomic<bool> triggeredEarly_ = false;
  std::mutex lock_;
  std::map<std::thread::id, AccessSet> sets_;
};

} // namespace ptxi::runtime

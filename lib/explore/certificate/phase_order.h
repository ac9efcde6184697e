#pragma once

#include "machine/observer.h"

#include <mutex>
#include <set>

namespace ptxi::explore {

/// Watches whether each operation on an mbarrier, or on a barrier with a thread count, falls into the same phase under
/// every schedule. It does if two things order it: the end of the phase before comes before it, and it comes before
/// the end of its own phase. For a wait, its own phase is the one after that which it sees end.
class PhaseOrder final : public machine::Observer {
public:
  /// The instructions for which that failed, in the order of their addresses.
  const std::set<const machine::Op*>& unorderedOps() const { return unordered_; }

  Interests interests() const override { return {.concurrent = true}; }
  void onClusterBegin(machine::Cluster& cluster) override;
  void onClusterEnd(machine::Cluster& cluster) override;
  void onAccess(machine::Warp& warp, const machine::Op& op, const machine::Access& access,
                const machine::Footprint& footprint) override;
  void onWarpBarrier(machine::Warp& warp, const machine::Op& op, LaneMask lanes) override;
  void onBarrierArrive(machine::Warp& warp, const machine::Op& op, unsigned id, bool waits) override;
  void onBarrierRelease(machine::Block& block, unsigned id, std::uint64_t warps) override;
  void onAsyncAccess(machine::Warp& warp, const machine::Op& op, const machine::Access& access,
                     const machine::Footprint& footprint, const machine::AsyncTicket& ticket) override;
  void onAsyncSignal(machine::Warp& warp, LaneMask lanes, const machine::AsyncTicket& ticket) override;
  void onPhaseArrive(machine::Warp& warp, LaneMask lanes, const machine::PhaseEvent& event) override;
  void onPhaseEnd(machine::Cluster& cluster, machine::PhasedBarrier barrier) override;
  void onPhaseSeen(machine::Warp& warp, LaneMask lanes, const machine::PhaseEvent& event) override;

private:
  std::mutex lock_;
  std::set<const machine::Op*> unordered_;
};

} // namespace ptxi::explore

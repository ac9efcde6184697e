#pragma once

#include "machine/observer.h"
#include "schedule/adversarial/store_history.h"

namespace ptxi::schedule {

/// Lets loads return stale values, as far as the PTX memory model allows.
///
/// Memory always holds the latest values. Beside it are the last few stores, with the bytes that they replaced. Each
/// warp has a view: the stores that precede it in causality order. Views pass through release and acquire patterns,
/// fence.sc and barriers. A load may undo, in its own result, the latest stores that its view lacks, and a store may
/// slip in before them.
///
/// Wherever this simplifies, it orders more than PTX does, so it never shows a forbidden outcome. The lanes of a warp
/// share a view, and all of a cluster's mbarriers and asynchronous work pass on one view between them.
class WeakMemory final : public machine::Observer {
public:
  /// If any load was stale since the last call, lets every warp see every store, and returns true.
  bool catchUp();

  void onClusterBegin(machine::Cluster& cluster) override;
  void onBlockBegin(machine::Block& block) override;
  void onExit(machine::Warp& warp, LaneMask lanes) override;
  void beforeStore(machine::Warp& warp, const machine::Op& op, const machine::Access& access,
                   const machine::Footprint& footprint, const machine::StoredValues& values) override;
  void beforeUpdate(machine::Warp& warp, const machine::Op& op, const machine::Access& access,
                    const machine::Footprint& footprint) override;
  void onAccess(machine::Warp& warp, const machine::Op& op, const machine::Access& access,
                const machine::Footprint& footprint) override;
  void onFence(machine::Warp& warp, const machine::Op& op, LaneMask lanes, machine::Order order,
               machine::Scope scope) override;
  void onRestrictedFence(machine::Warp& warp, LaneMask lanes, machine::FenceRestriction restriction) override;
  void onBarrierArrive(machine::Warp& warp, const machine::Op& op, unsigned barrier, bool waits) override;
  void onBarrierRelease(machine::Block& block, unsigned barrier, std::uint64_t warps) override;
  void onAsyncAccess(machine::Warp& warp, const machine::Op& op, const machine::Access& access,
                     const machine::Footprint& footprint, const machine::AsyncTicket& ticket) override;
  void onAsyncWait(machine::Warp& warp, LaneMask lanes, const machine::AsyncTicket& ticket) override;
  void onAsyncSignal(machine::Warp& warp, LaneMask lanes, const machine::AsyncTicket& ticket) override;
  void onPhaseArrive(machine::Warp& warp, LaneMask lanes, const machine::PhaseEvent& event) override;
  void onPhaseSeen(machine::Warp& warp, LaneMask lanes, const machine::PhaseEvent& event) override;

private:
  using Overlaps = std::span<const StoreHistory::Overlap>;

  void load(machine::Warp& warp, const machine::Op& op, const machine::Access& access,
            const machine::Footprint& footprint);
  void fence(machine::Warp& warp, machine::Order order, machine::Scope scope);
  Store* overtake(machine::Warp& warp, Overlaps earlier);
  void finishStore(machine::Warp& warp);
  void observe(machine::Warp& warp, const machine::Op& op, const machine::Access& access,
               const machine::Footprint& footprint, Overlaps visible);
  void addRelease(Store& store, const Release& release) const;

  StoreHistory history_;
  Store pending_; ///< Between the event before a store or an atomic, and the one after.
  bool hasPending_ = false;
  std::size_t missedByUpdate_ = 0; ///< So many of the latest stores were undone for the pending atomic.
  View deviceFences_;              ///< What the device's fence.sc instructions have passed on.
  bool hadStaleRead_ = false;
};

} // namespace ptxi::schedule

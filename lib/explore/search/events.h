#pragma once

#include "machine/observer.h"

#include <map>

namespace ptxi::explore {

/// Bytes that a transition reads or writes. Fences, barriers and the heap are given addresses in domains of their own.
struct Touch {
  std::uint64_t domain = 0;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  bool writes = false;
  std::uint64_t updateClass = 0; ///< Writes of the same class, other than 0, commute.

  bool conflictsWith(const Touch& other) const {
    return domain == other.domain && begin < other.end && other.begin < end && (writes || other.writes) &&
           (updateClass == 0 || updateClass != other.updateClass);
  }
};

using Touches = std::vector<Touch>;

bool conflict(const Touches& a, const Touches& b);

/// For each warp, one more than the index of its latest transition that happens before.
using TraceClock = std::vector<std::uint32_t>;

void join(TraceClock& clock, const TraceClock& other);

/// Gathers what each transition does that another warp could depend on.
class Events final : public machine::Observer {
public:
  struct Transition {
    Touches touches;
    /// It changed something beyond the warp's own registers.
    bool hasEffect = false;
  };

  /// What has happened since the last call.
  Transition takeTransition() { return std::exchange(transition_, {}); }
  /// Passes clocks through the barriers that were arrived at or left since the last call. `clocks` are by warp.
  void applyBarriers(std::vector<TraceClock>& clocks);
  /// An asynchronous operation that has signalled an mbarrier, or null.
  const machine::Op* signaller() const { return signaller_; }

  void onLaunchBegin(const machine::Grid& grid) override;
  void beforeUpdate(machine::Warp& warp, const machine::Op& op, const machine::Access& access,
                    const machine::Footprint& footprint) override;
  void onAccess(machine::Warp& warp, const machine::Op& op, const machine::Access& access,
                const machine::Footprint& footprint) override;
  void onAsyncAccess(machine::Warp& warp, const machine::Op& op, const machine::Access& access,
                     const machine::Footprint& footprint, const machine::AsyncTicket& ticket) override;
  void onFence(machine::Warp& warp, const machine::Op& op, LaneMask lanes, machine::Order order,
               machine::Scope scope) override;
  void onAllocate(machine::Warp& warp, const machine::Op& op, unsigned lane, const machine::Region& region) override;
  void onFree(machine::Warp& warp, const machine::Op& op, unsigned lane, const machine::Region& region) override;
  void onPrint(machine::Warp& warp, const machine::Op& op, unsigned lane, std::string_view text) override;
  void onBarrierArrive(machine::Warp& warp, const machine::Op& op, unsigned barrier, bool waits) override;
  void onBarrierRelease(machine::Block& block, unsigned barrier, std::uint64_t warps) override;
  void onPhaseArrive(machine::Warp& warp, LaneMask lanes, const machine::PhaseEvent& event) override;
  void onPhaseEnd(machine::Cluster& cluster, machine::PhasedBarrier barrier) override;
  void onPhaseSeen(machine::Warp& warp, LaneMask lanes, const machine::PhaseEvent& event) override;

private:
  struct BarrierEvent {
    enum class Kind : std::uint8_t { Arrive, End, Leave };
    Kind kind;
    std::uint64_t barrier;
    std::uint64_t warp = 0;
  };
  struct BarrierClocks {
    TraceClock arrived;
    TraceClock ended;
  };

  void touch(const machine::Access& access, const machine::Footprint& footprint, bool writes,
             std::uint64_t updateClass);

  Transition transition_;
  std::vector<BarrierEvent> barrierEvents_;
  std::map<std::uint64_t, BarrierClocks> barriers_;
  std::optional<std::vector<std::uint8_t>> beforeUpdate_;
  bool updatesMayCommute_ = false;
  const machine::Op* signaller_ = nullptr;
};

} // namespace ptxi::explore

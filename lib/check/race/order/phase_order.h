#pragma once

#include "check/race/order/block_order.h"

#include <map>

namespace ptxi::check {

/// The order that the mbarriers of a cluster, and its own barrier, carry from those who arrive to those who wait.
class PhaseOrder {
public:
  void clear() { barriers_.clear(); }

  void arrive(const machine::Warp& warp, LaneMask lanes, const machine::PhaseEvent& arrival);
  /// Asynchronous work has completed at the mbarrier.
  void signal(machine::PhasedBarrier barrier, const View& completed) { barriers_[barrier].arrived.direct |= completed; }
  void endPhase(machine::PhasedBarrier barrier);
  /// A wait has found that a phase is over.
  void see(const machine::Warp& warp, LaneMask lanes, const machine::PhaseEvent& wait);

private:
  struct Arrivals {
    /// What any wait acquires.
    View direct;
    /// What other blocks have released at an mbarrier. The wait must have the cluster's scope to acquire it in full.
    View remote;
  };
  struct Phases {
    Arrivals arrived;
    Arrivals ended; ///< What had arrived when the last phase ended.
  };

  std::map<machine::PhasedBarrier, Phases> barriers_;
};

} // namespace ptxi::check

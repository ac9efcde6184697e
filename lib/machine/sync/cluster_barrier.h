#pragma once

#include "machine/grid.h"

namespace ptxi::machine {

/// barrier.cluster: a phase ends once every thread of the cluster has arrived or exited.
class ClusterBarrier {
public:
  void clear() { warps_.clear(); }

  void arrive(Warp& warp, const Party& party, Order order);
  /// Reports it if other lanes of the warp have waited for this phase at another instruction.
  void requireAlignedWait(Warp& warp, const Op& op, LaneMask lanes);
  /// Whether the phase in which `lanes` arrived is over.
  bool hasReleased(Warp& warp, LaneMask lanes);
  /// Ends the wait of released lanes.
  void leave(Warp& warp, LaneMask lanes);

  void explainDeadlock(const Cluster& cluster, std::vector<Note>& notes) const;

private:
  struct Arrivals {
    LaneMask arrived = 0;  ///< In the current phase.
    LaneMask released = 0; ///< In an earlier one, without having waited since.
    /// The aligned wait that lanes have come to since they arrived.
    const Op* wait = nullptr;
    LaneMask waiters = 0;
  };

  Arrivals& arrivalsOf(const Warp& warp);
  void endPhaseIfComplete(Cluster& cluster);

  /// By `indexInCluster`; empty until the barrier is used.
  std::vector<Arrivals> warps_;
};

inline std::size_t indexInCluster(const Warp& warp) { return warp.block->rank * warp.block->warps.size() + warp.index; }
inline std::size_t warpsInCluster(const Warp& warp) {
  return warp.block->cluster->blocks.size() * warp.block->warps.size();
}

} // namespace ptxi::machine

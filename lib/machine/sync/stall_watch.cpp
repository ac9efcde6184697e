#include "machine/sync/stall_watch.h"

#include "machine/sync/cluster_barrier.h"

#include <utility>

namespace ptxi::machine {
namespace {

constexpr std::uint64_t kWaitsInStretch = 1 << 17;
/// A loop with more steps than this for each wait is doing some work.
constexpr std::uint64_t kMostStepsOfBackoff = 400;

} // namespace

bool StallWatch::note(const Warp& warp, LaneMask lanes) {
  warps_.resize(warpsInCluster(warp));
  Waits& waits = warps_[indexInCluster(warp)];
  ++waits.count;
  waits.lanes |= lanes;
  return ++count_ % kWaitsInStretch == 0;
}

bool StallWatch::review(const Cluster& cluster, std::uint64_t digest) {
  bool stalled = std::exchange(digest_, digest) == digest;
  for (const Block& block : cluster.blocks)
    for (const Warp& warp : block.warps) {
      const Waits waits = std::exchange(warps_[indexInCluster(warp)], {warp.steps});
      stalled &= warp.steps - waits.stepsBefore <= waits.count * kMostStepsOfBackoff;
      for (const LaneGroup& group : warp.groups)
        stalled &= !group.ready() || (group.lanes & ~waits.lanes) == 0;
    }
  return stalled;
}

} // namespace ptxi::machine

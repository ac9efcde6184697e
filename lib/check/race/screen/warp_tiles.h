#pragma once

#include "support/lane_mask.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace ptxi::check {

/// Some kernels cut their warps into tiles, such as halves, each of which passes barriers of its own. This finds the
/// size of those tiles, and the moments at which all tiles of a warp have passed a barrier.
class WarpTiles {
public:
  explicit WarpTiles(unsigned warps) : passed_(warps) {}

  /// The lanes of a tile in this phase.
  unsigned size() const { return size_; }

  /// Takes the size from the barriers of the last phase, if the one in use has `failed` there.
  void beginPhase(bool failed) {
    const unsigned smallest = std::exchange(smallestSeen_, kWarpSize);
    const bool sawWholeWarp = std::exchange(sawWholeWarp_, false);
    if (failed)
      size_ = sawWholeWarp ? kWarpSize : smallest;
    if (smallest != kWarpSize)
      std::ranges::fill(passed_, 0);
  }

  void noteAccess(unsigned warp) { passed_[warp] = 0; }

  /// Returns whether every tile of the warp has now passed a barrier since the warp's last access.
  bool noteBarrier(unsigned warp, LaneMask lanes, LaneMask present) {
    sawWholeWarp_ |= lanes == present;
    const unsigned count = laneCount(lanes);
    if (lanes != present && std::has_single_bit(count) &&
        lanes == firstLanes(count) << lowestLane(lanes) / count * count) {
      smallestSeen_ = std::min(smallestSeen_, count);
      passed_[warp] |= count >= size_ ? lanes : 0;
    }
    if (lanes != present && passed_[warp] != present)
      return false;
    passed_[warp] = 0;
    return true;
  }

private:
  std::vector<LaneMask> passed_;
  unsigned size_ = kWarpSize;
  unsigned smallestSeen_ = kWarpSize;
  bool sawWholeWarp_ = false;
};

} // namespace ptxi::check

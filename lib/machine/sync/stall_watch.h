#pragma once

#include "machine/block.h"

namespace ptxi::machine {

/// Notices a cluster that does nothing but wait at mbarriers. The scheduler cannot, where the loops count or read a
/// clock to back off, as libraries' do: they never come to the same state twice.
class StallWatch {
public:
  /// Counts a failed wait, and says whether it ends a stretch that should be reviewed.
  bool note(const Warp& warp, LaneMask lanes);
  /// Whether the stretch was a stall. `digest` is that of the mbarriers. Begins the next stretch.
  bool review(const Cluster& cluster, std::uint64_t digest);

private:
  struct Waits {
    std::uint64_t stepsBefore = 0;
    std::uint64_t count = 0;
    LaneMask lanes = 0;
  };

  std::vector<Waits> warps_; ///< By `indexInCluster`.
  std::uint64_t count_ = 0;
  std::optional<std::uint64_t> digest_;
};

} // namespace ptxi::machine

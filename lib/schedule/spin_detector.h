#pragma once

#include "schedule/deadlock.h"

namespace ptxi::schedule {

enum class ClusterState : std::uint8_t {
  Running,    ///< It can go on by itself.
  Waiting,    ///< It seems to be waiting for another cluster.
  Stuck,      ///< It will repeat itself until another cluster changes global memory.
  Deadlocked, ///< Nothing outside it can help.
  Paused,
  Done,
};

/// What the turns of one round came to: whether any warp did so.
struct Round {
  bool worked = false;
  bool spun = false;
  bool polled = false;
};

/// Notices when the warps of a cluster get nowhere, and helps them where the hardware would: it lets asynchronous work
/// complete, and lanes leave their joins. It leaves no freedom to a schedule.
class SpinDetector {
public:
  /// Call after each round. `warps` are the cluster's, and `steps` counts all that they have run.
  ClusterState review(machine::Cluster& cluster, std::span<machine::Warp* const> warps, const Round& round,
                      std::uint64_t steps);
  /// While it looks for a cycle, turns must end at the same places in every round.
  bool looksForCycle() const { return watchedRounds_ != 0; }

private:
  static constexpr std::uint64_t kFirstWatch = 1 << 19;

  ClusterState afterIdleRound(machine::Cluster& cluster, std::span<machine::Warp* const> warps, const Round& round);

  std::uint64_t idleRounds_ = 0;
  std::uint64_t pollingRounds_ = 0;
  /// Loops that do not look like spinning are watched for a few rounds, at doubling intervals.
  std::uint64_t nextWatch_ = kFirstWatch;
  unsigned watchedRounds_ = 0;
  CycleDetector cycles_;
};

/// Completes some of the cluster's asynchronous work, and returns whether there was any.
bool advanceBackground(machine::Cluster& cluster);

} // namespace ptxi::schedule

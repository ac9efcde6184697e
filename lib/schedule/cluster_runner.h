#pragma once

#include "schedule/launch.h"
#include "schedule/spin_detector.h"

namespace ptxi::schedule {

/// Gives the warps of one cluster their turns, round after round.
class ClusterRunner {
public:
  ClusterRunner(machine::Grid& grid, machine::Worker& worker, Schedule schedule);

  void begin(std::uint64_t index);
  /// Runs for one quantum, or until the cluster cannot go on.
  ClusterState run(bool oneRound);
  /// Hands the cluster, between two quanta, to another host thread. The old worker must outlive the new one's use.
  void moveTo(machine::Worker& worker);

  machine::Cluster& cluster() { return cluster_; }
  std::uint64_t steps() const { return steps_; }
  machine::Warp* pausedWarp() const { return paused_ ? warps_[next_] : nullptr; }
  /// Whether it was found Stuck, and nothing has changed since.
  bool stillStuck() const { return stuckAt_ == cluster_.worker->changes; }

private:
  bool playRound();
  void chooseNextWarp();

  machine::Cluster cluster_;
  std::vector<machine::Warp*> warps_;
  std::size_t liveWarps_ = 0;
  std::size_t next_ = 0; ///< The warp whose turn it is in this round.
  Round round_;
  bool paused_ = false;
  std::uint64_t steps_ = 0;
  SpinDetector spins_;
  std::optional<std::uint64_t> stuckAt_;
};

} // namespace ptxi::schedule

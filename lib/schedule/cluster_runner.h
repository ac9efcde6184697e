#pragma once

#include "schedule/deadlock.h"
#include "schedule/launch.h"

namespace ptxi::schedule {

/// Gives the warps of one cluster their turns, round after round, and notices when they get nowhere.
class ClusterRunner {
public:
  enum class State : std::uint8_t {
    Running,    ///< Its quantum is over, and it can go on.
    Waiting,    ///< It seems to be waiting for another cluster.
    Stuck,      ///< It will repeat itself until another cluster changes global memory.
    Deadlocked, ///< Nothing outside it can help.
    Paused,
    Done,
  };

  ClusterRunner(machine::Grid& grid, machine::Worker& worker, Schedule schedule);

  void begin(std::uint64_t index);
  State run();

  machine::Cluster& cluster() { return cluster_; }
  machine::Warp* pausedWarp() const { return paused_ ? warps_[round_.next].warp : nullptr; }
  /// Whether it was found Stuck, and nothing has changed since.
  bool stillStuck() const { return stuckAt_ == cluster_.worker->changes; }

private:
  struct Member {
    machine::Warp* warp;
    bool spun = false; ///< In its last turn.
  };
  struct Round {
    std::size_t next = 0;
    bool worked = false;
    bool spun = false;
    bool polled = false;
  };

  bool playRound();
  void drawNextWarp();
  State review(const Round& round);
  State afterIdleRound(const Round& round);
  bool finishBackgroundWork();
  bool abandonJoins();

  machine::Cluster cluster_;
  std::vector<Member> warps_;
  std::size_t liveWarps_ = 0;
  Round round_;
  bool paused_ = false;

  std::uint64_t steps_ = 0;
  std::uint64_t idleRounds_ = 0;
  std::uint64_t pollingRounds_ = 0;
  /// Loops that do not look like spinning are watched for a few rounds, at doubling intervals.
  std::uint64_t nextWatch_ = 0;
  unsigned watchedRounds_ = 0;
  CycleDetector cycles_;
  std::optional<std::uint64_t> stuckAt_;
};

} // namespace ptxi::schedule

#pragma once

#include "schedule/cluster_runner.h"

namespace ptxi::schedule {

/// Runs a batch of a grid's clusters on one host thread. It keeps one cluster in flight, and starts more only while
/// those that it has wait for others, up to what the architecture could hold at once.
class Dispatcher {
public:
  enum class State : std::uint8_t { Running, Paused, Done };

  /// `chooser` is null for the schedules that are fixed orders.
  Dispatcher(machine::Grid& grid, Schedule schedule, machine::Chooser* chooser);

  /// The clusters from `first` up to `end`, counted in the schedule's order.
  void assign(std::uint64_t first, std::uint64_t end);
  /// Runs for one quantum. Throws machine::Halt at a fault, and Error at a limit.
  State advance();

  void pauseAtStalls(bool pauses) { pausesAtStalls_ = pauses; }
  /// Why the last quantum ended in State::Paused, unless an observer paused it.
  Stall stall() const { return stall_; }

  machine::Log& log() { return worker_.log; }
  std::uint64_t clustersDone() const { return done_; }
  /// The next cluster to start, if none is in flight.
  std::optional<std::uint64_t> boundary() const { return resident_.empty() ? std::optional(next_) : std::nullopt; }
  machine::Warp* pausedWarp() const { return resident_.empty() ? nullptr : resident_[current_]->pausedWarp(); }
  std::vector<machine::Cluster*> residentClusters() const;

private:
  bool startCluster();
  std::uint64_t takeIndex();
  void chooseCluster();
  Stall moveOn();

  machine::Grid& grid_;
  machine::Worker worker_;
  Schedule schedule_;
  std::size_t capacity_;
  std::uint64_t next_ = 0;
  std::uint64_t end_ = 0;
  std::uint64_t done_ = 0;
  std::vector<std::uint64_t> shuffled_; ///< Under a random schedule, the next few clusters.
  std::vector<std::unique_ptr<ClusterRunner>> resident_;
  std::vector<std::unique_ptr<ClusterRunner>> spare_;
  std::size_t current_ = 0;

  bool pausesAtStalls_ = false;
  Stall stall_ = Stall::None;
  /// Counts from the last stall, or the last end of a cluster.
  std::uint64_t waits_ = 0;
  std::uint64_t changesBeforeWaits_ = 0;
};

} // namespace ptxi::schedule

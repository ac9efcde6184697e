#pragma once

#include "schedule/cluster_runner.h"
#include "schedule/scheduler.h"

namespace ptxi::schedule {

/// Runs a batch of a grid's clusters on one host thread. It keeps one cluster in flight, and starts more only while
/// those that it has wait for others, up to what the architecture could hold at once.
class Dispatcher final : public Scheduler {
public:
  /// `chooser` is null for the schedules that are fixed orders.
  Dispatcher(machine::Grid& grid, Schedule schedule, machine::Chooser* chooser);

  /// The clusters from `first` up to `end`, counted in the schedule's order. At first it has all of them.
  void assign(std::uint64_t first, std::uint64_t end);

  State advance() override;
  machine::Warp* pausedWarp() const override { return resident_.empty() ? nullptr : resident_[current_]->pausedWarp(); }
  std::vector<machine::Cluster*> residentClusters() const override;
  std::optional<std::uint64_t> boundary() const override {
    return resident_.empty() ? std::optional(next_) : std::nullopt;
  }

private:
  std::optional<std::uint64_t> takeUnstartedCluster() override {
    return next_ != end_ ? std::optional(takeIndex()) : std::nullopt;
  }
  bool startCluster();
  std::uint64_t takeIndex();
  void chooseCluster();
  Stall moveOn();

  Schedule schedule_;
  std::uint64_t next_ = 0;
  std::uint64_t end_ = 0;
  std::vector<std::uint64_t> shuffled_; ///< Under a random schedule, the next few clusters.
  std::vector<std::unique_ptr<ClusterRunner>> resident_;
  std::vector<std::unique_ptr<ClusterRunner>> spare_;
  std::size_t current_ = 0;
};

} // namespace ptxi::schedule

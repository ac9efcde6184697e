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

  /// Its clusters run beside those of other host threads.
  void joinTeam(machine::Teamwork& teamwork) { worker_.teamwork = &teamwork; }
  /// While this is on, a quantum is one round, and a cluster that waits for others pauses the dispatcher.
  void holdAtWaits(bool holds) { holdsAtWaits_ = holds; }
  /// Takes over the one cluster of a dispatcher that is held, as if that had just been started here and begun to wait.
  void adopt(std::unique_ptr<Dispatcher> other);
  /// Goes on as if a cluster had just been started here and had run to its end.
  void noteDoneElsewhere();
  /// Some cluster must be in flight.
  const machine::Cluster& currentCluster() const { return resident_[current_]->cluster(); }

  State advance() override;
  machine::Warp* pausedWarp() const override { return resident_.empty() ? nullptr : resident_[current_]->pausedWarp(); }
  std::vector<machine::Cluster*> residentClusters() const override;
  bool isBetweenClusters() const { return resident_.empty(); }

  /// The clusters that have yet to end.
  struct Rest {
    std::uint64_t first;
    /// The steps that the first has taken, if it is in flight.
    std::optional<std::uint64_t> stepsOfFirst;
  };
  /// Nothing unless they may be shared out among host threads: only the first may be in flight, and it must not wait.
  std::optional<Rest> rest() const;
  /// Goes on with the first of the other's rest, which is in flight. The other must outlive this one.
  void takeOver(Dispatcher& other);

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
  bool holdsAtWaits_ = false;
  bool held_ = false;
  /// They own the frames of the adopted clusters.
  std::vector<std::unique_ptr<Dispatcher>> donors_;
  std::vector<std::unique_ptr<ClusterRunner>> resident_;
  std::vector<std::unique_ptr<ClusterRunner>> spare_;
  std::size_t current_ = 0;
};

} // namespace ptxi::schedule

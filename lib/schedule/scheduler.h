#pragma once

#include "schedule/launch.h"

namespace ptxi::schedule {

/// Runs clusters on one host thread.
class Scheduler {
public:
  enum class State : std::uint8_t { Running, Paused, Done };

  Scheduler(machine::Grid& grid, machine::Chooser* chooser);
  virtual ~Scheduler() = default;

  /// Runs for one quantum. Throws machine::Halt at a fault, and Error at a limit.
  virtual State advance() = 0;
  virtual machine::Warp* pausedWarp() const = 0;
  virtual std::vector<machine::Cluster*> residentClusters() const = 0;

  void pauseAtStalls(bool pauses) { pausesAtStalls_ = pauses; }
  /// Why the last quantum ended in State::Paused, unless an observer paused it.
  Stall stall() const { return stall_; }

  machine::Log& log() { return worker_.log; }
  std::uint64_t clustersDone() const { return done_; }

protected:
  /// Takes the cluster that would start next out of the schedule, if any is left.
  virtual std::optional<std::uint64_t> takeUnstartedCluster() = 0;

  /// Call it before each quantum.
  void endStall();
  /// For when a cluster waits and no other can start. Returns whether the launch has now stalled.
  Stall noteWait(std::size_t residentClusters);
  void noteClusterDone();
  bool pausesAtStalls() const { return pausesAtStalls_; }
  State pauseIf(Stall stall);

  machine::Grid& grid_;
  machine::Worker worker_;
  const std::size_t capacity_; ///< The clusters that the device holds at once.

private:
  std::uint64_t done_ = 0;
  bool pausesAtStalls_ = false;
  Stall stall_ = Stall::None;
  /// Counts from the last stall, or the last end of a cluster.
  std::uint64_t waits_ = 0;
  std::uint64_t changesAtResume_ = 0;
};

/// How many of the grid's clusters the device holds at once.
std::size_t clustersThatFit(const machine::Grid& grid);

} // namespace ptxi::schedule

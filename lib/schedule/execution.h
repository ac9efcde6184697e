#pragma once

#include "lower/program.h"
#include "schedule/launch.h"

namespace ptxi::schedule {

/// One launch in progress.
class Execution {
public:
  /// Throws Error if the launch is not a legal one, or the kernel can reach an instruction outside the subset. `id`
  /// becomes %gridid.
  Execution(lower::Program& program, const Launch& launch, RunOptions options, std::uint64_t id = 1);
  ~Execution();

  /// Runs until the launch ends, and returns true; or until it pauses, and returns false.
  bool run();
  /// Why it has paused, unless an observer paused it.
  Stall stall() const;
  /// Tells a stalled launch that nobody is left to help it, so that it pauses no more.
  void abandon();
  /// Complete once the launch has ended; until then, what there is so far.
  const Outcome& outcome();

  const machine::Grid& grid() const;
  /// While it is paused: the warp whose running group is about to step, and the clusters in flight.
  machine::Warp* pausedWarp() const;
  std::vector<machine::Cluster*> residentClusters() const;

private:
  struct State;
  std::unique_ptr<State> state_;
};

} // namespace ptxi::schedule

#pragma once

#include "runtime/order/access_recorder.h"
#include "runtime/order/history.h"
#include "runtime/streams/supervisor.h"

namespace ptxi::runtime {

struct Dependency {
  Ticket work;
  /// As in Graph::Edge.
  bool programmatic = false;
};

/// A launch between its first step and its last.
struct RunningLaunch {
  std::unique_ptr<LaunchWatch> watch;
  std::unique_ptr<AccessRecorder> recorder; ///< Null unless races are checked.
  Allocation workspace;                     ///< Only a cooperative launch has one.
  std::unique_ptr<ActiveLaunch> launch;
};

/// A command from its issue onwards. Once it is done, only its clocks and its time are left.
struct Work {
  /// Counts the commands of a queue in the order of their issue.
  std::uint64_t number = 0;
  Command command;
  std::string stream; ///< As findings call it.
  bool awaited = false;

  std::vector<Dependency> dependencies;
  std::size_t unmetDependencies = 0;
  std::vector<Ticket> dependents;

  Ordering ordering;
  bool beginsEarly = false;
  /// What a programmatic dependent is ordered after from its start; absent unless this is a launch.
  std::optional<VectorClock> triggerClock;

  std::unique_ptr<RunningLaunch> running;
  schedule::Stall stall = schedule::Stall::None;
  /// How many bodies a Conditional has run.
  std::uint64_t rounds = 0;
  bool done = false;
  /// When it was done, in simulated nanoseconds.
  std::uint64_t time = 0;
};

} // namespace ptxi::runtime

#pragma once

#include "schedule/launch.h"

namespace ptxi::runtime {

/// What a front end keeps for one launch, from before its first step until after its last.
class LaunchWatch {
public:
  virtual ~LaunchWatch() = default;
  /// The findings in the outcome have been judged.
  virtual void finish(const std::string& kernel, const schedule::Outcome& outcome) = 0;

  schedule::RunOptions options;
};

/// The front end of a queue: it says how launches run, and hears what has gone wrong. It is called with the queue's
/// lock held, on any thread.
class Supervisor {
public:
  virtual ~Supervisor() = default;

  /// What all launches have in common. Its checks and its schedule apply to the other commands too.
  virtual schedule::RunOptions runOptions() const = 0;
  virtual std::unique_ptr<LaunchWatch> watchLaunch() = 0;
  /// A finding outside any launch. It has been judged.
  virtual void report(const findings::Finding& finding) = 0;
  /// ptxi cannot do what the program asked for.
  virtual void fail(const Error& error) = 0;
};

} // namespace ptxi::runtime

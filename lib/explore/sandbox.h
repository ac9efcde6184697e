#pragma once

#include "schedule/execution.h"

#include <set>

namespace ptxi::explore {

using Checkers = std::vector<std::unique_ptr<machine::Observer>>;
/// Makes fresh checkers for a launch. It may be called from several threads at once.
using MakeCheckers = Checkers (*)(lower::Program&, const schedule::Launch&, findings::Checks);

/// A launch that has run, with all that it takes to run it again.
struct Subject {
  lower::Program& program;
  schedule::Launch launch;
  schedule::RunOptions options;
  std::uint64_t id;
  MakeCheckers makeCheckers; ///< Null for a launch that runs unchecked.
  /// The memory before the launch. The program's own memory is as the launch left it.
  std::unique_ptr<machine::GlobalMemory> initial;
  schedule::Outcome outcome;

  bool isInterrupted() const { return options.interrupt != nullptr && *options.interrupt; }
  /// Completes a script for this launch.
  schedule::Script script(schedule::Script script) const;
  std::string commandFor(const schedule::Script& script) const;
};

/// Another execution of the launch, held against the first.
struct Trial {
  schedule::Outcome outcome; ///< Its findings are only those that the launch itself did not have.
  schedule::Variant variant;
  /// Equal for trials with the same result; 0 for the result of the launch itself.
  std::uint64_t result = 0;
  bool reordersPrinting = false;

  bool differs() const { return result != 0; }
  bool faulted() const { return outcome.end == schedule::Outcome::End::Faulted; }
  bool wasInterrupted() const { return outcome.end == schedule::Outcome::End::Interrupted; }
};

/// Runs a launch again and again on one copy of its initial memory, with the kernel that is already lowered.
class Sandbox {
public:
  explicit Sandbox(const Subject& subject);

  /// Passes on any exception of the chooser. `observer` may be null.
  Trial run(machine::Chooser& chooser, machine::Observer* observer = nullptr);
  /// Ends a trial as if it were interrupted once it has made about that many steps.
  void limitSteps(std::uint64_t steps) { mostSteps_ = steps; }

private:
  void compareEnds(Trial& trial) const;
  void compareResults(Trial& trial, const schedule::Harness* harness) const;

  const Subject& subject_;
  std::unique_ptr<machine::GlobalMemory> memory_;
  std::set<std::string> knownFindings_;
  std::uint64_t mostSteps_ = UINT64_MAX;
};

} // namespace ptxi::explore

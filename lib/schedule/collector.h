#pragma once

#include "schedule/scheduler.h"

namespace ptxi::schedule {

/// How a batch of clusters ended, if not well.
struct Ending {
  Outcome::End end = Outcome::End::Completed;
  std::vector<Diagnostic> diagnostics;

  explicit operator bool() const { return end != Outcome::End::Completed; }
};

/// Lets a scheduler run for one quantum, and turns a fault, a limit or an interrupt into `ending` and State::Done.
Scheduler::State advanceGuarded(Scheduler& scheduler, const RunOptions& options, Ending& ending);

/// Gathers the logs of a launch, which must come in the order of one host thread, into its outcome.
class Collector {
public:
  Collector(const machine::Grid& grid, const RunOptions& options) : grid_(grid), options_(options) {}

  /// Takes the text and the statistics, and tells of progress.
  void takeOutput(machine::Log& log, std::uint64_t newClustersDone);
  void takeFindings(machine::Log& log) { findings_.merge(std::exchange(log.findings, {})); }
  void end(Ending ending);

  const machine::Statistics& statistics() const { return outcome_.statistics; }
  /// With the findings that are still in `open`.
  const Outcome& outcome(const machine::Log& open);

private:
  const machine::Grid& grid_;
  const RunOptions& options_;
  Outcome outcome_;
  findings::FindingList findings_;
  std::uint64_t clustersDone_ = 0;
  std::uint64_t nextProgress_ = 0;
};

} // namespace ptxi::schedule

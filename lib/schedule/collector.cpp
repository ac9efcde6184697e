#include "schedule/collector.h"

#include "machine/report.h"
#include "schedule/deadlock.h"

namespace ptxi::schedule {
namespace {

Ending interruptedEnding(const Scheduler& scheduler) {
  constexpr std::size_t kMostClusters = 4;
  Diagnostic diagnostic{Severity::Note, {}, "the launch was interrupted"};
  const std::vector<machine::Cluster*> clusters = scheduler.residentClusters();
  for (std::size_t i = 0; i < std::min(clusters.size(), kMostClusters); ++i)
    for (Note& note : describeStanding(*clusters[i]))
      diagnostic.notes.push_back(std::move(note));
  return {Outcome::End::Interrupted, {std::move(diagnostic)}};
}

} // namespace

Scheduler::State advanceGuarded(Scheduler& scheduler, const RunOptions& options, Ending& ending) {
  try {
    const Scheduler::State state = scheduler.advance();
    if (state != Scheduler::State::Running || options.interrupt == nullptr || !*options.interrupt)
      return state;
    ending = interruptedEnding(scheduler);
  } catch (const machine::Halt&) {
    ending = {Outcome::End::Faulted};
  } catch (const Error& error) {
    if (error.status() != Status::Unsupported)
      throw; // An observer's own trouble, such as a full disk.
    ending = {Outcome::End::GaveUp, error.diagnostics()};
  } catch (const std::bad_alloc&) {
    ending = {Outcome::End::GaveUp, {{Severity::Error, {}, "this machine has too little memory for the launch"}}};
  }
  return Scheduler::State::Done;
}

void Collector::takeOutput(machine::Log& log, std::uint64_t newClustersDone) {
  if (!log.printed.empty()) {
    if (options_.print)
      options_.print(log.printed);
    else
      outcome_.printed += log.printed;
    log.printed.clear();
  }
  machine::Statistics& total = outcome_.statistics;
  const machine::Statistics part = std::exchange(log.statistics, {});
  total.warpInstructions += part.warpInstructions;
  total.threadInstructions += part.threadInstructions;
  total.divergentBranches += part.divergentBranches;
  total.tickets += part.tickets;
  total.mostTicketsOfBlock = std::max(total.mostTicketsOfBlock, part.mostTicketsOfBlock);
  clustersDone_ += newClustersDone;

  constexpr std::uint64_t kStepsBetweenProgress = 1 << 18;
  if (options_.progress && total.warpInstructions >= nextProgress_) {
    nextProgress_ = total.warpInstructions + kStepsBetweenProgress;
    options_.progress({clustersDone_ * grid_.clusterSize.volume(), grid_.size.volume(), total.warpInstructions});
  }
}

void Collector::end(Ending ending) {
  outcome_.end = ending.end;
  outcome_.diagnostics = std::move(ending.diagnostics);
}

const Outcome& Collector::outcome(const machine::Log& open) {
  findings::FindingList all = findings_;
  all.merge(findings::FindingList(open.findings));
  outcome_.findings = all.all();
  outcome_.shortfalls = all.shortfalls();
  return outcome_;
}

Status Outcome::status() const {
  const auto counts = [](const findings::Finding& finding) { return finding.severity == Severity::Error; };
  if (std::any_of(findings.begin(), findings.end(), counts))
    return Status::Finding;
  if (end != End::Completed)
    return Status::Unsupported;
  return exploration ? exploration->status : Status::Ok;
}

} // namespace ptxi::schedule

#include "runtime/ledger.h"

#include "findings/folding.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::runtime {
namespace {

/// A mistake may be accepted in one kernel and not in another, and it is news on each architecture.
std::string keyOf(const findings::Finding& finding, std::string_view arch) {
  return concat(findings::identityOf(finding), '\n', arch, finding.suppressedBecause.empty() ? "" : "\nsuppressed");
}

} // namespace

void Ledger::enter(std::string key, findings::Finding& finding, std::optional<std::size_t> launch) {
  const auto [position, isNew] = positions_.emplace(key, entries_.size());
  if (isNew)
    entries_.emplace_back(std::move(key), Entry{finding, launch});
  Entry& entry = entries_[position->second].second;
  entry.finding.count += isNew ? 0 : finding.count;
  entry.launches += launch ? 1 : 0;
  entry.kernels.insert(finding.kernel);
  finding.isRepeat = !isNew;
}

void Ledger::addLaunch(LaunchRecord record, schedule::Outcome& outcome) {
  const std::size_t known = entries_.size();
  for (findings::Finding& finding : outcome.findings)
    enter(keyOf(finding, record.arch), finding, launches_.size());
  for (const findings::Shortfall& shortfall : outcome.shortfalls)
    if (std::ranges::find(shortfalls_, shortfall) == shortfalls_.end())
      shortfalls_.push_back(shortfall);
  if (outcome.end == schedule::Outcome::End::GaveUp && !outcome.diagnostics.empty())
    addRefusal(Status::Unsupported, outcome.diagnostics.front());
  ++(outcome.certificate && outcome.certificate->holds() ? schedules_.decidedLaunches : schedules_.undecidedLaunches);
  if (const std::optional<schedule::Exploration>& exploration = outcome.exploration) {
    schedules_.exploredExecutions += exploration->executions;
    schedules_.differingExecutions += exploration->differing;
    schedules_.incomplete.insert(exploration->incomplete.begin(), exploration->incomplete.end());
  }

  record.end = outcome.end;
  record.statistics = outcome.statistics;
  enter(record, entries_.size() != known);
  record.schedule = schedule::Schedule::Adversarial;
  for (const schedule::Outcome::SeedRun& run : outcome.seedRuns) {
    record.seed = run.seed;
    record.end = run.end;
    record.statistics = run.statistics;
    enter(record, false);
  }
}

void Ledger::enter(const LaunchRecord& record, bool hasNewFinding) {
  std::vector<std::size_t>& alike =
      likeLaunches_[{record.kernel, record.arch, record.schedule, record.checked, record.end}];
  if (alike.size() < kMostAlike || hasNewFinding) {
    alike.push_back(launches_.size());
    launches_.push_back(record);
    return;
  }
  LaunchRecord& last = launches_[alike.back()];
  ++last.count;
  last.statistics.warpInstructions += record.statistics.warpInstructions;
  last.statistics.threadInstructions += record.statistics.threadInstructions;
  last.statistics.divergentBranches += record.statistics.divergentBranches;
}

void Ledger::addHostFinding(findings::Finding& finding) {
  std::string key = keyOf(finding, "");
  // Only its message tells such a finding apart, and a loop that allocates changes that each time.
  if (finding.sources.empty() && finding.location.line == 0 && finding.suppressedBecause.empty() &&
      !positions_.contains(key)) {
    std::vector<std::string>& keys = unlocatedKeys_[finding.rule];
    if (keys.size() < kMostAlike)
      keys.push_back(key);
    key = keys.back();
  }
  enter(std::move(key), finding, std::nullopt);
}

void Ledger::addRefusal(Status status, const Diagnostic& diagnostic) {
  const auto known = std::ranges::find_if(refusals_, [&](const Refusal& refusal) {
    return refusal.diagnostic.message == diagnostic.message &&
           refusal.diagnostic.location.line == diagnostic.location.line;
  });
  if (known != refusals_.end())
    ++known->count;
  else
    refusals_.push_back({status, diagnostic});
}

} // namespace ptxi::runtime

#include "explore/explorer.h"

#include "explore/certificate/certificate.h"
#include "explore/search/search.h"
#include "explore/seeds.h"
#include "explore/witness.h"
#include "schedule/choosers/replay.h"

namespace ptxi::explore {
namespace {

/// A second look at a work queue costs a copy of the memory and some steps, so both are bounded.
constexpr std::uint64_t kLaunchesWithSharedQueues = 4;
constexpr std::uint64_t kMostBytesForSharing = std::uint64_t{256} << 20;
constexpr std::uint64_t kMostStepsForSharing = 1 << 22;

bool checksRaces(const schedule::RunOptions& options) { return options.checks.has(findings::FindingKind::DataRace); }

/// How many steps a second look is worth: none unless one block drew clearly more tickets than the others' average.
std::uint64_t stepsForSharing(const machine::Grid& grid, const machine::Statistics& statistics) {
  const std::uint64_t most = statistics.mostTicketsOfBlock;
  const std::uint64_t others = (statistics.tickets - most) / (grid.size.volume() - 1);
  if (most <= std::max<std::uint64_t>(others + others / 4, 1))
    return 0;
  // Where all blocks drew many, they most likely fill a table, at which some need more tries.
  constexpr std::uint64_t kMany = 8;
  constexpr std::uint64_t kGlance = 1 << 15;
  return others >= kMany && most <= 4 * others ? kGlance : kMostStepsForSharing;
}

/// The finding that stopped a launch stays its last.
void addFindings(schedule::Outcome& outcome, const std::vector<findings::Finding>& findings) {
  const bool stopped = outcome.end == schedule::Outcome::End::Faulted && !outcome.findings.empty();
  outcome.findings.insert(outcome.findings.end() - (stopped ? 1 : 0), findings.begin(), findings.end());
}

} // namespace

Explorer::Explorer(lower::Program& program, const schedule::Launch& launch, schedule::RunOptions options,
                   std::uint64_t id, MakeCheckers makeCheckers)
    : subject_{program, launch, std::move(options), id, makeCheckers} {
  const bool exists = launch.kernel < program.module().functions.size();
  if (exists && checksRaces(subject_.options) && program.needsOf(launch.kernel).phasedBarriers)
    phases_ = std::make_unique<PhaseOrder>();
}

schedule::RunOptions Explorer::launchOptions() {
  schedule::RunOptions options = subject_.options;
  if (phases_)
    options.observers.push_back(phases_.get());
  if (options.explore.isWanted()) {
    options.threads = 1; // A race between host threads would make the result one that nothing can repeat.
    if (options.print)
      options.print = [this](std::string_view text) {
        printed_ += text;
        subject_.options.print(text);
      };
  }
  return options;
}

void Explorer::begin(const machine::Grid& grid) {
  const schedule::RunOptions& options = subject_.options;
  const bool mayShareQueues = grid.kernel->drawsTickets && grid.size.volume() > 1 && checksRaces(options) &&
                              options.schedule == schedule::Schedule::Default &&
                              grid.memory->bytesInUse() <= kMostBytesForSharing &&
                              subject_.program.countLaunch(subject_.launch.kernel) <= kLaunchesWithSharedQueues;
  if (options.explore.isWanted() || mayShareQueues)
    subject_.initial = grid.memory->clone();
}

/// Under the default schedule the first block empties a work queue before the next one starts, so items that race
/// with each other never meet in different blocks.
void Explorer::shareQueues(const machine::Grid& grid, schedule::Outcome& outcome) const {
  const std::uint64_t steps = stepsForSharing(grid, outcome.statistics);
  if (steps == 0)
    return;
  const schedule::Script script{.sharesQueues = true};
  Sandbox sandbox(subject_);
  sandbox.limitSteps(steps);
  Tally tally(false);
  tally.add(sandbox.run(*chooserFor(script)), 0, [&] { return schedule::Script(script); });
  addFindings(outcome, tally.findings(subject_));
}

void Explorer::explore(schedule::Outcome& outcome) const {
  const schedule::ExploreOptions& options = subject_.options.explore;
  if (options.all && outcome.certificate->holds()) {
    outcome.exploration = {.exhaustive = true, .executions = 1, .certified = true};
    return;
  }
  if (stalled_) {
    outcome.exploration = {.exhaustive = options.all,
                           .incomplete = {"the launch waited for the host or for another stream"}};
    return;
  }
  Tally tally(options.all);
  std::vector<std::string> incomplete;
  if (options.all)
    incomplete = searchExecutions(subject_, tally);
  else
    outcome.seedRuns = trySeeds(subject_, tally);
  if (subject_.isInterrupted())
    incomplete.emplace_back("it was interrupted");

  schedule::Exploration& exploration = outcome.exploration.emplace(tally.exploration(subject_));
  exploration.exhaustive = options.all;
  exploration.incomplete = std::move(incomplete);
  if (tally.oddest())
    findWitness(subject_, tally.oddest()->trial, exploration);
  addFindings(outcome, tally.findings(subject_));
}

void Explorer::finish(const machine::Grid& grid, schedule::Outcome& outcome) {
  using End = schedule::Outcome::End;
  if (outcome.end != End::Completed && outcome.end != End::Faulted)
    return;
  outcome.certificate = certify(grid, outcome, phases_.get());
  if (!subject_.initial)
    return;
  subject_.outcome = outcome;
  subject_.outcome.printed += printed_;
  if (outcome.end == End::Completed && !stalled_ && grid.kernel->drawsTickets && grid.size.volume() > 1) {
    shareQueues(grid, outcome);
    subject_.outcome.findings = outcome.findings;
  }
  if (subject_.options.explore.isWanted())
    explore(outcome);
  subject_.initial.reset();
}

} // namespace ptxi::explore

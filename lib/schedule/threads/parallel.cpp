#include "schedule/threads/parallel.h"

#include <llvm/Support/Threading.h>

namespace ptxi::schedule {
namespace {

/// No thread is started for less. A launch of short clusters runs this long before it takes any; most never do.
constexpr std::uint64_t kStepsWorthAThread = 1 << 14;
/// About how many steps a thread takes on at a time.
constexpr std::uint64_t kStepsInBatch = 1 << 14;

unsigned threadsAllowed(const machine::Grid& grid, const RunOptions& options) {
  const bool observersAgree =
      std::ranges::all_of(grid.observers, [](const machine::Observer* each) { return each->interests().concurrent; });
  if (options.schedule != Schedule::Default || !observersAgree)
    return 1;
  constexpr unsigned kMostThreads = 256;
  return std::min(options.threads != 0 ? options.threads : llvm::hardware_concurrency().compute_thread_count(),
                  kMostThreads);
}

} // namespace

HostThreads::HostThreads(machine::Grid& grid, const RunOptions& options, Collector& collector, Dispatcher& dispatcher)
    : grid_(grid), options_(options), collector_(collector), dispatcher_(dispatcher), pacer_(Pacer::Clock::now()) {}

Ending HostThreads::share() {
  const auto steps = [&] { return collector_.statistics().warpInstructions; };
  const std::optional<Dispatcher::Rest> rest = mostThreads_ != 1 ? dispatcher_.rest() : std::nullopt;
  if (!rest || (!rest->stepsOfFirst && steps() < kStepsWorthAThread))
    return {};
  const std::uint64_t left = grid_.clusterCount().volume() - rest->first;
  const std::uint64_t stepsOfCluster = std::max(
      {steps() / (rest->first + (rest->stepsOfFirst ? 1 : 0)), rest->stepsOfFirst.value_or(0), std::uint64_t{1}});
  const std::uint64_t worthWhile = left / ((kStepsWorthAThread + stepsOfCluster - 1) / stepsOfCluster);
  if (worthWhile < 2)
    return {};
  if (mostThreads_ == 0)
    mostThreads_ = threadsAllowed(grid_, options_);
  const auto threads = static_cast<unsigned>(std::min<std::uint64_t>(mostThreads_, worthWhile));
  // A cluster that is still in flight may yet show that the launch is worth more threads.
  if (threads < 2 || (rest->stepsOfFirst && threads < std::min<std::uint64_t>(mostThreads_, left)))
    return {};
  if (!plan_ && !plan_.emplace(grid_).isPossible())
    mostThreads_ = 1;
  if (mostThreads_ == 1 || !pacer_.callsTeam(Pacer::Clock::now(), steps()))
    return {};

  constexpr std::uint64_t kFewestBatchesOfThread = 4;
  const std::uint64_t batch = std::min(kStepsInBatch / stepsOfCluster, left / threads / kFewestBatchesOfThread);
  const auto stops = [&](std::chrono::nanoseconds waited) {
    return plan_->hasGroups() && pacer_.doubtsTeam(Pacer::Clock::now(), steps(), threads, waited);
  };
  collector_.takeFindings(dispatcher_.log());
  Ending ending = runAsTeam({grid_, options_, *plan_, collector_, dispatcher_, threads,
                             plan_->stopsAtWaits() ? 1 : std::max<std::uint64_t>(batch, 1), stops});
  pacer_.noteTeamGone(Pacer::Clock::now(), steps());
  return ending;
}

} // namespace ptxi::schedule

#include "schedule/threads/parallel.h"

#include <llvm/Support/Threading.h>

namespace ptxi::schedule {
namespace {

/// A launch runs this long on one thread before it takes more; most never do. No thread is started for less.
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
  if (mostThreads_ == 1 || steps() < kStepsWorthAThread || !dispatcher_.boundary())
    return {};
  if (mostThreads_ == 0)
    mostThreads_ = threadsAllowed(grid_, options_);
  const std::uint64_t done = *dispatcher_.boundary();
  const std::uint64_t left = grid_.clusterCount().volume() - done;
  const std::uint64_t stepsOfCluster = std::max<std::uint64_t>(steps() / done, 1);
  const std::uint64_t worthAThread = (kStepsWorthAThread + stepsOfCluster - 1) / stepsOfCluster;
  const auto threads = static_cast<unsigned>(std::min<std::uint64_t>(mostThreads_, left / worthAThread));
  if (threads < 2)
    return {};
  if (!plan_ && !plan_.emplace(grid_).isPossible())
    mostThreads_ = 1;
  if (mostThreads_ == 1 || !pacer_.callsTeam(Pacer::Clock::now(), steps()))
    return {};

  constexpr std::uint64_t kFewestBatchesOfThread = 4;
  const std::uint64_t batch = std::min(kStepsInBatch / stepsOfCluster, left / threads / kFewestBatchesOfThread);
  const auto stops = [&] { return plan_->hasGroups() && pacer_.doubtsTeam(Pacer::Clock::now(), steps()); };
  collector_.takeFindings(dispatcher_.log());
  Ending ending = runAsTeam({grid_, options_, *plan_, collector_, dispatcher_, threads,
                             plan_->stopsAtWaits() ? 1 : std::max<std::uint64_t>(batch, 1), stops});
  pacer_.noteTeamGone(Pacer::Clock::now(), steps());
  return ending;
}

} // namespace ptxi::schedule

#include "explore/seeds.h"

#include "schedule/choosers/adversary.h"

#include <llvm/Support/Threading.h>

#include <algorithm>
#include <mutex>
#include <thread>

namespace ptxi::explore {
namespace {

class SeedTrials {
public:
  SeedTrials(const Subject& subject, Tally& tally) : subject_(subject), tally_(tally) {}

  /// Tries up to `most` of the seeds that no thread has taken yet.
  void work(std::uint64_t most) {
    const schedule::RunOptions& options = subject_.options;
    try {
      Sandbox sandbox(subject_);
      for (std::uint64_t rank = 0;
           most-- > 0 && !failed_ && !subject_.isInterrupted() && (rank = ++taken_) <= options.explore.seeds;) {
        schedule::Adversary adversary(options.seed + rank);
        Trial trial = sandbox.run(adversary);
        if (trial.wasInterrupted())
          return;
        const std::lock_guard lock(lock_);
        runs_.push_back({options.seed + rank, trial.outcome.end, trial.outcome.statistics});
        tally_.add(std::move(trial), rank, [&] { return schedule::Script{.seed = options.seed + rank}; });
        if (options.progress)
          options.progress({.schedulesDone = tally_.trials(), .schedules = options.explore.seeds});
      }
    } catch (...) {
      if (!failed_.exchange(true))
        failure_ = std::current_exception();
    }
  }

  /// Throws what any thread threw.
  SeedRuns finish() {
    if (failure_)
      std::rethrow_exception(failure_);
    std::ranges::sort(runs_, {}, &schedule::Outcome::SeedRun::seed);
    return std::move(runs_);
  }

private:
  const Subject& subject_;
  Tally& tally_;
  SeedRuns runs_;
  std::atomic<std::uint64_t> taken_ = 0;
  std::mutex lock_;
  std::atomic<bool> failed_ = false;
  std::exception_ptr failure_;
};

/// Each thread has a copy of the memory, and all copies together stay within the limit on global memory.
std::uint64_t threadsForSeeds(const Subject& subject) {
  const unsigned asked = subject.options.threads;
  const std::uint64_t wanted = asked != 0 ? asked : llvm::hardware_concurrency().compute_thread_count();
  const std::uint64_t copies = subject.initial->limit() / std::max<std::uint64_t>(4 * subject.initial->bytesInUse(), 1);
  return std::min({wanted, copies, subject.options.explore.seeds});
}

} // namespace

SeedRuns trySeeds(const Subject& subject, Tally& tally) {
  SeedTrials trials(subject, tally);
  trials.work(1); // The first may have to lower the kernel, which must not happen on several threads.
  {
    std::vector<std::jthread> helpers;
    try {
      for (std::uint64_t count = threadsForSeeds(subject); count > 1; --count)
        helpers.emplace_back([&] { trials.work(UINT64_MAX); });
    } catch (const std::system_error&) {
      // The threads that did start share the work.
    }
    trials.work(UINT64_MAX);
  }
  return trials.finish();
}

} // namespace ptxi::explore

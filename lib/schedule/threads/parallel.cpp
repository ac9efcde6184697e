#include "schedule/threads/parallel.h"

#include "schedule/dispatcher.h"
#include "schedule/threads/cores.h"

#include <llvm/Support/Threading.h>

#include <future>
#include <mutex>
#include <thread>

namespace ptxi::schedule {
namespace {

class ThreadTeam {
public:
  ThreadTeam(machine::Grid& grid, const RunOptions& options, Collector& collector, std::uint64_t first,
             std::uint64_t batch)
      : grid_(grid), options_(options), collector_(collector), batch_(batch), end_(grid.clusterCount().volume()),
        nextToStart_(first), nextToCollect_(first), stopAfter_(end_) {}

  /// What each thread does.
  void work() {
    try {
      Dispatcher dispatcher(grid_, Schedule::Default, nullptr);
      for (std::uint64_t first = nextToStart_.fetch_add(batch_); first < stopAfter_;
           first = nextToStart_.fetch_add(batch_))
        if (!runBatch(dispatcher, first))
          return;
    } catch (...) {
      const std::lock_guard lock(lock_);
      failure_ = std::current_exception();
      stopAfter_ = 0;
    }
  }

  Ending finish() {
    if (failure_)
      std::rethrow_exception(failure_);
    return std::move(ending_);
  }

private:
  struct Result {
    machine::Log log;
    std::uint64_t clusters = 0;
    Ending ending;
  };

  bool runBatch(Dispatcher& dispatcher, std::uint64_t first) {
    const std::uint64_t end = std::min(first + batch_, end_);
    dispatcher.assign(first, end);
    Ending ending;
    while (advanceGuarded(dispatcher, options_, ending) != Dispatcher::State::Done) {
      // An earlier batch ended the launch, so a single thread would never have begun this one.
      if (first > stopAfter_)
        return false;
      if (first == nextToCollect_ && !dispatcher.boundary()) {
        const std::lock_guard lock(lock_);
        collector_.takeOutput(dispatcher.log(), 0);
      }
    }
    const bool goesOn = !ending;
    submit(first, {std::exchange(dispatcher.log(), {}), end - first, std::move(ending)});
    return goesOn;
  }

  void submit(std::uint64_t first, Result result) {
    const std::lock_guard lock(lock_);
    if (result.ending)
      stopAfter_ = std::min<std::uint64_t>(stopAfter_, first);
    waiting_.emplace(first, std::move(result));
    while (!ending_ && !waiting_.empty() && waiting_.begin()->first == nextToCollect_) {
      Result next = std::move(waiting_.extract(waiting_.begin()).mapped());
      collector_.takeOutput(next.log, next.clusters);
      collector_.takeFindings(next.log);
      ending_ = std::move(next.ending);
      nextToCollect_ += ending_ ? 0 : batch_;
    }
  }

  machine::Grid& grid_;
  const RunOptions& options_;
  Collector& collector_;
  const std::uint64_t batch_;
  const std::uint64_t end_;
  std::atomic<std::uint64_t> nextToStart_;
  std::atomic<std::uint64_t> nextToCollect_;
  std::atomic<std::uint64_t> stopAfter_; ///< The first batch that ended badly.
  std::mutex lock_;
  std::map<std::uint64_t, Result> waiting_;
  Ending ending_;
  std::exception_ptr failure_;
};

} // namespace

unsigned usableThreads(const machine::Grid& grid, const RunOptions& options) {
  const bool observersAgree =
      std::all_of(grid.observers.begin(), grid.observers.end(),
                  [](const machine::Observer* observer) { return observer->interests().concurrent; });
  const std::uint64_t clusters = grid.clusterCount().volume();
  if (options.schedule != Schedule::Default || options.chooser != nullptr || grid.kernel->ordersBlocks ||
      !observersAgree || clusters < 2)
    return 1;
  constexpr std::uint64_t kMostThreads = 256;
  const unsigned wanted = options.threads != 0 ? options.threads : llvm::hardware_concurrency().compute_thread_count();
  return std::min({std::uint64_t{wanted}, clusters, kMostThreads});
}

Ending runInParallel(machine::Grid& grid, const RunOptions& options, Collector& collector, std::uint64_t first,
                     std::uint64_t batch) {
  ThreadTeam team(grid, options, collector, first, batch);
  {
    std::vector<std::jthread> helpers;
    // A thread must not end before it has been moved.
    std::promise<void> start;
    const std::shared_future<void> started = start.get_future();
    const auto help = [&team, started] {
      started.wait();
      team.work();
    };
    try {
      for (unsigned index = 1, count = usableThreads(grid, options); index < count; ++index)
        spreadOut(helpers.emplace_back(help), index);
    } catch (const std::system_error&) {
      // The threads that did start share the work.
    }
    start.set_value();
    team.work();
  }
  return team.finish();
}

} // namespace ptxi::schedule

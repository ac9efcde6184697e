#include "schedule/threads/team.h"

#include "schedule/threads/cores.h"
#include "schedule/threads/team_member.h"

#include <future>
#include <mutex>

namespace ptxi::schedule {
namespace {

class ThreadTeam {
public:
  explicit ThreadTeam(const TeamTask& task)
      : task_(task), startsInFlight_(!task.dispatcher.isBetweenClusters()), first_(task.dispatcher.rest()->first),
        end_(task.grid.clusterCount().volume()), batches_((end_ - first_ + task.batch - 1) / task.batch),
        results_(windowOf(task)), order_(task.plan, results_.size()), nextToBegin_(startsInFlight_ ? 1 : 0),
        begunAtClosing_(batches_) {}

  /// What each thread does. The one that `leads` goes on with the cluster that is in flight, if any.
  void work(bool leads) {
    try {
      TeamMember member(order_);
      auto dispatcher = std::make_unique<Dispatcher>(task_.grid, Schedule::Default, nullptr);
      dispatcher->joinTeam(member);
      dispatcher->holdAtWaits(task_.plan.stopsAtWaits());
      if (leads && startsInFlight_) {
        dispatcher->takeOver(task_.dispatcher);
        runBatch(dispatcher, member, 0);
      }
      for (std::optional<std::uint64_t> batch; dispatcher && (batch = takeBatch());)
        runBatch(dispatcher, member, *batch);
    } catch (const Abandoned&) {
      // Nothing of its batch counts.
    } catch (...) {
      std::call_once(failed_, [&] { failure_ = std::current_exception(); });
      abandonFrom(0);
    }
  }

  /// Once all threads have ended.
  Ending finish() {
    if (failure_)
      std::rethrow_exception(failure_);
    task_.dispatcher.assign(firstOf(begunAtClosing_), end_);
    task_.dispatcher.holdAtWaits(false);
    return std::move(ending_);
  }

private:
  static constexpr std::uint64_t kNone = TeamOrder::kNone;

  struct alignas(kCacheLineBytes) Result {
    /// The rest is the collector's while this names a batch.
    std::atomic<std::uint64_t> batch = kNone;
    machine::Log log;
    Ending ending;
    /// It has the batch's cluster, if that has stopped to wait for others.
    std::unique_ptr<Dispatcher> waiting;
  };

  /// How many batches may be begun and not yet collected. One thread must be able to hold them all, should they wait.
  static std::size_t windowOf(const TeamTask& task) {
    constexpr std::size_t kWidest = 512;
    return task.plan.stopsAtWaits() ? std::min(kWidest, clustersThatFit(task.grid)) : kWidest;
  }

  std::uint64_t firstOf(std::uint64_t batch) const { return std::min(first_ + batch * task_.batch, end_); }
  Result& resultOf(std::uint64_t batch) { return results_[batch % results_.size()]; }
  bool isIn(std::uint64_t batch) { return resultOf(batch).batch == batch; }

  std::optional<std::uint64_t> takeBatch() {
    std::uint64_t batch = 0;
    bool taken = false;
    waitUntil([&] {
      batch = nextToBegin_;
      if (batch >= batches_ || batch >= order_.firstAbandoned)
        return true;
      taken = batch < nextToCollect_ + results_.size() && nextToBegin_.compare_exchange_strong(batch, batch + 1);
      return taken;
    });
    return taken ? std::optional(batch) : std::nullopt;
  }

  /// Only the collecting thread may call it.
  void beginNoMore() { begunAtClosing_ = std::min(begunAtClosing_, nextToBegin_.exchange(kNone)); }

  void abandonFrom(std::uint64_t batch) {
    for (std::uint64_t known = order_.firstAbandoned; batch < known;)
      order_.firstAbandoned.compare_exchange_weak(known, batch);
  }

  /// It gives the dispatcher away if a cluster waits.
  void runBatch(std::unique_ptr<Dispatcher>& dispatcher, TeamMember& member, std::uint64_t batch) {
    dispatcher->assign(firstOf(batch) + (dispatcher->isBetweenClusters() ? 0 : 1), firstOf(batch + 1));
    member.begin(batch);
    Ending ending;
    Dispatcher::State state = Dispatcher::State::Running;
    while ((state = advanceGuarded(*dispatcher, task_.options, ending)) == Dispatcher::State::Running) {
      if (batch >= order_.firstAbandoned)
        throw Abandoned();
      if (dispatcher->isBetweenClusters())
        continue;
      member.passTurnsBehind(dispatcher->currentCluster());
      // Nobody else uses the collector until this batch is in.
      if (isWorthTelling(dispatcher->log()) && batch == nextToCollect_)
        task_.collector.takeOutput(dispatcher->log(), 0);
    }
    if (ending)
      abandonFrom(batch + 1);
    if (ending || state == Dispatcher::State::Paused)
      member.drain();
    else
      member.end();

    Result& result = resultOf(batch);
    result.log = std::exchange(dispatcher->log(), {});
    result.ending = std::move(ending);
    if (state == Dispatcher::State::Paused)
      result.waiting = std::move(dispatcher);
    result.batch = batch;
    collect();
  }

  static bool isWorthTelling(const machine::Log& log) {
    constexpr std::uint64_t kStepsWorthTelling = 1 << 17;
    return !log.printed.empty() || log.statistics.warpInstructions >= kStepsWorthTelling;
  }

  /// Whichever thread finds the next result in collects all that are. The others go on.
  void collect() {
    while (isIn(nextToCollect_) && !collecting_.exchange(true)) {
      for (std::uint64_t batch = nextToCollect_; isIn(batch); nextToCollect_ = ++batch) {
        // After either of these, `collecting_` stays set.
        if (resultOf(batch).waiting)
          return fallBackFrom(batch);
        if (!takeResult(batch))
          return;
        if (task_.stops(std::chrono::nanoseconds(order_.nanosecondsWaited)))
          beginNoMore();
      }
      collecting_ = false;
    }
  }

  /// Returns whether the launch goes on.
  bool takeResult(std::uint64_t batch) {
    Result& result = resultOf(batch);
    task_.collector.takeOutput(result.log, result.waiting ? 0 : firstOf(batch + 1) - firstOf(batch));
    task_.collector.takeFindings(result.log);
    ending_ = std::move(result.ending);
    return !ending_;
  }

  /// A cluster waits for others, so one thread would now interleave it with later ones. This does just that, in the
  /// launch's own dispatcher. Where that would start a cluster, it lets the thread go on that has begun it already.
  void fallBackFrom(std::uint64_t batch) {
    beginNoMore();
    for (task_.dispatcher.holdAtWaits(true); batch < begunAtClosing_; ++batch) {
      order_.privileged = batch;
      waitUntil([&] { return isIn(batch) || batch >= order_.firstAbandoned; });
      if (!isIn(batch) || !takeResult(batch))
        return;
      if (resultOf(batch).waiting)
        task_.dispatcher.adopt(std::move(resultOf(batch).waiting));
      else if (!runThoseInFlight(batch))
        return abandonFrom(0);
    }
  }

  /// After the cluster of `batch` has ended: runs those in flight until one waits or none is left.
  bool runThoseInFlight(std::uint64_t batch) {
    Dispatcher& dispatcher = task_.dispatcher;
    dispatcher.assign(firstOf(batch + 1), firstOf(batch + 1));
    dispatcher.noteDoneElsewhere();
    for (Dispatcher::State state = Dispatcher::State::Running; state == Dispatcher::State::Running;) {
      const std::uint64_t doneBefore = dispatcher.clustersDone();
      state = advanceGuarded(dispatcher, task_.options, ending_);
      task_.collector.takeOutput(dispatcher.log(), dispatcher.clustersDone() - doneBefore);
    }
    task_.collector.takeFindings(dispatcher.log());
    return !ending_;
  }

  const TeamTask& task_;
  const bool startsInFlight_;
  const std::uint64_t first_;
  const std::uint64_t end_;
  const std::uint64_t batches_;
  std::vector<Result> results_;
  TeamOrder order_;
  alignas(kCacheLineBytes) std::atomic<std::uint64_t> nextToBegin_;
  alignas(kCacheLineBytes) std::atomic<std::uint64_t> nextToCollect_ = 0;
  std::atomic<bool> collecting_ = false;
  // These belong to the collecting thread.
  std::uint64_t begunAtClosing_;
  Ending ending_;

  std::once_flag failed_;
  std::exception_ptr failure_;
};

} // namespace

Ending runAsTeam(const TeamTask& task) {
  ThreadTeam team(task);
  task.grid.concurrent = true;
  {
    std::vector<std::jthread> helpers;
    // A thread must not end before it has been moved.
    std::promise<void> spread;
    const std::shared_future<void> allSpread = spread.get_future();
    const auto help = [&team, allSpread] {
      team.work(false);
      allSpread.wait();
    };
    try {
      for (unsigned index = 1; index < task.threads; ++index)
        spreadOut(helpers.emplace_back(help), index);
    } catch (const std::system_error&) {
      // The threads that did start share the work.
    }
    spread.set_value();
    team.work(true);
  }
  task.grid.concurrent = false;
  return team.finish();
}

} // namespace ptxi::schedule

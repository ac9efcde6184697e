// Waiting for commands, and the queue's own threads.

#include "runtime/streams/queue.h"
#include "runtime/streams/threads.h"

namespace ptxi::runtime {
namespace {

/// How long stalled commands rest between two turns, while somebody else may be about to help them.
constexpr std::chrono::milliseconds kRest{1};
/// A kernel whose blocks wait for each other stalls too, and must not spend its time resting.
constexpr std::chrono::milliseconds kWorkBetweenRests{20};
/// How long commands stay stuck in a program that has other threads, before that is a deadlock.
constexpr std::chrono::seconds kPatienceWithThreads{5};
constexpr std::chrono::seconds kPatienceAtExit{1};
/// A program may wait for a command without asking CUDA, so the adversary cannot hold one back for ever.
constexpr std::chrono::milliseconds kLongestPuttingOff{500};

thread_local bool inHostCall = false;

bool allDone(std::span<const Ticket> tickets) {
  return std::ranges::all_of(tickets, [](const Ticket& work) { return work->done; });
}

} // namespace

Queue::~Queue() {
  {
    const std::lock_guard guard(lock_);
    stopping_ = true;
  }
  changed_.notify_all();
  for (std::thread* thread : {&hostCallThread_, &leftoverThread_})
    if (thread->joinable())
      thread->join();
}

bool Queue::isInHostCall() { return inHostCall; }

/// Returns false if a host function was still running at the deadline.
bool Queue::waitUntil(llvm::function_ref<bool()> isOver, Clock::time_point deadline) {
  using schedule::Stall;
  const auto rest = [&] {
    ++waiters_;
    changed_.wait_for(lock_, kRest);
    --waiters_;
  };
  Clock::time_point lastProgress = Clock::now();
  for (runReady(); !isOver(); runReady()) {
    if (hostCallsLeft_ != 0 && Clock::now() > deadline)
      return false;
    const Stall stall = isHeld() ? Stall::Stuck : resumeStalled();
    if (stall == Stall::None || isOver())
      continue;
    if (stall == Stall::Busy && Clock::now() - lastProgress < kWorkBetweenRests)
      continue;
    if (stall != Stall::Stuck || hostCallsLeft_ != 0)
      lastProgress = Clock::now();
    const bool mayGetHelp = hostCallsLeft_ != 0 || programHasOtherThreads();
    if (stall == Stall::Stuck && (!mayGetHelp || Clock::now() - lastProgress > kPatienceWithThreads)) {
      const Ticket oldest = stalled_.begin()->second;
      executor_.abandon(*oldest);
      settle(oldest);
    } else if (mayGetHelp) {
      rest();
    }
  }
  return true;
}

void Queue::learnOf(std::span<const Ticket> tickets) {
  VectorClock clock;
  for (const Ticket& work : tickets) {
    clock.join(work->ordering.clock);
    if (const auto last = sinceLegacy_.find(work->stream); last != sinceLegacy_.end() && last->second == work)
      sinceLegacy_.erase(last);
  }
  executor_.order().hostWaited(clock, isIdle());
}

void Queue::wait(std::span<const Ticket> tickets) {
  waitUntil([&] { return allDone(tickets); });
  learnOf(tickets);
}

void Queue::waitForAll() {
  waitUntil([&] { return isIdle(); });
  sinceLegacy_.clear();
  executor_.order().hostWaited(doneClock_, true);
}

bool Queue::poll(std::span<const Ticket> tickets) {
  for (runReady(); isHeld() && !allDone(tickets); runReady())
    changed_.wait_until(lock_, heldUntil_);
  if (!allDone(tickets))
    resumeStalled();
  if (!allDone(tickets))
    return false;
  learnOf(tickets);
  return true;
}

void Queue::drain() {
  if (!inHostCall)
    waitUntil([&] { return isIdle(); }, Clock::now() + kPatienceAtExit);
  executor_.order().hostWaited(doneClock_, isIdle());
}

void Queue::callLater(std::function<void()> function) {
  hostCalls_.emplace_back(std::move(function), nullptr);
  if (!hostCallThread_.joinable())
    hostCallThread_ = startServiceThread([this] { serveHostCalls(); });
  changed_.notify_all();
}

void Queue::serveHostCalls() {
  inHostCall = true;
  std::unique_lock guard(lock_);
  while (changed_.wait(guard, [&] { return stopping_ || !hostCalls_.empty(); }), !stopping_) {
    const auto [function, work] = std::move(hostCalls_.front());
    hostCalls_.pop_front();
    guard.unlock();
    function();
    guard.lock();
    if (work != nullptr) {
      --hostCallsLeft_;
      settle(work);
      changed_.notify_all();
    }
  }
}

/// A thread of the program that waits does this work itself, and then the order does not depend on timing.
void Queue::serveLeftovers() {
  std::unique_lock guard(lock_);
  while (changed_.wait(guard, [&] { return stopping_ || !isIdle(); }), !stopping_) {
    guard.unlock();
    std::this_thread::sleep_for(2 * kRest);
    guard.lock();
    if (stopping_ || waiters_ != 0 || isHeld())
      continue;
    const Clock::duration quiet = Clock::now() - lastIssue_;
    if (!adversary_ || quiet > kLongestPuttingOff)
      runReady();
    if (quiet > (adversary_ ? kLongestPuttingOff : kRest))
      resumeStalled();
  }
}

} // namespace ptxi::runtime

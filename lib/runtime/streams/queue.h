#pragma once

#include "runtime/streams/executor.h"
#include "runtime/streams/graph.h"

#include <chrono>
#include <condition_variable>
#include <random>

namespace ptxi::runtime {

/// Commands that run one after another.
struct Stream {
  std::string name; ///< As findings call it.
  /// It waits for the legacy default stream, which in turn waits for it.
  bool blocking = true;
  Ticket last;
};

/// Decides when commands run. So that runs repeat, they run in the order of their issue, usually at once and on the
/// thread that issues them. Later ones overtake only a command that waits: a kernel that polls, a wait for a value, or
/// a host function that does not return. Two threads of the queue's own run host functions, and carry on with waiting
/// commands while the program is busy elsewhere. The adversarial schedule instead puts commands off, and runs those
/// that are ready in an order drawn from its seed.
///
/// Every caller holds `lock` once. The functions that wait let go of it meanwhile.
class Queue {
public:
  Queue(Context& context, Supervisor& supervisor, std::recursive_mutex& lock);
  /// Nobody may hold the lock.
  ~Queue();

  Executor& executor() { return executor_; }
  Stream& legacyStream() { return legacy_; }

  /// `awaited` promises that the caller waits for the command next.
  Ticket enqueue(Stream& stream, Command command, bool awaited = false);
  /// The commands that a new one in the stream would have to wait for.
  std::vector<Ticket> lastOf(const Stream& stream) const;
  /// Whether a command that was issued now would be over when the call returns.
  bool isIdle() const { return unfinished_ == 0; }

  /// Returns once the commands are done. From then on, new commands are ordered after them.
  void wait(std::span<const Ticket> tickets);
  void waitForAll();
  /// Like `wait` if they are done or can be at once, and otherwise returns false.
  bool poll(std::span<const Ticket> tickets);
  /// Runs what is left at the program's end, but does not wait long for a host function.
  void drain();

  /// Calls the function soon on the thread of host functions, in no order with any command.
  void callLater(std::function<void()> function);
  static bool isInHostCall();

private:
  using Clock = std::chrono::steady_clock;

  Ticket submit(Command command, std::vector<Dependency> dependencies, const std::string& stream, bool awaited = false);
  /// Returns the commands that end the graph.
  std::vector<Dependency> submitGraph(const Graph& graph, const std::vector<Dependency>& before,
                                      const std::string& stream);
  void await(const Ticket& work, std::vector<Dependency> dependencies);

  void runReady();
  /// The end of `ready_` if none can start.
  std::map<std::uint64_t, Ticket>::iterator chooseReady();
  void watchLeftovers();
  void start(const Ticket& work);
  void branch(const Ticket& work, const Conditional& conditional);
  /// Files a command that the executor has had: as done, or as stalled.
  void settle(const Ticket& work);
  /// Gives each stalled command a turn. Returns the liveliest stall, which is None if any command has ended.
  schedule::Stall resumeStalled();
  bool waitUntil(llvm::function_ref<bool()> isOver, Clock::time_point deadline = Clock::time_point::max());
  void learnOf(std::span<const Ticket> tickets);

  bool isHeld() const { return hostCallsLeft_ != 0 && Clock::now() < heldUntil_; }
  void serveHostCalls();
  void serveLeftovers();

  std::recursive_mutex& lock_;
  std::condition_variable_any changed_;
  Executor executor_;
  Stream legacy_{"the default stream"};
  /// The last commands of the blocking streams that have had any since the legacy stream's last.
  std::map<std::string, Ticket> sinceLegacy_;

  std::optional<std::mt19937_64> adversary_;
  Clock::time_point lastIssue_;
  std::uint64_t issued_ = 0;
  std::uint64_t unfinished_ = 0;
  /// Both are by Work::number.
  std::map<std::uint64_t, Ticket> ready_;
  std::map<std::uint64_t, Ticket> stalled_;
  /// Includes all commands that are done.
  VectorClock doneClock_;

  std::deque<std::pair<std::function<void()>, Ticket>> hostCalls_;
  std::size_t hostCallsLeft_ = 0; ///< Counts the one that runs too.
  /// Later commands wait for a host function until then, so that their order does not depend on the system's threads.
  Clock::time_point heldUntil_;
  unsigned waiters_ = 0;
  bool stopping_ = false;
  std::thread hostCallThread_;
  std::thread leftoverThread_;
};

} // namespace ptxi::runtime

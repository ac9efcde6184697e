#pragma once

#include "runtime/order/order_checker.h"
#include "runtime/streams/work.h"

namespace ptxi::runtime {

/// Why the device has stopped working.
struct Fault {
  /// Null if ptxi gave up.
  const findings::Rule* rule = nullptr;
};

/// Carries out the commands whose turn has come, and checks their order.
class Executor {
public:
  Executor(Context& context, Supervisor& supervisor);

  /// Receives the text of printf.
  std::function<void(std::string_view)> print;
  /// As in machine::Limits.
  std::optional<std::uint32_t> dynamicStackBytes;
  /// While there is one, commands are skipped.
  std::optional<Fault> fault;

  /// Whether the command must wait for a stalled launch to end, because a trace cannot hold two launches at once.
  bool mustWaitForLaunch(const Work& work) const;
  /// Runs or resumes a command until it is done or stalls; `work.stall` tells which.
  void run(Work& work);
  /// Ends a stalled command that nobody can help any more.
  void abandon(Work& work);

  OrderChecker& order() { return order_; }
  void report(findings::Finding finding);
  /// Reports that ptxi gives up, and stops the device.
  void giveUp(const Error& error);
  /// Simulated time is the same on every run.
  std::uint64_t now() const { return now_; }

private:
  void perform(Work& work, KernelLaunch& kernel);
  void perform(Work& work, const Copy& command);
  void perform(Work& work, const Fill& command);
  void perform(Work& work, const WaitValue& wait);
  void perform(Work& work, const Computation& computation);
  void perform(Work& work, const Lifetime& lifetime);
  /// The queue deals with the commands that only order others.
  void perform(Work& work, const auto& action);

  void begin(Work& work, KernelLaunch& kernel);
  void end(Work& work);
  void checkBlocks(Work& work, std::string what, std::span<const Block> reads, std::span<const Block> writes);
  Operation describe(const Work& work, std::string what) const;

  Context& context_;
  Supervisor& supervisor_;
  const findings::Checks checks_;
  OrderChecker order_;
  std::uint64_t now_ = 0;
  std::vector<Allocation> spareWorkspaces_;
  const Work* tracedLaunch_ = nullptr;
};

} // namespace ptxi::runtime

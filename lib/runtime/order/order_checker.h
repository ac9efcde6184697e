#pragma once

#include "runtime/order/explain.h"

#include <set>

namespace ptxi::runtime {

/// Finds commands whose accesses conflict and that nothing orders, and the host's accesses that do not wait for one.
/// All the host's threads count as one, which knows whatever any of them has waited for.
class OrderChecker {
public:
  struct Traits {
    /// Whoever reads its flags is ordered after all its accesses, and not only after the commands before it.
    bool releases = true;
    /// The host waits for it before doing anything else.
    bool awaited = false;
  };

  OrderChecker(const machine::GlobalMemory& memory, std::function<void(findings::Finding)> report)
      : memory_(memory), report_(std::move(report)), history_(memory), guard_(memory) {}

  /// What a command that is issued now is ordered after.
  const VectorClock& hostClock() const { return host_; }
  /// What a command that begins now may have been held back for, by a host that was told in some way that we cannot
  /// follow: by a callback, or by a flag in its own memory.
  const VectorClock& hearsay() const { return hearsay_; }
  /// Whether the clock includes every command so far.
  bool followsAll(const VectorClock& clock) const { return clock.includes(all_); }

  /// Checks a command's accesses and remembers them. Afterwards `ordering.clock` includes the command.
  void check(Operation described, AccessSet set, Ordering& ordering, Traits traits);

  /// The host has waited for all that `clock` includes. `idle`: no command that was issued before now is left to run.
  void hostWaited(const VectorClock& clock, bool idle);
  void hostMayHaveHeard(const VectorClock& clock);

private:
  /// A loop repeats its mistakes, and naming a call site is slow.
  bool isNew(const Party& earlier, const CallSite* laterSite, const std::string& later, const machine::Op* laterOp);

  const machine::GlobalMemory& memory_;
  std::function<void(findings::Finding)> report_;
  History history_;
  HostGuard guard_;
  VectorClock all_;
  VectorClock host_;
  VectorClock hearsay_;
  std::set<std::tuple<CallSite, CallSite, std::string, std::string, const void*, const void*>> reported_;
};

} // namespace ptxi::runtime

#pragma once

#include "check/race/uses/load_uses.h"

#include <atomic>
#include <deque>
#include <map>
#include <mutex>

namespace ptxi::check {

/// The instructions of a kernel that have an address, by Op::site, and what the race check needs to know of them.
class AccessSites {
public:
  explicit AccessSites(const machine::Kernel& kernel);

  std::uint32_t count() const { return sites_.size(); }
  bool has(const machine::Op& op) const { return sites_[op.site].op == &op; }
  const machine::Op& op(std::uint32_t site) const { return *sites_[site].op; }

  /// Whether some strong read, whose result is used, may be of global memory. Without one, no block can learn anything
  /// of another cluster.
  bool observesGlobal() const { return observesGlobal_; }
  /// Whether the kernel has both volatile loads and volatile stores.
  bool exchangesVolatileData() const { return exchangesVolatileData_; }
  /// The fewest bytes that a lane of some st may write to global memory.
  std::uint32_t narrowestGlobalStore() const { return narrowestGlobalStore_; }
  /// Whether it has asynchronous work other than cp.async.
  bool usesAsyncProxy() const { return usesAsyncProxy_; }

  /// It is worked out when it is first asked for, on any host thread.
  const LoadUses& usesOf(const machine::Op& load) const {
    const LoadUses* known = sites_[load.site].uses.load(std::memory_order_acquire);
    return known != nullptr ? *known : analyse(load);
  }
  /// Whether another block's race with the load is always an error, so that the load can stand for earlier accesses.
  bool standsForOthers(const machine::Op& load) const { return usesOf(load).used || !usesOf(load).sinks.empty(); }

private:
  struct Site {
    const machine::Op* op = nullptr;
    const machine::Routine* routine = nullptr;
    mutable std::atomic<const LoadUses*> uses = nullptr;
  };

  const LoadUses& analyse(const machine::Op& load) const;

  const machine::Kernel& kernel_;
  std::vector<Site> sites_;
  bool observesGlobal_ = false;
  bool exchangesVolatileData_ = false;
  bool usesAsyncProxy_ = false;
  std::uint32_t narrowestGlobalStore_ = std::numeric_limits<std::uint32_t>::max();

  mutable std::mutex mutex_;
  mutable std::map<const machine::Routine*, LoadAnalysis> analyses_;
  mutable std::deque<LoadUses> uses_;
};

} // namespace ptxi::check

#pragma once

#include "machine/teamwork.h"
#include "schedule/threads/sharing_plan.h"
#include "schedule/threads/turns.h"

#include <deque>
#include <limits>

namespace ptxi::schedule {

/// Thrown out of a batch that one thread would never have begun, because an earlier one has ended the launch.
struct Abandoned {};

/// What the host threads of a launch wait for.
struct TeamOrder {
  static constexpr std::uint64_t kNone = std::numeric_limits<std::uint64_t>::max();

  struct alignas(kCacheLineBytes) Lock {
    std::atomic<bool> held = false;
  };

  TeamOrder(const SharingPlan& plan, std::size_t window);

  const SharingPlan& plan;
  /// One for each of the plan's groups that take turns.
  std::deque<Turns> ofGroups;
  /// The shards of the queues have turns if their order matters, and locks otherwise.
  std::deque<Turns> ofShards;
  std::array<Lock, machine::UpdateQueue::kShards> shardLocks;
  /// It need not wait for turns, because all before it have ended or stand still.
  std::atomic<std::uint64_t> privileged = kNone;
  std::atomic<std::uint64_t> firstAbandoned = kNone;
  /// By all threads, in the batches that have ended.
  alignas(kCacheLineBytes) std::atomic<std::int64_t> nanosecondsWaited = 0;
};

/// One host thread's dealings with the others, for one batch after another.
class TeamMember final : public machine::Teamwork {
public:
  explicit TeamMember(TeamOrder& order) : order_(order) {}

  void begin(std::uint64_t batch);
  /// Between two rounds of a batch that is one cluster: passes the turns that it has no more use for.
  void passTurnsBehind(const machine::Cluster& cluster);
  /// Carries out the queue, and keeps all turns.
  void drain() { applyQueue(false); }
  /// Carries out the queue, and passes all turns.
  void end();

  void awaitTurn(const machine::Op& op) override;
  bool queues(const machine::Op& op) const override { return order_.plan.queues(op); }
  machine::UpdateQueue* queueFor(const machine::Region& region) override;
  void bypassQueue(llvm::function_ref<void()> update) override;

private:
  void await(const Turns& turns);
  void pass(SharingPlan::Groups groups);
  void applyQueue(bool passes);
  void applyInAnyOrder();

  TeamOrder& order_;
  std::uint64_t batch_ = 0;
  SharingPlan::Groups unpassed_ = 0;
  std::chrono::nanoseconds waited_{};
  machine::UpdateQueue queue_;
};

} // namespace ptxi::schedule

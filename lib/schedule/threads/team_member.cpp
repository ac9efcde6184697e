#include "schedule/threads/team_member.h"

#include <llvm/ADT/ScopeExit.h>

namespace ptxi::schedule {
namespace {

constexpr unsigned kShards = machine::UpdateQueue::kShards;

bool tryToLock(TeamOrder::Lock& lock) {
  return !lock.held.load(std::memory_order_relaxed) && !lock.held.exchange(true, std::memory_order_acquire);
}

void unlock(TeamOrder::Lock& lock) { lock.held.store(false, std::memory_order_release); }

} // namespace

TeamOrder::TeamOrder(const SharingPlan& plan, std::size_t window) : plan(plan) {
  for (unsigned group = 0; group < plan.turnGroupCount(); ++group)
    ofGroups.emplace_back(window);
  for (unsigned shard = 0; plan.ordersQueues() && shard < kShards; ++shard)
    ofShards.emplace_back(window);
}

void TeamMember::begin(std::uint64_t batch) {
  batch_ = batch;
  unpassed_ = firstLanes(order_.ofGroups.size());
}

void TeamMember::passTurnsBehind(const machine::Cluster& cluster) {
  if (unpassed_ != 0)
    pass(~order_.plan.turnGroupsAhead(cluster));
}

void TeamMember::end() {
  pass(unpassed_);
  applyQueue(true);
  if (waited_.count() != 0)
    order_.nanosecondsWaited += std::exchange(waited_, {}).count();
}

void TeamMember::pass(SharingPlan::Groups groups) {
  for (const unsigned group : Lanes(groups & unpassed_))
    order_.ofGroups[group].pass(batch_);
  unpassed_ &= ~groups;
}

void TeamMember::await(const Turns& turns) {
  const auto hasCome = [&] {
    if (batch_ >= order_.firstAbandoned.load(std::memory_order_relaxed))
      throw Abandoned();
    return turns.isAt(batch_) || order_.privileged == batch_;
  };
  if (hasCome())
    return;
  const auto since = std::chrono::steady_clock::now();
  waitUntil(hasCome);
  waited_ += std::chrono::steady_clock::now() - since;
}

void TeamMember::awaitTurn(const machine::Op& op) {
  for (const unsigned group : Lanes(order_.plan.turnGroupOf(op)))
    await(order_.ofGroups[group]);
}

machine::UpdateQueue* TeamMember::queueFor(const machine::Region& region) {
  // To carry out an ordered queue early is to wait for all earlier batches.
  constexpr std::size_t kMostOrderedWords = 1 << 17;
  constexpr std::size_t kMostWords = 1 << 13;
  if (queue_.size() >= (order_.ofShards.empty() ? kMostWords : kMostOrderedWords))
    drain();
  return order_.plan.isLeftToQueues(region) ? &queue_ : nullptr;
}

void TeamMember::bypassQueue(llvm::function_ref<void()> update) {
  drain();
  for (const Turns& turns : order_.ofShards)
    await(turns);
  for (TeamOrder::Lock& lock : order_.shardLocks)
    waitUntil([&] { return tryToLock(lock); });
  const auto unlockAll = llvm::make_scope_exit([&] { std::ranges::for_each(order_.shardLocks, unlock); });
  update();
}

void TeamMember::applyQueue(bool passes) {
  if (order_.ofShards.empty())
    return applyInAnyOrder();
  std::uint32_t filled = 0;
  for (unsigned shard = 0; shard < kShards; ++shard) {
    if (!queue_.isEmpty(shard))
      filled |= 1U << shard;
    else if (passes)
      order_.ofShards[shard].pass(batch_);
  }
  // Each batch follows the last through the shards, so all of them can be at work at once.
  for (const unsigned shard : Lanes(filled)) {
    await(order_.ofShards[shard]);
    queue_.apply(shard);
    if (passes)
      order_.ofShards[shard].pass(batch_);
  }
}

void TeamMember::applyInAnyOrder() {
  waitUntil([&] {
    for (unsigned i = 0; i < kShards && queue_.size() != 0; ++i) {
      const unsigned shard = (batch_ + i) % kShards;
      if (!queue_.isEmpty(shard) && tryToLock(order_.shardLocks[shard])) {
        queue_.apply(shard);
        unlock(order_.shardLocks[shard]);
      }
    }
    return queue_.size() == 0;
  });
}

} // namespace ptxi::schedule

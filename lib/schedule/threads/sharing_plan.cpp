#include "schedule/threads/sharing_plan.h"

#include "analysis/plain_access.h"
#include "isa/memory/team_atomic.h"

#include <llvm/ADT/STLExtras.h>

namespace ptxi::schedule {
namespace {

using analysis::BufferUse;
using machine::AccessKind;

constexpr unsigned kMostTurnGroups = 8;

template <class Predicate>
bool anyOp(const machine::Kernel& kernel, Predicate holds) {
  return llvm::any_of(kernel.routines,
                      [&](const auto& routine) { return routine && llvm::any_of(routine->ops, holds); });
}

bool isStrongInGlobalMemory(const machine::Op& op) {
  const std::optional<machine::Access> access = analysis::plainAccessOf(op);
  const machine::Exposure exposure = op.detail->semantics.exposure;
  return (exposure == machine::Exposure::StrongAccess || exposure == machine::Exposure::Update) && access &&
         !machine::hasShortAddresses(access->space);
}

AccessKind accessKindOf(const BufferUse& use) { return analysis::plainAccessOf(*use.op)->kind; }

/// Bulk reductions, surfaces, multimem and the device runtime know nothing of turns.
bool needsOneThread(const machine::Kernel& kernel) {
  return llvm::any_of(kernel.sensitiveOps,
                      [](const auto& each) { return each.why == machine::Sensitivity::DeviceRuntime; }) ||
         anyOp(kernel, [](const machine::Op& op) {
           return op.detail->semantics.ordersBlocks && !op.detail->auxiliary && !isStrongInGlobalMemory(op);
         });
}

bool canPoll(const machine::Op& op) {
  using enum machine::Exposure;
  const machine::Semantics& semantics = op.detail->semantics;
  return semantics.readsClock || semantics.exposure == Mbarrier ||
         ((semantics.exposure == StrongAccess || semantics.exposure == Update) && op.detail->resultRead);
}

bool hasUndefinedBytes(const machine::Region& region) {
  const std::uint8_t* defined = region.defined;
  std::uint8_t bits = 0xff;
  for (std::size_t i = 0, count = defined != nullptr ? region.size : 0; i < count; ++i)
    bits &= defined[i];
  return bits != 0xff;
}

/// The uses that may meet, directly or through others, as one group each. A group's `reach` is that of all its uses.
struct MeetingGroup {
  BufferUse reach;
  std::vector<const BufferUse*> uses;

  void add(const BufferUse& use) {
    uses.push_back(&use);
    reach.anywhere |= use.anywhere;
    for (const machine::Region* region : use.regions)
      if (!llvm::is_contained(reach.regions, region))
        reach.regions.push_back(region);
    for (const std::uint32_t variable : use.variables)
      if (!llvm::is_contained(reach.variables, variable))
        reach.variables.push_back(variable);
  }
};

void addToGroups(std::vector<MeetingGroup>& groups, const BufferUse& use) {
  const auto met = std::stable_partition(groups.begin(), groups.end(),
                                         [&](const MeetingGroup& group) { return !group.reach.mayMeet(use); });
  if (met == groups.end())
    return groups.emplace_back().add(use);
  for (auto other = met + 1; other != groups.end(); ++other)
    for (const BufferUse* each : other->uses)
      met->add(*each);
  met->add(use);
  groups.erase(met + 1, groups.end());
}

bool commute(const std::vector<const BufferUse*>& group) {
  const std::uint64_t first = group.front()->op->detail->semantics.updateClass;
  return first != 0 &&
         llvm::all_of(group, [&](const BufferUse* use) { return use->op->detail->semantics.updateClass == first; });
}

} // namespace

SharingPlan::SharingPlan(const machine::Grid& grid) : sites_(grid.kernel->sites) {
  const machine::Kernel& kernel = *grid.kernel;
  possible_ = !needsOneThread(kernel);
  if (!possible_ || !anyOp(kernel, isStrongInGlobalMemory))
    return;
  uses_ = analysis::bufferUsesOf(grid);
  std::vector<MeetingGroup> groups;
  bool hasVolatileStores = false;
  for (const BufferUse& use : uses_) {
    if (!isStrongInGlobalMemory(*use.op)) {
      weakUses_.push_back(&use);
      continue;
    }
    addToGroups(groups, use);
    const machine::Access access = *analysis::plainAccessOf(*use.op);
    hasVolatileStores |= access.order == machine::Order::Volatile && access.kind == AccessKind::Store;
  }
  // The race checker's rules for volatile data ask whether its writer has gone on to set a flag, in whatever buffer.
  const unsigned mostTurnGroups = hasVolatileStores ? 1 : kMostTurnGroups;
  for (const MeetingGroup& group : groups)
    plan(grid, group.reach, group.uses, mostTurnGroups);
  hasGroups_ = !groups.empty();
  stopsAtWaits_ |= ordersQueues_ && anyOp(kernel, canPoll);
  // Whoever takes over a waiting cluster updates memory at once, so no queue may be carried out beside it.
  ordersQueues_ |= stopsAtWaits_ && hasQueues_;
  if (turnGroupCount_ == 0)
    return;
  ahead_.emplace(kernel, [this](const machine::Op& op) { return turnGroupOf(op); });
  possible_ = !guessesBeforeUpdate();
}

void SharingPlan::plan(const machine::Grid& grid, const BufferUse& reach, const Uses& group, unsigned mostTurnGroups) {
  const bool reduces = llvm::all_of(group, [](const BufferUse* use) {
    return accessKindOf(*use) == AccessKind::Atomic && isa::canBeQueued(*use->op);
  });
  if (reduces && leaveToQueues(grid, reach)) {
    hasQueues_ = true;
    ordersQueues_ |= !commute(group);
    for (const BufferUse* use : group)
      sites_[use->op->site].queued = true;
    return;
  }
  if (reduces && commute(group))
    return;
  stopsAtWaits_ = true;
  if (llvm::all_of(group, [](const BufferUse* use) { return accessKindOf(*use) == AccessKind::Load; }))
    return;
  turnGroupCount_ = std::min(turnGroupCount_ + 1, mostTurnGroups);
  for (const BufferUse* use : group)
    sites_[use->op->site] = {use->op, Groups{1} << (turnGroupCount_ - 1)};
}

bool SharingPlan::leaveToQueues(const machine::Grid& grid, const BufferUse& reach) {
  // Where the reductions go is known only in part if some address comes from memory. The rest may bypass the queue.
  BufferUse named = reach;
  named.anywhere = false;
  if (llvm::any_of(weakUses_, [&](const BufferUse* use) { return use->mayMeet(named); }))
    return false;
  std::vector<const machine::Region*> regions;
  for (const machine::Region* region : grid.memory->liveRegions()) {
    const bool isNamed = named.mayTouch(*region);
    // Without names, to look at the definedness of every buffer could take longer than the launch.
    if (isNamed ? !hasUndefinedBytes(*region)
                : reach.anywhere && region->defined == nullptr &&
                      llvm::none_of(weakUses_, [&](const BufferUse* use) { return use->mayTouch(*region); }))
      regions.push_back(region);
    else if (llvm::is_contained(named.regions, region))
      return false;
  }
  queuedRegions_.insert(regions.begin(), regions.end());
  return true;
}

/// A plain load before an atomic on the same word, as in a compare-and-swap loop, is a race that programs put up with.
/// Its value must not depend on the host's timing.
bool SharingPlan::guessesBeforeUpdate() const {
  return llvm::any_of(uses_, [&](const BufferUse& update) {
    return turnGroupOf(*update.op) != 0 && accessKindOf(update) == AccessKind::Atomic &&
           llvm::any_of(weakUses_, [&](const BufferUse* load) {
             return load->op->instruction().effects->flow == ir::ValueFlow::Loaded && load->mayMeet(update) &&
                    (ahead_->from(*load->op) & turnGroupOf(*update.op)) != 0;
           });
  });
}

SharingPlan::Groups SharingPlan::turnGroupsAhead(const machine::Cluster& cluster) const {
  Groups groups = 0;
  for (const machine::Block& block : cluster.blocks)
    groups |= ahead_->of(block);
  return groups;
}

} // namespace ptxi::schedule

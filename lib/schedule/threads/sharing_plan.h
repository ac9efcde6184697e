#pragma once

#include "analysis/buffer_uses.h"
#include "analysis/marks_ahead.h"

#include <llvm/ADT/DenseSet.h>

namespace ptxi::schedule {

/// How host threads can share the clusters of a launch, and still give the results and findings of one.
///
/// Without a data race, blocks learn of each other only through atomics and strong accesses to global memory. Those
/// that may meet in a buffer form a group, and each group is treated in one of three ways:
///
/// - Reductions into a buffer that nothing else touches are queued, and carried out later.
/// - Reductions that commute, and loads alone, are done at once in any order.
/// - Anything else waits for its cluster's turn, which comes when all earlier clusters are past the whole group.
class SharingPlan {
public:
  /// A set of the groups that take turns.
  using Groups = analysis::MarksAhead::Marks;

  explicit SharingPlan(const machine::Grid& grid);

  /// If not, the launch needs one thread.
  bool isPossible() const { return possible_; }
  /// Whether the threads can get in each other's way.
  bool hasGroups() const { return hasGroups_; }
  /// Whether a cluster that waits must bring the launch back to one thread, which would then interleave it with others.
  bool stopsAtWaits() const { return stopsAtWaits_; }
  /// Whether the queues must be carried out in the order of the clusters.
  bool ordersQueues() const { return ordersQueues_; }

  unsigned turnGroupCount() const { return turnGroupCount_; }
  /// The group whose turn the op waits for, if any.
  Groups turnGroupOf(const machine::Op& op) const { return sites_[op.site].op == &op ? sites_[op.site].turn : 0; }
  /// The groups that the cluster may still come to.
  Groups turnGroupsAhead(const machine::Cluster& cluster) const;

  bool queues(const machine::Op& op) const { return sites_[op.site].queued; }
  /// Whether nothing but queued reductions can tell what the region holds.
  bool isLeftToQueues(const machine::Region& region) const { return queuedRegions_.contains(&region); }

private:
  using Uses = std::vector<const analysis::BufferUse*>;

  struct Site {
    const machine::Op* op = nullptr;
    Groups turn = 0;
    bool queued = false;
  };

  /// `reach` is where the group's uses may go together.
  void plan(const machine::Grid& grid, const analysis::BufferUse& reach, const Uses& group, unsigned mostTurnGroups);
  /// Returns false if the reductions cannot be queued.
  bool leaveToQueues(const machine::Grid& grid, const analysis::BufferUse& reach);
  bool guessesBeforeUpdate() const;

  std::vector<analysis::BufferUse> uses_;
  Uses weakUses_;
  std::vector<Site> sites_;
  llvm::DenseSet<const machine::Region*> queuedRegions_;
  std::optional<analysis::MarksAhead> ahead_;
  unsigned turnGroupCount_ = 0;
  bool possible_ = true;
  bool hasGroups_ = false;
  bool hasQueues_ = false;
  bool stopsAtWaits_ = false;
  bool ordersQueues_ = false;
};

} // namespace ptxi::schedule

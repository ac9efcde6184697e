#pragma once

#include "machine/sync/cluster_barrier.h"
#include "machine/sync/mbarrier.h"
#include "machine/sync/stall_watch.h"

#include <llvm/ADT/SmallVector.h>

#include <list>

namespace ptxi::machine {

/// Asynchronous work that ends in registers or in tensor memory.
class Computation {
public:
  virtual ~Computation() = default;
  /// Reads its sources in memory, unless it has done so already.
  virtual void fetch() = 0;
  virtual void deliver() = 0;
};

/// What one instruction of one warp has started.
struct AsyncWork {
  Warp* warp = nullptr;
  const Op* op = nullptr;
  LaneMask lanes = 0; ///< Those whose part is not yet complete.
  /// Its queue is Copy, BulkWrite, Wgmma or TensorCore for work in a group. Work with a `barrier` is in none: under
  /// Mbarrier it completes `bytes` there, and otherwise it arrives there once the earlier work of its queue is done.
  AsyncTicket ticket;
  Transfer transfer;
  Place barrier;
  std::uint32_t bytes = 0;
  std::unique_ptr<Computation> computation; ///< Instead of a transfer.
};

/// A warp's work of one kind, and how each of its lanes has cut that into groups.
class GroupQueue {
public:
  /// All that `lanes` issued up to and including `number`.
  struct Prefix {
    LaneMask lanes = 0;
    std::uint32_t number = 0;
  };

  bool empty() const { return works_.empty(); }
  std::uint32_t lastNumber() const { return lastNumber_; }

  /// The number of the newest work for whose op `wanted` holds, or 0.
  std::uint32_t newestWhere(llvm::function_ref<bool(const Op&)> wanted) const;

  /// The caller then says what the work does.
  AsyncWork& add(Warp& warp, const Op& op, LaneMask lanes, const AsyncTicket& ticket);
  void commit(LaneMask lanes);
  /// What is left of the groups of `lanes` without the newest `spared` of each.
  llvm::SmallVector<Prefix, 2> olderGroups(LaneMask lanes, std::uint64_t spared) const;
  /// Reads its sources, or does all of it.
  void fetch(Prefix prefix);
  void complete(Prefix prefix);
  /// Also forgets its groups.
  void retire(Prefix prefix);
  void completeOldest() { complete({kAllLanes, works_.front().ticket.number}); }

private:
  std::list<AsyncWork> works_;
  /// Work is large and comes often, so its room is used again.
  std::list<AsyncWork> spares_;
  std::deque<Prefix> commits_;
  std::uint32_t lastNumber_ = 0;
};

/// All that goes on beside the warps of a cluster. Work is done as late as is legal, so that a missing wait shows.
class AsyncState final : public Background {
public:
  /// Whether a tensor map that this cluster changed in global memory has been fenced, up to its use.
  enum class MapState : std::uint8_t { Changed, Released };

  static AsyncState& of(Warp& warp);

  AsyncTicket newTicket(AsyncQueue queue, Proxy proxy) { return {queue, ++tickets_, proxy}; }
  /// `queue` is Copy, BulkWrite, Wgmma, or TensorCore, which the cluster's warps share.
  GroupQueue& groupsOf(const Warp& warp, AsyncQueue queue);
  void issue(AsyncWork&& work);
  /// Completes all but the newest `spared` groups of each lane. For BulkRead, only their sources are read.
  void waitForGroups(Warp& warp, LaneMask lanes, AsyncQueue queue, std::uint64_t spared);
  /// Completes the work that the barrier's phase waits for, if nothing else is missing.
  void hurry(const Mbarrier& barrier);
  /// Ends an mbarrier's life, after any tcgen05.commit that has yet to arrive there.
  void invalidate(const Actor& actor, Place barrier);

  /// Ends the launch once all that the cluster does is to wait in vain.
  void noteFailedWait(const Actor& actor);

  void reset() override;
  bool advance() override;
  void finishRegisters(Warp& warp) override;
  void explainDeadlock(std::vector<Note>& notes) override;

  Mbarriers mbarriers;
  ClusterBarrier clusterBarrier;
  std::map<Address, std::pair<MapState, const Op*>> unfencedMaps;

private:
  struct WarpQueues {
    GroupQueue copies;
    GroupQueue bulk;
    GroupQueue products;
  };

  void completeSignalling(std::size_t index);
  void signal(AsyncWork& work);

  Cluster* cluster_ = nullptr;
  std::uint32_t tickets_ = 0;
  StallWatch stalls_;
  /// By `indexInCluster`; each is made when it is first needed.
  std::vector<std::unique_ptr<WarpQueues>> queues_;
  GroupQueue tensorCore_;
  /// The work that ends at an mbarrier, oldest first.
  std::deque<AsyncWork> signalling_;
};

} // namespace ptxi::machine

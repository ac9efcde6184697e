#pragma once

#include "check/race/order/view.h"
#include "machine/block.h"

namespace ptxi::check {

/// Block, cluster and device, as indices. One device is the whole system.
inline constexpr unsigned kScopeCount = 3;
constexpr unsigned levelOf(machine::Scope scope) { return std::min(static_cast<unsigned>(scope), kScopeCount - 1); }

constexpr bool releases(machine::Order order) { return order >= machine::Order::Release; }
constexpr bool acquires(machine::Order order) {
  return order >= machine::Order::Acquire && order != machine::Order::Release;
}

/// What barriers of the whole block and of the whole warp have made known to all lanes of one warp.
struct Floors {
  BlockId block;
  unsigned warp;
  Time ofBlock;
  Time ofWarp;

  bool cover(const Epoch& epoch) const {
    return epoch.block == block && !epoch.track.isAsync() &&
           (epoch.time < ofBlock || (epoch.track.warp() == warp && epoch.time < ofWarp));
  }
};

/// Happens-before as the threads of one block see it.
///
/// Barriers of the whole block or a whole warp only raise a floor: everything before it is known to all. Clocks come
/// into play once threads synchronise in any other way.
class BlockOrder {
public:
  /// It is kept up to date only while the race checker watches the launch.
  static BlockOrder& of(machine::Block& block) { return block.attachments.get<BlockOrder>(); }

  void begin(const machine::Block& block);

  /// For an access of the warp. Clocks answer only for the epochs that this has given out.
  Epoch now(unsigned warp) const {
    warps_[warp].activeUntil = now_ + 1;
    return {id_, now_, Track(warp)};
  }

  /// The lanes whose access in that epoch is known to every one of `viewers`. A lane's own accesses do not count.
  LaneMask known(unsigned warp, LaneMask viewers, const Epoch& epoch) const {
    return floorsOf(warp).cover(epoch) ? kAllLanes : covered(warp, viewers, epoch, Aspect::Ordered);
  }
  Floors floorsOf(unsigned warp) const { return {id_, warp, floor_, warps_[warp].floor}; }
  /// The lanes that are ordered after their own access in that epoch.
  LaneMask knownToOwners(unsigned warp, const Epoch& epoch) const;
  /// The lanes whose access the clocks of all `viewers` cover in one aspect. The floors play no part in this.
  LaneMask covered(unsigned warp, LaneMask viewers, const Epoch& epoch, Aspect aspect) const;
  /// Whether every one of `viewers` is ordered after all that the clock covers. It may miss that they are.
  bool knowsAll(unsigned warp, LaneMask viewers, const Clock& clock) const;
  /// Whether any of its threads has seen a release that orders only some accesses.
  bool hasRestrictedViews() const { return hasRestrictedViews_; }
  /// The lanes whose access a fence would make known to the viewer.
  LaneMask oneFenceAway(unsigned warp, unsigned viewer, const Epoch& epoch) const;

  /// The lanes execute an instruction together, on an architecture where that orders them.
  void converge(const machine::Warp& warp, LaneMask lanes);
  void warpBarrier(const machine::Warp& warp, LaneMask lanes);
  /// An arrival at a barrier without a thread count needs no call.
  void arriveAtCountedBarrier(unsigned warp, unsigned barrier, bool waits);
  /// Returns whether all that the block has done so far is now known to all its threads.
  bool releaseBarrier(unsigned barrier, std::uint64_t warps);

  /// All that the lanes have done or know, for others to acquire.
  View release(unsigned warp, LaneMask lanes);
  void acquire(unsigned warp, LaneMask lanes, const View& view);

  /// Each lane of the mark has waited for its own asynchronous work, and knows nothing of the others'.
  void waitFor(unsigned warp, Mark done);

  /// A fence and a later strong write make a release; a strong read and a later fence make an acquire.
  void fence(unsigned warp, LaneMask lanes, machine::Order order, unsigned level);
  /// A fence at the cluster's scope that orders only some accesses.
  void restrictedFence(unsigned warp, LaneMask lanes, machine::FenceRestriction restriction);
  /// Whether the access may release anything.
  bool publishes(unsigned warp, const machine::Access& access) const {
    return access.kind != machine::AccessKind::Load && access.order != machine::Order::Weak &&
           (releases(access.order) || hasFences(warp));
  }
  /// Whether one of the lanes has executed a fence since the block's last barrier.
  bool fencedLately(unsigned warp, LaneMask lanes) const;
  /// What a strong write of the lanes releases at that level.
  View fenced(unsigned warp, LaneMask lanes, unsigned level) const;
  /// What a strong read has seen, for the next fence of that level to acquire.
  void observe(unsigned warp, LaneMask lanes, unsigned level, const View& view);

  /// `space` is Generic for a fence that names none.
  void proxyFence(unsigned warp, LaneMask lanes, ir::Space space);

private:
  /// The halves of release and acquire patterns that are still open, by scope.
  struct Fences {
    /// What each lane knew at its last fence, and when that was.
    std::array<LaneViews, kScopeCount> known;
    std::array<std::array<Time, kWarpSize>, kScopeCount> times{};
    std::array<LaneViews, kScopeCount> observed;
    bool releasing = false;
  };

  struct WarpOrder {
    Time floor = 0;
    /// All its epochs are earlier.
    mutable Time activeUntil = 0;
    LaneViews known;
    /// Waits that only the lanes themselves know of. The marks of one track have no lane in common.
    llvm::SmallVector<Mark, 2> waits;
    std::unique_ptr<Fences> fences;
  };

  /// What the threads that meet at a barrier bring to it. Open patterns pass through, so that one thread's fence can
  /// pair with another's flag.
  struct Meeting {
    View known;
    std::array<View, kScopeCount> fenced;
    std::array<View, kScopeCount> observed;
  };

  bool hasFences(unsigned warp) const { return warps_[warp].fences && warps_[warp].fences->releasing; }
  Time tick();
  /// It leaves out the time since the warp's last access, so lanes that release one after the other share one mark, and
  /// those that have done nothing need none.
  Mark markOf(unsigned warp, LaneMask lanes, Time before) const {
    return {Track(warp), lanes, std::min(before, warps_[warp].activeUntil)};
  }
  Fences& fencesOf(unsigned warp);
  /// What any of the lanes knows beyond the floors.
  View pooled(unsigned warp, LaneMask lanes) const;
  /// What all lanes of the warp know, with `more` added.
  View sharedBy(unsigned warp, const Mark& more) const;
  /// As releaseBarrier, where the floor alone will not do.
  bool holdMeeting(unsigned barrier, std::uint64_t warps);
  void bringFences(Meeting& meeting, unsigned warp, LaneMask lanes) const;
  void takeFences(const Meeting& meeting, unsigned warp, LaneMask lanes);

  BlockId id_ = 0;
  Time now_ = 0;
  Time floor_ = 0;
  View common_;
  bool hasRestrictedViews_ = false;
  std::vector<WarpOrder> warps_;
  std::array<Meeting, machine::kBarrierCount> barriers_;
  std::uint32_t counted_ = 0; ///< A mask of the barriers whose current phase has a thread count.
};

} // namespace ptxi::check

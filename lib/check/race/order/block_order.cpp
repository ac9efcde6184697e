#include "check/race/order/block_order.h"

#include "support/setting.h"

#include <llvm/ADT/STLExtras.h>

#include <limits>
#include <utility>

namespace ptxi::check {

void BlockOrder::begin(const machine::Block& block) {
  id_ = static_cast<BlockId>(block.index);
  now_ = floor_ = 0;
  common_ = {};
  hasRestrictedViews_ = false;
  warps_.resize(block.warps.size());
  for (WarpOrder& warp : warps_) {
    warp.floor = warp.activeUntil = 0;
    warp.known.clear();
    warp.waits.clear();
    warp.fences.reset();
  }
  for (const unsigned barrier : Lanes(counted_))
    barriers_[barrier] = {};
  counted_ = 0;
}

LaneMask BlockOrder::covered(unsigned warp, LaneMask viewers, const Epoch& epoch, Aspect aspect) const {
  const LaneMask lanes = common_[aspect].covers(epoch);
  const LaneViews& own = warps_[warp].known;
  return lanes == kAllLanes || own.empty() ? lanes : lanes | own.coveredForAll(viewers, epoch, aspect);
}

bool BlockOrder::knowsAll(unsigned warp, LaneMask viewers, const Clock& clock) const {
  Clock known = sharedBy(warp, {})[Aspect::Ordered];
  if (const View* own = warps_[warp].known.commonTo(viewers))
    known |= (*own)[Aspect::Ordered];
  return known.includes(clock);
}

LaneMask BlockOrder::knownToOwners(unsigned warp, const Epoch& epoch) const {
  if (epoch.block != id_ || epoch.track.warp() != warp)
    return 0;
  if (!epoch.track.isAsync())
    return kAllLanes;
  LaneMask lanes = 0;
  for (const Mark& wait : warps_[warp].waits)
    lanes |= wait.track == epoch.track && epoch.time < wait.before ? wait.lanes : 0;
  return lanes;
}

LaneMask BlockOrder::oneFenceAway(unsigned warp, unsigned viewer, const Epoch& epoch) const {
  LaneMask lanes = 0;
  if (const Fences* fences = warps_[warp].fences.get())
    for (const LaneViews& observed : fences->observed)
      lanes |= observed.coveredForAll(laneBit(viewer), epoch, Aspect::Ordered);
  return lanes;
}

Time BlockOrder::tick() {
  if (now_ + 1 == std::numeric_limits<Time>::max())
    throw Error(Status::Unsupported,
                "a block synchronised more than 4 billion times, which is more than the race "
                "check can count",
                Setting::Checks);
  return ++now_;
}

BlockOrder::Fences& BlockOrder::fencesOf(unsigned warp) {
  std::unique_ptr<Fences>& fences = warps_[warp].fences;
  if (!fences)
    fences = std::make_unique<Fences>();
  return *fences;
}

View BlockOrder::pooled(unsigned warp, LaneMask lanes) const {
  const WarpOrder& order = warps_[warp];
  View view = order.known.unionOf(lanes);
  if (!order.waits.empty()) {
    auto waits = order.waits;
    for (Mark& wait : waits)
      wait.lanes &= lanes;
    view.add(Clock(id_, 0, waits));
  }
  return view;
}

View BlockOrder::sharedBy(unsigned warp, const Mark& more) const {
  const std::array marks = {more, markOf(warp, kAllLanes, warps_[warp].floor)};
  View view = common_;
  view.add(Clock(id_, floor_, marks));
  return view;
}

View BlockOrder::release(unsigned warp, LaneMask lanes) {
  View view = pooled(warp, lanes);
  view |= sharedBy(warp, markOf(warp, lanes, tick()));
  return view;
}

void BlockOrder::acquire(unsigned warp, LaneMask lanes, const View& view) {
  hasRestrictedViews_ |= view.hasRestrictions();
  warps_[warp].known.add(lanes, view);
}

void BlockOrder::converge(const machine::Warp& warp, LaneMask lanes) {
  WarpOrder& order = warps_[warp.index];
  if (lanes == warp.present) {
    order.floor = tick();
    if (order.known.empty() && order.waits.empty())
      return;
  }
  View view = pooled(warp.index, lanes);
  if (lanes == warp.present)
    order.waits.clear();
  else
    view.add(Clock(id_, floor_, std::array{markOf(warp.index, lanes, tick())}));
  order.known.assign(lanes, view);
}

void BlockOrder::warpBarrier(const machine::Warp& warp, LaneMask lanes) {
  converge(warp, lanes);
  if (warps_[warp.index].fences) {
    Meeting meeting;
    bringFences(meeting, warp.index, lanes);
    takeFences(meeting, warp.index, lanes);
  }
}

void BlockOrder::arriveAtCountedBarrier(unsigned warp, unsigned barrier, bool waits) {
  counted_ |= 1U << barrier;
  // A warp that waits does nothing until the release, which takes its part then.
  if (!waits) {
    barriers_[barrier].known |= release(warp, kAllLanes);
    bringFences(barriers_[barrier], warp, kAllLanes);
  }
}

bool BlockOrder::releaseBarrier(unsigned barrier, std::uint64_t warps) {
  const auto bringsNothing = [](const WarpOrder& order) {
    return order.known.empty() && order.waits.empty() && !order.fences;
  };
  if (hasLane(counted_, barrier) || !llvm::all_of(warps_, bringsNothing))
    return holdMeeting(barrier, warps);
  floor_ = tick();
  return true;
}

bool BlockOrder::holdMeeting(unsigned barrier, std::uint64_t warps) {
  // Without a count, the barrier has also waited for the exit of every thread that did not come.
  const bool counted = hasLane(counted_, barrier);
  const bool whole = !counted || static_cast<std::size_t>(std::popcount(warps)) == warps_.size();
  counted_ &= ~(1U << barrier);
  const auto forEachWarp = [&](auto visit) {
    for (unsigned warp = 0; warp < warps_.size(); ++warp)
      if (whole || (warps >> warp & 1) != 0)
        visit(warp, warps_[warp]);
  };

  Meeting meeting = std::exchange(barriers_[barrier], {});
  const Time time = tick();
  llvm::SmallVector<Mark, 32> marks;
  bool anyFences = counted;
  forEachWarp([&](unsigned warp, WarpOrder& order) {
    if (!whole)
      marks.push_back(markOf(warp, kAllLanes, time));
    if (!order.known.empty() || !order.waits.empty())
      meeting.known |= pooled(warp, kAllLanes);
    order.known.clear();
    order.waits.clear();
    if (order.fences) {
      anyFences = true;
      bringFences(meeting, warp, kAllLanes);
    }
  });
  if (anyFences)
    forEachWarp([&](unsigned warp, WarpOrder&) { takeFences(meeting, warp, kAllLanes); });

  if (!whole) {
    meeting.known.add(Clock(id_, floor_, marks));
    forEachWarp([&](unsigned, WarpOrder& order) { order.known.assign(kAllLanes, meeting.known); });
    return false;
  }
  floor_ = time;
  if (!meeting.known.empty()) {
    common_ |= meeting.known;
    if (common_[Aspect::Ordered].mentions(id_))
      common_.add(Clock(id_, floor_)); // Sheds the marks below the floor.
  }
  return true;
}

void BlockOrder::bringFences(Meeting& meeting, unsigned warp, LaneMask lanes) const {
  const Fences* fences = warps_[warp].fences.get();
  for (unsigned level = 0; fences != nullptr && level < kScopeCount; ++level) {
    meeting.fenced[level] |= fenced(warp, lanes, level);
    meeting.observed[level] |= fences->observed[level].unionOf(lanes);
  }
}

void BlockOrder::takeFences(const Meeting& meeting, unsigned warp, LaneMask lanes) {
  for (unsigned level = 0; level < kScopeCount; ++level) {
    if (!meeting.fenced[level].empty()) {
      fencesOf(warp).known[level].assign(lanes, meeting.fenced[level]);
      fencesOf(warp).releasing = true;
    }
    if (!meeting.observed[level].empty())
      fencesOf(warp).observed[level].assign(lanes, meeting.observed[level]);
  }
}

void BlockOrder::waitFor(unsigned warp, Mark done) {
  auto& waits = warps_[warp].waits;
  for (Mark& wait : waits) {
    if (wait.track == done.track && wait.before < done.before)
      wait.lanes &= ~done.lanes;
    else if (wait.track == done.track)
      done.lanes &= ~wait.lanes;
  }
  waits.push_back(done);
  llvm::erase_if(waits, [](const Mark& wait) { return wait.lanes == 0; });
}

void BlockOrder::fence(unsigned warp, LaneMask lanes, machine::Order order, unsigned level) {
  Fences& fences = fencesOf(warp);
  LaneViews& known = warps_[warp].known;
  for (unsigned each = 0; acquires(order) && each <= level; ++each) {
    known.add(lanes, fences.observed[each]);
    fences.observed[each].clear(lanes);
  }
  if (!releases(order))
    return;
  const Time time = tick();
  LaneViews snapshot = known;
  snapshot.add(lanes, sharedBy(warp, {}));
  for (const unsigned lane : Lanes(warps_[warp].waits.empty() ? 0 : lanes))
    snapshot.add(laneBit(lane), pooled(warp, laneBit(lane)));
  for (unsigned each = 0; each <= level; ++each) {
    fences.known[each].clear(lanes);
    fences.known[each].add(lanes, snapshot);
    for (const unsigned lane : Lanes(lanes))
      fences.times[each][lane] = time;
  }
  fences.releasing = true;
}

void BlockOrder::restrictedFence(unsigned warp, LaneMask lanes, machine::FenceRestriction restriction) {
  using enum machine::FenceRestriction;
  Fences& fences = fencesOf(warp);
  constexpr unsigned kLevels = levelOf(machine::Scope::Cluster) + 1;
  if (restriction == AcquireShared) {
    for (unsigned level = 0; level < kLevels; ++level)
      for (const unsigned lane : Lanes(lanes))
        acquire(warp, laneBit(lane), fences.observed[level].unionOf(laneBit(lane)).restrictedTo(Aspect::Shared));
    return;
  }
  View view;
  if (restriction == ReleaseMbarrierInits) {
    view = release(warp, lanes).restrictedTo(Aspect::MbarrierInits);
  } else {
    // What the lanes know of other blocks may be about this block's shared memory, too.
    view = pooled(warp, lanes).restrictedTo(Aspect::Shared);
    view |= common_.restrictedTo(Aspect::Shared);
    view.add(release(warp, lanes)[Aspect::Ordered], Aspect::OwnShared);
  }
  for (unsigned level = 0; level < kLevels; ++level)
    fences.known[level].add(lanes, view);
  fences.releasing = true;
}

bool BlockOrder::fencedLately(unsigned warp, LaneMask lanes) const {
  if (const Fences* fences = warps_[warp].fences.get())
    for (const unsigned lane : Lanes(lanes))
      if (fences->times[0][lane] > floor_)
        return true;
  return false;
}

View BlockOrder::fenced(unsigned warp, LaneMask lanes, unsigned level) const {
  if (!hasFences(warp))
    return {};
  const Fences& fences = *warps_[warp].fences;
  llvm::SmallVector<Mark, kWarpSize> marks;
  for (LaneMask rest = lanes; rest != 0; rest &= ~marks.back().lanes) {
    const unsigned lane = lowestLane(rest);
    const Time time = fences.times[level][lane];
    const LaneMask together = isOneLane(rest) ? rest : rest & machine::lanesEqualTo(fences.times[level].data(), time);
    marks.push_back(markOf(warp, together, time));
  }
  View view = fences.known[level].unionOf(lanes);
  view.add(Clock(id_, 0, marks));
  return view;
}

void BlockOrder::observe(unsigned warp, LaneMask lanes, unsigned level, const View& view) {
  hasRestrictedViews_ |= view.hasRestrictions();
  if (!view.empty())
    fencesOf(warp).observed[level].add(lanes, view);
}

void BlockOrder::proxyFence(unsigned warp, LaneMask lanes, ir::Space space) {
  const Aspect named = space == ir::Space::Global ? Aspect::ProxiedGlobal : Aspect::ProxiedShared;
  acquire(warp, lanes, View(release(warp, lanes).anyOrder(), space == ir::Space::Generic ? Aspect::Proxied : named));
}

} // namespace ptxi::check

#include "schedule/adversarial/weak_memory.h"

#include "machine/grid.h"
#include "schedule/adversarial/stale_read.h"

#include <algorithm>

namespace ptxi::schedule {
namespace {

using machine::Order;
using machine::Scope;

constexpr std::array kScopes = {Scope::Block, Scope::Cluster, Scope::Device};

/// What a strong read has been offered, and an acquire of at least `scope` would get.
struct Offer {
  machine::Address address;
  Scope scope;
  View view;
};

struct WarpViews {
  View seen;
  /// `seen` at the last release fence of each scope.
  std::array<View, kScopes.size()> fenced;
  std::vector<Offer> offers;
  Trail trail;
};

struct BlockViews {
  std::array<View, machine::kBarrierCount> barriers;
  View exited;
  View fences;
};

struct ClusterViews {
  View signalled;
  View fences;
};

WarpViews& viewsOf(machine::Warp& warp) { return warp.attachments.get<WarpViews>(); }
BlockViews& viewsOf(machine::Block& block) { return block.attachments.get<BlockViews>(); }
ClusterViews& viewsOf(machine::Cluster& cluster) { return cluster.attachments.get<ClusterViews>(); }

void signalCluster(machine::Warp& warp) { viewsOf(*warp.block->cluster).signalled |= viewsOf(warp).seen; }
void heedCluster(machine::Warp& warp) { viewsOf(warp).seen |= viewsOf(*warp.block->cluster).signalled; }

/// Whether the op is a plain `ld`, whose destinations are the bytes that it loads.
bool loadsIntoRegisters(const machine::Op& op, const machine::Access& access) {
  const ir::Effects& effects = *op.instruction().effects;
  const std::size_t elementBytes = std::min(ir::bytesOf(op.instruction().type()), 8U);
  return effects.flow == ir::ValueFlow::Loaded && effects.collective == ir::Collective::None &&
         op.instruction().operandIn(ir::Role::Data) != nullptr &&
         op.destinations().size() * elementBytes == access.size;
}

void writeResult(machine::Warp& warp, const machine::Op& op, unsigned lane, std::span<const std::uint8_t> bytes) {
  const std::size_t elementBytes = bytes.size() / op.destinations().size();
  const unsigned spareBits = ir::isSigned(op.instruction().type()) && elementBytes < 4 ? 64 - 8 * elementBytes : 0;
  for (std::size_t i = 0; i < op.destinations().size(); ++i) {
    std::uint64_t value = 0;
    std::memcpy(&value, &bytes[i * elementBytes], elementBytes);
    warp.write(op.destinations()[i], lane, static_cast<std::int64_t>(value << spareBits) >> spareBits);
  }
}

/// What a lane reads if the stores of `hidden` have not reached it.
std::vector<std::uint8_t> bytesWithout(std::span<const StoreHistory::Overlap> hidden,
                                       const machine::Footprint& footprint, std::uint32_t size, unsigned lane) {
  std::vector<std::uint8_t> bytes(footprint.bytesOf(lane), footprint.bytesOf(lane) + size);
  for (const StoreHistory::Overlap& overlap : hidden)
    if (hasLane(overlap.lanes, lane))
      overlap.store->undo(footprint.offsetInRegion(lane), bytes);
  return bytes;
}

} // namespace

bool WeakMemory::catchUp() {
  if (hadStaleRead_)
    history_.propagate(nullptr);
  return std::exchange(hadStaleRead_, false);
}

/// The warp reads from the first of `visible` in each lane.
void WeakMemory::observe(machine::Warp& warp, const machine::Op& op, const machine::Access& access,
                         const machine::Footprint& footprint, Overlaps visible) {
  WarpViews& views = viewsOf(warp);
  const Position reader = Position::of(warp);
  const machine::Address address = footprint.address(lowestLane(footprint.lanes));
  std::erase_if(views.offers, [&](const Offer& offer) { return offer.view.isEmptyAt(history_.newest()); });
  LaneMask served = 0;
  for (const StoreHistory::Overlap& overlap : visible) {
    const Store& store = *overlap.store;
    if ((overlap.lanes & ~std::exchange(served, served | overlap.lanes)) == 0)
      continue;
    if (store.by != reader)
      views.trail.flag = {store.number, &op, access};
    const bool morallyStrong = access.order != Order::Weak && store.access.order != Order::Weak &&
                               reader.scopeWith(store.by) <= std::min(access.scope, store.access.scope);
    if (!morallyStrong)
      continue;
    views.seen.add(store.number);
    for (const Release& release : store.releases) {
      const Scope needed = reader.scopeWith(release.from);
      if (needed > release.scope)
        continue;
      const auto same = std::ranges::find_if(
          views.offers, [&](const Offer& offer) { return offer.address == address && offer.scope == needed; });
      (same != views.offers.end() ? *same : views.offers.emplace_back(Offer{address, needed, {}})).view |= release.view;
    }
  }
  if (!acquires(access.order))
    return;
  // An earlier strong read of the same word may begin the acquire pattern. Only single lanes' words are told apart.
  for (const Offer& offer : views.offers)
    if (offer.scope <= access.scope && (offer.address == address || laneCount(warp.live) > 1))
      views.seen |= offer.view;
}

void WeakMemory::load(machine::Warp& warp, const machine::Op& op, const machine::Access& access,
                      const machine::Footprint& footprint) {
  WarpViews& views = viewsOf(warp);
  if (access.order == Order::Weak && !history_.mayHide(footprint, access.size, views.seen))
    return;
  std::vector<StoreHistory::Overlap> overlaps = history_.overlaps(footprint, access.size, views.seen);
  // In each lane, the stores that may be hidden are newer than the one that may not.
  const auto firstKnown =
      std::stable_partition(overlaps.begin(), overlaps.end(), [&](const StoreHistory::Overlap& each) {
        return !each.store->propagated && !views.seen.has(each.store->number);
      });
  const Overlaps all = overlaps;
  const auto describe = [&](std::size_t count) {
    const StoreHistory::Overlap& oldest = all[count - 1];
    const unsigned lane = lowestLane(oldest.lanes);
    return describeStaleRead({warp, op, footprint, lane, bytesWithout(all.first(count), footprint, access.size, lane),
                              *oldest.store, views.trail, history_.find(views.trail.flag.store)});
  };
  const std::size_t hideable = loadsIntoRegisters(op, access) ? firstKnown - overlaps.begin() : 0;
  const std::size_t hidden = hideable == 0 ? 0
                                           : warp.worker->chooser->choose({.freedom = machine::Freedom::ReadFrom,
                                                                           .options = hideable + 1,
                                                                           .warp = &warp,
                                                                           .op = &op,
                                                                           .describe = describe});
  hadStaleRead_ |= hidden != 0;
  for (const unsigned lane : Lanes(hidden != 0 ? footprint.lanes : 0))
    writeResult(warp, op, lane, bytesWithout(all.first(hidden), footprint, access.size, lane));
  observe(warp, op, access, footprint, all.subspan(hidden));
}

void WeakMemory::addRelease(Store& store, const Release& release) const {
  if (release.view.isEmptyAt(history_.newest()))
    return;
  const auto same = std::ranges::find_if(store.releases, [&](const Release& each) {
    return each.from.block == release.from.block && each.scope == release.scope;
  });
  if (same != store.releases.end())
    same->view |= release.view;
  else
    store.releases.push_back(release);
}

void WeakMemory::finishStore(machine::Warp& warp) {
  WarpViews& views = viewsOf(warp);
  const machine::Access access = pending_.access;
  const bool isUpdate = access.kind == machine::AccessKind::Atomic;
  pending_.releases.clear();
  Store* store = nullptr;
  if (access.order != Order::Weak) {
    const std::vector<StoreHistory::Overlap> earlier = history_.overlaps(pending_.footprint, access.size, views.seen);
    if (isUpdate)
      observe(warp, *pending_.op, access, pending_.footprint, earlier);
    // A release sequence goes on through atomics, and through the releasing warp's own later stores.
    LaneMask served = 0;
    for (const StoreHistory::Overlap& overlap : earlier) {
      const bool isLatest = (overlap.lanes & ~std::exchange(served, served | overlap.lanes)) != 0;
      if ((isUpdate && isLatest) || overlap.store->by == pending_.by)
        for (const Release& release : overlap.store->releases)
          addRelease(pending_, release);
    }
    // An atomic that changes nothing, such as a failed attempt at a lock, must not push real stores out of the window.
    const auto isEmpty = [&](const View& view) { return view.isEmptyAt(history_.newest()); };
    const bool releasesNothing = !releases(access.order) && std::ranges::all_of(views.fenced, isEmpty);
    if (isUpdate && releasesNothing && !earlier.empty() && earlier.front().lanes == pending_.footprint.lanes &&
        views.seen.has(earlier.front().store->number) && pending_.footprint.holds(access.size, pending_.replaced))
      store = earlier.front().store;
  }
  const Position position = pending_.by;
  if (store == nullptr) {
    store = &history_.add(pending_);
    views.trail.lastStore = store->op;
  }
  views.seen.add(store->number);
  if (access.order == Order::Weak)
    return;
  for (const Scope scope : kScopes)
    addRelease(*store, {position, scope, views.fenced[static_cast<std::size_t>(scope)]});
  if (releases(access.order))
    addRelease(*store, {position, access.scope, views.seen});
}

void WeakMemory::beforeStore(machine::Warp& warp, const machine::Op& op, const machine::Access& access,
                             const machine::Footprint& footprint, const machine::StoredValues& /*values*/) {
  beforeUpdate(warp, op, access, footprint);
}

void WeakMemory::beforeUpdate(machine::Warp& warp, const machine::Op& op, const machine::Access& access,
                              const machine::Footprint& footprint) {
  const ir::Space space = footprint.region->space;
  hasPending_ = space == ir::Space::Global || space == ir::Space::Shared;
  if (hasPending_)
    pending_.describe(warp, op, access, footprint);
}

void WeakMemory::onAccess(machine::Warp& warp, const machine::Op& op, const machine::Access& access,
                          const machine::Footprint& footprint) {
  if (access.kind == machine::AccessKind::Load)
    load(warp, op, access, footprint);
  else if (std::exchange(hasPending_, false))
    finishStore(warp);
  else // Nobody knows what it replaced, so no earlier store can be undone.
    history_.propagate(footprint.region);
}

void WeakMemory::onFence(machine::Warp& warp, const machine::Op& /*op*/, LaneMask /*lanes*/, Order order, Scope scope) {
  fence(warp, order, scope);
}

void WeakMemory::onRestrictedFence(machine::Warp& warp, LaneMask /*lanes*/, machine::FenceRestriction restriction) {
  fence(warp, restriction == machine::FenceRestriction::AcquireShared ? Order::Acquire : Order::Release,
        Scope::Cluster);
}

void WeakMemory::fence(machine::Warp& warp, Order order, Scope scope) {
  WarpViews& views = viewsOf(warp);
  scope = std::min(scope, Scope::Device);
  for (const Offer& offer : views.offers)
    if (acquires(order) && offer.scope <= scope)
      views.seen |= offer.view;
  if (order == Order::SequentiallyConsistent) {
    // The order of execution is the Fence-SC order, among the fences whose scopes include each other.
    const std::array<View*, kScopes.size()> orders = {&viewsOf(*warp.block).fences,
                                                      &viewsOf(*warp.block->cluster).fences, &deviceFences_};
    const auto joined = std::span(orders).first(static_cast<std::size_t>(scope) + 1);
    for (const View* earlier : joined)
      views.seen |= *earlier;
    for (View* later : joined)
      *later |= views.seen;
  }
  if (releases(order))
    views.fenced[static_cast<std::size_t>(scope)] = views.seen;
}

void WeakMemory::onClusterBegin(machine::Cluster& cluster) { viewsOf(cluster) = {}; }

void WeakMemory::onBlockBegin(machine::Block& block) {
  viewsOf(block) = {};
  for (machine::Warp& warp : block.warps)
    viewsOf(warp) = {};
  for (const machine::Region& region : block.shared)
    history_.forget(region);
}

void WeakMemory::onExit(machine::Warp& warp, LaneMask /*lanes*/) {
  viewsOf(*warp.block).exited |= viewsOf(warp).seen;
  signalCluster(warp); // A warp that has exited counts as having arrived at the cluster's barrier.
}

void WeakMemory::onBarrierArrive(machine::Warp& warp, const machine::Op& /*op*/, unsigned barrier, bool /*waits*/) {
  viewsOf(*warp.block).barriers[barrier] |= viewsOf(warp).seen;
}

void WeakMemory::onBarrierRelease(machine::Block& block, unsigned barrier, std::uint64_t warps) {
  View passed = std::exchange(viewsOf(block).barriers[barrier], {});
  passed |= viewsOf(block).exited;
  for (machine::Warp& warp : block.warps)
    if ((warps >> warp.index & 1) != 0)
      viewsOf(warp).seen |= passed;
}

void WeakMemory::onAsyncAccess(machine::Warp& warp, const machine::Op& /*op*/, const machine::Access& access,
                               const machine::Footprint& footprint, const machine::AsyncTicket& /*ticket*/) {
  signalCluster(warp);
  if (access.kind != machine::AccessKind::Load)
    history_.propagate(footprint.region);
}

void WeakMemory::onAsyncWait(machine::Warp& warp, LaneMask /*lanes*/, const machine::AsyncTicket& /*ticket*/) {
  heedCluster(warp);
}

void WeakMemory::onAsyncSignal(machine::Warp& warp, LaneMask /*lanes*/, const machine::AsyncTicket& /*ticket*/) {
  signalCluster(warp);
}

void WeakMemory::onPhaseArrive(machine::Warp& warp, LaneMask /*lanes*/, const machine::PhaseEvent& /*event*/) {
  signalCluster(warp);
}

void WeakMemory::onPhaseSeen(machine::Warp& warp, LaneMask /*lanes*/, const machine::PhaseEvent& /*event*/) {
  heedCluster(warp);
}

} // namespace ptxi::schedule

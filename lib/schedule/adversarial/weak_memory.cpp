#include "schedule/adversarial/weak_memory.h"

#include "machine/grid.h"
#include "schedule/adversarial/attached_views.h"

#include <algorithm>

namespace ptxi::schedule {
namespace {

using machine::Order;
using machine::Scope;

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

/// Asks how many of the latest stores, up to `most`, an access passes over.
std::size_t choosePassed(machine::Warp& warp, const machine::Op& op, machine::Freedom freedom, std::size_t most,
                         llvm::function_ref<std::string(std::size_t)> describe) {
  if (most == 0)
    return 0;
  return warp.worker->chooser->choose(
      {.freedom = freedom, .options = most + 1, .warp = &warp, .op = &op, .describe = describe});
}

/// How many of the latest stores are to the same bytes as `store`, are not in `view`, and satisfy `suits`.
template <class Predicate>
std::size_t countUnseen(std::span<const StoreHistory::Overlap> latest, const Store& store, const View& view,
                        Predicate suits) {
  return std::ranges::find_if_not(latest,
                                  [&](const StoreHistory::Overlap& each) {
                                    const Store& other = *each.store;
                                    return !other.propagated && !view.has(other.number) &&
                                           other.hasBytesOf(store.footprint, store.access.size) && suits(other);
                                  }) -
         latest.begin();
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
    if (!store.isMorallyStrongWith(reader, access))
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
  std::size_t hideable = firstKnown - overlaps.begin();
  if (!overlaps.empty() && !overlaps.front().store->rivals.empty())
    if (auto rivals = history_.downToLastRival(footprint, access.size); rivals.size() > hideable + 1) {
      hideable = rivals.size() - 1;
      overlaps = std::move(rivals);
    }
  const Overlaps all = overlaps;
  const auto describe = [&](std::size_t count) {
    const StoreHistory::Overlap& oldest = all[count - 1];
    const unsigned lane = lowestLane(oldest.lanes);
    return describeStaleRead({warp, op, footprint, lane, bytesWithout(all.first(count), footprint, access.size, lane),
                              *oldest.store, views.trail, history_.find(views.trail.flag.store)});
  };
  const std::size_t hidden =
      choosePassed(warp, op, machine::Freedom::ReadFrom, loadsIntoRegisters(op, access) ? hideable : 0, describe);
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

/// A strong store may take effect before the stores that it has not seen, unless an atomic has to follow its source.
/// Returns the one that it then comes right before.
Store* WeakMemory::overtake(machine::Warp& warp, Overlaps earlier) {
  const std::size_t most = countUnseen(earlier, pending_, viewsOf(warp).seen, [&](const Store& other) {
    return other.access.kind == machine::AccessKind::Store && other.isMorallyStrongWith(pending_.by, pending_.access);
  });
  const auto describe = [&](std::size_t count) {
    return describeOvertaking(warp, *pending_.op, *earlier[count - 1].store);
  };
  const std::size_t count =
      choosePassed(warp, *pending_.op, machine::Freedom::Overtaking, pending_.propagated ? 0 : most, describe);
  if (count == 0)
    return nullptr;
  Store& next = *earlier[count - 1].store;
  std::vector<std::uint8_t> stored;
  pending_.footprint.copyBytes(pending_.access.size, stored);
  pending_.restore();
  pending_.replaced = std::exchange(next.replaced, std::move(stored));
  return &next;
}

void WeakMemory::finishStore(machine::Warp& warp) {
  WarpViews& views = viewsOf(warp);
  const machine::Access access = pending_.access;
  const machine::Footprint& footprint = pending_.footprint;
  const bool isUpdate = access.kind == machine::AccessKind::Atomic;
  const bool isWeak = access.order == Order::Weak;
  std::vector<StoreHistory::Overlap> earlier;
  if (!isWeak || history_.mayHide(footprint, access.size, views.seen))
    earlier = history_.overlaps(footprint, access.size, views.seen);
  earlier.erase(earlier.begin(), earlier.begin() + std::exchange(missedByUpdate_, 0));
  if (isUpdate)
    observe(warp, *pending_.op, access, footprint, earlier);
  LaneMask served = 0;
  for (const StoreHistory::Overlap& overlap : earlier) {
    const Store& other = *overlap.store;
    if (!isUpdate && !views.seen.has(other.number) && !other.isMorallyStrongWith(pending_.by, access))
      pending_.rivals.push_back(other.number);
    // A release sequence goes on through atomics, and through the releasing warp's own later stores.
    const bool isLatest = (overlap.lanes & ~std::exchange(served, served | overlap.lanes)) != 0;
    if ((isUpdate && isLatest) || (!isWeak && other.by == pending_.by))
      for (const Release& release : other.releases)
        addRelease(pending_, release);
  }
  // An atomic that changes nothing, such as a failed attempt at a lock, must not push real stores out of the window.
  const auto isEmpty = [&](const View& view) { return view.isEmptyAt(history_.newest()); };
  const bool onlyReads = isUpdate && !releases(access.order) && std::ranges::all_of(views.fenced, isEmpty) &&
                         !earlier.empty() && earlier.front().lanes == footprint.lanes &&
                         views.seen.has(earlier.front().store->number) &&
                         footprint.holds(access.size, pending_.replaced);
  const Position position = pending_.by;
  Store* store = onlyReads ? earlier.front().store : nullptr;
  if (!onlyReads) {
    const Store* next = isUpdate ? nullptr : overtake(warp, earlier);
    views.trail.lastStore = pending_.op;
    store = &history_.add(std::move(pending_), next);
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
  if (!hasPending_)
    return;
  pending_ = Store::describe(warp, op, access, footprint);
  // An atomic may miss the stores that it is not morally strong with. Only one that is sure to write is let to.
  const View& seen = viewsOf(warp).seen;
  if (op.detail->semantics.updateClass == 0 || !history_.mayHide(footprint, access.size, seen))
    return;
  const std::vector<StoreHistory::Overlap> latest = history_.overlaps(footprint, access.size, seen);
  const auto describe = [&](std::size_t count) { return describeLostUpdate(warp, op, *latest[count - 1].store); };
  const auto races = [&](const Store& other) { return !other.isMorallyStrongWith(pending_.by, access); };
  missedByUpdate_ =
      choosePassed(warp, op, machine::Freedom::ReadFrom, countUnseen(latest, pending_, seen, races), describe);
  if (missedByUpdate_ != 0)
    latest[missedByUpdate_ - 1].store->restore();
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

} // namespace ptxi::schedule

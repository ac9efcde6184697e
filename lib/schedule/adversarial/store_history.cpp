#include "schedule/adversarial/store_history.h"

#include <algorithm>

namespace ptxi::schedule {
namespace {

std::pair<std::uint64_t, std::uint64_t> boundsOf(const machine::Footprint& footprint, std::uint32_t size) {
  std::uint32_t lowest = UINT32_MAX;
  std::uint32_t highest = 0;
  for (const unsigned lane : Lanes(footprint.lanes)) {
    lowest = std::min(lowest, footprint.offsets[lane]);
    highest = std::max(highest, footprint.offsets[lane]);
  }
  return {footprint.origin + lowest, footprint.origin + highest + size};
}

bool isNear(const Store& store, const machine::Region* region, std::pair<std::uint64_t, std::uint64_t> bounds) {
  return store.footprint.region == region && store.begin < bounds.second && bounds.first < store.end;
}

} // namespace

Store Store::describe(const machine::Warp& warp, const machine::Op& at, const machine::Access& how,
                      const machine::Footprint& where) {
  Store store{.op = &at, .by = Position::of(warp), .access = how, .footprint = where};
  std::tie(store.begin, store.end) = boundsOf(where, how.size);
  where.copyBytes(how.size, store.replaced);
  // A stale value would not be known to be undefined, so such a store hides from nobody.
  for (const unsigned lane : Lanes(where.defined != nullptr ? where.lanes : 0)) {
    const std::uint8_t* defined = where.defined + where.offsets[lane];
    store.propagated |= std::any_of(defined, defined + how.size, [](std::uint8_t bits) { return bits != 0xff; });
  }
  return store;
}

void Store::restore() const {
  const std::uint8_t* old = replaced.data();
  for (const unsigned lane : Lanes(footprint.lanes))
    std::copy_n(std::exchange(old, old + access.size), access.size, footprint.bytesOf(lane));
}

bool Store::isMorallyStrongWith(const Position& other, const machine::Access& how) const {
  return how.order != machine::Order::Weak && access.order != machine::Order::Weak &&
         by.scopeWith(other) <= std::min(how.scope, access.scope);
}

bool Store::hasBytesOf(const machine::Footprint& other, std::uint32_t size) const {
  bool same = size == access.size && other.lanes == footprint.lanes;
  for (const unsigned lane : Lanes(same ? other.lanes : 0))
    same &= other.offsetInRegion(lane) == footprint.offsetInRegion(lane);
  return same;
}

LaneMask Store::overlap(const machine::Footprint& other, std::uint32_t size) const {
  // Idle lanes repeat the lowest, so that the inner loop has no branch. Its test is in the signs of two differences.
  std::array<std::uint64_t, kWarpSize> own;
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    own[lane] = footprint.offsetInRegion(hasLane(footprint.lanes, lane) ? lane : lowestLane(footprint.lanes));
  LaneMask lanes = 0;
  for (const unsigned theirs : Lanes(other.lanes)) {
    const std::uint64_t offset = other.offsetInRegion(theirs);
    if (offset >= end || offset + size <= begin)
      continue;
    std::uint64_t meets = 0;
    for (const std::uint64_t mine : own)
      meets |= (mine - (offset + size)) & ((offset - access.size) - mine);
    lanes |= static_cast<LaneMask>(meets >> 63) << theirs;
  }
  return lanes;
}

void Store::undo(std::uint64_t offset, std::span<std::uint8_t> bytes) const {
  const std::uint8_t* old = replaced.data();
  for (const unsigned lane : Lanes(footprint.lanes)) {
    const std::uint64_t own = footprint.offsetInRegion(lane);
    for (std::uint64_t at = std::max(own, offset); at < std::min(own + access.size, offset + bytes.size()); ++at)
      bytes[at - offset] = old[at - own];
    old += access.size;
  }
}

Store& StoreHistory::add(Store store, const Store* before) {
  store.number = ++newest_;
  const std::uint64_t next = before != nullptr ? before->number : 0;
  // A store that leaves the window takes those that it has overwritten with it.
  if (newest_ > kStoreWindow)
    if (const auto gone = std::ranges::find(stores_, newest_ - kStoreWindow, &Store::number); gone != stores_.end())
      stores_.erase(stores_.begin(), gone + 1);
  if (before == nullptr)
    return stores_.emplace_back(std::move(store));
  const auto place = std::ranges::find(stores_, next, &Store::number);
  return *stores_.insert(place, std::move(store));
}

const Store* StoreHistory::find(std::uint64_t number) const {
  const auto found = std::ranges::find(stores_, number, &Store::number);
  return found != stores_.end() ? &*found : nullptr;
}

std::vector<StoreHistory::Overlap> StoreHistory::downToLastRival(const machine::Footprint& footprint,
                                                                 std::uint32_t size) {
  std::vector<Overlap> chain = overlaps(footprint, size, {});
  std::size_t count = 0;
  for (std::size_t i = 0;
       i < chain.size() && chain[i].store->hasBytesOf(footprint, size) && !chain[i].store->propagated; ++i) {
    const auto hasRival = [&](const Overlap& newer) {
      return std::ranges::count(newer.store->rivals, chain[i].store->number) != 0;
    };
    if (!std::all_of(chain.begin(), chain.begin() + i, hasRival))
      break;
    count = i + 1;
  }
  chain.resize(count);
  return chain;
}

std::vector<StoreHistory::Overlap> StoreHistory::overlaps(const machine::Footprint& footprint, std::uint32_t size,
                                                          const View& view) {
  const auto bounds = boundsOf(footprint, size);
  std::vector<Overlap> found;
  LaneMask open = footprint.lanes;
  for (auto store = stores_.rbegin(); store != stores_.rend() && open != 0; ++store) {
    const LaneMask lanes = isNear(*store, footprint.region, bounds) ? store->overlap(footprint, size) & open : 0;
    if (lanes == 0)
      continue;
    found.push_back({&*store, lanes});
    if (store->propagated || view.has(store->number))
      open &= ~lanes;
  }
  return found;
}

bool StoreHistory::mayHide(const machine::Footprint& footprint, std::uint32_t size, const View& view) const {
  const auto bounds = boundsOf(footprint, size);
  return std::ranges::any_of(stores_, [&](const Store& store) {
    return isNear(store, footprint.region, bounds) && !store.propagated &&
           (!view.has(store.number) || !store.rivals.empty());
  });
}

void StoreHistory::propagate(const machine::Region* region) {
  for (Store& store : stores_)
    store.propagated |= region == nullptr || store.footprint.region == region;
}

void StoreHistory::forget(const machine::Region& region) {
  for (Store& store : stores_)
    if (store.footprint.region == &region)
      store.footprint.region = nullptr;
}

} // namespace ptxi::schedule

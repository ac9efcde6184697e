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

void Store::describe(const machine::Warp& warp, const machine::Op& at, const machine::Access& how,
                     const machine::Footprint& where) {
  op = &at;
  by = Position::of(warp);
  access = how;
  footprint = where;
  std::tie(begin, end) = boundsOf(where, how.size);
  where.copyBytes(how.size, replaced);
  // A stale value would not be known to be undefined, so such a store hides from nobody.
  propagated = false;
  for (const unsigned lane : Lanes(where.defined != nullptr ? where.lanes : 0)) {
    const std::uint8_t* defined = where.defined + where.offsets[lane];
    propagated |= std::any_of(defined, defined + how.size, [](std::uint8_t bits) { return bits != 0xff; });
  }
}

LaneMask Store::overlap(const machine::Footprint& other, std::uint32_t size) const {
  LaneMask lanes = 0;
  for (const unsigned theirs : Lanes(other.lanes)) {
    const std::uint64_t offset = other.offsetInRegion(theirs);
    if (offset >= end || offset + size <= begin)
      continue;
    for (const unsigned mine : Lanes(footprint.lanes))
      if (const std::uint64_t own = footprint.offsetInRegion(mine); own < offset + size && offset < own + access.size) {
        lanes |= laneBit(theirs);
        break;
      }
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

Store& StoreHistory::add(Store& store) {
  store.number = ++newest_;
  stores_.push_back(std::move(store));
  store = {};
  if (stores_.size() > kStoreWindow) {
    store = std::move(stores_.front());
    stores_.pop_front();
  }
  return stores_.back();
}

const Store* StoreHistory::find(std::uint64_t number) const {
  return number != 0 && newest_ - number < stores_.size() ? &stores_[stores_.size() - 1 - (newest_ - number)] : nullptr;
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
    return isNear(store, footprint.region, bounds) && !store.propagated && !view.has(store.number);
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

#include "check/race/global_regions.h"

namespace ptxi::check {

GlobalRegion& GlobalRegions::of(const CurrentAccess& current) {
  const machine::Region& region = *current.footprint.region;
  const std::lock_guard lock(mutex_);
  const auto [entry, added] = regions_.try_emplace(&region, region.base % kLineBytes + region.allocatedSize);
  GlobalRegion& state = entry->second;
  if (added && !targets_.contains(region)) {
    state.spared = GlobalRegion::Spared::Loads;
  } else if (added && getsOnlyTheLikeOf(current)) {
    state.spared = GlobalRegion::Spared::StrongAccesses;
    state.strongSize = current.access.size;
  }
  return state;
}

bool GlobalRegions::getsOnlyTheLikeOf(const CurrentAccess& current) {
  // A smaller launch is checked sooner than its code is analysed.
  constexpr std::uint64_t kFewestThreads = 8192;
  // The rules for volatile data ask the history about flags, and the device's free counts as a store.
  if (!isStrongForAll(current.access) || grid_.size.volume() * grid_.blockSize.volume() < kFewestThreads ||
      sites_.exchangesVolatileData() || current.footprint.region->kind == machine::Region::Kind::Heap)
    return false;
  if (!uses_)
    uses_ = analysis::bufferUsesOf(grid_);
  return llvm::all_of(*uses_, [&](const analysis::BufferUse& use) {
    const std::optional<machine::Access> access = plainAccessOf(*use.op);
    return !use.mayTouch(*current.footprint.region) ||
           (access && isStrongForAll(*access) && access->size == current.access.size);
  });
}

} // namespace ptxi::check

#include "check/race/global_regions.h"

namespace ptxi::check {

namespace {

/// Whether the access is morally strong with all others like it that have its size. Volatile stores within a warp are
/// not.
bool isStrongForAll(const machine::Access& access) {
  return access.order == machine::Order::Volatile
             ? access.kind == machine::AccessKind::Load
             : access.order != machine::Order::Weak && access.scope >= machine::Scope::Device;
}

/// What a weak store of one element writes, if that is the same throughout the launch.
std::optional<std::uint64_t> constantOf(const machine::Warp& warp, const machine::Op& op,
                                        const machine::Access& access) {
  if (access.kind != machine::AccessKind::Store || access.order != machine::Order::Weak || op.sources().size() != 2)
    return std::nullopt;
  const machine::Slot& value = op.src[1];
  const auto makesValue = [&](const machine::Op* each) { return each->dst[0].offset == value.offset; };
  const bool isConstant =
      value.bank == machine::Bank::Constant ||
      (value.bank == machine::Bank::Block && llvm::any_of(warp.grid->kernel->onceForLaunch, makesValue));
  return isConstant ? std::optional(warp.read(value, 0)) : std::nullopt;
}

} // namespace

bool GlobalRegion::spares(Spared kind, const CurrentAccess& current) const {
  if (kind == Spared::StoresOfOneValue)
    return sparedStores.contains(&current.op);
  return isStrongForAll(current.access) && current.access.size == strongSize;
}

GlobalRegion& GlobalRegions::of(const CurrentAccess& current) {
  const machine::Region& region = *current.footprint.region;
  const std::lock_guard lock(mutex_);
  const auto [entry, added] = regions_.try_emplace(&region, region.base % kLineBytes + region.allocatedSize);
  GlobalRegion& state = entry->second;
  if (!added)
    return state;
  state.strongSize = current.access.size;
  if (!targets_.contains(region)) {
    state.spared = GlobalRegion::Spared::Loads;
  } else if (isStrongForAll(current.access)) {
    // The rules for volatile data ask the history about flags.
    const auto isAlike = [](const machine::Op& /*op*/, const machine::Access& access) {
      return isStrongForAll(access);
    };
    if (!sites_.exchangesVolatileData() && getsOnly(current, isAlike))
      state.spared = GlobalRegion::Spared::StrongAccesses;
  } else if (const auto value = constantOf(current.warp, current.op, current.access)) {
    const auto isAlike = [&](const machine::Op& op, const machine::Access& access) {
      state.sparedStores.insert(&op);
      return constantOf(current.warp, op, access) == value;
    };
    if (getsOnly(current, isAlike))
      state.spared = GlobalRegion::Spared::StoresOfOneValue;
  }
  return state;
}

bool GlobalRegions::getsOnly(const CurrentAccess& current, IsAlike isAlike) {
  // A smaller launch is checked sooner than its code is analysed.
  constexpr std::uint64_t kFewestThreads = 8192;
  // The device's free counts as a store.
  if (grid_.size.volume() * grid_.blockSize.volume() < kFewestThreads ||
      current.footprint.region->kind == machine::Region::Kind::Heap)
    return false;
  if (!uses_)
    uses_ = analysis::bufferUsesOf(grid_);
  return llvm::all_of(*uses_, [&](const analysis::BufferUse& use) {
    const std::optional<machine::Access> access = plainAccessOf(*use.op);
    return !use.mayTouch(*current.footprint.region) ||
           (access && access->size == current.access.size && isAlike(*use.op, *access));
  });
}

} // namespace ptxi::check

#include "machine/memory/extent.h"

#include "findings/rules/memory.h"
#include "machine/grid.h"
#include "machine/report.h"
#include "support/setting.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::machine {
namespace {

using ir::Space;

/// How far outside a shared or local variable an address may be and still be taken to mean it.
constexpr Address kNearby = 64 << 10;

Address distanceTo(Address base, std::uint64_t size, Address address) {
  return address < base ? base - address : (address - base < size ? 0 : address - base - size + 1);
}

/// Of items in ascending order, the one whose region is closest.
template <class Items, class RegionOf>
auto* closestOf(Items& items, Address address, RegionOf regionOf) {
  auto after = std::upper_bound(items.begin(), items.end(), address,
                                [&](Address at, const auto& item) { return at < regionOf(item).base; });
  const auto distance = [&](auto item) { return distanceTo(regionOf(*item).base, regionOf(*item).size, address); };
  if (after != items.begin() && (after == items.end() || distance(after - 1) <= distance(after)))
    --after;
  return after != items.end() && distance(after) <= kNearby ? &*after : nullptr;
}

Extent wholeRegion(const Warp& warp, Region* region) {
  if (region == nullptr)
    return {};
  return {.region = region,
          .base = region->base,
          .genericBase = region->base,
          .bytes = region->bytes,
          .defined = warp.tracksDefinedness ? region->defined.load() : nullptr};
}

Extent sharedExtent(Warp& warp, Space space, Address address) {
  const Address rank = (address - kSharedWindow) >> kClusterRankShift;
  std::deque<Block>& blocks = warp.block->cluster->blocks;
  // A plain offset, as in a matrix descriptor, means the block's own memory.
  const bool plainOffset = space == Space::Shared && rank == 0;
  if (rank >= blocks.size() || (space == Space::Shared && !plainOffset && rank != warp.block->rank))
    return {};
  Block& block = plainOffset ? *warp.block : blocks[rank];
  const Address shift = plainOffset ? block.sharedBase() : 0;
  Extent extent =
      wholeRegion(warp, closestOf(
                            block.shared, address + shift, [](const Region& each) -> auto& { return each; }));
  extent.base -= shift;
  return extent;
}

Extent laneExtent(const Frame& frame, const Region& region, LaneBytes& memory, std::uint32_t storage) {
  const Address base = kLocalWindow + frame.localBase + region.base;
  // Nothing writes through the region of a local variable: its bytes are the frame's.
  return {.region = const_cast<Region*>(&region),
          .base = base,
          .genericBase = base,
          .bytes = memory.bytes.data() + storage,
          .defined = memory.defined.empty() ? nullptr : memory.defined.data() + storage,
          .laneStride = std::max<std::uint32_t>(region.size, 1)};
}

Extent localExtent(Frame& innermost, Address address, unsigned lane) {
  Frame* frame = &innermost;
  while (frame->caller != nullptr && address < frame->localBase)
    frame = frame->caller;
  if (address < frame->localBase)
    return {};
  const Address offset = address - frame->localBase;
  if (offset >= frame->routine->localSpan)
    for (auto each = frame->allocations.rbegin(); each != frame->allocations.rend(); ++each)
      if (hasLane((*each)->lanes, lane) && offset >= (*each)->region.base)
        return laneExtent(*frame, (*each)->region, (*each)->memory, 0);
  const LocalVariable* local = closestOf(
      frame->routine->locals, offset, [](const LocalVariable& each) -> auto& { return each.region; });
  if (local == nullptr)
    return {};
  Extent extent = laneExtent(*frame, local->region, frame->locals, local->storage);
  extent.own = frame == &innermost ? local : nullptr;
  return extent;
}

std::string describeAccess(const Access& access) {
  constexpr std::array<std::string_view, 3> kVerbs = {"load", "store", "atomic access"};
  return concat(kVerbs[static_cast<std::size_t>(access.kind)], " of ", counted(access.size, "byte"));
}

findings::BadAccess badAccess(const Access& access, std::optional<std::int64_t> offset) {
  return {operationOf(access.kind), access.size, offset};
}

std::string describePlace(const Extent& extent, Address address) {
  return concat("offset ", static_cast<std::int64_t>(address - extent.base), " of ", extent.region->describe());
}

Note explainWildAddress(const Access& access, Address address) {
  constexpr Address kNullPage = 1 << 16;
  if (!hasShortAddresses(access.space) && address < kNullPage)
    return remark("it is a null pointer, or an address in another space that cvta has not made generic");
  if (access.space == Space::Global && spaceOf(address) != Space::Global)
    return remark(concat("it is a generic address of ", ir::nameOf(spaceOf(address)), " memory; leave out .global"));
  return remark("no variable or allocation is near that address");
}

} // namespace

Extent extentNear(Warp& warp, Frame& frame, Space space, Address address, unsigned lane) {
  const Address generic = address + windowOf(space);
  Extent extent;
  Address shift = windowOf(space);
  switch (space == Space::Generic ? spaceOf(generic) : space) {
  case Space::Shared:
  case Space::SharedCluster: extent = sharedExtent(warp, space, generic); break;
  case Space::Local: extent = localExtent(frame, generic - kLocalWindow, lane); break;
  case Space::Param:
    if (generic - kParamWindow < kStackBase) {
      extent = wholeRegion(warp, &warp.grid->parameters);
    } else {
      extent = localExtent(frame, generic - kParamWindow, lane);
      shift += kLocalWindow - kParamWindow;
    }
    break;
  default:
    if (space != Space::Global || spaceOf(generic) == Space::Global)
      extent = wholeRegion(warp, warp.grid->memory->nearest(generic));
  }
  extent.base -= shift;
  return extent;
}

void reportOutOfBounds(Warp& warp, const Op& op, const Access& access, const Extent& extent, Address address,
                       LaneMask lanes) {
  if (!extent)
    return report(warp, {findings::kMemoryRules["wild-address"], op, lanes}, [&](findings::Finding& finding) {
      finding.payload = badAccess(access, std::nullopt);
      finding.message =
          concat(describeAccess(access), " at the wild ", ir::nameOf(access.space), " address ", hex(address));
      finding.notes = {explainWildAddress(access, address)};
    });
  const Region& region = *extent.region;
  const findings::Rule& rule =
      region.freed ? findings::kMemoryRules["use-after-free"] : findings::kMemoryRules["access-out-of-bounds"];
  report(warp, {rule, op, lanes, nullptr, &region}, [&](findings::Finding& finding) {
    finding.payload = badAccess(access, address - extent.base);
    finding.message = concat(describeAccess(access), " at ", describePlace(extent, address), ", which ",
                             region.freed ? "has been freed" : concat("has ", counted(region.size, "byte")));
    if (const Location freed = region.whereFreed(); freed.line != 0)
      finding.notes.push_back({freed, "it was freed here"});
    if (region.allocatedAt.line != 0)
      finding.notes.push_back({region.allocatedAt, "it was allocated here"});
    if (region.size == 0 && region.space == Space::Shared)
      finding.notes.push_back(remark("dynamic shared memory gets its size from the launch", Setting::SharedBytes));
    else if (!region.freed)
      finding.notes.push_back(remark("a GPU would use whatever lies there; check the index, or guard the access"));
  });
}

bool checkPermitted(Warp& warp, const Op& op, const Access& access, const Extent& extent, LaneMask lanes) {
  const Region& region = *extent.region;
  const bool readOnly = region.readOnly || region.space == Space::Const || &region == &warp.grid->parameters;
  const findings::Rule* rule = &findings::kMemoryRules["forbidden-access"];
  std::string_view reason;
  if (access.kind != AccessKind::Load && readOnly) {
    reason = "which is read-only";
  } else if (access.kind == AccessKind::Atomic && extent.laneStride != 0) {
    reason = "but atomics exist only for global and shared memory";
  } else if (region.block != nullptr && region.block != warp.block && region.block->exited()) {
    rule = &findings::kMemoryRules["exited-block-access"];
    reason = "whose block has exited; a cluster barrier before the exit keeps its memory alive";
  } else {
    return true;
  }
  report(warp, {*rule, op, lanes, nullptr, &region}, [&](findings::Finding& finding) {
    finding.message = concat(describeAccess(access), " in ", region.describe(), ", ", reason);
    finding.payload = badAccess(access, std::nullopt);
  });
  return false;
}

void reportMisaligned(Warp& warp, const Op& op, const Access& access, const Extent& extent, Address address,
                      LaneMask lanes, std::uint32_t alignment) {
  report(warp, {findings::kMemoryRules["misaligned-address"], op, lanes, nullptr, extent.region},
         [&](findings::Finding& finding) {
           finding.payload = badAccess(access, address - extent.base);
           finding.message = concat(describeAccess(access), " at ", describePlace(extent, address),
                                    ", which is not a multiple of ", alignment);
           finding.notes = {
               remark("an address must be a multiple of the access's size, which for a vector is that of all "
                      "its elements")};
         });
}

} // namespace ptxi::machine

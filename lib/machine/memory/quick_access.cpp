#include "machine/memory/quick_access.h"

#include "machine/memory/extent.h"
#include "support/processor.h"

namespace ptxi::machine {
namespace {

/// Offsets from here up are never quick, so this bit shows in the difference from a smaller limit.
constexpr std::uint32_t kFarBit = 1U << 31;

/// Fills in the lanes' offsets, of which the far ones keep only kFarBit for certain.
void findOffsets(const Warp& warp, const Slot& slot, Address shift, bool wraps, Footprint& footprint) {
  const std::uint32_t far = wraps ? 0 : kFarBit;
  if (slot.kind == RowKind::Word) {
    const auto* row = warp.row<std::uint32_t>(slot);
    PTXI_INDEPENDENT_LANES
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      footprint.offsets[lane] = (row[lane] + static_cast<std::uint32_t>(shift)) | far;
    return;
  }
  const auto* row = warp.row<std::uint64_t>(slot);
  PTXI_INDEPENDENT_LANES
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    const Address offset = row[lane] + shift;
    footprint.offsets[lane] =
        static_cast<std::uint32_t>(offset) | (static_cast<std::uint32_t>(offset >> 32) != 0 ? far : 0);
  }
}

/// Whether the offsets of the footprint's lanes are `stride` apart.
bool areSpacedBy(const Footprint& footprint, std::uint32_t stride) {
  const unsigned lowest = lowestLane(footprint.lanes);
  const unsigned highest = std::bit_width(footprint.lanes | 1) - 1;
  const std::uint32_t start = footprint.offsets[lowest] - lowest * stride;
  if (footprint.offsets[highest] != start + highest * stride)
    return false;
  std::uint32_t differences = 0;
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    differences |=
        (footprint.offsets[lane] ^ (start + lane * stride)) & laneSelector<std::uint32_t>(footprint.lanes, lane);
  return differences == 0;
}

/// Finds the pattern of the offsets, makes those of the other lanes harmless, and says whether all are aligned and no
/// greater than `last`.
bool classify(Footprint& footprint, std::uint32_t size, std::uint32_t last) {
  if (const LaneMask lanes = footprint.lanes; lanes != kAllLanes) {
    const std::uint32_t first = footprint.offsets[lowestLane(lanes)];
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      footprint.offsets[lane] = (lanes & kLaneBits[lane]) != 0 ? footprint.offsets[lane] : first;
  }
  // `last` is aligned too, so the differences have the offsets' low bits clear if and only if those are.
  std::uint32_t bits = 0;
  for (const std::uint32_t offset : footprint.offsets)
    bits |= offset | (last - offset);
  footprint.contiguous = areSpacedBy(footprint, size);
  footprint.uniform = !footprint.contiguous && areSpacedBy(footprint, 0);
  return (bits & (kFarBit | (size - 1))) == 0;
}

/// Does the work of findOffsets and classify for lanes that have one address, as when a warp's leader stores its
/// result.
bool placeAlike(const Warp& warp, const Slot& slot, Address shift, bool wraps, std::uint32_t size, std::uint32_t last,
                Footprint& footprint) {
  const unsigned lane = lowestLane(footprint.lanes);
  const Address address =
      slot.kind == RowKind::Word ? warp.row<std::uint32_t>(slot)[lane] : warp.row<Address>(slot)[lane];
  const Address offset = (address + shift) & (wraps ? kWindowSize - 1 : ~Address{0});
  footprint.offsets.fill(offset);
  footprint.contiguous = (footprint.lanes & (footprint.lanes - 1)) == 0;
  footprint.uniform = true;
  return offset <= last && (offset & (size - 1)) == 0;
}

bool placeEach(const Warp& warp, const Slot& slot, Address shift, bool wraps, std::uint32_t size, std::uint32_t last,
               Footprint& footprint) {
  findOffsets(warp, slot, shift, wraps, footprint);
  return classify(footprint, size, last);
}

/// The region that the op touched last, which may be none.
inline Extent rememberedExtent(const Warp& warp, const Op& op) {
  const Site& site = warp.sites[op.site];
  Region* region = site.region;
  if (region == nullptr)
    return {};
  if (region->bytes != nullptr) [[likely]]
    return {region, site.base, region->base, region->bytes, definednessIn(warp, *region)};
  Frame& frame = *warp.frame;
  return {region,
          frame.localBase + site.base,
          kLocalWindow + frame.localBase + region->base,
          frame.locals.bytes.data() + site.storage,
          warp.tracksDefinedness ? frame.locals.defined.data() + site.storage : nullptr,
          static_cast<std::uint32_t>(region->size)};
}

template <auto Place>
inline bool placeIn(const Extent& extent, const Warp& warp, const Op& op, LaneMask lanes, Footprint& footprint) {
  if (!extent)
    return false;
  const auto access = unpackFlags<Access>(op.flags);
  const std::uint32_t size = std::min<std::uint64_t>(extent.region->size, kFarBit);
  const std::uint32_t last = (size - access.size) & ~(access.size - 1);
  footprint.lanes = lanes;
  if (size < access.size || (extent.base & (access.size - 1)) != 0 ||
      !Place(warp, op.src[0], op.offset - extent.base, hasShortAddresses(access.space), access.size, last, footprint))
    return false;

  footprint.inQuarters = false;
  footprint.region = extent.region;
  footprint.bytes = extent.bytes;
  footprint.defined = extent.defined;
  footprint.origin = 0;
  footprint.laneStride = extent.laneStride;
  footprint.base = extent.genericBase;
  if (extent.laneStride != 0) [[unlikely]] {
    footprint.contiguous = extent.laneStride == access.size;
    footprint.uniform = false;
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      footprint.offsets[lane] += lane * extent.laneStride;
  }
  return true;
}

/// A site cannot remember a variable of a calling frame, which is where most pointers lead in code from `nvcc -G`.
[[gnu::noinline]] Extent callersExtent(Warp& warp, const Op& op, unsigned lane) {
  const auto access = unpackFlags<Access>(op.flags);
  const Address address = warp.read(op.src[0], lane) + op.offset;
  const bool local = access.space == ir::Space::Generic ? spaceOf(address) == ir::Space::Local
                                                        : access.space == ir::Space::Local && address < kWindowSize;
  if (!local || access.kind == AccessKind::Atomic)
    return {};
  const Extent extent = extentNear(warp, *warp.frame, access.space, address, lane);
  return extent.own == nullptr ? extent : Extent{};
}

template <auto Place>
inline bool findFootprint(Warp& warp, const Op& op, LaneMask lanes, Footprint& footprint) {
  if ((undefinedLanes(*warp.frame, op.src[0]) & lanes) != 0)
    return false;
  return placeIn<Place>(rememberedExtent(warp, op), warp, op, lanes, footprint) ||
         (warp.frame->caller != nullptr &&
          placeIn<Place>(callersExtent(warp, op, lowestLane(lanes)), warp, op, lanes, footprint));
}

} // namespace

namespace detail {

[[gnu::flatten]] bool placeAnyLanes(Warp& warp, const Op& op, LaneMask lanes, Footprint& footprint) {
  return findFootprint<placeEach>(warp, op, lanes, footprint);
}

PTXI_AVX2 bool placeAnyLanesWithAvx2(Warp& warp, const Op& op, LaneMask lanes, Footprint& footprint) {
  return findFootprint<placeEach>(warp, op, lanes, footprint);
}

[[gnu::flatten]] bool placeOneAddress(Warp& warp, const Op& op, LaneMask lanes, Footprint& footprint) {
  return findFootprint<placeAlike>(warp, op, lanes, footprint);
}

PTXI_AVX2 bool placeOneAddressWithAvx2(Warp& warp, const Op& op, LaneMask lanes, Footprint& footprint) {
  return findFootprint<placeAlike>(warp, op, lanes, footprint);
}

} // namespace detail
} // namespace ptxi::machine

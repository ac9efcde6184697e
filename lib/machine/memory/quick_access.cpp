#include "machine/memory/quick_access.h"

#include "support/processor.h"

#if defined(__x86_64__)
#include "machine/memory/quick_access_avx2.h"
#endif

namespace ptxi::machine {
namespace {

using detail::kFarBit;
using detail::Placing;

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

bool placePlainly(const Warp& warp, const Slot& slot, const Placing& how, Footprint& footprint) {
  bool fits = false;
  // The lanes have one address when a warp's leader stores its result, say.
  if (std::has_single_bit(footprint.lanes) || isUniform(slot)) {
    const Address offset = how.offsetOf(warp, slot, lowestLane(footprint.lanes));
    footprint.offsets.fill(offset);
    footprint.contiguous = std::has_single_bit(footprint.lanes);
    footprint.uniform = true;
    fits = offset <= how.last && (offset & (how.size - 1)) == 0;
  } else {
    findOffsets(warp, slot, how.shift, how.wraps, footprint);
    fits = classify(footprint, how.size, how.last);
  }
  for (unsigned lane = 0; how.laneStride != 0 && lane < kWarpSize; ++lane)
    footprint.offsets[lane] += lane * how.laneStride;
  return fits;
}

#if defined(__x86_64__)
[[gnu::noinline]] PTXI_AVX2 bool placeInWithAvx2(const Extent& extent, const Warp& warp, const AddressOperand& address,
                                                 LaneMask lanes, std::uint32_t size, Footprint& footprint) {
  return detail::placeIn<detail::placeWithAvx2<true>>(extent, warp, address, lanes, size, footprint);
}
#endif

bool placeOnHost(const Extent& extent, const Warp& warp, const AddressOperand& address, LaneMask lanes,
                 std::uint32_t size, Footprint& footprint) {
#if defined(__x86_64__)
  if (warp.usesAvx2)
    return placeInWithAvx2(extent, warp, address, lanes, size, footprint);
#endif
  return detail::placeIn<placePlainly>(extent, warp, address, lanes, size, footprint);
}

/// A site cannot remember a variable of a calling frame, which is where most pointers lead in code from `nvcc -G`.
[[gnu::noinline]] bool placeInCaller(Warp& warp, const Op& op, LaneMask lanes, Footprint& footprint) {
  const auto access = unpackFlags<Access>(op.flags);
  const unsigned lane = lowestLane(lanes);
  const Address address = warp.read(op.src[0], lane) + op.offset;
  const bool local = access.space == ir::Space::Generic ? spaceOf(address) == ir::Space::Local
                                                        : access.space == ir::Space::Local && address < kWindowSize;
  if (!local || access.kind == AccessKind::Atomic)
    return false;
  const Extent extent = extentNear(warp, *warp.frame, access.space, address, lane);
  return extent.own == nullptr && placeOnHost(extent, warp, detail::addressOf(op), lanes, access.size, footprint);
}

} // namespace

bool quickFootprint(Warp& warp, const Op& op, LaneMask lanes, Footprint& footprint) {
  if ((undefinedLanes(*warp.frame, op.src[0]) & lanes) != 0)
    return false;
  return placeOnHost(detail::rememberedExtent(warp, op), warp, detail::addressOf(op), lanes,
                     unpackFlags<Access>(op.flags).size, footprint) ||
         (warp.frame->caller != nullptr && placeInCaller(warp, op, lanes, footprint));
}

bool quickFootprintAt(Warp& warp, const AddressOperand& address, std::uint32_t size, LaneMask lanes,
                      Footprint& footprint) {
  if ((undefinedLanes(*warp.frame, address.base) & lanes) != 0)
    return false;
  const unsigned lane = lowestLane(lanes);
  const Address first = (warp.read(address.base, lane) + address.offset) & addressMaskOf(address.space);
  const Extent extent = extentNear(warp, *warp.frame, address.space, first, lane);
  return placeOnHost(extent, warp, address, lanes, size, footprint);
}

} // namespace ptxi::machine

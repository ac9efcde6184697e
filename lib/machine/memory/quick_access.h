#pragma once

#include "machine/memory/access.h"
#include "machine/memory/extent.h"

// The common case of a memory instruction: every lane falls, aligned, into the region that the op touched last time.
// Everything else, errors included, is left to machine/memory/access.h.
namespace ptxi::machine {

/// The definedness of a region, or null if there is none to keep.
inline std::uint8_t* definednessIn(const Warp& warp, const Region& region) {
  return warp.tracksDefinedness ? region.defined.load(std::memory_order_acquire) : nullptr;
}

/// `[base+offset]` in `space`.
struct AddressOperand {
  const Slot& base;
  std::int64_t offset;
  ir::Space space;
};

namespace detail {

/// Offsets from here up are never quick, so this bit shows in the difference from a smaller limit.
inline constexpr std::uint32_t kFarBit = 1U << 31;

/// How the addresses of an op become offsets in a region.
struct Placing {
  Address offsetOf(const Warp& warp, const Slot& slot, unsigned lane) const {
    const Address address =
        slot.kind == RowKind::Word ? warp.row<std::uint32_t>(slot)[lane] : warp.row<Address>(slot)[lane];
    return (address + shift) & (wraps ? kWindowSize - 1 : ~Address{0});
  }

  Address shift;
  bool wraps;
  std::uint32_t size;
  /// The greatest offset that is aligned and in bounds.
  std::uint32_t last;
  std::uint32_t laneStride;
};

/// The region that the op touched last, which may be none.
template <bool Instrumented = true>
inline Extent rememberedExtent(const Warp& warp, const Op& op) {
  const Site& site = warp.sites[op.site];
  Region* region = site.region;
  if (region == nullptr)
    return {};
  if (region->bytes != nullptr) [[likely]]
    return {region, site.base, region->base, region->bytes, Instrumented ? definednessIn(warp, *region) : nullptr};
  Frame& frame = *warp.frame;
  return {region,
          frame.localBase + site.base,
          kLocalWindow + frame.localBase + region->base,
          frame.locals.bytes.data() + site.storage,
          Instrumented && warp.tracksDefinedness ? frame.locals.defined.data() + site.storage : nullptr,
          static_cast<std::uint32_t>(region->size)};
}

/// For an op whose address is its first source, and whose flags are an Access.
inline AddressOperand addressOf(const Op& op) { return {op.src[0], op.offset, unpackFlags<Access>(op.flags).space}; }

/// `Place` fills in the offsets and their pattern, and says whether all are aligned and in bounds.
template <auto Place>
inline bool placeIn(const Extent& extent, const Warp& warp, const AddressOperand& address, LaneMask lanes,
                    std::uint32_t size, Footprint& footprint) {
  if (!extent)
    return false;
  const std::uint32_t room = std::min<std::uint64_t>(extent.region->size, kFarBit);
  const Placing how = {address.offset - extent.base, hasShortAddresses(address.space), size,
                       (room - size) & ~(size - 1), extent.laneStride};
  footprint.lanes = lanes;
  if (room < size || (extent.base & (size - 1)) != 0 || !Place(warp, address.base, how, footprint))
    return false;
  footprint.inQuarters = false;
  footprint.region = extent.region;
  footprint.bytes = extent.bytes;
  footprint.defined = extent.defined;
  footprint.origin = 0;
  footprint.laneStride = extent.laneStride;
  footprint.base = extent.genericBase;
  if (extent.laneStride != 0) {
    footprint.contiguous = extent.laneStride == size;
    footprint.uniform = false;
  }
  return true;
}

} // namespace detail

/// The footprint of an op whose address is its first source, and whose flags are an Access. False if this is not the
/// common case.
bool quickFootprint(Warp& warp, const Op& op, LaneMask lanes, Footprint& footprint);
/// The same for an op with several addresses, in whatever region the lowest lane finds. `size` is a power of two.
bool quickFootprintAt(Warp& warp, const AddressOperand& address, std::uint32_t size, LaneMask lanes,
                      Footprint& footprint);

template <class T>
inline T loadValue(const std::uint8_t* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(T));
  return value;
}

template <class T>
inline void storeValue(std::uint8_t* bytes, T value) {
  std::memcpy(bytes, &value, sizeof(T));
}

/// Whether the footprint is the whole warp's, in one piece.
inline bool isDense(const Footprint& footprint) { return footprint.contiguous && footprint.lanes == kAllLanes; }

/// Calls `visit` for the lanes in StoringOrder.
template <class Visit>
inline void forEachStoringLane(LaneMask lanes, Visit visit) {
  if (lanes == kAllLanes) {
#pragma GCC unroll 8
    for (unsigned lane = kWarpSize; lane != 0; --lane)
      visit(lane - 1);
  } else {
    for (const unsigned lane : StoringOrder(lanes))
      visit(lane);
  }
}

/// After a warp's `span` bytes the next warps will most likely touch what follows, and they come too slowly for the
/// host to see a stream in that.
inline void prefetchAhead(const std::uint8_t* bytes, std::size_t span) {
  const std::uintptr_t ahead = reinterpret_cast<std::uintptr_t>(bytes) + std::max<std::size_t>(1024, 4 * span);
  for (std::size_t line = 0; line < span; line += 64)
    __builtin_prefetch(reinterpret_cast<const void*>(ahead + line)); // NOLINT(performance-no-int-to-ptr)
}

/// Whether all bits of each lane's `Size` bytes are defined.
template <unsigned Size>
inline bool allDefined(const Footprint& footprint) {
  if (footprint.defined == nullptr)
    return true;
  std::uint64_t missing = 0;
  const auto look = [&](std::size_t offset) {
    for (unsigned i = 0; i < Size; i += 8) {
      std::uint64_t bits = 0;
      std::memcpy(&bits, footprint.defined + offset + i, std::min(Size, 8U));
      missing |= ~bits;
    }
  };
  if (isDense(footprint)) {
    for (unsigned i = 0; i < kWarpSize * Size; i += 8)
      missing |= ~loadValue<std::uint64_t>(footprint.defined + footprint.offsets[0] + i);
    return missing == 0;
  }
  if (footprint.uniform)
    look(footprint.offsets[0]);
  else
    forEachLane(footprint.lanes, [&](unsigned lane) { look(footprint.offsets[lane]); });
  return (missing & lowBits(8 * Size)) == 0;
}

/// Marks `Size` bytes of each lane as defined.
template <unsigned Size>
inline void defineAll(const Footprint& footprint) {
  std::uint8_t* __restrict defined = footprint.defined;
  if (defined != nullptr && isDense(footprint))
    std::memset(defined + footprint.offsets[0], 0xff, kWarpSize * Size);
  else if (defined != nullptr)
    forEachLane(footprint.lanes, [&](unsigned lane) { std::memset(defined + footprint.offsets[lane], 0xff, Size); });
}

} // namespace ptxi::machine

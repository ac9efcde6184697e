#pragma once

#include "machine/memory/quick_access.h"
#include "support/processor.h"

#include <immintrin.h>

// The common case of machine/memory/quick_access.h again, for x86 hosts with AVX-512, where the offsets of a whole warp
// fit into two registers.
namespace ptxi::machine {

inline constexpr unsigned kHalfLanes = kWarpSize / 2;

/// Where the lanes of an access lie. All are in bounds and aligned.
struct Spread {
  /// Those of the other lanes are in bounds too.
  __m512i offsets[2];
  LaneMask lanes;
  /// As in a Footprint.
  bool contiguous;
  bool uniform;
  /// The offset of the lowest lane.
  std::uint32_t first;
  Region* region;
  std::uint8_t* bytes;
  std::uint8_t* defined;
  std::uint32_t laneStride;

  __mmask16 half(unsigned index) const { return lanes >> index * kHalfLanes; }
};

/// 0, `step`, 2 * `step` and so on, from `start` steps in.
PTXI_AVX512 inline __m512i steps(std::uint32_t step, std::uint32_t start = 0) {
  return reinterpret_cast<__m512i>((__v16su{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} + start) * step);
}

/// Element 0 or 1 of each pair of `Word`, from two vectors into one.
template <class Word>
PTXI_AVX512 inline __m512i fromPairs(__m512i low, __m512i high, unsigned element) {
  if constexpr (sizeof(Word) == 4)
    return _mm512_permutex2var_epi32(low, _mm512_add_epi32(steps(2), _mm512_set1_epi32(element)), high);
  else
    return _mm512_permutex2var_epi64(
        low, _mm512_add_epi64(_mm512_setr_epi64(0, 2, 4, 6, 8, 10, 12, 14), _mm512_set1_epi64(element)), high);
}

namespace detail {

/// Adds `shift` to the addresses in a row. Returns false if the sum of any lane needs more than 32 bits.
PTXI_AVX512 inline bool findOffsets(const Warp& warp, const Slot& slot, Address shift, bool wraps, Spread& spread) {
  const auto* row = warp.row<__m512i>(slot);
  const unsigned lowest = lowestLane(spread.lanes);
  if (slot.kind == RowKind::Word) {
    spread.first = warp.row<std::uint32_t>(slot)[lowest] + shift;
    for (unsigned half = 0; half < 2; ++half)
      spread.offsets[half] = _mm512_add_epi32(row[half], _mm512_set1_epi32(static_cast<int>(shift)));
    return wraps;
  }
  spread.first = warp.row<Address>(slot)[lowest] + shift;
  __mmask16 far[2];
  for (std::size_t half = 0; half < 2; ++half) {
    const __m512i low = _mm512_add_epi64(row[2 * half], _mm512_set1_epi64(static_cast<std::int64_t>(shift)));
    const __m512i high = _mm512_add_epi64(row[2 * half + 1], _mm512_set1_epi64(static_cast<std::int64_t>(shift)));
    const __m512i above = fromPairs<std::uint32_t>(low, high, 1);
    spread.offsets[half] = fromPairs<std::uint32_t>(low, high, 0);
    far[half] = _mm512_mask_test_epi32_mask(spread.half(half), above, above);
  }
  return wraps || _kortestz_mask16_u8(far[0], far[1]) != 0;
}

/// Whether the offsets of the spread's lanes are `stride` apart.
PTXI_AVX512 inline bool areSpacedBy(const Spread& spread, std::uint32_t stride) {
  const __m512i start = _mm512_set1_epi32(static_cast<int>(spread.first - lowestLane(spread.lanes) * stride));
  __mmask16 strays[2];
  for (unsigned half = 0; half < 2; ++half)
    strays[half] = _mm512_mask_cmpneq_epi32_mask(spread.half(half), spread.offsets[half],
                                                 _mm512_add_epi32(start, steps(stride, half * kHalfLanes)));
  return _kortestz_mask16_u8(strays[0], strays[1]) != 0;
}

/// Finds the pattern of the offsets, makes those of the other lanes harmless, and says whether all are aligned and no
/// greater than `last`.
template <unsigned Size>
PTXI_AVX512 inline bool classify(Spread& spread, std::uint32_t last) {
  const LaneMask lanes = spread.lanes;
  for (unsigned half = 0; half < 2; ++half)
    spread.offsets[half] = _mm512_mask_mov_epi32(_mm512_set1_epi32(static_cast<int>(spread.first)), spread.half(half),
                                                 spread.offsets[half]);
  spread.contiguous = areSpacedBy(spread, Size);
  spread.uniform = spread.contiguous ? std::has_single_bit(lanes) : areSpacedBy(spread, 0);
  if (spread.contiguous || spread.uniform) {
    const std::uint64_t span = spread.uniform ? 0 : (std::bit_width(lanes) - 1 - lowestLane(lanes)) * Size;
    return spread.first % Size == 0 && spread.first + span <= last;
  }
  const __mmask16 beyond = _mm512_cmpgt_epu32_mask(_mm512_max_epu32(spread.offsets[0], spread.offsets[1]),
                                                   _mm512_set1_epi32(static_cast<int>(last)));
  const __mmask16 odd =
      _mm512_test_epi32_mask(_mm512_or_si512(spread.offsets[0], spread.offsets[1]), _mm512_set1_epi32(Size - 1));
  return _kortestz_mask16_u8(beyond, odd) != 0;
}

/// Moves each lane to its own copy of a local variable.
template <unsigned Size>
PTXI_AVX512 inline void spreadOverCopies(Spread& spread) {
  for (unsigned half = 0; half < 2; ++half)
    spread.offsets[half] = _mm512_add_epi32(spread.offsets[half], steps(spread.laneStride, half * kHalfLanes));
  spread.first += lowestLane(spread.lanes) * spread.laneStride;
  spread.contiguous = spread.laneStride == Size;
  spread.uniform = false;
}

} // namespace detail

/// As quickFootprint, for `Size` bytes a lane. Unless `Instrumented`, nothing may track definedness.
template <unsigned Size, bool Instrumented>
PTXI_AVX512 inline bool findSpread(Warp& warp, const Op& op, LaneMask lanes, Spread& spread) {
  const Site& site = warp.sites[op.site];
  Frame& frame = *warp.frame;
  if (site.region == nullptr || (Instrumented && (undefinedLanes(frame, op.src[0]) & lanes) != 0))
    return false;
  Region& region = *site.region;
  // A gather takes offsets as signed.
  const std::uint32_t size = std::min<std::uint64_t>(region.size, std::numeric_limits<std::int32_t>::max());
  const bool local = region.bytes == nullptr;
  const Address base = site.base + (local ? frame.localBase : 0);
  const bool wraps = hasShortAddresses(unpackFlags<Access>(op.flags).space);
  spread.lanes = lanes;
  if (size < Size || base % Size != 0 || !detail::findOffsets(warp, op.src[0], op.offset - base, wraps, spread) ||
      !detail::classify<Size>(spread, size - Size))
    return false;
  spread.region = &region;
  if (local) {
    spread.bytes = frame.locals.bytes.data() + site.storage;
    spread.defined = Instrumented && warp.tracksDefinedness ? frame.locals.defined.data() + site.storage : nullptr;
    spread.laneStride = size;
    detail::spreadOverCopies<Size>(spread);
  } else {
    spread.bytes = region.bytes;
    spread.defined = Instrumented ? definednessIn(warp, region) : nullptr;
    spread.laneStride = 0;
  }
  return true;
}

/// Whether the whole warp takes part, with the same spacing in each quarter of it.
PTXI_AVX512 inline bool liesInQuarters(const Spread& spread, std::uint32_t size) {
  if (spread.lanes != kAllLanes || spread.contiguous || spread.uniform)
    return spread.lanes == kAllLanes;
  const __m512i within = _mm512_and_si512(steps(1), _mm512_set1_epi32(kQuarterLanes - 1));
  __m512i distances[2];
  for (unsigned half = 0; half < 2; ++half)
    distances[half] = _mm512_sub_epi32(
        spread.offsets[half], _mm512_permutexvar_epi32(_mm512_sub_epi32(steps(1), within), spread.offsets[half]));
  return _mm512_cmpneq_epi32_mask(distances[0], distances[1]) == 0 &&
         (_mm512_test_epi32_mask(distances[0], distances[0]) == 0 ||
          _mm512_cmpneq_epi32_mask(distances[0], _mm512_mullo_epi32(within, _mm512_set1_epi32(size))) == 0);
}

/// The footprint that observers take.
template <unsigned Size>
PTXI_AVX512 inline void describeSpread(const Warp& warp, const Spread& spread, Footprint& footprint) {
  const bool local = spread.laneStride != 0;
  for (std::size_t half = 0; half < 2; ++half)
    _mm512_storeu_si512(&footprint.offsets[half * kHalfLanes], spread.offsets[half]);
  footprint.lanes = spread.lanes;
  footprint.contiguous = spread.contiguous;
  footprint.uniform = spread.uniform;
  footprint.inQuarters = (Size == 4 || Size == 8) && !local && liesInQuarters(spread, Size);
  footprint.region = spread.region;
  footprint.bytes = spread.bytes;
  footprint.defined = spread.defined;
  footprint.origin = 0;
  footprint.laneStride = spread.laneStride;
  footprint.base = spread.region->base + (local ? kLocalWindow + warp.frame->localBase : 0);
}

/// quickFootprint itself.
template <unsigned Size>
PTXI_AVX512 inline bool quickFootprintWithAvx512(Warp& warp, const Op& op, LaneMask lanes, Footprint& footprint) {
  Spread spread;
  if (!findSpread<Size, true>(warp, op, lanes, spread))
    return false;
  describeSpread<Size>(warp, spread, footprint);
  return true;
}

} // namespace ptxi::machine

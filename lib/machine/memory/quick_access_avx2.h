#pragma once

#include "machine/memory/quick_access.h"
#include "support/avx2_lanes.h"

// quickFootprint for x86 hosts with AVX2, to be inlined into handlers that know their size. Each vector has the
// offsets of a quarter of the warp.
namespace ptxi::machine {
namespace detail {

/// 0, `step`, 2 * `step` and so on, from `start`, for a quarter of the lanes.
PTXI_AVX2 inline __m256i spacedOffsets(std::uint32_t start, std::uint32_t step, unsigned quarter) {
  return reinterpret_cast<__m256i>(__v8su{0, 1, 2, 3, 4, 5, 6, 7} * step + start + quarter * kQuarterLanes * step);
}

/// The addresses in a row, plus the shift. Of those beyond 32 bits, only kFarBit is certain.
PTXI_AVX2 inline void findOffsets(const Warp& warp, const Slot& slot, const Placing& how,
                                  __m256i (&offsets)[kQuarterCount]) {
  const auto* row = warp.row<__m256i>(slot);
  const __m256i far = _mm256_set1_epi32(how.wraps ? 0 : static_cast<int>(kFarBit));
  if (slot.kind == RowKind::Word) {
#pragma GCC unroll 4
    for (unsigned i = 0; i < kQuarterCount; ++i)
      offsets[i] = _mm256_add_epi32(row[i], _mm256_set1_epi32(static_cast<int>(how.shift))) | far;
    return;
  }
  const __m256i shift = _mm256_set1_epi64x(static_cast<std::int64_t>(how.shift));
#pragma GCC unroll 4
  for (std::size_t i = 0; i < kQuarterCount; ++i) {
    const __m256i first = _mm256_add_epi64(row[2 * i], shift);
    const __m256i second = _mm256_add_epi64(row[2 * i + 1], shift);
    const __m256i isNear = _mm256_cmpeq_epi32(avx2::alternate<4, 1>(first, second), _mm256_setzero_si256());
    const __m256i mixed = avx2::alternate<4, 0>(first, second) | (~isNear & far);
    offsets[i] = _mm256_permute4x64_epi64(mixed, 0xd8);
  }
}

/// Whether the lanes' offsets are `step` apart. `first` is that of the lowest.
PTXI_AVX2 inline bool areSpacedBy(const __m256i (&offsets)[kQuarterCount], LaneMask lanes, std::uint32_t first,
                                  std::uint32_t step) {
  __m256i strays = _mm256_setzero_si256();
#pragma GCC unroll 4
  for (unsigned i = 0; i < kQuarterCount; ++i)
    strays |= (offsets[i] ^ spacedOffsets(first - lowestLane(lanes) * step, step, i)) &
              avx2::selectorOf<std::uint32_t>(lanes, i);
  return _mm256_testz_si256(strays, strays) != 0;
}

/// For placeIn. Without `FindsPattern` it may call lanes scattered that are not, which only observers mind.
template <bool FindsPattern>
PTXI_AVX2 inline bool placeWithAvx2(const Warp& warp, const Slot& slot, const Placing& how, Footprint& footprint) {
  const LaneMask lanes = footprint.lanes;
  const unsigned lowest = lowestLane(lanes);
  const bool isAlone = (lanes & (lanes - 1)) == 0;
  const Address first = how.offsetOf(warp, slot, lowest);
  const __m256i firsts = _mm256_set1_epi32(static_cast<int>(first));
  __m256i offsets[kQuarterCount] = {firsts, firsts, firsts, firsts};
  footprint.contiguous = isAlone;
  footprint.uniform = isAlone || isUniform(slot);
  if (first > how.last || (first & (how.size - 1)) != 0)
    return false;
  if (!footprint.uniform) {
    findOffsets(warp, slot, how, offsets);
    if (lanes != kAllLanes) {
#pragma GCC unroll 4
      for (unsigned i = 0; i < kQuarterCount; ++i)
        offsets[i] = avx2::blended<std::uint32_t>(firsts, offsets[i], lanes, i);
    }
    const __m256i highest =
        _mm256_max_epu32(_mm256_max_epu32(offsets[0], offsets[1]), _mm256_max_epu32(offsets[2], offsets[3]));
    const __m256i bits = (offsets[0] | offsets[1]) | (offsets[2] | offsets[3]) |
                         _mm256_sub_epi32(_mm256_set1_epi32(static_cast<int>(how.last)), highest);
    if (_mm256_testz_si256(bits, _mm256_set1_epi32(static_cast<int>(kFarBit | (how.size - 1)))) == 0)
      return false;
    if (FindsPattern && how.laneStride == 0) {
      const unsigned top = std::bit_width(lanes) - 1;
      const Address span = how.offsetOf(warp, slot, top) - first;
      footprint.contiguous = span == (top - lowest) * how.size && areSpacedBy(offsets, lanes, first, how.size);
      footprint.uniform = span == 0 && areSpacedBy(offsets, lanes, first, 0);
    }
  }
  if (how.laneStride != 0) {
#pragma GCC unroll 4
    for (unsigned i = 0; i < kQuarterCount; ++i)
      offsets[i] = _mm256_add_epi32(offsets[i], spacedOffsets(0, how.laneStride, i));
  }
#pragma GCC unroll 4
  for (unsigned i = 0; i < kQuarterCount; ++i)
    reinterpret_cast<__m256i*>(footprint.offsets.data())[i] = offsets[i];
  return true;
}

} // namespace detail

/// As quickFootprint, for `Size` bytes a lane, and only in the region that the op touched last. Unless `Instrumented`,
/// nothing may track definedness.
template <unsigned Size, bool Instrumented = true, bool FindsPattern = true>
PTXI_AVX2 inline bool quickFootprintWithAvx2(Warp& warp, const Op& op, LaneMask lanes, Footprint& footprint) {
  return !(Instrumented && (undefinedLanes(*warp.frame, op.src[0]) & lanes) != 0) &&
         detail::placeIn<detail::placeWithAvx2<FindsPattern>>(detail::rememberedExtent<Instrumented>(warp, op), warp,
                                                              detail::addressOf(op), lanes, Size, footprint);
}

/// The same in half the time, for a whole warp in global or shared memory whose addresses are a defined row of
/// `Pointer`.
template <unsigned Size, class Pointer, bool Instrumented>
PTXI_AVX2 inline bool footprintOfWholeWarp(Warp& warp, const Op& op, Footprint& footprint) {
  constexpr bool kShort = sizeof(Pointer) < sizeof(Address);
  const Region* region = warp.sites[op.site].region;
  Slot base = op.src[0];
  base.kind = kShort ? RowKind::Word : RowKind::DoubleWord;
  return region != nullptr && region->bytes != nullptr &&
         detail::placeIn<detail::placeWithAvx2<Instrumented>>(
             detail::rememberedExtent<Instrumented>(warp, op), warp,
             {base, op.offset, kShort ? ir::Space::Shared : ir::Space::Global}, kAllLanes, Size, footprint);
}

} // namespace ptxi::machine

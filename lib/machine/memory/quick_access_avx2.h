#pragma once

#include "machine/memory/quick_access.h"
#include "support/avx2_lanes.h"

// quickFootprint for x86 hosts with AVX2, to be inlined into handlers that know their size. Each vector has the
// offsets of a quarter of the warp.
namespace ptxi::machine {
namespace detail {

struct QuarterOffsets {
  __m256i at[kQuarterCount];
};

/// 0, `step`, 2 * `step` and so on, from `start`.
PTXI_AVX2 inline QuarterOffsets spacedOffsets(std::uint32_t start, std::uint32_t step) {
  const __v8su first = __v8su{0, 1, 2, 3, 4, 5, 6, 7} * step + start;
  QuarterOffsets offsets;
  for (unsigned i = 0; i < kQuarterCount; ++i)
    offsets.at[i] = reinterpret_cast<__m256i>(first + i * kQuarterLanes * step);
  return offsets;
}

/// The addresses in a row, plus `shift`. Of those beyond 32 bits, only kFarBit is certain.
PTXI_AVX2 inline QuarterOffsets offsetsIn(const Warp& warp, const Slot& slot, Address shift, bool wraps) {
  const auto* row = warp.row<__m256i>(slot);
  const __m256i far = _mm256_set1_epi32(wraps ? 0 : static_cast<int>(kFarBit));
  QuarterOffsets offsets;
  if (slot.kind == RowKind::Word) {
    for (unsigned i = 0; i < kQuarterCount; ++i)
      offsets.at[i] = _mm256_add_epi32(row[i], _mm256_set1_epi32(static_cast<int>(shift))) | far;
    return offsets;
  }
  const __m256i shifts = _mm256_set1_epi64x(static_cast<std::int64_t>(shift));
#pragma GCC unroll 4
  for (std::size_t i = 0; i < kQuarterCount; ++i) {
    const __m256i first = _mm256_add_epi64(row[2 * i], shifts);
    const __m256i second = _mm256_add_epi64(row[2 * i + 1], shifts);
    const __m256i isNear = _mm256_cmpeq_epi32(avx2::alternate<4, 1>(first, second), _mm256_setzero_si256());
    const __m256i mixed = avx2::alternate<4, 0>(first, second) | (~isNear & far);
    offsets.at[i] = _mm256_permute4x64_epi64(mixed, 0xd8);
  }
  return offsets;
}

/// Finds the pattern of the offsets, makes those of the other lanes harmless, and says whether all are aligned and no
/// greater than `last`. `first` is that of the lowest lane, and `span` the distance to that of the highest.
template <bool WholeWarp>
PTXI_AVX2 inline bool classify(QuarterOffsets& offsets, std::uint32_t first, std::uint32_t span, std::uint32_t size,
                               std::uint32_t last, Footprint& footprint) {
  const LaneMask lanes = WholeWarp ? kAllLanes : footprint.lanes;
  const std::uint32_t step = span == 0 ? 0 : size;
  const QuarterOffsets even = spacedOffsets(first - lowestLane(lanes) * step, step);
  __m256i strays = _mm256_setzero_si256();
  __m256i bits = _mm256_setzero_si256();
#pragma GCC unroll 4
  for (unsigned i = 0; i < kQuarterCount; ++i) {
    const __m256i active = WholeWarp ? _mm256_set1_epi32(-1) : avx2::selectorOf<std::uint32_t>(lanes, i);
    strays |= (offsets.at[i] ^ even.at[i]) & active;
    if constexpr (!WholeWarp)
      offsets.at[i] = _mm256_blendv_epi8(_mm256_set1_epi32(static_cast<int>(first)), offsets.at[i], active);
    bits |= offsets.at[i] | _mm256_sub_epi32(_mm256_set1_epi32(static_cast<int>(last)), offsets.at[i]);
  }
  const bool isEven = _mm256_testz_si256(strays, strays) != 0;
  footprint.contiguous = isEven && step != 0;
  footprint.uniform = isEven && step == 0;
  return _mm256_testz_si256(bits, _mm256_set1_epi32(static_cast<int>(kFarBit | (size - 1)))) != 0;
}

PTXI_AVX2 inline bool placeWithAvx2(const Warp& warp, const Slot& slot, const Placing& how, Footprint& footprint) {
  const LaneMask lanes = footprint.lanes;
  const Address first = how.offsetOf(warp, slot, lowestLane(lanes));
  QuarterOffsets offsets;
  if (std::has_single_bit(lanes) || isUniform(slot)) {
    offsets = spacedOffsets(first, 0);
    footprint.contiguous = std::has_single_bit(lanes);
    footprint.uniform = true;
    if (first > how.last || (first & (how.size - 1)) != 0)
      return false;
  } else {
    const std::uint32_t span = how.offsetOf(warp, slot, std::bit_width(lanes) - 1) - first;
    offsets = offsetsIn(warp, slot, how.shift, how.wraps);
    if (!(lanes == kAllLanes ? classify<true>(offsets, first, span, how.size, how.last, footprint)
                             : classify<false>(offsets, first, span, how.size, how.last, footprint)))
      return false;
  }
  if (how.laneStride != 0) {
    const QuarterOffsets copies = spacedOffsets(0, how.laneStride);
    for (unsigned i = 0; i < kQuarterCount; ++i)
      offsets.at[i] = _mm256_add_epi32(offsets.at[i], copies.at[i]);
  }
  for (unsigned i = 0; i < kQuarterCount; ++i)
    reinterpret_cast<__m256i*>(footprint.offsets.data())[i] = offsets.at[i];
  return true;
}

} // namespace detail

/// As quickFootprint, for `Size` bytes a lane.
template <unsigned Size>
PTXI_AVX2 inline bool quickFootprintWithAvx2(Warp& warp, const Op& op, LaneMask lanes, Footprint& footprint) {
  if ((undefinedLanes(*warp.frame, op.src[0]) & lanes) != 0)
    return false;
  return detail::placeIn<detail::placeWithAvx2>(detail::rememberedExtent(warp, op), warp, op, lanes, Size, footprint) ||
         (warp.frame->caller != nullptr && detail::placeInCaller(warp, op, lanes, footprint));
}

} // namespace ptxi::machine

#pragma once

#include "machine/memory/spread.h"
#include "support/permute.h"

// Lanes that lie close together, as in a tile of shared memory, are picked out of a few whole AVX-512 registers.
namespace ptxi::machine {

/// So many vectors of a region, from `start` on.
template <unsigned Vectors>
class Window {
public:
  /// Returns false unless all lanes of the spread lie in it.
  template <unsigned Size>
  PTXI_AVX512 bool placeOver(const Spread& spread) {
    // In global memory, another host thread may be writing the bytes between the lanes.
    const std::uint64_t size = spread.laneStride != 0 ? kWarpSize * spread.laneStride : spread.region->size;
    if (size < kBytes || spread.region->space == ir::Space::Global)
      return false;
    start_ = std::min<std::uint64_t>(spread.first, size - kBytes) & ~3U;
    for (unsigned half = 0; half < 2; ++half)
      places_[half] = _mm512_maskz_sub_epi32(spread.half(half), spread.offsets[half], _mm512_set1_epi32(start_));
    return _mm512_cmpgt_epu32_mask(_mm512_max_epu32(places_[0], places_[1]), _mm512_set1_epi32(kBytes - Size)) == 0;
  }

  /// Whether all of it is, and not only the lanes' bytes.
  PTXI_AVX512 bool isDefined(const std::uint8_t* defined) const {
    __m512i bits = _mm512_set1_epi32(-1);
    for (std::size_t i = 0; defined != nullptr && i < Vectors; ++i)
      bits = _mm512_and_si512(bits, _mm512_loadu_si512(defined + start_ + i * sizeof(__m512i)));
    return _mm512_cmpneq_epi32_mask(bits, _mm512_set1_epi32(-1)) == 0;
  }

  /// Word `index` of each lane in a half of the warp. What is less than a word comes in the low bits.
  template <unsigned Size>
  PTXI_AVX512 __m512i words(const std::uint8_t* bytes, unsigned half, unsigned index) const {
    const __m512i picks = _mm512_srli_epi32(places_[half], 2);
    const __m512i found = pickWords<Vectors>(bytes + start_, _mm512_add_epi32(picks, _mm512_set1_epi32(index)));
    const __m512i skipped = _mm512_slli_epi32(_mm512_and_si512(places_[half], _mm512_set1_epi32(3)), 3);
    return Size >= 4 ? found : _mm512_srlv_epi32(found, skipped);
  }

  PTXI_AVX512 bool hasEqualHalves() const { return _mm512_cmpneq_epi32_mask(places_[0], places_[1]) == 0; }

private:
  static constexpr std::uint32_t kBytes = Vectors * sizeof(__m512i);

  __m512i places_[2];
  std::uint32_t start_;
};

} // namespace ptxi::machine

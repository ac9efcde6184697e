#pragma once

#include "numeric/interpolator.h"
#include "support/lane_mask.h"
#include "support/permute.h"

#if defined(__x86_64__)
#include "support/avx2_lanes.h"
#endif

#include <array>

namespace ptxi::isa {

/// The position that each lane asks for, and the sum that is there.
struct alignas(64) InterpolatedRows {
  numeric::SplitSum of(unsigned lane) const { return {high[lane], low[lane]}; }

  std::array<std::uint32_t, kWarpSize> positions;
  std::array<std::int32_t, kWarpSize> high;
  std::array<std::int32_t, kWarpSize> low;
};

inline constexpr std::size_t kMostSegments = 128;

/// Interpolator::split for a warp, in loops that compilers vectorise.
template <bool WithAvx2, bool Steep = false>
class RowInterpolator {
public:
  [[gnu::noinline]] explicit RowInterpolator(const numeric::Interpolator& table) : bias_(table.bias) {
    for (std::size_t index = 0; const numeric::Segment& segment : table.segments)
      segments_.at(index++) = {segment.constant, segment.linear, 4 * segment.quadratic};
  }

  void evaluate(InterpolatedRows& rows) const {
    constexpr std::uint32_t kOffsetMask = (1 << numeric::kOffsetBits) - 1;
    alignas(32) std::array<std::uint32_t, kWarpSize> places;
    alignas(32) std::array<std::uint16_t, kWarpSize> squares;
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      places[lane] = (rows.positions[lane] >> numeric::kOffsetBits) % kMostSegments * sizeof(Padded);
      squares[lane] = numeric::quarterSquare((rows.positions[lane] & kOffsetMask) >> 2);
    }
    alignas(32) Terms terms;
    lookUp(places.data(), terms);
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      const auto offset = static_cast<std::int32_t>(rows.positions[lane] & kOffsetMask);
      const numeric::SplitSum sum =
          Steep ? numeric::splitSteepSum({terms[0][lane], terms[1][lane], terms[2][lane]}, offset, squares[lane], bias_)
                : numeric::splitSum(terms[0][lane], terms[1][lane], offset, bias_ + terms[2][lane] * squares[lane]);
      rows.high[lane] = sum.high;
      rows.low[lane] = sum.low;
    }
  }

private:
  using Padded = std::array<std::int32_t, 4>;
  using Terms = std::array<std::array<std::int32_t, kWarpSize>, 3>;

  void lookUp(const std::uint32_t* places, Terms& terms) const {
#if defined(__x86_64__)
    if constexpr (WithAvx2)
      return lookUpWithAvx2(places, terms);
#endif
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      for (unsigned term = 0; term < terms.size(); ++term)
        terms[term][lane] = segments_[places[lane] / sizeof(Padded)][term];
  }

#if defined(__x86_64__)
  PTXI_AVX2 void lookUpWithAvx2(const std::uint32_t* places, Terms& terms) const {
    for (unsigned lane = 0; lane < kWarpSize; lane += avx2::kLanesInVector<std::int32_t>) {
      const auto columns =
          avx2::gather<std::int32_t, sizeof(Padded)>(reinterpret_cast<const std::uint8_t*>(&segments_), places + lane);
      for (unsigned term = 0; term < terms.size(); ++term)
        _mm256_store_si256(reinterpret_cast<__m256i*>(&terms[term][lane]), columns.at[term]);
    }
  }
#endif

  alignas(sizeof(Padded)) std::array<Padded, kMostSegments> segments_{};
  std::int32_t bias_;
};

/// The same with AVX-512. It works in 16 bits where it can, so that a vector holds all lanes.
class alignas(64) WideInterpolator {
public:
  [[gnu::noinline]] explicit WideInterpolator(const numeric::Interpolator& table)
      : bias_(table.bias), isLong_(table.segments.size() > kMostSegments / 2) {
    for (std::size_t index = 0; const numeric::Segment& segment : table.segments) {
      constant_[0].at(index) = static_cast<std::int16_t>(segment.constant);
      constant_[1].at(index) = static_cast<std::int16_t>(segment.constant >> 16);
      linear_[0].at(index) = static_cast<std::int16_t>(segment.linear);
      linear_[1].at(index) = static_cast<std::int16_t>(segment.linear >> 16);
      quadratic_.at(index++) = static_cast<std::int16_t>(4 * segment.quadratic);
    }
  }

#if defined(__x86_64__)
  PTXI_AVX512 void evaluate(InterpolatedRows& rows) const {
    const __m512i positions[] = {_mm512_load_si512(&rows.positions[0]), _mm512_load_si512(&rows.positions[16])};
    const __m512i indices = packed(positions, numeric::kOffsetBits, kMostSegments - 1);
    const __m512i squares = quarterSquares(packed(positions, 2, 0x7fff));
    const __m512i quadratic = pick(quadratic_, indices);
    const __m512i curved[] = {_mm512_mullo_epi16(quadratic, squares), _mm512_mulhi_epi16(quadratic, squares)};
    const __m512i constant[] = {pick(constant_[0], indices), pick(constant_[1], indices)};
    const __m512i linear[] = {pick(linear_[0], indices), pick(linear_[1], indices)};
#pragma GCC unroll 2
    for (std::size_t half = 0; half < 2; ++half) {
      const Words offsets = reinterpret_cast<Words>(positions[half]) & ((1 << numeric::kOffsetBits) - 1);
      const auto sum =
          numeric::splitSum<Words>(joined(constant, half), joined(linear, half), offsets, joined(curved, half) + bias_);
      _mm512_store_si512(&rows.high[16 * half], reinterpret_cast<__m512i>(sum.high));
      _mm512_store_si512(&rows.low[16 * half], reinterpret_cast<__m512i>(sum.low));
    }
  }
#else
  void evaluate(InterpolatedRows& /*rows*/) const {}
#endif

private:
  using Column = std::array<std::int16_t, kMostSegments>;

#if defined(__x86_64__)
  using Words = std::int32_t __attribute__((vector_size(64)));

  /// A field of each word. The lanes are in an order that `joined` undoes.
  PTXI_AVX512 static __m512i packed(const __m512i (&words)[2], unsigned shift, int mask) {
    return _mm512_packs_epi32(_mm512_and_si512(_mm512_srli_epi32(words[0], shift), _mm512_set1_epi32(mask)),
                              _mm512_and_si512(_mm512_srli_epi32(words[1], shift), _mm512_set1_epi32(mask)));
  }

  /// Half of the warp's words, from their low and their high 16 bits.
  PTXI_AVX512 static Words joined(const __m512i (&parts)[2], std::size_t half) {
    return reinterpret_cast<Words>(half == 0 ? _mm512_unpacklo_epi16(parts[0], parts[1])
                                             : _mm512_unpackhi_epi16(parts[0], parts[1]));
  }

  /// See numeric::quarterSquare.
  PTXI_AVX512 static __m512i quarterSquares(__m512i quarters) {
    const __m512i high = _mm512_srli_epi16(quarters, 7);
    __m512i sums[] = {_mm512_srli_epi16(_mm512_mullo_epi16(high, high), 1), _mm512_setzero_si512()};
#pragma GCC unroll 7
    for (unsigned bit = 0; bit < 7; ++bit) {
      const __mmask32 isSet = _mm512_movepi16_mask(_mm512_slli_epi16(quarters, 15 - bit));
      sums[bit % 2] = _mm512_mask_add_epi16(sums[bit % 2], isSet, sums[bit % 2], _mm512_srli_epi16(quarters, 14 - bit));
    }
    return _mm512_add_epi16(sums[0], sums[1]);
  }

  PTXI_AVX512 __m512i pick(const Column& column, __m512i indices) const {
    const auto* vectors = reinterpret_cast<const __m512i*>(column.data());
    const __m512i first = _mm512_permutex2var_epi16(vectors[0], indices, vectors[1]);
    return !isLong_ ? first
                    : _mm512_mask_blend_epi16(_mm512_movepi16_mask(_mm512_slli_epi16(indices, 9)), first,
                                              _mm512_permutex2var_epi16(vectors[2], indices, vectors[3]));
  }
#endif

  std::array<Column, 2> constant_{};
  std::array<Column, 2> linear_{};
  Column quadratic_{};
  std::int32_t bias_;
  bool isLong_;
};

} // namespace ptxi::isa

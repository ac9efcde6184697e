#pragma once

// The arithmetic of sixteen rows and eight columns, in doubles that round towards zero.
//
// A sum starts as a positive double so large that its last bit is worth the unit to which the tensor core cuts off the
// block's products. A fused multiply-add then adds the floor of a product, and the low word of the double counts the
// units. A negative product must be cut off upwards instead. A is a little too large, so that no such product is a
// whole number of units, and each is one unit short. The sum therefore starts with the number of negative products.

#include "numeric/packed/double_factors.h"

// Unrolled, so that what is kept for each row stays in a register.
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares `row`.
#define PTXI_FOR_BAND(row) _Pragma("GCC unroll 4") for (std::size_t row = 0; (row) < kRowsInBand; ++(row))

namespace ptxi::numeric::packed::avx2 {

inline constexpr unsigned kBands = 4;
inline constexpr unsigned kCoresInLine = 2;

/// A row in each vector.
using Band = Words[kRowsInBand];
using Bands = Band[kBands];

/// Adds blocks that are `Cores` core matrices deep.
template <unsigned Cores>
class DoubleSums {
public:
  PTXI_VECTORS explicit DoubleSums(std::uint32_t alignmentBits)
      : topToUnit_(repeated(static_cast<std::int32_t>(alignmentBits << kF32.fractionBits))) {}

  /// Whether all results so far are right. A sum that has overflowed its word is still at least 2^30 from zero, and so
  /// is that of an infinity or a NaN in C.
  PTXI_VECTORS bool areExact() const { return isZero(as<Words>(as<Unsigned>(magnitudes_) >> 30)); }

  /// `a` is the block's first core in the upper eight rows.
  [[gnu::noinline]] PTXI_VECTORS void add(const CoreOfA* a, const CoreOfB* b, Bands& sums) {
    Start starts[kBands][kRowsInBand];
#pragma GCC unroll 1
    for (std::size_t band = 0; band < kBands; ++band)
      start(RowsOfA(a, band), b, sums[band], starts[band]);
#pragma GCC unroll 1
    for (std::size_t band = 0; band < kBands; ++band)
      addProducts(RowsOfA(a, band), b, starts[band], sums[band]);
  }

private:
  static constexpr int kBias = kF32.bias();
  /// A block with no product but zeros is aligned to at least this exponent.
  static constexpr int kLeastTop = 128 - 2 * kExponentOffset;

  class RowsOfA {
  public:
    RowsOfA(const CoreOfA* a, std::size_t band)
        : cores_(a + band / kBandsInCore * kCoresInLine), band_(band % kBandsInCore) {}
    const BandOfA& operator[](std::size_t core) const { return cores_[core].bands[band_]; }

  private:
    const CoreOfA* cores_;
    std::size_t band_;
  };

  struct Start {
    Doubles sums[2];
    Floats unit;
  };

  /// Keeps the compiler from loading all of B ahead of a loop, for which it has no registers.
  static void reloadFromHere() { asm volatile("" ::: "memory"); }

  /// A row's byte of each word, as the byte numbered `place` of an otherwise empty word.
  PTXI_VECTORS static Words ofRow(Bytes bytes, unsigned row, unsigned place) {
    static constexpr auto kFirstOfWord = vectorOf<std::uint32_t>([](unsigned i) { return i % 4 * 4; });
    const Unsigned picks = (as<Unsigned>(load(&kFirstOfWord)) + (row / 2 + row % 2 * 2)) << 8 * place;
    return as<Words>(pickBytes(as<Words>(bytes), as<Halves>(picks | ~(0xffU << 8 * place))));
  }

  PTXI_VECTORS Bytes countBits(Words bits) const {
    static constexpr std::array<std::uint8_t, 16> kCounts = {0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4};
    return as<Bytes>(pickBytes(repeatedPiece(&kCounts), as<Halves>(bits) & lowNibbles_)) +
           as<Bytes>(pickBytes(repeatedPiece(&kCounts), as<Halves>(bits) >> 4 & lowNibbles_));
  }

  /// The largest exponent among each sum's products, as the field of an f32.
  PTXI_VECTORS Bytes topsOf(RowsOfA a, const CoreOfB* b, const Band& c) {
    Integers tops[2] = {leastTops_, leastTops_};
#pragma GCC unroll 2
    for (std::size_t core = 0; core < Cores; ++core)
#pragma GCC unroll 8
      for (std::size_t k = 0; k < kDepthOfCore; ++k)
        tops[k % 2] = _mm256_max_epu8(tops[k % 2], _mm256_add_epi8(as<Integers>(repeated(a[core].exponents[k])),
                                                                   as<Integers>(b[core].exponents[k])));
    const Integers top = _mm256_max_epu8(tops[0], tops[1]);
    if (_mm256_movemask_epi8(_mm256_cmpeq_epi8(top, leastTops_)) != 0) [[unlikely]]
      refuseTiny(c);
    return as<Bytes>(_mm256_add_epi8(top, topsToFields_));
  }

  PTXI_VECTORS void refuseTiny(const Band& c) {
    for (const Words& row : c) {
      const Words magnitude = row & INT32_MAX;
      magnitudes_ |= (magnitude != 0) & (magnitude < (kBias + kLeastTop) << kF32.fractionBits);
    }
  }

  PTXI_VECTORS void start(RowsOfA a, const CoreOfB* b, const Band& c, Start (&starts)[kRowsInBand]) {
    reloadFromHere();
    const Bytes tops = topsOf(a, b, c);
    Bytes negatives = {};
#pragma GCC unroll 2
    for (std::size_t core = 0; core < Cores; ++core)
      negatives += countBits((a[core].signs ^ b[core].signs) & ~(a[core].zeros | b[core].zeros));
    PTXI_FOR_BAND(row) {
      const Words unit = larger(as<Words>(as<Unsigned>(ofRow(tops, row, 3)) >> 1), c[row] & fieldMask_) - topToUnit_;
      const Words units = truncated(as<Floats>(c[row]) * as<Floats>(twiceBias_ - unit));
      const auto low = as<Integers>(wrappingSum(units, ofRow(negatives, row, 0)));
      const auto high = as<Integers>((unit >> 3) + unitToHighWord_);
      starts[row] = {{as<Doubles>(_mm256_unpacklo_epi32(low, high)), as<Doubles>(_mm256_unpackhi_epi32(low, high))},
                     as<Floats>(unit)};
    }
  }

  PTXI_VECTORS void addProducts(RowsOfA a, const CoreOfB* b, const Start (&starts)[kRowsInBand], Band& d) {
    Doubles sums[kRowsInBand][2];
    PTXI_FOR_BAND(row) {
      sums[row][0] = starts[row].sums[0];
      sums[row][1] = starts[row].sums[1];
    }
#pragma GCC unroll 2
    for (std::size_t core = 0; core < Cores; ++core)
#pragma GCC unroll 8
      for (std::size_t k = 0; k < kDepthOfCore; ++k) {
        reloadFromHere();
        PTXI_FOR_BAND(row) {
          const Doubles factor = _mm256_set1_pd(a[core].numbers[row][k]);
          sums[row][0] = _mm256_fmadd_pd(factor, b[core].numbers[k][0], sums[row][0]);
          sums[row][1] = _mm256_fmadd_pd(factor, b[core].numbers[k][1], sums[row][1]);
          // The eight chains fill both multipliers only in this order.
          asm volatile("" : "+x"(sums[row][0]), "+x"(sums[row][1]));
        }
      }
    Words magnitudes = {};
    PTXI_FOR_BAND(row) {
      const auto sum = as<Integers>(alternate<0>(as<Words>(sums[row][0]), as<Words>(sums[row][1])));
      magnitudes |= as<Words>(_mm256_abs_epi32(sum));
      d[row] = as<Words>(_mm256_cvtepi32_ps(sum) * starts[row].unit);
    }
    magnitudes_ |= magnitudes;
  }

  // GCC 12 would make a constant vector anew at each use.
  Halves lowNibbles_ = Halves{} + 0x0f0f;
  Integers leastTops_ = as<Integers>(Bytes{} + INT8_MIN);
  Integers topsToFields_ = as<Integers>(Bytes{} + std::int8_t{kBias - 2 * kExponentOffset});
  Words fieldMask_ = Words{} + static_cast<std::int32_t>(kF32.infinity());
  Words twiceBias_ = Words{} + (2 * kBias << kF32.fractionBits);
  /// It puts the sum halfway between two powers of two.
  Words unitToHighWord_ = Words{} + ((kF64.bias() - kBias + kF64.fractionBits) << 20 | 1 << 19);

  Words topToUnit_;
  Words magnitudes_ = {};
};

} // namespace ptxi::numeric::packed::avx2

#pragma once

// The arithmetic of sixteen rows and eight columns. Include it only on x86-64.

#include "numeric/block_rules.h"
#include "numeric/packed/factor_decoding.h"

// Unrolled, so that what is kept for each column stays in a register.
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares `j`.
#define PTXI_FOR_TILE(j) _Pragma("GCC unroll 8") for (unsigned j = 0; (j) < kCoreLines; ++(j))

namespace ptxi::numeric::avx512 {

/// A row in each lane.
struct Tile {
  __m512i columns[kCoreLines];
};

/// Gives the elements of a column of B that a pair of A meets, which are the same in all rows.
class DenseColumns {
public:
  explicit DenseColumns(const DecodedColumns& columns) : columns_(columns) {}

  PTXI_AVX512 Pairs at(unsigned pair, std::size_t column) const {
    const DecodedColumns::Group& group = columns_.groups[pair / kPairsInGroup];
    const std::size_t index = column * kPairsInGroup + pair % kPairsInGroup;
    return {_mm512_set1_ps(group.even[index]), _mm512_set1_ps(group.odd[index]),
            _mm512_set1_epi32(static_cast<int>(group.halves[index]))};
  }

private:
  const DecodedColumns& columns_;
};

/// The same where each row picks its own. A pair of A has its partners within one half of a group.
class SparseColumns {
public:
  PTXI_AVX512 SparseColumns(const DecodedColumns& columns, const PackedCodes& codes, const Encoding& ofA,
                            unsigned pairs)
      : columns_(columns) {
    const __m512i one = _mm512_set1_epi32(1);
    const __m512i three = _mm512_set1_epi32(3);
    for (unsigned pair = 0; pair < pairs; ++pair) {
      const bool isTf32 = ofA.element == Element::Tf32;
      const unsigned inOrder = ofA.order == ByteOrder::Plain ? pair : pair % (pairs / 2) * 2 + pair / (pairs / 2);
      const unsigned chunk = isTf32 ? 2 * pair : inOrder;
      const __m512i code = _mm512_srlv_epi32(load(codes[chunk / 8]), _mm512_set1_epi32(chunk % 8 * 4));
      // A chunk of tf32 is two elements, of which one is stored.
      const __m512i first = isTf32 ? _mm512_and_si512(_mm512_srli_epi32(code, 1), one) : _mm512_and_si512(code, three);
      const __m512i second = isTf32 ? _mm512_sub_epi32(three, _mm512_andnot_si512(_mm512_srli_epi32(code, 5), one))
                                    : _mm512_and_si512(_mm512_srli_epi32(code, 2), three);
      const __m512i half = _mm512_set1_epi32(pair % 2 * 4);
      picks_[pair] = pick(_mm512_add_epi32(first, half), _mm512_add_epi32(second, half));
    }
  }

  PTXI_AVX512 Pairs at(unsigned pair, std::size_t column) const {
    const DecodedColumns::Group& group = columns_.groups[pair / 2];
    const __m512 even = _mm512_broadcast_f32x4(_mm_load_ps(&group.even[column * kPairsInGroup]));
    const __m512 odd = _mm512_broadcast_f32x4(_mm_load_ps(&group.odd[column * kPairsInGroup]));
    const __m512i halves = _mm512_broadcast_i32x4(loadPiece(&group.halves[column * kPairsInGroup]));
    const Picks& picks = picks_[pair];
    return {_mm512_permutex2var_ps(even, picks.first, odd), _mm512_permutex2var_ps(even, picks.second, odd),
            _mm512_shuffle_epi8(halves, picks.bytes)};
  }

private:
  struct Picks {
    __m512i first;
    __m512i second;
    __m512i bytes;
  };

  /// From the places of the two partners among the eight elements of their group.
  PTXI_AVX512 static Picks pick(__m512i first, __m512i second) {
    const __m512i both = _mm512_or_si512(first, _mm512_slli_epi32(second, 16));
    return {_mm512_or_si512(_mm512_srli_epi32(first, 1), _mm512_slli_epi32(first, 4)),
            _mm512_or_si512(_mm512_srli_epi32(second, 1), _mm512_slli_epi32(second, 4)),
            _mm512_add_epi16(_mm512_mullo_epi16(both, _mm512_set1_epi16(0x0202)), _mm512_set1_epi16(0x0100))};
  }

  const DecodedColumns& columns_;
  Picks picks_[kMostPairs];
};

/// The sign bit of a lane says that `sum`, which is `x + y`, has overflowed.
PTXI_AVX512 inline __m512i overflowOf(__m512i x, __m512i y, __m512i sum) {
  constexpr int kDiffersFromBoth = 0x42;
  return _mm512_ternarylogic_epi32(x, y, sum, kDiffersFromBoth);
}

template <class Columns>
PTXI_AVX512 inline void addIntegers(const DecodedRows& a, const Columns& b, unsigned pairs, bool saturates,
                                    Tile& tile) {
  Tile products = {};
  for (unsigned pair = 0; pair < pairs; ++pair)
    PTXI_FOR_TILE(j) {
      products.columns[j] =
          _mm512_add_epi32(products.columns[j], _mm512_madd_epi16(a.pairs[pair].halves, b.at(pair, j).halves));
    }
  PTXI_FOR_TILE(j) {
    const __m512i c = tile.columns[j];
    const __m512i sum = _mm512_add_epi32(c, products.columns[j]);
    const __mmask16 beyond = saturates ? _mm512_movepi32_mask(overflowOf(c, products.columns[j], sum)) : 0;
    tile.columns[j] = _mm512_mask_xor_epi32(sum, beyond, _mm512_srai_epi32(c, 31), _mm512_set1_epi32(INT32_MAX));
  }
}

/// Adds floats block by block. Sums are f32 throughout, and those of f16 are rounded to that after each block.
///
/// A product of two factors is exact in an f32, and so is its alignment, as long as the exponent of its block is not
/// extreme. Converting it to an integer cuts it off as the tensor core does.
class FloatSums {
public:
  static constexpr int kMostAlignmentBits = 25;

  /// `bias` is the sum of those of both factors' exponent fields.
  PTXI_AVX512 FloatSums(const BlockRules& rules, unsigned pairsInBlock, int bias)
      : rules_(rules), pairsInBlock_(pairsInBlock), toHalves_(rules.accumulator == kF16),
        bias_(_mm512_set1_ps(static_cast<float>(bias))), extreme_(_mm512_setzero_si512()),
        overflows_(_mm512_setzero_si512()) {}

  /// Whether all results so far are right.
  PTXI_AVX512 bool areExact() const {
    const __m512i limit = _mm512_castps_si512(_mm512_set1_ps(kMostExponent));
    return (_mm512_cmpgt_epu32_mask(extreme_, limit) | _mm512_movepi32_mask(overflows_)) == 0;
  }

  /// `scalesOfB` are those of the tile's columns, if the product has any.
  template <class Columns>
  PTXI_AVX512 void add(const DecodedRows& a, const Columns& b, unsigned pairs, const std::uint32_t* scalesOfB,
                       Tile& tile) {
    for (unsigned first = 0; first < pairs; first += pairsInBlock_)
      addBlock(a, b, first, first + pairsInBlock_, scalesOfB, tile);
  }

  /// An ordinary addition, rounded to nearest.
  PTXI_AVX512 void addLast(const Tile& c, Tile& tile) {
    PTXI_FOR_TILE(j) {
      const __m512 addend = _mm512_castsi512_ps(c.columns[j]);
      noteExponent(_mm512_getexp_ps(addend));
      const __m512 sum = _mm512_add_ps(_mm512_castsi512_ps(tile.columns[j]), addend);
      tile.columns[j] = _mm512_castps_si512(sum);
    }
  }

private:
  static constexpr float kMostExponent = 100;
  /// The aligned products of so many pairs always fit into 32 bits.
  static constexpr unsigned kPairsInWord = 8;

  PTXI_AVX512 void noteExponent(__m512 exponent) {
    const __mmask16 notOfZero = _mm512_cmp_ps_mask(exponent, _mm512_set1_ps(kFieldOfZero / 2.0F), _CMP_NLT_UQ);
    extreme_ = _mm512_mask_max_epu32(extreme_, notOfZero, extreme_, _mm512_castps_si512(_mm512_abs_ps(exponent)));
  }

  /// The exponent to which a column's block is aligned. A NaN in C passes, as the second operand of a maximum.
  PTXI_AVX512 __m512 topOf(__m512 ofProducts, __m512 c) {
    __m512 ofC = _mm512_getexp_ps(c);
    if (toHalves_) {
      const __mmask16 nonzero = _mm512_cmp_ps_mask(c, _mm512_setzero_ps(), _CMP_NEQ_UQ);
      ofC = _mm512_mask_max_ps(_mm512_set1_ps(static_cast<float>(rules_.minExponent)), nonzero,
                               _mm512_set1_ps(kF16.minExponent()), ofC);
    }
    const __m512 top = _mm512_max_ps(ofProducts, ofC);
    noteExponent(top);
    return top;
  }

  template <class Columns>
  PTXI_AVX512 void addBlock(const DecodedRows& a, const Columns& b, unsigned first, unsigned end,
                            const std::uint32_t* scalesOfB, Tile& tile) {
    Tile fields;
    PTXI_FOR_TILE(j) fields.columns[j] = _mm512_add_epi16(a.pairs[first].halves, b.at(first, j).halves);
    for (unsigned pair = first + 1; pair < end; ++pair)
      PTXI_FOR_TILE(j) {
        fields.columns[j] =
            _mm512_max_epi16(fields.columns[j], _mm512_add_epi16(a.pairs[pair].halves, b.at(pair, j).halves));
      }

    const __m512 alignment = _mm512_set1_ps(static_cast<float>(rules_.alignmentBits));
    __m512 units[kCoreLines]; // The exponent of the last bit that counts.
    __m512 shifts[kCoreLines];
    Tile sums;
    PTXI_FOR_TILE(j) {
      const __m512i both = fields.columns[j];
      const __m512i field = _mm512_srai_epi32(_mm512_max_epi16(both, _mm512_slli_epi32(both, 16)), 16);
      const __m512 c = _mm512_castsi512_ps(tile.columns[j]);
      const __m512 exponent = _mm512_cvtepi32_ps(field) - bias_;
      const __m512 top = topOf(scalesOfB != nullptr ? exponent + scaleOf(scalesOfB[j]) : exponent, c);
      units[j] = top - alignment;
      shifts[j] = alignment - top;
      sums.columns[j] = _mm512_cvttps_epi32(_mm512_scalef_ps(c, shifts[j]));
      if (scalesOfB != nullptr)
        shifts[j] += scaleOf(scalesOfB[j]);
    }

    for (; first < end; first += kPairsInWord) {
      Tile part = {};
      for (unsigned pair = first; pair < std::min(end, first + kPairsInWord); ++pair)
        PTXI_FOR_TILE(j) {
          const Pairs partners = b.at(pair, j);
          const __m512i even = _mm512_cvttps_epi32(_mm512_scalef_ps(a.pairs[pair].even * partners.even, shifts[j]));
          const __m512i odd = _mm512_cvttps_epi32(_mm512_scalef_ps(a.pairs[pair].odd * partners.odd, shifts[j]));
          part.columns[j] = _mm512_add_epi32(part.columns[j], _mm512_add_epi32(even, odd));
        }
      PTXI_FOR_TILE(j) {
        const __m512i sum = _mm512_add_epi32(sums.columns[j], part.columns[j]);
        overflows_ = _mm512_or_si512(overflows_, overflowOf(sums.columns[j], part.columns[j], sum));
        sums.columns[j] = sum;
      }
    }
    PTXI_FOR_TILE(j) tile.columns[j] = _mm512_castps_si512(rounded(sums.columns[j], units[j]));
  }

  /// The exponent of the product of each row's .ue8m0 and that of a column.
  PTXI_AVX512 __m512 scaleOf(std::uint32_t ofColumn) const {
    const __m512i ofRows = _mm512_loadu_si512(rules_.scales.ofA);
    return _mm512_cvtepi32_ps(
        _mm512_add_epi32(ofRows, _mm512_set1_epi32(static_cast<int>(ofColumn) - 2 * kF32.bias())));
  }

  PTXI_AVX512 __m512 rounded(__m512i sum, __m512 unit) const {
    const __m512 cut = _mm512_cvt_roundepi32_ps(sum, _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC);
    const __m512i bits = _mm512_castps_si512(cut);
    if (!toHalves_) {
      const __m512i kept = _mm512_set1_epi32(static_cast<int>(~0U << (kF32.fractionBits - rules_.keptFractionBits)));
      return _mm512_scalef_ps(_mm512_castsi512_ps(_mm512_and_si512(bits, kept)), unit);
    }
    // The last bit stands for all that were cut off. Adding zero makes a zero positive.
    const __mmask16 inexact = _mm512_cmpneq_epi32_mask(_mm512_cvttps_epi32(cut), sum);
    const __m512 odd = _mm512_castsi512_ps(_mm512_mask_or_epi32(bits, inexact, bits, _mm512_set1_epi32(1)));
    return _mm512_cvtph_ps(_mm512_cvtps_ph(_mm512_scalef_ps(odd, unit), _MM_FROUND_TO_NEAREST_INT)) +
           _mm512_setzero_ps();
  }

  const BlockRules& rules_;
  unsigned pairsInBlock_;
  bool toHalves_;
  __m512 bias_;
  __m512i extreme_; ///< The magnitude of the exponent that is furthest from zero, as the bits of a float.
  __m512i overflows_;
};

} // namespace ptxi::numeric::avx512

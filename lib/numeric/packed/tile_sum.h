#pragma once

// The arithmetic of a slab of rows and eight columns.

#include "numeric/packed/factor_decoding.h"

// Unrolled, so that what is kept for each column stays in a register.
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares `j`.
#define PTXI_FOR_TILE(j) _Pragma("GCC unroll 8") for (unsigned j = 0; (j) < kCoreLines; ++(j))

namespace PTXI_VECTORS_NAMESPACE {

/// A row in each lane.
struct Tile {
  Words columns[kCoreLines];
};

/// Gives the elements of a column of B that a pair of A meets, which are the same in all rows.
class DenseColumns {
public:
  DenseColumns(const DecodedColumns& columns, const Plan& /*plan*/, const PackedFactors& /*factors*/)
      : columns_(columns) {}

  PTXI_VECTORS Pairs at(unsigned /*slab*/, std::size_t pair, std::size_t column) const {
    const DecodedColumns::Group& group = columns_.groups[pair / kPairsInGroup];
    const std::size_t index = pair % kPairsInGroup;
    return {repeated(group.numbers[column][2 * index]), repeated(group.numbers[column][2 * index + 1]),
            as<Halves>(repeated(group.halves[column][index]))};
  }

private:
  const DecodedColumns& columns_;
};

/// The same where each row picks its own. A pair of A has its partners within one half of a group.
class SparseColumns {
public:
  PTXI_VECTORS SparseColumns(const DecodedColumns& columns, const Plan& plan, const PackedFactors& factors)
      : columns_(columns) {
    const unsigned pairs = plan.pairs;
    const bool isTf32 = plan.a.element == Element::Tf32;
    for (unsigned slab = 0; slab < kSlabs; ++slab)
      for (unsigned pair = 0; pair < pairs; ++pair) {
        const unsigned inOrder = plan.a.order == ByteOrder::Plain ? pair : pair % (pairs / 2) * 2 + pair / (pairs / 2);
        const unsigned chunk = isTf32 ? 2 * pair : inOrder;
        const Words code = inLanes((*factors.codes)[chunk / 8].data(), slab) >> chunk % 8 * 4;
        const auto half = static_cast<std::int32_t>(pair % 2 * 4);
        // A chunk of tf32 is two elements, of which one is stored.
        const Words first = half + (isTf32 ? code >> 1 & 1 : code & 3);
        const Words second = half + (isTf32 ? 2 + (code >> 5 & 1) : code >> 2 & 3);
        picks_[slab][pair] = {first, second, as<Halves>(first | second << 16) * 0x0202 + 0x0100};
      }
  }

  PTXI_VECTORS Pairs at(unsigned slab, std::size_t pair, std::size_t column) const {
    const DecodedColumns::Group& group = columns_.groups[pair / 2];
    const Words numbers = repeatedEight(group.numbers[column].data());
    const Picks& picks = picks_[slab][pair];
    return {as<Floats>(permuted(numbers, picks.first)), as<Floats>(permuted(numbers, picks.second)),
            pickBytes(repeatedPiece(&group.halves[column]), picks.bytes)};
  }

private:
  /// The places of the two partners among the eight elements of their group, and those of their halves' bytes.
  struct Picks {
    Words first;
    Words second;
    Halves bytes;
  };

  const DecodedColumns& columns_;
  Picks picks_[kSlabs][kMostPairs];
};

/// The factors of one tile.
template <class Columns>
struct TileFactors {
  PTXI_VECTORS Pairs b(std::size_t pair, std::size_t column) const { return columns.at(slab, pair, column); }

  const Pairs* a;
  const Columns& columns;
  unsigned slab;
  /// Those of its columns, if the product has any.
  const std::uint32_t* scalesOfB;
};

/// The sign bit of a lane says that `sum`, which is `x + y`, has overflowed.
PTXI_VECTORS inline Words overflowOf(Words x, Words y, Words sum) { return (x ^ sum) & (y ^ sum); }

template <class Columns>
PTXI_VECTORS inline void addIntegers(const TileFactors<Columns>& in, unsigned pairs, bool saturates, Tile& tile) {
  Tile products = {};
  for (unsigned pair = 0; pair < pairs; ++pair)
    PTXI_FOR_TILE(j) products.columns[j] += dotProducts(in.a[pair].halves, in.b(pair, j).halves);
  PTXI_FOR_TILE(j) {
    const Words c = tile.columns[j];
    const Words sum = wrappingSum(c, products.columns[j]);
    const Words saturated = overflowOf(c, products.columns[j], sum) < 0 ? c >> 31 ^ INT32_MAX : sum;
    tile.columns[j] = saturates ? saturated : sum;
  }
}

/// Adds floats block by block. Sums are f32 throughout, and those of f16 are rounded to that after each block.
///
/// A product of two factors is exact in an f32, and so is its alignment, as long as the exponent of its block is not
/// extreme. Converting it to an integer cuts it off as the tensor core does. Exponents are kept as the fields of an
/// f32.
class FloatSums {
public:
  PTXI_VECTORS explicit FloatSums(const Plan& plan) : plan_(plan) {}

  /// Whether all results so far are right.
  PTXI_VECTORS bool areExact() const {
    return isZero((highest_ > kMostField) | (lowest_ < kLeastField + kAboveZeros) | (overflows_ < 0));
  }

  template <class Columns>
  PTXI_VECTORS void add(const TileFactors<Columns>& in, Tile& tile) {
    for (unsigned first = 0; first < plan_.pairs; first += plan_.pairsInBlock) {
      if (in.scalesOfB != nullptr)
        addBlock<true, false>(in, first, tile);
      else if (plan_.halves)
        addBlock<false, true>(in, first, tile);
      else
        addBlock<false, false>(in, first, tile);
    }
  }

  /// An ordinary addition, rounded to nearest.
  PTXI_VECTORS void addLast(const Tile& c, Tile& tile) {
    PTXI_FOR_TILE(j) {
      note(fieldOf(c.columns[j]));
      tile.columns[j] = as<Words>(as<Floats>(tile.columns[j]) + as<Floats>(c.columns[j]));
    }
  }

private:
  static constexpr int kBias = kF32.bias();
  static constexpr int kLeastField = kBias - 100;
  static constexpr int kMostField = kBias + 100;
  /// With this added, only the field of a block of zeros is negative.
  static constexpr int kAboveZeros = -kFieldOfZero / 2;
  /// The aligned products of so many pairs always fit into 32 bits.
  static constexpr unsigned kPairsInWord = 8;

  PTXI_VECTORS static Floats powerOfTwo(Words field) { return as<Floats>(field << kF32.fractionBits); }

  PTXI_VECTORS static Words fieldOf(Words bits) {
    const Unsigned doubled = as<Unsigned>(bits) << 1;
    return as<Words>(doubled >> 24) | ((doubled == 0) & kFieldOfZero);
  }

  PTXI_VECTORS void note(Words field) {
    highest_ = larger(highest_, field);
    lowest_ = smaller(lowest_, as<Unsigned>(field + kAboveZeros));
  }

  /// The field to which a column's block is aligned.
  template <bool ToHalves>
  PTXI_VECTORS Words topOf(Words ofProducts, Words c) {
    Words ofC = fieldOf(c);
    if constexpr (ToHalves)
      ofC = ofC < 0 ? repeated(kBias + plan_.rules.minExponent) : larger(ofC, repeated(kBias + kF16.minExponent()));
    const Words top = larger(ofProducts, ofC);
    note(top);
    return larger(top, repeated(kLeastField));
  }

  /// The largest sum of the factors' fields in each half of each word.
  template <class Columns>
  PTXI_VECTORS static Tile largestFields(const TileFactors<Columns>& in, unsigned first, unsigned end) {
    Halves fields[kCoreLines];
    PTXI_FOR_TILE(j) fields[j] = in.a[first].halves + in.b(first, j).halves;
    for (unsigned pair = first + 1; pair < end; ++pair)
      PTXI_FOR_TILE(j) fields[j] = larger(fields[j], in.a[pair].halves + in.b(pair, j).halves);
    Tile tile;
    PTXI_FOR_TILE(j) tile.columns[j] = as<Words>(fields[j]);
    return tile;
  }

  template <bool Scaled, bool ToHalves, class Columns>
  PTXI_VECTORS void addBlock(const TileFactors<Columns>& in, unsigned first, Tile& tile) {
    // Beyond this a scaled product is cut off whole, and yet is no subnormal.
    constexpr int kLeastWeight = kBias - 80;
    const unsigned end = first + plan_.pairsInBlock;
    const Tile fields = largestFields(in, first, end);
    Floats units[kCoreLines];   // The last bit that counts.
    Floats weights[kCoreLines]; // What a product is worth in those.
    Tile sums;
    PTXI_FOR_TILE(j) {
      const Words both = fields.columns[j];
      const Words field = (as<Words>(larger(as<Halves>(both), as<Halves>(both << 16))) >> 16) + (kBias - plan_.bias);
      Words scale = {};
      if constexpr (Scaled)
        scale = as<Words>(as<Unsigned>(inLanes(plan_.rules.scales.ofA, in.slab)) + (in.scalesOfB[j] - 2 * kUe8m0Bias));
      const Words unit = topOf<ToHalves>(field + scale, tile.columns[j]) - plan_.rules.alignmentBits;
      units[j] = powerOfTwo(unit);
      weights[j] = powerOfTwo(2 * kBias - unit);
      sums.columns[j] = truncated(as<Floats>(tile.columns[j]) * weights[j]);
      if constexpr (Scaled)
        weights[j] = powerOfTwo(smaller(larger(2 * kBias - unit + scale, repeated(kLeastWeight)), repeated(2 * kBias)));
    }

    for (; first < end; first += kPairsInWord) {
      Tile part = {};
      for (unsigned pair = first; pair < std::min(end, first + kPairsInWord); ++pair)
        PTXI_FOR_TILE(j) {
          const Pairs partners = in.b(pair, j);
          const Words even = truncated(in.a[pair].even * partners.even * weights[j]);
          const Words odd = truncated(in.a[pair].odd * partners.odd * weights[j]);
          part.columns[j] = wrappingSum(part.columns[j], wrappingSum(even, odd));
        }
      PTXI_FOR_TILE(j) {
        const Words sum = wrappingSum(sums.columns[j], part.columns[j]);
        overflows_ |= overflowOf(sums.columns[j], part.columns[j], sum);
        sums.columns[j] = sum;
      }
    }
    PTXI_FOR_TILE(j) tile.columns[j] = as<Words>(rounded<ToHalves>(sums.columns[j], units[j]));
  }

  template <bool ToHalves>
  PTXI_VECTORS Floats rounded(Words sum, Floats unit) const {
    const Floats cut = floatsTowardZero(sum);
    if constexpr (!ToHalves)
      return as<Floats>(as<Words>(cut) & -(1 << (kF32.fractionBits - plan_.rules.keptFractionBits))) * unit;
    // The last bit stands for all that were cut off. Adding zero makes a zero positive.
    const auto odd = as<Floats>(as<Words>(cut) | ((truncated(cut) != sum) & 1));
    return floatsFromF16<0>(evenFirst(toHalves(odd * unit))) + Floats{};
  }

  const Plan& plan_;
  Words highest_ = {};
  Unsigned lowest_ = ~Unsigned{};
  Words overflows_ = {};
};

} // namespace PTXI_VECTORS_NAMESPACE

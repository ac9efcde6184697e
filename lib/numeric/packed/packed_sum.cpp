#include "numeric/packed/packed_sum.h"

#if defined(__x86_64__)

#include "numeric/narrow_float.h"
#include "numeric/packed/tile_sum.h"

#include <bit>
#include <utility>

namespace ptxi::numeric {
namespace avx512 {
namespace {

constexpr unsigned kWordsInPiece = 4;

// A tile is loaded and stored with an element in the low bits of each word. In a fragment, a thread's four words are
// the even or the odd columns, or for halves both.

PTXI_AVX512 inline void loadTile(const SumsInRegisters& sums, unsigned index, bool halves, Tile& tile) {
  if (sums.c == nullptr) {
    tile = {};
    return;
  }
  const void* const* c = sums.c + index * (halves ? 2 : 4);
  const Words even = wordsOf(loadCore(c[0]), loadCore(c[halves ? 1 : 2]));
  if (halves) {
    PTXI_FOR_TILE(j) tile.columns[j] = j % 2 == 0 ? even.at[j / 2] : _mm512_srli_epi32(even.at[j / 2], 16);
  } else {
    const Words odd = wordsOf(loadCore(c[1]), loadCore(c[3]));
    PTXI_FOR_TILE(j) tile.columns[j] = j % 2 == 0 ? even.at[j / 2] : odd.at[j / 2];
  }
}

PTXI_AVX512 inline void storeWords(const Words& words, void* upperRows, void* lowerRows) {
  Core upper;
  Core lower;
  splitWords(words, upper, lower);
  storeCore(upperRows, upper);
  storeCore(lowerRows, lower);
}

PTXI_AVX512 inline void storeTile(const SumsInRegisters& sums, unsigned index, bool halves, const Tile& tile) {
  void* const* d = sums.d + index * (halves ? 2 : 4);
  Words even = {{tile.columns[0], tile.columns[2], tile.columns[4], tile.columns[6]}};
  const Words odd = {{tile.columns[1], tile.columns[3], tile.columns[5], tile.columns[7]}};
  if (halves) {
    for (unsigned i = 0; i < kWordsInPiece; ++i)
      even.at[i] = _mm512_or_si512(even.at[i], _mm512_slli_epi32(odd.at[i], 16));
    return storeWords(even, d[0], d[1]);
  }
  storeWords(even, d[0], d[2]);
  storeWords(odd, d[1], d[3]);
}

PTXI_AVX512 inline Core loadRows(const std::uint32_t* first, std::size_t pitch) {
  const std::uint32_t* fifth = first + 4 * pitch;
  return {joinPieces(first, first + pitch, first + 2 * pitch, first + 3 * pitch),
          joinPieces(fifth, fifth + pitch, fifth + 2 * pitch, fifth + 3 * pitch)};
}

PTXI_AVX512 inline void loadTile(const SumsInRows& sums, unsigned index, bool /*halves*/, Tile& tile) {
  tile = {};
  for (unsigned j = 0; sums.accumulates && j < kCoreLines; j += kWordsInPiece) {
    const std::uint32_t* first = sums.cells + index * kCoreLines + j;
    const Words words = wordsOf(loadRows(first, sums.pitch), loadRows(first + kCoreLines * sums.pitch, sums.pitch));
    for (unsigned i = 0; i < kWordsInPiece; ++i)
      tile.columns[j + i] = words.at[i];
  }
}

PTXI_AVX512 inline void storeTile(const SumsInRows& sums, unsigned index, bool /*halves*/, const Tile& tile) {
  for (unsigned j = 0; j < kCoreLines; j += kWordsInPiece) {
    alignas(kVectorBytes) std::array<std::array<std::uint32_t, kWordsInPiece>, kPackedRows> rows;
    storeWords({{tile.columns[j], tile.columns[j + 1], tile.columns[j + 2], tile.columns[j + 3]}}, rows.data(),
               &rows[kCoreLines]);
    for (unsigned row = 0; row < kPackedRows; ++row)
      std::ranges::copy(rows[row], sums.cells + row * sums.pitch + index * kCoreLines + j);
  }
}

PTXI_AVX512 inline void widenHalves(Tile& tile) {
  PTXI_FOR_TILE(j) tile.columns[j] = _mm512_castps_si512(_mm512_cvtph_ps(_mm512_cvtepi32_epi16(tile.columns[j])));
}

PTXI_AVX512 inline void narrowToHalves(Tile& tile) {
  PTXI_FOR_TILE(j) {
    const __m512 value = _mm512_castsi512_ps(tile.columns[j]);
    tile.columns[j] = _mm512_cvtepu16_epi32(_mm512_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT));
  }
}

Element elementOf(Format format) {
  if (format.width() == 8)
    return format == kE4m3 ? Element::E4m3 : Element::E5m2;
  return format == kF16 ? Element::F16 : (format == kBf16 ? Element::Bf16 : Element::Tf32);
}

/// All that follows from the product and the architecture.
struct Plan {
  Plan(const TensorCore& core, const PackedProduct& product, const PackedFactors& factors)
      : pairs(product.tensor.k / 2), tiles(product.tensor.n / kCoreLines) {
    const TensorProduct& tensor = product.tensor;
    const unsigned deeper = factors.codes != nullptr ? 2 : 1;
    if (product.integers) {
      a = {product.integers->signedA ? Element::S8 : Element::U8, tensor.k / kCorePieceBytes};
      b = {product.integers->signedB ? Element::S8 : Element::U8, a.pieces * deeper};
      return;
    }
    widened = isWidenedFp8(core, tensor, factors.scales);
    halves = tensor.d == kF16;
    a = {elementOf(tensor.a), tensor.k * std::bit_ceil(tensor.a.width()) / 8 / kCorePieceBytes,
         widened ? ByteOrder::EvenPairsFirst : ByteOrder::Plain, product.negated};
    b = {elementOf(tensor.b), a.pieces * deeper, widened && deeper == 2 ? ByteOrder::EvenChunksFirst : a.order};
    rules = blockRules(core, tensor.instruction, widened ? kF16 : tensor.a, tensor.d, factors.scales);
    pairsInBlock = std::min<unsigned>(rules.size / 2, widened ? pairs / 2 : pairs);
    bias = std::max(tensor.a.bias(), kF16.bias()) + std::max(tensor.b.bias(), kF16.bias());
  }

  bool suitsFloatSums() const {
    const auto hasNan = [](const std::uint32_t* scales, std::size_t count) {
      return std::find(scales, scales + count, kUe8m0Nan) != scales + count;
    };
    return rules.size >= 2 && (rules.size & (rules.size - 1)) == 0 &&
           rules.alignmentBits <= FloatSums::kMostAlignmentBits &&
           (rules.scales.count == 0 ||
            !(hasNan(rules.scales.ofA, kPackedRows) || hasNan(rules.scales.ofB, tiles * kCoreLines)));
  }

  unsigned pairs;
  unsigned tiles;
  Encoding a{};
  Encoding b{};
  bool halves = false;
  bool widened = false;
  BlockRules rules{};
  unsigned pairsInBlock = 0;
  int bias = 0;
};

/// Turns the tiles of C into those of D. `partners` reads from `columns`.
template <class Columns>
PTXI_AVX512 inline bool sumTilesWith(const Plan& plan, const PackedProduct& product, const PackedFactors& factors,
                                     DecodedColumns& columns, const Columns& partners, Tile* tiles) {
  DecodedRows rows;
  if (!decode(plan.a, factors.a, rows))
    return false;
  FloatSums sums(plan.rules, plan.pairsInBlock, plan.bias);
  for (unsigned index = 0; index < plan.tiles; ++index) {
    Tile& tile = tiles[index];
    if (!decode(plan.b, factors.b + index * plan.b.pieces, columns))
      return false;
    if (product.integers) {
      addIntegers(rows, partners, plan.pairs, product.integers->saturates, tile);
      continue;
    }
    if (plan.halves)
      widenHalves(tile);
    Tile c;
    if (plan.widened)
      c = std::exchange(tile, {});
    sums.add(rows, partners, plan.pairs, factors.scales.count != 0 ? factors.scales.ofB + index * kCoreLines : nullptr,
             tile);
    if (plan.widened)
      sums.addLast(c, tile);
    if (plan.halves)
      narrowToHalves(tile);
  }
  return sums.areExact();
}

[[gnu::noinline]] PTXI_AVX512 bool sumDenseTiles(const Plan& plan, const PackedProduct& product,
                                                 const PackedFactors& factors, Tile* tiles) {
  DecodedColumns columns;
  return sumTilesWith(plan, product, factors, columns, DenseColumns(columns), tiles);
}

[[gnu::noinline]] PTXI_AVX512 bool sumSparseTiles(const Plan& plan, const PackedProduct& product,
                                                  const PackedFactors& factors, Tile* tiles) {
  DecodedColumns columns;
  return sumTilesWith(plan, product, factors, columns, SparseColumns(columns, *factors.codes, plan.a, plan.pairs),
                      tiles);
}

template <class Sums>
PTXI_AVX512 bool sumInto(const TensorCore& core, const PackedProduct& product, const PackedFactors& factors,
                         const Sums& sums) {
  const Plan plan(core, product, factors);
  if (!product.integers && !plan.suitsFloatSums())
    return false;
  Tile tiles[kMostPackedColumns / kCoreLines];
  for (unsigned index = 0; index < plan.tiles; ++index)
    loadTile(sums, index, plan.halves, tiles[index]);
  if (!(factors.codes != nullptr ? sumSparseTiles : sumDenseTiles)(plan, product, factors, tiles))
    return false;
  for (unsigned index = 0; index < plan.tiles; ++index)
    storeTile(sums, index, plan.halves, tiles[index]);
  return true;
}

} // namespace
} // namespace avx512

bool canSumPacked() { return processorLevel() == ProcessorLevel::Avx512; }

bool sumPacked(const TensorCore& core, const PackedProduct& product, const PackedFactors& factors,
               const SumsInRegisters& sums) {
  return avx512::sumInto(core, product, factors, sums);
}

bool sumPacked(const TensorCore& core, const PackedProduct& product, const PackedFactors& factors,
               const SumsInRows& sums) {
  return avx512::sumInto(core, product, factors, sums);
}

} // namespace ptxi::numeric

#else

namespace ptxi::numeric {

bool canSumPacked() { return false; }
bool sumPacked(const TensorCore&, const PackedProduct&, const PackedFactors&, const SumsInRegisters&) { return false; }
bool sumPacked(const TensorCore&, const PackedProduct&, const PackedFactors&, const SumsInRows&) { return false; }

} // namespace ptxi::numeric

#endif

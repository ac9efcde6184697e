// Takes a product through its tiles: from where its sums lie, through double_sums.h, and back.

#if defined(__x86_64__)

#include "numeric/packed/sum_in_doubles.h"

#define PTXI_VECTOR_BYTES 32
#include "numeric/packed/double_sums.h"
#include "numeric/packed/recent_factors.h"

#include <llvm/ADT/ScopeExit.h>

namespace ptxi::numeric::packed {
namespace avx2 {
namespace {

PTXI_VECTORS inline void loadBand(const SumsInRegisters& sums, std::size_t tile, std::size_t index, Band& band) {
  const void* const* c = sums.c + 4 * tile + index / 2 * 2;
  PTXI_FOR_BAND(row) {
    const std::size_t piece = index % 2 * kRowsInBand + row;
    band[row] = as<Words>(
        _mm256_loadu2_m128i(static_cast<const __m128i*>(c[1]) + piece, static_cast<const __m128i*>(c[0]) + piece));
  }
}

PTXI_VECTORS inline void storeTile(const SumsInRegisters& sums, std::size_t index, const Bands& tile) {
#pragma GCC unroll 4
  for (std::size_t i = 0; i < 4; ++i) {
    void* const d = sums.d[4 * index + i];
    const auto* pieces = reinterpret_cast<const std::uint32_t*>(&tile[i / 2 * 2]) + i % 2 * kWordsInPiece;
#pragma GCC unroll 4
    for (std::size_t vector = 0; vector < kVectorsInCore; ++vector)
      store(d, vector, joinPieces(pieces + 2 * vector * kLanes, kLanes));
  }
}

PTXI_VECTORS inline void loadBand(const SumsInRows& sums, std::size_t tile, std::size_t index, Band& band) {
  static constexpr auto kEvenFirst = vectorOf<std::int32_t>([](unsigned i) { return i % 4 * 2 + i / 4; });
  PTXI_FOR_BAND(row)
  band[row] = permuted(load(sums.cells + (index * kRowsInBand + row) * sums.pitch, tile), load(&kEvenFirst));
}

PTXI_VECTORS inline void storeTile(const SumsInRows& sums, std::size_t index, const Bands& tile) {
  static constexpr auto kInOrder = vectorOf<std::int32_t>([](unsigned i) { return i % 2 * 4 + i / 2; });
  for (std::size_t row = 0; row < kPackedRows; ++row)
    store(sums.cells + row * sums.pitch, index, permuted(tile[row / kRowsInBand][row % kRowsInBand], load(&kInOrder)));
}

bool accumulates(const SumsInRegisters& sums) { return sums.c != nullptr; }
bool accumulates(const SumsInRows& sums) { return sums.accumulates; }

/// It is not inlined, so that none of its arithmetic moves out of the rounding mode that its caller sets.
template <bool IsBf16, unsigned Cores, class Sums>
[[gnu::noinline]] PTXI_VECTORS bool sumTiles(const TensorCore& core, std::size_t tiles, const PackedFactors& factors,
                                             const Sums& sums) {
  struct Recent {
    RecentFactors<CoreOfA, 4> a;
    RecentFactors<CoreOfB, 8> b;
  };
  thread_local Recent recent;
  const CoreOfA* a = recent.a.find({factors.a, kPackedRows / kCoreLines * kCoresInLine}, DoubleDecoder<IsBf16>());
  const CoreOfB* b = recent.b.find({factors.b, tiles * kCoresInLine}, DoubleDecoder<IsBf16>());
  if (a == nullptr || b == nullptr)
    return false;

  DoubleSums<Cores> adder(core.alignmentBits);
  Bands results[kMostPackedColumns / kCoreLines];
  for (std::size_t tile = 0; tile < tiles; ++tile) {
#pragma GCC unroll 4
    for (std::size_t band = 0; band < kBands; ++band) {
      if (accumulates(sums))
        loadBand(sums, tile, band, results[tile][band]);
      else
        PTXI_FOR_BAND(row) results[tile][band][row] = Words{};
    }
    for (std::size_t first = 0; first < kCoresInLine; first += Cores)
      adder.add(a + first, b + tile * kCoresInLine + first, results[tile]);
  }
  if (!adder.areExact())
    return false;
  for (std::size_t tile = 0; tile < tiles; ++tile)
    storeTile(sums, tile, results[tile]);
  return true;
}

template <class Sums>
bool sumTowardZero(const TensorCore& core, const PackedProduct& product, const PackedFactors& factors,
                   const Sums& sums) {
  const bool isBf16 = product.tensor.a == kBf16;
  const auto sum = core.blockSize == kDepthOfCore ? (isBf16 ? sumTiles<true, 1, Sums> : sumTiles<false, 1, Sums>)
                                                  : (isBf16 ? sumTiles<true, 2, Sums> : sumTiles<false, 2, Sums>);
  // To read the mode would be to wait for all arithmetic so far. So would the first inexact result, to set its flag.
  constexpr unsigned kUsualMode = _MM_MASK_MASK | _MM_EXCEPT_INEXACT;
  const auto restore = llvm::make_scope_exit([] { _mm_setcsr(kUsualMode); });
  _mm_setcsr(kUsualMode | _MM_ROUND_TOWARD_ZERO);
  return sum(core, product.tensor.n / kCoreLines, factors, sums);
}

} // namespace
} // namespace avx2

bool sumInDoubles(const TensorCore& core, const PackedProduct& product, const PackedFactors& factors,
                  const SumsInRegisters& sums) {
  return avx2::sumTowardZero(core, product, factors, sums);
}

bool sumInDoubles(const TensorCore& core, const PackedProduct& product, const PackedFactors& factors,
                  const SumsInRows& sums) {
  return avx2::sumTowardZero(core, product, factors, sums);
}

} // namespace ptxi::numeric::packed

#endif

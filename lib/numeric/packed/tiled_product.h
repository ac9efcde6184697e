#pragma once

// Takes a packed product through its tiles: from where its sums lie, through tile_sum.h, and back.

#include "numeric/packed/tile_sum.h"

namespace PTXI_VECTORS_NAMESPACE {

/// The tiles of eight columns.
using Tiles = Tile[kSlabs];

// A tile is loaded and stored with an element in the low bits of each word. In a fragment, a thread's four words are
// the even or the odd columns, or for halves both. The register of the lower eight rows is `step` after the upper's.

PTXI_VECTORS inline Slab loadSlab(const void* const* registers, std::size_t step, unsigned slab) {
  Slab pieces;
#pragma GCC unroll 4
  for (unsigned i = 0; i < kWordsInPiece; ++i) {
    const unsigned vector = slab * kWordsInPiece + i;
    pieces.at[i] = load(registers[vector / kVectorsInCore * step], vector % kVectorsInCore);
  }
  return transposed(pieces);
}

PTXI_VECTORS inline void storeSlab(void* const* registers, std::size_t step, unsigned slab, const Slab& words) {
  const Slab pieces = transposed(words);
#pragma GCC unroll 4
  for (unsigned i = 0; i < kWordsInPiece; ++i) {
    const unsigned vector = slab * kWordsInPiece + i;
    store(registers[vector / kVectorsInCore * step], vector % kVectorsInCore, pieces.at[i]);
  }
}

PTXI_VECTORS inline void loadTile(const SumsInRegisters& sums, unsigned index, unsigned slab, bool halves, Tile& tile) {
  if (sums.c == nullptr) {
    PTXI_FOR_TILE(j) tile.columns[j] = Words{};
    return;
  }
  const void* const* c = sums.c + index * (halves ? 2 : 4);
  const Slab even = loadSlab(c, halves ? 1 : 2, slab);
  if (halves) {
    PTXI_FOR_TILE(j) tile.columns[j] = j % 2 == 0 ? even.at[j / 2] : upperHalves(even.at[j / 2]);
  } else {
    const Slab odd = loadSlab(c + 1, 2, slab);
    PTXI_FOR_TILE(j) tile.columns[j] = j % 2 == 0 ? even.at[j / 2] : odd.at[j / 2];
  }
}

PTXI_VECTORS inline void storeTile(const SumsInRegisters& sums, unsigned index, unsigned slab, bool halves,
                                   const Tile& tile) {
  void* const* d = sums.d + index * (halves ? 2 : 4);
  Slab even = {{tile.columns[0], tile.columns[2], tile.columns[4], tile.columns[6]}};
  const Slab odd = {{tile.columns[1], tile.columns[3], tile.columns[5], tile.columns[7]}};
  if (halves) {
    for (unsigned i = 0; i < kWordsInPiece; ++i)
      even.at[i] |= odd.at[i] << 16;
    return storeSlab(d, 1, slab, even);
  }
  storeSlab(d, 2, slab, even);
  storeSlab(d + 1, 2, slab, odd);
}

PTXI_VECTORS inline void loadTile(const SumsInRows& sums, unsigned index, unsigned slab, bool /*halves*/, Tile& tile) {
  PTXI_FOR_TILE(j) tile.columns[j] = Words{};
  for (unsigned j = 0; sums.accumulates && j < kCoreLines; j += kWordsInPiece) {
    const std::uint32_t* first = sums.cells + slab * kLanes * sums.pitch + index * kCoreLines + j;
    Slab pieces;
    for (unsigned i = 0; i < kWordsInPiece; ++i)
      pieces.at[i] = joinPieces(first + i * kPiecesInVector * sums.pitch, sums.pitch);
    const Slab words = transposed(pieces);
    for (unsigned i = 0; i < kWordsInPiece; ++i)
      tile.columns[j + i] = words.at[i];
  }
}

PTXI_VECTORS inline void storeTile(const SumsInRows& sums, unsigned index, unsigned slab, bool /*halves*/,
                                   const Tile& tile) {
  for (unsigned j = 0; j < kCoreLines; j += kWordsInPiece) {
    std::uint32_t* first = sums.cells + slab * kLanes * sums.pitch + index * kCoreLines + j;
    const Slab pieces = transposed({{tile.columns[j], tile.columns[j + 1], tile.columns[j + 2], tile.columns[j + 3]}});
    for (std::size_t row = 0; row < kLanes; ++row)
      std::memcpy(first + row * sums.pitch, reinterpret_cast<const std::uint8_t*>(&pieces) + row * kCorePieceBytes,
                  kCorePieceBytes);
  }
}

template <class Columns>
PTXI_VECTORS inline void addFloats(const Plan& plan, const TileFactors<Columns>& in, FloatSums& sums, Tile& tile) {
  if (plan.halves)
    PTXI_FOR_TILE(j) tile.columns[j] = as<Words>(floatsFromF16<0>(evenFirst(tile.columns[j])));
  Tile c;
  if (plan.widened)
    PTXI_FOR_TILE(j) {
      c.columns[j] = tile.columns[j];
      tile.columns[j] = Words{};
    }
  sums.add(in, tile);
  if (plan.widened)
    sums.addLast(c, tile);
  if (plan.halves)
    PTXI_FOR_TILE(j) tile.columns[j] = toHalves(as<Floats>(tile.columns[j]));
}

/// Turns the tiles of C into those of D.
template <class Columns>
[[gnu::noinline]] PTXI_VECTORS bool sumTiles(const Plan& plan, const PackedProduct& product,
                                             const PackedFactors& factors, Tiles* tiles) {
  DecodedRows rows[kSlabs];
  if (!decode(plan.a, factors.a, rows))
    return false;
  DecodedColumns columns;
  const Columns partners(columns, plan, factors);
  FloatSums sums(plan);
  for (std::size_t index = 0; index < plan.tiles; ++index) {
    if (!decode(plan.b, factors.b + index * plan.b.pieces, columns))
      return false;
    const std::uint32_t* scales = factors.scales.count != 0 ? factors.scales.ofB + index * kCoreLines : nullptr;
#pragma GCC unroll 1
    for (unsigned slab = 0; slab < kSlabs; ++slab) {
      const TileFactors<Columns> in = {rows[slab].pairs, partners, slab, scales};
      if (product.integers)
        addIntegers(in, plan.pairs, product.integers->saturates, tiles[index][slab]);
      else
        addFloats(plan, in, sums, tiles[index][slab]);
    }
  }
  return sums.areExact();
}

template <class Sums>
PTXI_VECTORS bool sumInto(const Plan& plan, const PackedProduct& product, const PackedFactors& factors,
                          const Sums& sums) {
  Tiles tiles[kMostPackedColumns / kCoreLines];
  for (unsigned index = 0; index < plan.tiles; ++index)
    for (unsigned slab = 0; slab < kSlabs; ++slab)
      loadTile(sums, index, slab, plan.halves, tiles[index][slab]);
  if (!(factors.codes != nullptr ? sumTiles<SparseColumns> : sumTiles<DenseColumns>)(plan, product, factors, tiles))
    return false;
  for (unsigned index = 0; index < plan.tiles; ++index)
    for (unsigned slab = 0; slab < kSlabs; ++slab)
      storeTile(sums, index, slab, plan.halves, tiles[index][slab]);
  return true;
}

} // namespace PTXI_VECTORS_NAMESPACE

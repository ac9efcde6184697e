#pragma once

#include "machine/block.h"
#include "machine/memory/tensor_tile.h"
#include "machine/warp/definedness.h"

#include <deque>

namespace ptxi::machine {

/// The tensor memory of one block. On a GPU the blocks of a multiprocessor share it and wait for each other to free
/// columns, which no block can observe, so here each has its own.
class TensorMemory {
public:
  static constexpr unsigned kAllocationUnit = 32;

  /// The instruction that allocated a unit of columns. Its op is null while they are free.
  struct Owner {
    Warp* warp = nullptr;
    const Op* op = nullptr;
  };

  struct Cell {
    TensorAddress at;
    std::uint32_t value = 0;
    Undefined undefined;
  };

  /// Defined cells, lane after lane.
  struct Rectangle {
    TensorAddress corner;
    unsigned columns = 0;
    std::vector<std::uint32_t> values;
  };

  /// What a tcgen05.st writes, in one form or the other.
  struct Store {
    const Warp* warp;
    std::vector<Cell> cells;
    std::vector<Rectangle> rectangles;
  };

  static TensorMemory& of(Block& block);

  /// The first column of a free run of that length, at a multiple of it.
  std::optional<unsigned> findRoom(unsigned columns) const;
  void allocate(unsigned column, unsigned columns, Owner owner);
  void free(unsigned column, unsigned columns);
  const Owner& ownerOf(unsigned column) const { return owners_[column / kAllocationUnit]; }
  /// The first of those columns that is not allocated.
  std::optional<unsigned> firstFree(unsigned column, unsigned columns) const;
  unsigned allocatedColumns() const;

  std::uint32_t value(TensorAddress at) const { return values_[indexOf(at)]; }
  /// `reader` becomes the origin of bits that nothing has written.
  Undefined undefined(TensorAddress at, const Op& reader) const {
    return undefined_.empty() || undefined_[indexOf(at)] == 0 ? Undefined() : explainUndefined(at, reader);
  }
  void write(TensorAddress at, std::uint32_t value, const Undefined& undefined = {}) {
    values_[indexOf(at)] = value;
    if (!undefined_.empty())
      undefined_[indexOf(at)] = undefined.bits;
    if (undefined)
      origins_[indexOf(at)] = undefined.origin;
  }

  /// The cells of a lane from `at` on. Those of the next lane are kTensorColumns further.
  std::uint32_t* cellsFrom(TensorAddress at) { return &values_[indexOf(at)]; }
  /// These are for a rectangle of cells.
  bool allDefined(TensorAddress corner, unsigned lanes, unsigned columns) const;
  void define(TensorAddress corner, unsigned lanes, unsigned columns);

  /// A store lands as late as is legal: when its warp waits for it.
  void startStore(Store store);
  void finishStores(const Warp& warp);

  /// The instruction by which the block gave up its right to allocate, or null.
  const Op* relinquishedAt = nullptr;
  /// Whether the columns that it holds were allocated with .exclusive.
  bool isExclusive = false;
  /// The columns that the other block of the pair has allocated for both, and that this one has yet to ask for.
  std::deque<std::pair<unsigned, unsigned>> allocatedByPeer; ///< The first, and how many.

private:
  static std::size_t indexOf(TensorAddress at) { return std::size_t{at.lane} * kTensorColumns + at.column; }
  void reset(const Block& block);
  Undefined explainUndefined(TensorAddress at, const Op& reader) const;
  void land(const Store& store);

  const Block* block_ = nullptr;
  /// Blocks are reused, so the contents are those of the block with this index.
  std::uint64_t index_ = 0;
  std::array<Owner, kTensorColumns / kAllocationUnit> owners_;
  std::vector<std::uint32_t> values_;
  std::vector<std::uint32_t> undefined_; ///< Empty unless definedness is tracked.
  std::map<std::size_t, Origin> origins_;
  std::deque<Store> stores_;
};

} // namespace ptxi::machine

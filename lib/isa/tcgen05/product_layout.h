#pragma once

#include "isa/tcgen05/product_descriptor.h"
#include "machine/memory/tensor_tile.h"

namespace ptxi::isa {

/// How one block's share of a tcgen05.mma lies in tensor memory: the manual's layouts A to G, as CuTe spells them out.
///
/// Each quarter of the lanes computes a tile of D by itself, and finds its rows of A, their metadata and all scale
/// factors in its own lanes. A product with fewer than 128 rows either uses half of each quarter, or folds N so that
/// several quarters have the same rows.
class ProductLayout {
public:
  using TensorAddress = machine::TensorAddress;

  constexpr ProductLayout(const ProductForm& form, const ProductDescriptor& descriptor)
      : rows_(descriptor.shape.m / (form.pair ? 2 : 1)),
        folds_(form.weightStationary || (form.pair && !form.sparse) ? machine::kTensorLanes / rows_ : 1),
        columns_(descriptor.shape.n / folds_), interleavesMetadata_(form.kind <= ProductForm::Kind::Tf32) {}

  /// The rows of the block, and the rows and columns of a quarter's tile.
  constexpr unsigned rows() const { return rows_; }
  constexpr unsigned rowsOfQuarter() const { return rows_ * folds_ / machine::kTensorQuarters; }
  constexpr unsigned columnsOfQuarter() const { return columns_; }

  constexpr unsigned foldOf(unsigned quarter) const { return quarter * rowsOfQuarter() / rows_; }
  constexpr unsigned firstRowOf(unsigned quarter) const { return quarter * rowsOfQuarter() % rows_; }

  /// A place is a cell, relative to the operand's address and the quarter's first lane, and a bit in it.
  struct Place {
    TensorAddress cell;
    unsigned bit;
  };

  /// The four bits that say which elements of one group in a row of A are stored. For .f16 and .tf32, rows that are
  /// eight apart share two cells.
  constexpr Place metadataOf(unsigned row, unsigned group) const {
    if (!interleavesMetadata_)
      return {{row, group / 8}, group % 8 * 4};
    return {{row - (row & 8) + group / 4 * 8, 0}, (group % 4 + (row & 8) / 2) * 4};
  }
  constexpr unsigned metadataColumns() const { return interleavesMetadata_ ? 1 : 2; }

  /// `byte` counts a line's scale factors from the start of its cell. Beyond the fourth they go on after the cells of
  /// all lines, as was measured on a GB300.
  constexpr Place scaleOfA(unsigned quarter, unsigned row, unsigned byte) const {
    return {{row, firstRowOf(quarter) / kWarpSize + byte / 4 * machine::kTensorQuarters}, byte % 4 * 8};
  }
  constexpr Place scaleOfB(unsigned column, unsigned byte) const {
    const unsigned cells = columns_ > machine::kTensorLanes ? 2 * machine::kTensorQuarters : machine::kTensorQuarters;
    return {{column % kWarpSize, column / kWarpSize + byte / 4 * cells}, byte % 4 * 8};
  }

private:
  unsigned rows_;
  unsigned folds_;
  unsigned columns_;
  bool interleavesMetadata_;
};

} // namespace ptxi::isa

#pragma once

#include "machine/warp/warp.h"

namespace ptxi::repl {

/// The block's tensor memory between two inputs.
struct TensorCells {
  /// One for each column.
  std::vector<bool> allocated;
  /// Column after column.
  std::vector<std::uint32_t> values;
  std::vector<std::uint32_t> undefined;
  /// Nobody allocated it: it was made for code that uses tensor memory.
  bool isDefault = false;
  bool isExclusive = false;

  /// All of it, with its own address in each cell. For a product it is filled so that any cell is a fair factor, scale
  /// or piece of sparsity metadata.
  static TensorCells byDefault(bool isForProduct);
  static TensorCells takenFrom(machine::Block& block);
  /// The warp's next instruction stands for the one that allocated the columns.
  void giveTo(machine::Block& block, machine::Warp& warp) const;
};

} // namespace ptxi::repl

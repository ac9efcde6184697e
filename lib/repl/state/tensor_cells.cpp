#include "repl/state/tensor_cells.h"

#include "machine/memory/tensor_memory.h"

namespace ptxi::repl {

using machine::kTensorColumns;
using machine::kTensorLanes;
using machine::TensorMemory;

TensorCells TensorCells::byDefault(bool isForProduct) {
  TensorCells cells = {.allocated = std::vector<bool>(kTensorColumns, true), .isDefault = true};
  for (unsigned column = 0; column < kTensorColumns; ++column)
    for (unsigned lane = 0; lane < kTensorLanes; ++lane)
      cells.values.push_back(isForProduct ? 0x44444444 : lane << 16 | column);
  cells.undefined.resize(cells.values.size());
  return cells;
}

TensorCells TensorCells::takenFrom(machine::Block& block) {
  TensorMemory& memory = TensorMemory::of(block);
  TensorCells cells = {.isExclusive = memory.isExclusive};
  for (unsigned column = 0; column < kTensorColumns; ++column) {
    const machine::Op* owner = memory.ownerOf(column).op;
    cells.allocated.push_back(owner != nullptr);
    for (unsigned lane = 0; lane < kTensorLanes; ++lane) {
      cells.values.push_back(memory.value({lane, column}));
      cells.undefined.push_back(owner != nullptr ? memory.undefined({lane, column}, *owner).bits : 0);
    }
  }
  return cells;
}

void TensorCells::giveTo(machine::Block& block, machine::Warp& warp) const {
  TensorMemory& memory = TensorMemory::of(block);
  memory.isExclusive = isExclusive;
  for (unsigned column = 0; column < kTensorColumns; ++column) {
    if (allocated[column] && column % TensorMemory::kAllocationUnit == 0)
      memory.allocate(column, TensorMemory::kAllocationUnit, {&warp, warp.groups.back().op});
    for (unsigned lane = 0; lane < kTensorLanes && allocated[column]; ++lane)
      memory.write({lane, column}, values[column * kTensorLanes + lane], {undefined[column * kTensorLanes + lane], {}});
  }
}

} // namespace ptxi::repl

#pragma once

#include "repl/state/history.h"
#include "repl/state/tensor_cells.h"

namespace ptxi::repl {

/// The columns from `first` to `last`, in those lanes that have a defined cell there. `view` may be empty. Throws
/// Error.
std::string describeTensorColumns(const TensorCells& cells, std::uint64_t first, std::uint64_t last,
                                  std::string_view view, unsigned width);

/// The block's share of the sums of the tcgen05.mma at that step, as `cells` hold them. Throws Error.
std::string describeTensorSums(const History& history, std::size_t step, const TensorCells& cells, unsigned width);

} // namespace ptxi::repl

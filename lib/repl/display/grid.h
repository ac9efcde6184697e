#pragma once

#include <span>
#include <string>

namespace ptxi::repl {

/// A table whose rows have the numbers in `rows`, and whose columns count from `firstColumn`. `cells` go row by row.
/// Columns that do not fit follow in further blocks.
std::string drawGrid(std::span<const std::string> cells, std::span<const unsigned> rows, unsigned firstColumn,
                     unsigned width);

} // namespace ptxi::repl

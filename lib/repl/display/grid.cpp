#include "repl/display/grid.h"

#include "support/text.h"

#include <algorithm>
#include <bit>

namespace ptxi::repl {

std::string drawGrid(std::span<const std::string> cells, std::span<const unsigned> rows, unsigned firstColumn,
                     unsigned width) {
  constexpr std::size_t kMargin = 4;
  const std::size_t columns = rows.empty() ? 0 : cells.size() / rows.size();
  std::size_t cellWidth = concat(firstColumn + columns - 1).size() + 1;
  for (const std::string& cell : cells)
    cellWidth = std::max(cellWidth, cell.size() + 1);
  const std::size_t perBlock =
      std::bit_floor(std::max<std::size_t>(1, (std::max<std::size_t>(width, kMargin + 1) - kMargin - 1) / cellWidth));
  std::string text;
  for (std::size_t first = 0; first < columns; first += perBlock) {
    const std::size_t end = std::min(first + perBlock, columns);
    text += std::string(kMargin, ' ');
    for (std::size_t column = first; column < end; ++column)
      text += rightAligned(concat(firstColumn + column), cellWidth);
    for (std::size_t row = 0; row < rows.size(); ++row) {
      text += '\n' + rightAligned(concat(rows[row], ':'), kMargin);
      for (std::size_t column = first; column < end; ++column)
        text += rightAligned(cells[row * columns + column], cellWidth);
    }
    text += '\n';
  }
  return text;
}

} // namespace ptxi::repl

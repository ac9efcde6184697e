#include "repl/display/tensor_view.h"

#include "isa/tcgen05/product_layout.h"
#include "machine/warp/definedness.h"
#include "repl/display/display.h"
#include "repl/display/grid.h"
#include "support/text.h"

#include <algorithm>
#include <numeric>

namespace ptxi::repl {
namespace {

Held cellAt(const TensorCells& cells, machine::TensorAddress at) {
  if (at.lane >= machine::kTensorLanes || at.column >= machine::kTensorColumns || !cells.allocated[at.column])
    return {};
  const std::size_t index = std::size_t{at.column} * machine::kTensorLanes + at.lane;
  return {cells.values[index], 0, cells.undefined[index]};
}

std::vector<std::string> formatCells(std::span<const Held> values, View view) {
  std::vector<std::string> texts;
  texts.reserve(values.size());
  for (const Held& value : values)
    texts.push_back(formatHeld(value, view));
  return texts;
}

/// An operand or an address, as the first lane that ran the step gave it.
std::uint32_t wordGiven(const History& history, std::size_t index, const ir::Operand& operand) {
  if (operand.is(ir::Operand::Kind::Address))
    return wordGiven(history, index, operand.elements[0]) + operand.value;
  if (!operand.is(ir::Operand::Kind::Register))
    return operand.value;
  const History::Step& step = history.steps[index];
  return history.valueBefore(index, *step.function, operand.index, step.warp * kWarpSize + lowestLane(step.executed))
             .bits +
         operand.value;
}

} // namespace

std::string describeTensorColumns(const TensorCells& cells, std::uint64_t first, std::uint64_t last,
                                  std::string_view view, unsigned width) {
  if (last >= machine::kTensorColumns)
    throw Error(Status::Invalid, concat("tensor memory has ", machine::kTensorColumns, " columns"));
  std::vector<unsigned> lanes;
  std::vector<Held> values;
  for (unsigned lane = 0; lane < machine::kTensorLanes; ++lane) {
    std::vector<Held> row;
    for (unsigned column = first; column <= last; ++column)
      row.push_back(cellAt(cells, {lane, column}));
    if (std::ranges::any_of(row, [](const Held& cell) { return static_cast<std::uint32_t>(~cell.undefined) != 0; })) {
      lanes.push_back(lane);
      values.insert(values.end(), row.begin(), row.end());
    }
  }
  const View shown = view.empty() ? viewFor(ir::Type::B32, values) : parseView(view, ir::Type::B32);
  return concat("tmem: ", counted(std::ranges::count(cells.allocated, true), "column"), " allocated; ",
                counted(lanes.size(), "lane"), " with defined cells in columns ", first, " to ", last, '\n',
                drawGrid(formatCells(values, shown), lanes, first, width));
}

std::string describeTensorSums(const History& history, std::size_t step, const TensorCells& cells, unsigned width) {
  const ir::Instruction& instruction = *history.steps[step].instruction;
  const isa::ProductForm form = isa::ProductForm::of(instruction);
  const auto descriptor =
      isa::ProductDescriptor::decode(form, wordGiven(history, step, instruction.operands[form.sparse ? 4 : 3]));
  if (const std::string problem = descriptor.problem(form); !problem.empty())
    throw Error(Status::Invalid, concat("the last tcgen05.mma has no sums: ", problem));
  const auto start = machine::TensorAddress::decode(wordGiven(history, step, instruction.operands[0]));
  const isa::ProductLayout layout(form, descriptor);
  const unsigned columns = descriptor.shape.n;
  const std::uint64_t mask = machine::lowBits(ir::bitsOf(descriptor.sum));

  std::vector<Held> sums(std::size_t{layout.rows()} * columns);
  std::string places;
  for (unsigned quarter = 0; quarter < machine::kTensorQuarters; ++quarter) {
    const unsigned firstLane = quarter * kWarpSize + start.lane;
    const unsigned firstRow = layout.firstRowOf(quarter);
    const unsigned firstColumn = layout.foldOf(quarter) * layout.columnsOfQuarter();
    for (unsigned row = 0; row < layout.rowsOfQuarter(); ++row)
      for (unsigned column = 0; column < layout.columnsOfQuarter(); ++column) {
        const Held cell = cellAt(cells, {firstLane + row, start.column + column});
        sums[std::size_t{firstRow + row} * columns + firstColumn + column] = {cell.bits & mask, 0,
                                                                              cell.undefined & mask};
      }
    places += concat("rows ", firstRow, '-', firstRow + layout.rowsOfQuarter() - 1, ", columns ", firstColumn, '-',
                     firstColumn + layout.columnsOfQuarter() - 1, " begin at lane ", firstLane, ", column ",
                     start.column, '\n');
  }
  std::vector<unsigned> rows(layout.rows());
  std::iota(rows.begin(), rows.end(), 0);
  return concat("D: ", layout.rows(), " x ", columns, ' ', ir::nameOf(descriptor.sum),
                form.pair ? ", this block's half" : "", ", as tensor memory holds it now\n",
                drawGrid(formatCells(sums, viewFor(descriptor.sum, sums)), rows, 0, width), places);
}

} // namespace ptxi::repl

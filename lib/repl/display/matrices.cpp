#include "isa/matrix/matrix_operands.h"
#include "repl/display/display.h"
#include "repl/display/grid.h"
#include "repl/display/printing.h"
#include "repl/display/tensor_view.h"
#include "repl/snippet/roles.h"
#include "support/text.h"

#include <algorithm>
#include <numeric>

namespace ptxi::repl {
namespace {

/// An element, and where it is held.
struct Element {
  Held value;
  std::string holder;
};

class MatrixPrinter {
public:
  MatrixPrinter(const History& history, std::size_t step, const isa::MatrixOperand& matrix)
      : history_(history), stepIndex_(step), step_(history.steps[step]), matrix_(matrix), layout_(matrix.layout) {
    const ir::Operand& operand = step_.instruction->operands[matrix.index];
    parts_ = operand.is(ir::Operand::Kind::Vector) ? std::span(operand.elements) : std::span(&operand, 1);
  }

  /// Whether `name` is its letter, one of its registers, or the array that they are elements of.
  bool answersTo(std::string_view name) const {
    return name.empty() || name == matrix_.name || std::ranges::any_of(parts_, [&](const ir::Operand& part) {
             const std::string own = nameOf(part);
             return own == name || own.starts_with(concat(name, '[')) || own.starts_with(concat(name, '.'));
           });
  }

  std::string text(unsigned width) const {
    const std::vector<Element> elements = gather();
    std::vector<Held> values;
    values.reserve(elements.size());
    for (const Element& element : elements)
      values.push_back(element.value);
    const View view = viewFor(matrix_.type == ir::Type::TF32 ? ir::Type::F32 : matrix_.type, values);
    std::vector<std::string> names;
    for (const ir::Operand& part : parts_)
      names.push_back(concat('r', names.size(), " = ", nameOf(part)));
    const bool isPacked = layout_.elementBits < layout_.registerBits();
    return concat(matrix_.name, ": ", layout_.rows, " x ", layout_.columns, ' ', ir::nameOf(matrix_.type), '\n',
                  grid(elements, width, [&](const Element& element) { return formatHeld(element.value, view); }),
                  "held by ", layout_.threads > kWarpSize ? "THREAD" : "LANE",
                  isPacked ? ":REGISTER.PART" : ":REGISTER", ", with ", shortened(listed(names, "and"), 200), '\n',
                  grid(elements, width, [](const Element& element) { return element.holder; }));
  }

private:
  std::string nameOf(const ir::Operand& part) const {
    return part.is(ir::Operand::Kind::Register) ? history_.nameOf(*step_.function, part.index) : "a constant";
  }

  /// The step in which a warp of the same warpgroup ran the instruction for the same time, if it has yet.
  std::optional<std::size_t> stepOf(unsigned warp) const {
    const auto isIssue = [&](std::size_t index, unsigned by) {
      const History::Step& step = history_.steps[index];
      return step.instruction == step_.instruction && step.warp == by && step.executed != 0;
    };
    std::size_t earlier = 0;
    for (std::size_t index = 0; index < stepIndex_; ++index)
      earlier += isIssue(index, step_.warp) ? 1 : 0;
    for (std::size_t index = 0; index < history_.steps.size(); ++index)
      if (isIssue(index, warp) && earlier-- == 0)
        return index;
    return std::nullopt;
  }

  Held valueOf(const ir::Operand& part, std::optional<std::size_t> step, unsigned thread) const {
    if (!step || !part.is(ir::Operand::Kind::Register))
      return part.is(ir::Operand::Kind::Immediate) ? Held::of(part.value) : Held();
    return history_.valueBefore(*step + (part.written ? 1 : 0), *step_.function, part.index, thread);
  }

  /// Row by row. Where several threads hold an element, the first is named.
  std::vector<Element> gather() const {
    std::vector<Element> elements(std::size_t{layout_.rows} * layout_.columns);
    const unsigned firstThread = step_.warp * kWarpSize / layout_.threads * layout_.threads;
    const std::uint64_t mask = ~std::uint64_t{0} >> (64 - layout_.elementBits);
    for (unsigned thread = layout_.threads; thread-- > 0;) {
      const std::optional<std::size_t> step = stepOf((firstThread + thread) / kWarpSize);
      for (unsigned index = layout_.elements; index-- > 0;) {
        const isa::Cell cell = layout_.cellOf(thread, index);
        const Held whole = valueOf(parts_[layout_.registerOf(index)], step, firstThread + thread);
        const unsigned shift = layout_.shiftOf(index);
        elements[std::size_t{cell.row} * layout_.columns + cell.column] = {
            {whole.bits >> shift & mask, 0, whole.undefined >> shift & mask},
            concat(thread, ":r", layout_.registerOf(index),
                   layout_.elementBits < layout_.registerBits() ? concat('.', shift / layout_.elementBits) : "")};
      }
    }
    return elements;
  }

  std::string grid(const std::vector<Element>& elements, unsigned width,
                   const std::function<std::string(const Element&)>& format) const {
    std::vector<std::string> cells(elements.size());
    std::ranges::transform(elements, cells.begin(), format);
    std::vector<unsigned> rows(layout_.rows);
    std::iota(rows.begin(), rows.end(), 0);
    return drawGrid(cells, rows, 0, width);
  }

  const History& history_;
  std::size_t stepIndex_;
  const History::Step& step_;
  const isa::MatrixOperand& matrix_;
  const isa::FragmentLayout& layout_;
  std::span<const ir::Operand> parts_;
};

} // namespace

std::string describeMatrices(std::string_view which, const History& history, const TensorCells* tensorMemory,
                             unsigned warp, unsigned width) {
  if (history.isCutShort)
    throw Error(Status::Unsupported,
                concat("the run took more than ", History::kMaxSteps, " steps, which is all that is recorded"));
  for (std::size_t step = history.steps.size(); step-- > 0;) {
    const History::Step& candidate = history.steps[step];
    if (candidate.executed == 0 || candidate.isByUser)
      continue;
    std::string text;
    if (isTensorProduct(*candidate.instruction)) { // One thread issues it for the whole block.
      if (tensorMemory != nullptr && (which.empty() || which == "D"))
        text = describeTensorSums(history, step, *tensorMemory, width);
    } else if (candidate.warp == warp) {
      for (const isa::MatrixOperand& matrix : isa::matrixOperandsOf(*candidate.instruction))
        if (const MatrixPrinter printer(history, step, matrix); printer.answersTo(which))
          text += printer.text(width);
    }
    if (!text.empty())
      return concat(candidate.instruction->mnemonic->text, ", line ",
                    history.module->source->lineOf(candidate.instruction->range.offset), '\n', text);
  }
  const std::string message =
      which.empty() ? "the last code ran no mma, ldmatrix or other matrix instruction"
                    : concat(quote(which), " is no register operand of a matrix instruction that the last code ran");
  const bool hasWgmma = std::ranges::any_of(history.steps, [](const History::Step& step) {
    return step.instruction->effects->async == ir::AsyncClass::GroupProduct;
  });
  throw Error(Status::Invalid, concat(message, hasWgmma ? "; a wgmma counts once it is waited for" : ""));
}

} // namespace ptxi::repl

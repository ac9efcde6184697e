#include "isa/matrix/fragment.h"

#include "support/text.h"

#include <charconv>

namespace ptxi::isa {
namespace {

/// Returns how many it kept.
unsigned readSteps(std::string_view text, const FragmentLayout& layout, std::span<Cell> steps) {
  unsigned count = 0;
  for (const std::string_view word : split(text, ' ')) {
    Cell step;
    std::from_chars(word.data() + 1, word.data() + word.size(), word.front() == 'r' ? step.row : step.column);
    if (step.row < layout.rows && step.column < layout.columns)
      steps[count++] = step;
  }
  return count;
}

Cell sumOfSteps(std::span<const Cell> steps, unsigned bits) {
  Cell sum;
  for (std::size_t bit = 0; bit < steps.size(); ++bit)
    if ((bits >> bit & 1) != 0)
      sum = sum + steps[bit];
  return sum;
}

} // namespace

FragmentLayout FragmentLayout::of(Pattern pattern, unsigned rows, unsigned columns, unsigned elementBits) {
  FragmentLayout layout = {rows, columns, elementBits};
  layout.threads = 1U << readSteps(pattern.threads, layout, layout.threadSteps);
  layout.elements = rows * columns / layout.threads;
  readSteps(pattern.elements, layout, layout.elementSteps);
  return layout;
}

Cell FragmentLayout::cellOf(unsigned thread, unsigned element) const {
  return sumOfSteps(threadSteps, thread) + sumOfSteps(elementSteps, element);
}

FragmentLayout FragmentLayout::transposed() const {
  FragmentLayout layout = *this;
  std::swap(layout.rows, layout.columns);
  for (Cell& step : layout.threadSteps)
    std::swap(step.row, step.column);
  for (Cell& step : layout.elementSteps)
    std::swap(step.row, step.column);
  return layout;
}

} // namespace ptxi::isa

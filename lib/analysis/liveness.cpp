#include "analysis/liveness.h"

#include <algorithm>

namespace ptxi::analysis {

bool isLiveAt(const machine::Routine& routine, std::uint32_t row, const machine::Op& from) {
  using machine::Control;
  const auto isRow = [&](const machine::Slot& slot) { return slot.row == row; };
  std::vector<bool> visited(routine.ops.size());
  for (std::vector<const machine::Op*> pending = {&from}; !pending.empty();) {
    const machine::Op& op = *pending.back();
    pending.pop_back();
    if (visited[&op - routine.ops.data()])
      continue;
    visited[&op - routine.ops.data()] = true;
    const Control control = op.detail->semantics.control;
    // A function's results are read by its return, which does not name them.
    if (std::ranges::any_of(op.sources(), isRow) || (op.guarded && isRow(op.guard)) ||
        (control == Control::Return && !routine.function->results.empty()))
      return true;
    if (!op.guarded && std::ranges::any_of(op.destinations(), isRow))
      continue;
    pending.insert(pending.end(), op.detail->targets.begin(), op.detail->targets.end());
    if ((op.guarded || control == Control::None || control == Control::Call) && &op != &routine.ops.back())
      pending.push_back(op.next());
  }
  return false;
}

std::vector<std::span<const machine::Op>> outermostLoops(const machine::Routine& routine) {
  // Every cycle lies within the ranges that its backward branches span, and those ranges overlap.
  std::vector<std::pair<const machine::Op*, const machine::Op*>> ranges;
  for (const machine::Op& op : routine.ops)
    for (const machine::Op* first : op.detail->targets) {
      if (first > &op)
        continue;
      for (; !ranges.empty() && ranges.back().second > first; ranges.pop_back())
        first = std::min(first, ranges.back().first);
      ranges.emplace_back(first, op.next());
    }
  std::vector<std::span<const machine::Op>> loops(routine.ops.size());
  for (const auto& [first, end] : ranges)
    std::fill_n(loops.begin() + (first - routine.ops.data()), end - first, std::span(first, end));
  return loops;
}

} // namespace ptxi::analysis

#include "analysis/marks_ahead.h"

#include <llvm/ADT/SmallVector.h>

namespace ptxi::analysis {
namespace {

bool fallsThrough(const machine::Op& op) {
  const machine::Control control = op.detail->semantics.control;
  return op.guarded || control == machine::Control::None || control == machine::Control::Call;
}

} // namespace

MarksAhead::MarksAhead(const machine::Kernel& kernel, llvm::function_ref<Marks(const machine::Op&)> marksOf,
                       llvm::function_ref<bool(const machine::Op&)> endsPath)
    : entry_(*kernel.entry), ahead_(entry_.ops.size()) {
  Marks ofCalls = 0;
  for (const auto& routine : kernel.routines)
    for (std::size_t i = 0; routine && routine.get() != &entry_ && i < routine->ops.size(); ++i)
      ofCalls |= marksOf(routine->ops[i]);

  std::vector<llvm::SmallVector<std::uint32_t, 2>> predecessors(ahead_.size() + 1);
  std::vector<std::uint32_t> changed;
  for (std::uint32_t i = 0; i < ahead_.size(); ++i) {
    const machine::Op& op = entry_.ops[i];
    ahead_[i] = marksOf(op) | (op.detail->semantics.control == machine::Control::Call ? ofCalls : 0);
    if (ahead_[i] != 0)
      changed.push_back(i);
    if (endsPath && endsPath(op))
      continue;
    if (fallsThrough(op))
      predecessors[i + 1].push_back(i);
    for (const machine::Op* target : op.detail->targets)
      predecessors[target - entry_.ops.data()].push_back(i);
  }
  while (!changed.empty()) {
    const std::uint32_t op = changed.back();
    changed.pop_back();
    for (const std::uint32_t before : predecessors[op]) {
      if ((ahead_[op] & ~ahead_[before]) != 0)
        changed.push_back(before);
      ahead_[before] |= ahead_[op];
    }
  }
}

MarksAhead::Marks MarksAhead::from(const machine::Op& op) const {
  return op.detail->function == entry_.function ? ahead_[&op - entry_.ops.data()] : kAll;
}

MarksAhead::Marks MarksAhead::of(const machine::Block& block) const {
  Marks marks = 0;
  for (const machine::Warp& warp : block.warps) {
    marks |= warp.started ? 0 : ahead_.front();
    for (const machine::LaneGroup& group : warp.groups)
      marks |= from(*group.op);
  }
  return marks;
}

} // namespace ptxi::analysis

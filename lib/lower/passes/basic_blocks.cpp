#include "lower/passes/basic_blocks.h"

#include "isa/alu/superinstructions.h"

#include <algorithm>
#include <set>

namespace ptxi::lower {

void linkBasicBlocks(machine::Routine& routine, bool instrumented) {
  std::vector<bool> mayBeUnwritten(routine.registerOfRow.size());
  for (const machine::Slot& slot : routine.readBeforeWritten)
    mayBeUnwritten[slot.row] = instrumented;
  const auto needsLook = [&](const machine::Slot& slot) { return mayBeUnwritten[slot.row]; };
  const auto suits = [&](const machine::Op& op) {
    const machine::Semantics& semantics = op.detail->semantics;
    return !op.guarded && semantics.control == machine::Control::None && !semantics.readsClock &&
           (op.flow == machine::Flow::Custom ||
            (std::ranges::none_of(op.sources(), needsLook) && std::ranges::none_of(op.destinations(), needsLook)));
  };

  // The last op is a return, so every op that suits has a next.
  for (std::size_t i = routine.ops.size(); i-- > 0;) {
    machine::Op& op = routine.ops[i];
    if (!suits(op))
      continue;
    const machine::Op& next = *op.next();
    op.inBasicBlock = op.handler;
    op.basicBlockEnd = next.basicBlockEnd != nullptr ? next.basicBlockEnd : &next;
    op.onward = next.detail->hoisted ? next.onward : &next;
  }
  for (std::size_t i = 1; i < routine.ops.size(); ++i)
    routine.ops[i].stepsBefore = routine.ops[i - 1].stepsBefore + routine.ops[i - 1].steps;
}

void fuseSuperinstructions(machine::Routine& routine) {
  std::set<const machine::Op*> joins;
  for (const machine::OpDetail& detail : routine.details)
    joins.insert(detail.rejoin);
  for (machine::Op& first : routine.ops) {
    if (first.onward == first.basicBlockEnd || first.detail->hoisted)
      continue;
    machine::Op& second = routine.ops[first.onward - routine.ops.data()];
    // Lanes must never stop between the two ops to wait for others.
    const auto join = joins.upper_bound(&first);
    if (join != joins.end() && *join <= &second)
      continue;
    if (const machine::Handler both = isa::superinstructionFor(first, second)) {
      first.inBasicBlock = both;
      first.target = &second;
      first.onward = second.onward;
    }
  }
}

} // namespace ptxi::lower

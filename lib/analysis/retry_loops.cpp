#include "analysis/retry_loops.h"

#include "analysis/liveness.h"

#include <algorithm>
#include <set>

namespace ptxi::analysis {
namespace {

using machine::Op;
using RowSet = std::set<std::uint32_t>;

bool isMbarrierWait(const Op& op) {
  return !op.detail->auxiliary &&
         std::ranges::any_of(op.instruction().effects->operands, [](const ir::OperandUse& use) {
           return use.role == ir::Role::Mbarrier && use.memory == ir::MemoryEffect::Read;
         });
}

bool isPlainBranch(const Op& op) {
  return op.detail->semantics.control == machine::Control::Branch && op.detail->targets.size() == 1 &&
         op.sources().empty();
}

/// Follows jumps and pure arithmetic from `op`, and returns the first op that is neither. `visit` sees the arithmetic.
template <class Visit>
const Op* skipPureOps(const Op* op, Visit visit) {
  constexpr unsigned kMostOps = 32;
  for (unsigned count = 0; count < kMostOps && !op->guarded; ++count) {
    if (isPlainBranch(*op)) {
      op = op->target;
    } else if (op->detail->semantics.pure) {
      visit(*op);
      op = op->next();
    } else {
      break;
    }
  }
  return op;
}

/// The branch that a wait's predicate alone decides, or null. `written` gets the rows that are written on the way.
const Op* branchAfter(const Op& wait, RowSet& written) {
  RowSet decided = {wait.dst[0].row};
  written.insert(wait.dst[0].row);
  const Op* branch = skipPureOps(wait.next(), [&](const Op& op) {
    const bool isDecided = std::ranges::all_of(op.sources(), [&](const machine::Slot& slot) {
      return slot.bank == machine::Bank::Constant || decided.contains(slot.row);
    });
    for (const machine::Slot& slot : op.destinations()) {
      written.insert(slot.row);
      isDecided ? void(decided.insert(slot.row)) : void(decided.erase(slot.row));
    }
  });
  return isPlainBranch(*branch) && branch->guarded && decided.contains(branch->guard.row) ? branch : nullptr;
}

bool waitsAlike(const Op& a, const Op& b) {
  const auto sameRow = [](const machine::Slot& x, const machine::Slot& y) {
    return x.bank == y.bank && x.offset == y.offset;
  };
  return a.instruction().mnemonic == b.instruction().mnemonic && a.offset == b.offset &&
         std::ranges::equal(a.sources(), b.sources(), sameRow);
}

/// Where lanes go on once they have left the loop that retries `wait`, or null if there is no such loop. Compilers may
/// peel its first round off, which is allowed unless `peeled`.
const Op* exitOfRetryLoop(const Op& wait, RowSet& written, bool peeled) {
  const Op* branch = wait.guarded ? nullptr : branchAfter(wait, written);
  if (branch == nullptr)
    return nullptr;
  for (const auto& [again, out] :
       {std::pair(branch->target, branch->next()), std::pair(branch->next(), branch->target)}) {
    RowSet rows = written;
    const Op* next = skipPureOps(again, [&](const Op& op) {
      for (const machine::Slot& slot : op.destinations())
        rows.insert(slot.row);
    });
    const Op* exit = out;
    for (unsigned hops = 0; hops < 2 && isPlainBranch(*exit) && !exit->guarded; ++hops)
      exit = exit->target;
    if (next == &wait ||
        (!peeled && isMbarrierWait(*next) && waitsAlike(wait, *next) && exitOfRetryLoop(*next, rows, true) == exit)) {
      written = std::move(rows);
      return exit;
    }
  }
  return nullptr;
}

bool isRetriedUnseen(const machine::Routine& routine, const Op& wait) {
  RowSet written;
  const Op* exit = exitOfRetryLoop(wait, written, false);
  return exit != nullptr &&
         std::ranges::none_of(wait.sources(), [&](const machine::Slot& slot) { return written.contains(slot.row); }) &&
         std::ranges::none_of(written, [&](std::uint32_t row) { return isLiveAt(routine, row, *exit); });
}

bool tokenReachesOnlyWaits(const machine::Routine& routine, const Op& arrival) {
  RowSet tokens = {arrival.dst[0].row};
  for (std::size_t known = 0; known != tokens.size();) {
    known = tokens.size();
    for (const Op& op : routine.ops) {
      const auto holdsToken = [&](const machine::Slot& slot) { return tokens.contains(slot.row); };
      if (isMbarrierWait(op) || std::ranges::none_of(op.sources(), holdsToken))
        continue;
      if (op.instruction().effects->flow != ir::ValueFlow::Moved)
        return false;
      for (const machine::Slot& slot : op.destinations())
        tokens.insert(slot.row);
    }
  }
  return routine.function->results.empty();
}

} // namespace

bool showsMbarrierState(const machine::Routine& routine, const Op& op) {
  if (op.detail->semantics.exposure != machine::Exposure::Mbarrier)
    return false;
  if (isMbarrierWait(op))
    return !isRetriedUnseen(routine, op);
  return op.detail->resultRead && op.instruction().operands.front().is(ir::Operand::Kind::Register) &&
         !tokenReachesOnlyWaits(routine, op);
}

} // namespace ptxi::analysis

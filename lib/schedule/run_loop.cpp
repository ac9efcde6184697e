#include "schedule/run_loop.h"

#include "machine/grid.h"
#include "machine/warp/control.h"
#include "machine/warp/definedness.h"
#include "support/processor.h"

namespace ptxi::schedule {
namespace {

using machine::Op;
using machine::Warp;

[[gnu::noinline]] void reportUndefinedGuard(Warp& warp, const Op& op) {
  const bool steers = op.detail->semantics.control == machine::Control::Branch;
  reportUse(warp, {&op, warp, warp.active}, op.guard, steers ? "to decide a branch" : "as a guard");
}

[[gnu::noinline]] const Op* executeManyOperands(Warp& warp, const Op& op, LaneMask lanes) {
  for (const machine::Slot& slot : op.sources())
    if ((undefinedLanes(*warp.frame, slot) & lanes) != 0)
      return executeWithUndefined(warp, op, lanes);
  for (const machine::Slot& slot : op.destinations())
    markDefined(*warp.frame, slot, lanes);
  return op.handler(warp, op, lanes);
}

/// The first so many ops of a basic block are each called from a place of their own. A virtual machine that guards
/// against Spectre may predict no call that has several targets.
constexpr std::size_t kCallSites = 32;

template <class Function, std::size_t... Copy>
[[gnu::always_inline]] inline bool callWhileTrue(Function function, std::index_sequence<Copy...> /*copies*/) {
  return ((static_cast<void>(Copy), function()) && ...);
}

/// Issues the ops of the running group, and counts them in the statistics when it is destroyed.
class Issuer {
public:
  explicit Issuer(Warp& warp) : warp_(warp), firstStep_(warp.steps) {
    const machine::LaneGroup& group = warp.running();
    warp.enter(*group.frame);
    warp.yield = Warp::Yield::None;
    warp.active = active_ = group.lanes;
    stop_ = group.join != nullptr && group.join->frame == group.frame ? group.join->op : nullptr;
  }
  Issuer(const Issuer&) = delete;
  Issuer& operator=(const Issuer&) = delete;
  ~Issuer() {
    machine::Statistics& statistics = warp_.worker->log.statistics;
    statistics.warpInstructions += warp_.steps - firstStep_;
    statistics.threadInstructions +=
        (warp_.steps - firstStep_) * (active_ == kAllLanes ? kWarpSize : laneCount(active_));
  }

  bool goesOnTo(const Op* op) const { return op != stop_ && op != nullptr; }

  template <bool Checked>
  [[gnu::always_inline]] const Op* issue(const Op& op) {
    warp_.steps += op.steps;
    LaneMask lanes = active_;
    LaneMask* const undefined = warp_.frame->undefined.data();
    if (op.guarded) {
      if (Checked && (undefined[op.guard.row] & lanes) != 0 && !op.detail->auxiliary) [[unlikely]]
        reportUndefinedGuard(warp_, op);
      lanes &= warp_.predicate(op.guard);
      if (lanes == 0)
        return op.next();
    }
    if (op.handler == machine::branchToTarget)
      return machine::branchToTarget(warp_, op, lanes);
    if (Checked && op.flow != machine::Flow::Custom) {
      if (!op.compact) [[unlikely]]
        return executeManyOperands(warp_, op, lanes);
      const LaneMask tainted =
          undefined[op.src[0].row] | undefined[op.src[1].row] | undefined[op.src[2].row] | undefined[op.src[3].row];
      if ((tainted & lanes) != 0) [[unlikely]]
        return executeWithUndefined(warp_, op, lanes);
      undefined[op.dst[0].row] &= ~lanes;
      if (op.dst[1].row != 0)
        undefined[op.dst[1].row] &= ~lanes;
    }
    return op.handler(warp_, op, lanes);
  }

  /// Issues the rest of a basic block, unless the group stops or its frame is tainted on the way.
  template <bool Checked>
  [[gnu::always_inline]] const Op* issueBasicBlock(const Op* op) {
    const Op* end = std::less()(op, stop_) && std::less()(stop_, op->basicBlockEnd) ? stop_ : op->basicBlockEnd;
    warp_.steps += end->stepsBefore - op->stepsBefore;
    const auto uncountFrom = [&](const Op* first) { warp_.steps -= end->stepsBefore - first->stepsBefore; };
    const Op* next = nullptr;
    bool stops = false;
    const auto issueNext = [&]() __attribute__((always_inline)) {
      next = op->inBasicBlock(warp_, *op, active_);
      if (next == nullptr || (Checked && isTainted())) [[unlikely]] {
        stops = true;
        return false;
      }
      op = op->onward;
      return op < end;
    };
    try {
      while (callWhileTrue(issueNext, std::make_index_sequence<kCallSites>())) {
      }
    } catch (...) {
      uncountFrom(op->next());
      throw;
    }
    if (!stops)
      return end;
    uncountFrom(next != nullptr ? next : op->next());
    return next;
  }

  /// Issues as much from `op` on as can go at once.
  template <bool Checked>
  [[gnu::always_inline]] const Op* issueFrom(const Op& op) {
    if (op.basicBlockEnd != nullptr && !(Checked && isTainted()))
      return issueBasicBlock<Checked>(&op);
    if (Checked && op.nativeIfDefined != nullptr)
      if (const Op* next = op.nativeIfDefined(warp_, op, active_)) {
        warp_.steps += next->stepsBefore - op.stepsBefore;
        return next;
      }
    return issue<Checked>(op);
  }

private:
  bool isTainted() const { return warp_.frame->tainted; }

  Warp& warp_;
  std::uint64_t firstStep_;
  LaneMask active_;
  const Op* stop_;
};

/// Whether the group that is now last can simply follow the one that has stopped.
bool goesStraightOn(Warp& warp) {
  return warp.yield == Warp::Yield::Split || (warp.yield == Warp::Yield::AtJoin && passJoin(warp));
}

/// Notes where the running group stands, if it has not told the warp itself.
void stopAt(Warp& warp, const Op* op) {
  if (op == nullptr)
    return;
  warp.running().op = op;
  warp.yield = Warp::Yield::AtJoin;
}

template <bool Checked>
void runToStop(Warp& warp) {
  do {
    Issuer issuer(warp);
    const Op* op = warp.running().op;
    do
      op = issuer.issueFrom<Checked>(*op);
    while (issuer.goesOnTo(op));
    stopAt(warp, op);
  } while (warp.steps < warp.sliceEnd && goesStraightOn(warp));
}

/// The baseline processor needs a call to count lanes.
template <bool Checked>
[[gnu::noinline]] PTXI_AVX2 void runToStopWithAvx2(Warp& warp) {
  runToStop<Checked>(warp);
}

const Op* issueOne(Issuer& issuer, Warp& warp, const Op& op) {
  // A hoisted op writes what is there already, but observers may want to see it read.
  if (op.detail->hoisted) {
    warp.steps += op.steps;
    return op.detail->semantics.handler(warp, op, warp.active);
  }
  return warp.tracksDefinedness ? issuer.issue<true>(op) : issuer.issue<false>(op);
}

/// The lanes that have not come out of `op`, which they began in `frame`.
LaneMask lanesInside(const Warp& warp, const Op& op, const machine::Frame* frame) {
  LaneMask lanes = 0;
  for (const machine::LaneGroup& group : warp.groups) {
    const bool waits = !group.ready() && group.wait.reason != machine::Wait::For::Join;
    if ((waits && group.op == &op) || (group.frame->call == &op && group.frame->caller == frame))
      lanes |= group.lanes;
  }
  return lanes;
}

/// Runs an instruction, with any auxiliary ops after it, and tells the observers.
const Op* issueObserved(Issuer& issuer, Warp& warp, const Op& op) {
  machine::Step step{op, warp, warp.active, warp.guardedLanes(op), 0};
  const Op* next = issueOne(issuer, warp, op);
  while (next != nullptr && next > &op && next->detail->instruction == op.detail->instruction)
    next = issueOne(issuer, warp, *next);
  if (op.detail->semantics.completesLater)
    step.waiting = step.executed;
  else if (next == nullptr)
    step.waiting = step.executed & lanesInside(warp, op, step.rows.frame);
  warp.grid->notifyOfStep(&machine::Observer::onStep, warp, step);
  return next;
}

bool anyonePauses(Warp& warp, const Op& op) {
  bool pauses = false;
  for (machine::Observer* observer : warp.grid->stepObservers)
    pauses |= observer->pausesBefore(warp, op);
  return pauses;
}

[[gnu::noinline]] bool stepGroup(Warp& warp, bool resuming) {
  do {
    Issuer issuer(warp);
    const Op* op = warp.running().op;
    do {
      warp.running().op = op;
      if (op->detail->auxiliary)
        op = issueOne(issuer, warp, *op);
      else if (!std::exchange(resuming, false) && anyonePauses(warp, *op))
        return false;
      else
        op = issueObserved(issuer, warp, *op);
    } while (issuer.goesOnTo(op) && !(warp.sliceEndsAnywhere && warp.steps >= warp.sliceEnd) &&
             !(warp.interleaved && standsAtEvent(warp, warp.active, *op)));
    stopAt(warp, op);
  } while (warp.steps < warp.sliceEnd && !warp.sliceEndsAnywhere && !warp.interleaved && goesStraightOn(warp));
  return true;
}

} // namespace

bool runGroup(Warp& warp, bool resuming) {
  if (warp.sliceEndsAnywhere || warp.stepped || warp.interleaved)
    return stepGroup(warp, resuming);
  if (warp.usesAvx2)
    warp.tracksDefinedness ? runToStopWithAvx2<true>(warp) : runToStopWithAvx2<false>(warp);
  else
    warp.tracksDefinedness ? runToStop<true>(warp) : runToStop<false>(warp);
  return true;
}

} // namespace ptxi::schedule

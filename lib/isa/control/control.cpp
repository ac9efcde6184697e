// Branches, the ends of threads, and the stack.
#include "machine/warp/control.h"

#include "findings/rules/control.h"
#include "isa/control/call.h"
#include "isa/table/families.h"
#include "isa/table/lanewise.h"
#include "machine/grid.h"
#include "machine/report.h"
#include "machine/warp/definedness.h"
#include "support/text.h"

#include <llvm/ADT/SmallVector.h>

#include <algorithm>

namespace ptxi::isa {
namespace {

const Op* branchByIndex(Warp& warp, const Op& op, LaneMask lanes) {
  requireDefined(warp, op, lanes, op.src[0], "to choose a branch");
  const std::vector<const Op*>& targets = op.detail->targets;
  llvm::SmallVector<machine::Path, 4> paths;
  for (const unsigned lane : Lanes(warp.active)) {
    const std::uint64_t index = warp.read(op.src[0], lane);
    if (hasLane(lanes, lane) && index >= targets.size())
      fault(warp, {findings::kControlRules["branch-index-out-of-range"], op, laneBit(lane)},
            [&](findings::Finding& finding) {
              finding.message =
                  concat("the index ", index, " is beyond a list of ", counted(targets.size(), "branch target"));
            });
    const Op* target = hasLane(lanes, lane) ? targets[index] : op.next();
    auto* path = std::find_if(paths.begin(), paths.end(), [&](const machine::Path& each) { return each.op == target; });
    if (path == paths.end())
      path = &paths.emplace_back(machine::Path{0, target, warp.frame});
    path->lanes |= laneBit(lane);
  }
  if (paths.size() == 1)
    return machine::jump(warp, op, paths.front().op);
  machine::splitRunningGroup(warp, op, paths, op.detail->rejoin);
  return nullptr;
}

const Op* trap(Warp& warp, const Op& op, LaneMask lanes) {
  fault(warp, {findings::kControlRules["trap-executed"], op, lanes}, [&](findings::Finding& finding) {
    finding.message = concat("the kernel executed ", op.instruction().opcode());
  });
}

/// A thread that sleeps is waiting for something.
const Op* sleepBriefly(Warp& warp, const Op& op, LaneMask lanes) {
  constexpr std::uint64_t kLongestSleep = 1'000'000;
  warp.nanosecondsSlept += std::min(warp.read(op.src[0], lowestLane(lanes)), kLongestSleep);
  warp.notePoll(0);
  return op.next();
}

/// A dependent grid starts only once its prerequisites have ended, so these two matter to the checkers alone.
template <auto Event>
const Op* announce(Warp& warp, const Op& op, LaneMask /*lanes*/) {
  warp.grid->notify(Event, warp);
  return op.next();
}

/// All lanes get the same address, and as much as the one that asks for most.
const Op* allocateOnStack(Warp& warp, const Op& op, LaneMask lanes) {
  requireDefined(warp, op, lanes, op.src[0], "as the size of an alloca");
  machine::Frame& frame = *warp.frame;
  std::uint64_t size = 0;
  for (const unsigned lane : Lanes(lanes))
    size = std::max(size, warp.read(op.src[0], lane));
  const std::uint64_t alignment = op.sources().size() > 1 ? std::max<std::uint64_t>(warp.read(op.src[1], 0), 1) : 1;
  const machine::Address address = machine::alignUp(frame.localEnd(), alignment);
  machine::requireDynamicStack(warp, op, lanes, size);
  const std::uint32_t limit = warp.grid->arch->maxLocalBytes;
  if (size > limit || frame.stackBytes + std::max<std::uint64_t>(size, 1) > limit || address > machine::kWindowSize / 2)
    giveUp(warp, op,
           concat("this alloca takes a thread's stack past the ", byteSize(limit), " that ", warp.grid->arch->name,
                  " allows"));

  machine::StackAllocation& allocation = *frame.allocations.emplace_back(std::make_unique<machine::StackAllocation>());
  allocation.lanes = lanes;
  allocation.region.kind = machine::Region::Kind::Variable;
  allocation.region.space = ir::Space::Local;
  allocation.region.base = address - frame.localBase;
  allocation.region.size = size;
  warp.worker->frames.prepare(allocation.memory, std::max<std::uint64_t>(size, 1));
  frame.stackBytes += allocation.memory.stride;
  frame.dynamicStackBytes += size;
  warp.fill(op.dst[0], lanes, address);
  markDefined(frame, op.dst[0], lanes);
  return op.next();
}

const Op* saveStack(Warp& warp, const Op& op, LaneMask lanes) {
  warp.fill(op.dst[0], lanes, warp.frame->localEnd());
  markDefined(*warp.frame, op.dst[0], lanes);
  return op.next();
}

const Op* restoreStack(Warp& warp, const Op& op, LaneMask lanes) {
  requireDefined(warp, op, lanes, op.src[0], "as a stack pointer");
  machine::Frame& frame = *warp.frame;
  for (const auto& allocation : frame.allocations)
    for (const unsigned lane : Lanes(lanes))
      if (frame.localBase + allocation->region.base >= warp.read(op.src[0], lane))
        allocation->lanes &= ~laneBit(lane);
  while (!frame.allocations.empty() && frame.allocations.back()->lanes == 0) {
    frame.stackBytes -= frame.allocations.back()->memory.stride;
    frame.dynamicStackBytes -= frame.allocations.back()->region.size;
    frame.allocations.pop_back();
  }
  return op.next();
}

std::string checkAlloca(const Instruction& instruction) {
  const ir::Operand& alignment = instruction.operands[2];
  return alignment.is(ir::Operand::Kind::Immediate) && !std::has_single_bit(alignment.value)
             ? "the alignment must be a power of two"
             : "";
}

Semantics selectCall(const Instruction& /*instruction*/) { return calling(); }
Semantics selectReturn(const Instruction& /*instruction*/) { return returning(); }

template <Handler Execute, machine::Control Effect = machine::Control::None>
Semantics handledBy(const Instruction& /*instruction*/) {
  return {.handler = Execute, .flow = Flow::Custom, .control = Effect};
}

Semantics selectGridDependency(const Instruction& instruction) {
  return instruction.has("wait") ? handledBy<announce<&machine::Observer::onWaitForPrerequisites>>(instruction)
                                 : handledBy<announce<&machine::Observer::onLaunchDependents>>(instruction);
}

constexpr Effects kCalls = {ValueFlow::Returned, {Role::Value, Role::Value, Role::Sent}};

} // namespace

std::span<const Form> controlForms() {
  using machine::Control;
  static constexpr Form kForms[] = {
      {"bra ?uni", "label", kAlways, kNoData, handledBy<machine::branchToTarget, Control::Branch>},
      {"brx.idx ?uni", "index:u32, labels", since(60, 30), kNoData, handledBy<branchByIndex, Control::Branch>},
      {"call ?uni", "call", kAlways, kCalls, selectCall},
      {"ret ?uni", "", kAlways, kNoData, selectReturn},
      {"exit", "", kAlways, kNoData, handledBy<machine::exitLanes, Control::Exit>},
      {"trap", "", kAlways, kNoData, handledBy<trap, Control::Trap>},
      {"brkpt", "", since(10, 11), kNoData, handledBy<trap, Control::Trap>},
      {"nanosleep .u32", "time", since(63, 70), kNoData, handledBy<sleepBriefly>},
      {"pmevent", "event:u32##0..15", since(14, 10), kNoData, withoutEffect},
      {"pmevent .mask", "events:u32##0..65535", since(30, 20), kNoData, withoutEffect},
      {"griddepcontrol .launch_dependents|wait", "", since(78, 90), kNoData, selectGridDependency},
      {"alloca .u32|u64", "d, size, alignment:u32##1..8388608?", since(73, 52), kMakesToken, handledBy<allocateOnStack>,
       checkAlloca},
      {"stacksave .u32|u64", "d", since(73, 52), kMakesToken, handledBy<saveStack>},
      {"stackrestore .u32|u64", "a=", since(73, 52), kNoData, handledBy<restoreStack>},
  };
  return kForms;
}

} // namespace ptxi::isa

#include "machine/warp/control.h"

#include "findings/rules/control.h"
#include "machine/grid.h"
#include "machine/report.h"
#include "support/setting.h"
#include "support/text.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>

namespace ptxi::machine {
namespace {

bool leavesFunction(const Op& op) { return op.detail->leadsToReturn || op.detail->leadsToExit; }

bool leavesKernel(const LaneGroup& group) {
  return group.op->detail->leadsToExit || (group.op->detail->leadsToReturn && group.frame->caller == nullptr);
}

/// The running group's join at `rejoin`: its innermost if that is there already, as in each round of a loop.
Join* joinAt(Warp& warp, const Op& split, const Op* rejoin) {
  const LaneGroup& group = warp.running();
  if (rejoin == nullptr || (group.join != nullptr && group.join->op == rejoin && group.join->frame == group.frame))
    return group.join;
  if (warp.idleJoins.empty())
    warp.idleJoins.push_back(&warp.joins.emplace_back());
  Join* join = warp.idleJoins.back();
  warp.idleJoins.pop_back();
  *join = {rejoin, group.frame, group.lanes, group.join, &split};
  return join;
}

void leaveJoin(Warp& warp, LaneGroup& group) {
  Join* join = std::exchange(group.join, group.join->outer);
  join->members &= ~group.lanes;
  if (join->members == 0)
    warp.idleJoins.push_back(join);
}

/// Leaves `lanes` as the running group; its other lanes go on to the next op.
[[gnu::noinline]] void keepOnly(Warp& warp, const Op& op, LaneMask lanes) {
  LaneGroup others = warp.running();
  others.lanes &= ~lanes;
  others.op = op.next();
  warp.running().lanes = lanes;
  warp.groups.insert(warp.groups.end() - 1, others);
}

void requireStackRoom(const Warp& warp, const Op& call, const Routine& callee) {
  const Frame& caller = *warp.frame;
  const arch::Arch& arch = *warp.grid->arch;
  if (caller.depth >= warp.grid->limits.callDepth)
    giveUp(warp, call, concat("calls are nested more than ", caller.depth, " deep"), Setting::MaxCallDepth);
  if (std::uint64_t{callee.localBytes} + caller.stackBytes > arch.maxLocalBytes || caller.localEnd() > kWindowSize / 2)
    giveUp(warp, call,
           concat("this call takes a thread's stack past the ", byteSize(arch.maxLocalBytes), " that ", arch.name,
                  " allows"));
}

/// The least that a call takes of the dynamic stack. Registers that ptxas saves there come on top.
std::uint32_t dynamicStackOfCall(const Warp& warp, const Routine& callee) {
  constexpr std::uint32_t kReturnAddressBytes = 8;
  if (warp.grid->limits.dynamicStackBytes)
    for (const Frame* frame = warp.frame; frame != nullptr; frame = frame->caller)
      if (frame->routine == &callee)
        return callee.localBytes + kReturnAddressBytes;
  return 0;
}

void closeFrame(Warp& warp, Frame& frame, LaneMask lanes) {
  frame.lanes &= ~lanes;
  if (frame.lanes == 0)
    warp.worker->frames.release(frame);
}

bool atJoin(const LaneGroup& group) {
  return group.join != nullptr && group.join->op == group.op && group.join->frame == group.frame;
}

bool canMerge(const Warp& warp, const LaneGroup& a, const LaneGroup& b) {
  if (a.op != b.op || a.frame != b.frame || a.join != b.join || a.wait.reason != b.wait.reason)
    return false;
  return a.wait.reason == Wait::For::Join ||
         (a.ready() && warp.grid->arch->scheduling == arch::Scheduling::Independent);
}

/// Each merged group takes the later of the two places, so that it runs before those that were left earlier.
void mergeGroups(Warp& warp) {
  std::vector<LaneGroup>& groups = warp.groups;
  for (auto group = groups.begin(); group != groups.end();) {
    const auto twin =
        std::find_if(group + 1, groups.end(), [&](const LaneGroup& other) { return canMerge(warp, *group, other); });
    if (twin == groups.end()) {
      ++group;
      continue;
    }
    twin->lanes |= group->lanes;
    if (twin->ready())
      warp.grid->notifyOfStep(&Observer::onJoin, warp, *twin->op, twin->lanes, nullptr);
    else
      twin->join->parted = true;
    group = groups.erase(group);
  }
}

bool passCompleteJoins(Warp& warp) {
  bool passed = false;
  for (LaneGroup& group : warp.groups) {
    if (group.wait.reason != Wait::For::Join || group.lanes != group.join->members)
      continue;
    if (group.join->parted)
      warp.grid->notifyOfStep(&Observer::onJoin, warp, *group.op, group.lanes, group.join->split);
    leaveJoin(warp, group);
    group.wait = {};
    passed = true;
  }
  return passed;
}

/// Leaves `lanes` of the running group waiting at its join, with any that wait just below it.
void parkAtJoin(Warp& warp, LaneMask lanes) {
  LaneGroup& group = warp.running();
  const LaneMask rest = group.lanes & ~lanes;
  if (LaneGroup* below = &group != warp.groups.data() ? &group - 1 : nullptr;
      below != nullptr && below->join == group.join && below->wait.reason == Wait::For::Join) {
    below->lanes |= lanes;
    group.join->parted = true;
    group.lanes = rest;
    return;
  }
  group.lanes = lanes;
  group.op = group.join->op;
  group.wait.reason = Wait::For::Join;
  warp.groups.push_back({rest, nullptr, group.frame, group.join, {}, group.lastPolls});
}

/// Branches that have one post-dominator must share one join, or the inner one would carry lanes past the outer.
[[gnu::noinline]] const Op* chooseRejoin(Warp& warp, const Op& branch) {
  const LaneGroup& group = warp.running();
  if (const Join* join = group.join;
      join != nullptr && join->frame == group.frame &&
      (join->op == branch.detail->rejoin || join->split->detail->rejoin == branch.detail->rejoin))
    return join->op;
  const bool late =
      warp.grid->arch->scheduling == arch::Scheduling::Independent &&
      warp.worker->chooser->choose({.freedom = Freedom::Join, .options = 2, .warp = &warp, .op = &branch}) != 0;
  return late ? branch.detail->lateRejoin : branch.detail->rejoin;
}

/// The lanes that could help those that are not at a join.
LaneMask awaitedLanes(const Warp& warp) {
  LaneMask awaited = 0;
  for (const LaneGroup& group : warp.groups)
    if (group.wait.reason != Wait::For::Join)
      awaited |= group.wait.reason == Wait::For::Collective ? group.wait.members : kAllLanes;
  return awaited;
}

} // namespace

const Op* jumpBack(Warp& warp, const Op* target) {
  LaneGroup& group = warp.running();
  const bool spinning = warp.polls != 0 && warp.polls == group.lastPolls;
  warp.sawChange |= !spinning;
  warp.polled |= warp.polls != 0;
  group.lastPolls = std::exchange(warp.polls, 0);
  if (!spinning && warp.steps < warp.sliceEnd)
    return target;
  warp.yield = spinning ? Warp::Yield::Spinning : Warp::Yield::SliceOver;
  group.op = target;
  return nullptr;
}

const Op* diverge(Warp& warp, const Op& op, LaneMask taken, const Op* target) {
  if (target == op.next())
    return target;
  const LaneMask others = warp.active & ~taken;
  const Op* rejoin = warp.interleaved && op.detail->lateRejoin != nullptr ? chooseRejoin(warp, op) : op.detail->rejoin;
  bool takenFirst = warp.grid->arch->firstSide == arch::BranchSide::Taken;
  if (Chooser* chooser = warp.worker->chooser; chooser != nullptr && !warp.interleaved)
    takenFirst = chooser->choose({Freedom::Side, 2}) != 0;
  // One side has nothing to do but wait for the other, as at an `if` without an `else` and at the exit of a loop.
  if (rejoin == target || rejoin == op.next()) {
    ++warp.worker->log.statistics.divergentBranches;
    warp.grid->notify(&Observer::onSplit, warp, op, taken, others, rejoin);
    warp.running().join = joinAt(warp, op, rejoin);
    parkAtJoin(warp, rejoin == target ? taken : others);
    warp.running().op = rejoin == target ? op.next() : target;
    warp.yield = Warp::Yield::Split;
    return nullptr;
  }
  // Lanes that do nothing but leave go first, so that the others never wait for them.
  if (leavesFunction(*target) != leavesFunction(*op.next()))
    takenFirst = leavesFunction(*target);
  std::array<Path, 2> paths = {{{others, op.next(), warp.frame}, {taken, target, warp.frame}}};
  if (takenFirst)
    std::swap(paths[0], paths[1]);
  splitRunningGroup(warp, op, paths, rejoin);
  return nullptr;
}

void splitRunningGroup(Warp& warp, const Op& op, std::span<const Path> paths, const Op* rejoin) {
  if (paths.size() > 1) {
    ++warp.worker->log.statistics.divergentBranches;
    LaneMask rest = warp.active;
    for (const Path& path : paths)
      if (path.op != op.next() && path.lanes != rest) {
        rest &= ~path.lanes;
        warp.grid->notify(&Observer::onSplit, warp, op, path.lanes, rest, rejoin);
      }
  }
  Join* join = joinAt(warp, op, rejoin);
  const std::uint64_t lastPolls = warp.running().lastPolls;
  warp.groups.pop_back();
  for (const Path& path : llvm::reverse(paths))
    warp.groups.push_back({path.lanes, path.op, path.frame, join, {}, lastPolls});
  if (!atJoin(warp.running()))
    warp.yield = Warp::Yield::Split;
}

void forgetOrigins(Block& block, const Frame& frame) {
  auto& origins = block.storedOrigins;
  const std::span bytes = frame.locals.bytes.bytes();
  origins.erase(origins.lower_bound(bytes.data()), origins.lower_bound(bytes.data() + bytes.size()));
}

Frame& openCalledFrame(Warp& warp, const Routine& routine, LaneMask lanes, const Op& call) {
  const std::uint32_t dynamicBytes = dynamicStackOfCall(warp, routine);
  if (dynamicBytes != 0)
    requireDynamicStack(warp, call, lanes, dynamicBytes);
  requireStackRoom(warp, call, routine);
  Frame& caller = *warp.frame;
  Frame& frame = openFrame(warp, routine, lanes);
  frame.caller = &caller;
  frame.call = &call;
  frame.depth = caller.depth + 1;
  frame.localBase = caller.localEnd();
  frame.stackBytes = routine.localBytes + caller.stackBytes;
  frame.dynamicStackBytes = dynamicBytes + caller.dynamicStackBytes;
  return frame;
}

const Op* enterFrame(Warp& warp, const Op& call, Frame& frame) {
  LaneGroup& group = warp.running();
  group.join = joinAt(warp, call, call.next());
  group.op = frame.routine->ops.data();
  group.frame = &frame;
  warp.yield = Warp::Yield::Split;
  return nullptr;
}

void requireDynamicStack(Warp& warp, const Op& op, LaneMask lanes, std::uint64_t bytes) {
  const std::optional<std::uint32_t> limit = warp.grid->limits.dynamicStackBytes;
  if (limit && bytes > *limit - warp.frame->dynamicStackBytes)
    fault(warp, {findings::kControlRules["stack-overflow"], op, lanes}, [&](findings::Finding& finding) {
      finding.message = concat("this overflows the thread's stack of ", counted(*limit, "byte"));
      finding.notes = {remark("cudaDeviceSetLimit(cudaLimitStackSize, BYTES) makes room for recursion and alloca")};
    });
}

void awaitRegisters(Warp& warp) {
  if (Background* background = warp.block->cluster->background) [[unlikely]]
    background->finishRegisters(warp);
}

const Op* leaveFrame(Warp& warp, const Op& op, LaneMask lanes) {
  Frame& frame = *warp.frame;
  if (lanes != warp.active)
    keepOnly(warp, op, lanes);
  LaneGroup& group = warp.running();
  while (group.join != nullptr && group.join->frame == &frame)
    leaveJoin(warp, group);
  group.frame = frame.caller;
  group.op = frame.call;
  warp.grid->notifyOfStep(&Observer::onReturn, warp, op, lanes);
  resume(warp, group);
  closeFrame(warp, frame, lanes);
  warp.yield = Warp::Yield::AtJoin;
  return nullptr;
}

const Op* exitWholeWarp(Warp& warp, const Op& op, LaneMask lanes) {
  if (lanes != warp.live || warp.observed || warp.running().join != nullptr ||
      warp.block->cluster->background != nullptr)
    return exitLanes(warp, op, lanes);
  warp.groups.pop_back();
  warp.live = 0;
  closeFrame(warp, *warp.frame, lanes);
  return nullptr;
}

[[gnu::noinline]] const Op* exitLanes(Warp& warp, const Op& op, LaneMask lanes) {
  awaitRegisters(warp);
  if (lanes != warp.active)
    keepOnly(warp, op, lanes);
  LaneGroup& group = warp.running();
  while (group.join != nullptr)
    leaveJoin(warp, group);
  warp.groups.pop_back();
  warp.live &= ~lanes;
  warp.grid->notify(&Observer::onExit, warp, lanes);
  for (Frame* frame = warp.frame; frame != nullptr; frame = frame->caller)
    closeFrame(warp, *frame, lanes);
  return nullptr;
}

void suspend(Warp& warp, const Op& op, LaneMask lanes, const Wait& wait) {
  if (const LaneMask others = warp.running().lanes & ~lanes; others != 0) {
    warp.grid->notify(&Observer::onSplit, warp, op, lanes, others, op.next());
    warp.running().join = joinAt(warp, op, op.next());
    keepOnly(warp, op, lanes);
  }
  warp.running().op = &op;
  warp.running().wait = wait;
}

void resume(Warp& warp, LaneGroup& group) {
  if (warp.stepped && !group.op->detail->semantics.completesLater)
    warp.grid->notifyOfStep(&Observer::onResume, warp, Party{group.op, warp.rowsOf(*group.frame), group.lanes});
  group.op = group.op->next();
  group.wait = {};
}

const Op* waitUntil(Warp& warp, const Op& op, LaneMask lanes, const Condition& condition) {
  const Party party{&op, warp, lanes};
  if (!condition.holds(warp, party)) {
    suspend(warp, op, lanes, {.reason = Wait::For::Condition, .condition = &condition});
    return nullptr;
  }
  if (condition.then != nullptr)
    condition.then(warp, party);
  return op.next();
}

void pollConditions(Warp& warp) {
  for (LaneGroup& group : warp.groups) {
    if (group.wait.reason != Wait::For::Condition)
      continue;
    const Party party{group.op, warp.rowsOf(*group.frame), group.lanes};
    if (!group.wait.condition->holds(warp, party))
      continue;
    if (group.wait.condition->then != nullptr)
      group.wait.condition->then(warp, party);
    resume(warp, group);
  }
}

bool passJoin(Warp& warp) {
  if (!atJoin(warp.running()))
    return false;
  do {
    LaneGroup* group = &warp.running();
    Join& join = *group->join;
    if (group->lanes != join.members) {
      LaneGroup* below = group != warp.groups.data() ? group - 1 : nullptr;
      if (below == nullptr || below->wait.reason != Wait::For::Join || below->join != &join ||
          (below->lanes | group->lanes) != join.members)
        return false;
      below->lanes = join.members;
      below->lastPolls = group->lastPolls;
      below->wait.reason = Wait::For::Nothing;
      join.parted = true;
      warp.groups.pop_back();
      group = below;
    }
    if (join.parted)
      warp.grid->notifyOfStep(&Observer::onJoin, warp, *group->op, group->lanes, join.split);
    leaveJoin(warp, *group);
  } while (atJoin(warp.running()));
  return true;
}

void settle(Warp& warp) {
  do {
    for (LaneGroup& group : warp.groups)
      if (group.ready() && atJoin(group))
        group.wait.reason = Wait::For::Join;
    mergeGroups(warp);
  } while (passCompleteJoins(warp));
}

bool abandonJoin(Warp& warp, bool onlyToExit) {
  const LaneMask awaited = awaitedLanes(warp);
  const auto findWaiting = [&](bool mustExit) {
    return std::find_if(warp.groups.rbegin(), warp.groups.rend(), [&](const LaneGroup& group) {
      return group.wait.reason == Wait::For::Join && (group.lanes & awaited) != 0 && (!mustExit || leavesKernel(group));
    });
  };
  auto leaver = findWaiting(true);
  if (leaver == warp.groups.rend() && !onlyToExit)
    leaver = findWaiting(false);
  if (leaver == warp.groups.rend())
    return false;

  leaveJoin(warp, *leaver);
  leaver->wait = {};
  if (!leavesFunction(*leaver->op))
    for (LaneGroup& group : warp.groups)
      group.wait.skipped |= leaver->lanes & group.wait.members;
  return true;
}

} // namespace ptxi::machine

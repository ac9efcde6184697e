#include "schedule/warp_turn.h"

#include "machine/report.h"
#include "machine/sync/barrier.h"
#include "machine/sync/collective.h"
#include "machine/warp/control.h"
#include "schedule/adversarial/wording.h"
#include "schedule/run_loop.h"
#include "schedule/scheduler.h"
#include "support/setting.h"
#include "support/text.h"

namespace ptxi::schedule {
namespace {

using machine::LaneGroup;
using For = machine::Wait::For;

bool isIndependent(const machine::Warp& warp) { return warp.grid->arch->scheduling == arch::Scheduling::Independent; }

/// The reasons for which a warp's groups wait.
class Reasons {
public:
  explicit Reasons(const machine::Warp& warp) {
    for (const LaneGroup& group : warp.groups)
      bits_ |= 1U << static_cast<unsigned>(group.wait.reason);
  }
  bool has(For reason) const { return (bits_ >> static_cast<unsigned>(reason) & 1) != 0; }

private:
  unsigned bits_ = 0;
};

std::size_t readyGroups(const machine::Warp& warp) {
  return std::count_if(warp.groups.begin(), warp.groups.end(), [](const LaneGroup& group) { return group.ready(); });
}

/// Makes the latest ready group the running one, as a stack would; under a random schedule, any.
bool chooseGroup(machine::Warp& warp) {
  std::size_t skip = 0;
  if (warp.sliceEndsAnywhere && isIndependent(warp))
    skip = warp.worker->chooser->choose({machine::Freedom::Group, std::max<std::size_t>(readyGroups(warp), 1)});
  const auto chosen = std::find_if(warp.groups.rbegin(), warp.groups.rend(),
                                   [&](const LaneGroup& group) { return group.ready() && skip-- == 0; });
  if (chosen == warp.groups.rend())
    return false;
  std::rotate(warp.groups.rbegin(), chosen, chosen + 1);
  return true;
}

/// For when no group is ready. Returns whether that may have changed.
bool unblock(machine::Warp& warp) {
  const Reasons reasons(warp);
  if (!reasons.has(For::Collective) && !reasons.has(For::WarpAtBarrier))
    return false;
  if (abandonJoin(warp, !isIndependent(warp)))
    return true;
  if (reasons.has(For::Barrier) || reasons.has(For::Condition))
    return false; // Other warps may free the lanes that are missing.
  faultOnStuckCollective(warp);
  forceGathering(warp);
  return true;
}

/// Finishes whatever has become possible, and returns whether a group can run.
[[gnu::noinline]] bool searchForWork(machine::Warp& warp) {
  while (!warp.groups.empty()) {
    const Reasons reasons(warp);
    if (reasons.has(For::Collective))
      completeCollectives(warp);
    if (reasons.has(For::WarpAtBarrier))
      completeGathering(warp);
    if (reasons.has(For::Condition))
      pollConditions(warp);
    if (warp.groups.size() == 1 && warp.running().join == nullptr)
      return warp.running().ready();
    settle(warp);
    if ((warp.running().ready() && !warp.sliceEndsAnywhere) || chooseGroup(warp))
      return true;
    if (!unblock(warp))
      break;
  }
  return false;
}

[[gnu::always_inline]] inline bool findWork(machine::Warp& warp) {
  if (warp.groups.empty())
    return false;
  const LaneGroup& group = warp.running();
  const bool alone = &group == warp.groups.data() && group.join == nullptr;
  return alone && (group.ready() || group.wait.reason == For::Barrier) ? group.ready() : searchForWork(warp);
}

/// A block that empties a work queue by itself does the work of all that the device would hold at once. So as long as
/// it goes on drawing tickets, its warps may spend their steps too.
[[gnu::noinline]] void reachStepLimit(machine::Warp& warp) {
  const machine::Grid& grid = *warp.grid;
  const std::uint64_t shares = std::min<std::uint64_t>(grid.clusterCount().volume(), clustersThatFit(grid));
  if (grid.kernel->drawsTickets && warp.block->tickets > warp.ticketsWhenForgiven + 1 &&
      warp.steps / grid.limits.stepsPerWarp < shares) {
    warp.stepsForgiven = warp.steps;
    warp.ticketsWhenForgiven = warp.block->tickets;
    return;
  }
  giveUp(warp, *warp.running().op,
         concat("a warp has run for more than ", warp.grid->limits.stepsPerWarp, " steps, and may never end"),
         Setting::MaxSteps);
}

/// What follows once the running group has stopped. Nothing if the turn goes on.
std::optional<Turn> afterStop(machine::Warp& warp, std::size_t& spinners) {
  if (warp.groups.empty())
    return Turn::Worked;
  if (warp.steps - warp.stepsForgiven > warp.grid->limits.stepsPerWarp)
    reachStepLimit(warp);
  const bool spinning = warp.yield == machine::Warp::Yield::Spinning;
  if (!spinning && warp.steps < warp.sliceEnd)
    return std::nullopt;
  // syncWholeWarp has arrived by now, and watching the steps must not change the order of the warps.
  if (warp.groups.size() == 1)
    completeGathering(warp);
  // In lockstep a group keeps the warp until it reaches its join, however long that takes.
  const bool othersFollow = isIndependent(warp) && warp.groups.size() > 1;
  if (othersFollow)
    std::rotate(warp.groups.begin(), warp.groups.end() - 1, warp.groups.end());
  if (!spinning)
    return Turn::Worked;
  if (!othersFollow || ++spinners >= readyGroups(warp))
    return warp.sawChange ? Turn::Worked : Turn::Spun;
  return std::nullopt;
}

/// The rest of a turn in which a group has run.
[[gnu::noinline]] Turn finishTurn(machine::Warp& warp) {
  for (std::size_t spinners = 0;;) {
    if (const std::optional<Turn> turn = afterStop(warp, spinners))
      return *turn;
    if (!findWork(warp))
      return Turn::Worked;
    if (!runGroup(warp, false))
      return Turn::Paused;
  }
}

bool standsAtEvent(const machine::Warp& warp, const LaneGroup& group) {
  return schedule::standsAtEvent(warp.rowsOf(*group.frame), group.lanes, *group.op);
}

/// Makes a ready group that is not at an event the running one, if there is any. No other thread can tell its steps, so
/// their order is not worth a choice.
bool pickLocalWork(machine::Warp& warp) {
  const auto last = isIndependent(warp) ? warp.groups.rend() : warp.groups.rbegin() + 1;
  const auto local = std::find_if(warp.groups.rbegin(), last,
                                  [&](const LaneGroup& group) { return group.ready() && !standsAtEvent(warp, group); });
  if (local != last)
    std::rotate(warp.groups.rbegin(), local, local + 1);
  return local != last;
}

void chooseGroupAtEvent(machine::Warp& warp) {
  const auto readyGroup = [&](std::size_t skip) {
    return std::find_if(warp.groups.rbegin(), warp.groups.rend(),
                        [&](const LaneGroup& group) { return group.ready() && skip-- == 0; });
  };
  const auto describe = [&](std::size_t option) {
    return concat("in ", nameOf(warp), ", ", describeLanes(readyGroup(option)->lanes), " ran ",
                  lineOf(*warp.grid, *readyGroup(option)->op), " before ", describeLanes(warp.running().lanes), " ran ",
                  lineOf(*warp.grid, *warp.running().op), '.');
  };
  if (const std::size_t count = readyGroups(warp); count > 1 && isIndependent(warp)) {
    const auto chosen = readyGroup(warp.worker->chooser->choose({.freedom = machine::Freedom::Group,
                                                                 .options = count,
                                                                 .warp = &warp,
                                                                 .op = warp.running().op,
                                                                 .describe = describe}));
    std::rotate(warp.groups.rbegin(), chosen, chosen + 1);
  }
}

} // namespace

bool canRun(machine::Warp& warp) { return findWork(warp); }

LaneMask schedulableLanes(const machine::Warp& warp) {
  LaneMask lanes = 0;
  for (const LaneGroup& group : warp.groups)
    lanes |= group.ready() && (isIndependent(warp) || &group == &warp.groups.back()) ? group.lanes : 0;
  return lanes;
}

Turn runToNextEvent(machine::Warp& warp, bool resuming) {
  if (!resuming && findWork(warp) && !pickLocalWork(warp))
    chooseGroupAtEvent(warp);
  do {
    if (!runGroup(warp, std::exchange(resuming, false)))
      return Turn::Paused;
    if (warp.groups.empty())
      break;
    if (warp.steps - warp.stepsForgiven > warp.grid->limits.stepsPerWarp)
      reachStepLimit(warp);
    const bool spinning = warp.yield == machine::Warp::Yield::Spinning;
    if (spinning || warp.steps >= warp.sliceEnd) {
      if (isIndependent(warp))
        std::rotate(warp.groups.begin(), warp.groups.end() - 1, warp.groups.end());
      return spinning ? Turn::Spun : Turn::Worked;
    }
  } while (findWork(warp) && pickLocalWork(warp));
  return Turn::Worked;
}

Turn takeTurn(machine::Warp& warp, bool resuming) {
  if (!resuming) {
    warp.sawChange = warp.polled = false;
    if (!findWork(warp))
      return Turn::Blocked;
  }
  if (!runGroup(warp, resuming))
    return Turn::Paused;
  return warp.groups.empty() ? Turn::Worked : finishTurn(warp);
}

} // namespace ptxi::schedule

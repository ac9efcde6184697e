#include "trace/wait_event.h"

namespace ptxi::trace {
namespace {

void addAbsentWarps(const machine::Block& block, Wait& wait) {
  const machine::Barrier& barrier = block.barriers[wait.barrier];
  for (const machine::Warp& warp : block.warps)
    if (warp.live != 0 && (barrier.arrivers >> warp.index & 1) == 0)
      wait.forWarps.push_back(warp.index);
  const unsigned expected = barrier.expectedThreads != 0 ? barrier.expectedThreads / kWarpSize : block.liveWarps;
  wait.missing = expected - std::min(expected, barrier.arrivedWarps);
}

/// The lanes of the warp that wait as `group` does, and so are not waited for.
LaneMask lanesAlongside(const machine::Warp& warp, const machine::LaneGroup& group) {
  LaneMask lanes = 0;
  for (const machine::LaneGroup& other : warp.groups)
    if (other.wait.reason == group.wait.reason && other.wait.barrier == group.wait.barrier &&
        other.wait.members == group.wait.members &&
        (other.op == group.op || group.wait.reason == machine::Wait::For::WarpAtBarrier))
      lanes |= other.lanes;
  return lanes;
}

} // namespace

Wait waitOf(const machine::Warp& warp, const machine::LaneGroup& group, LaneMask lanes, const ListedInstruction& at) {
  using For = machine::Wait::For;
  Wait wait{.at = {warp.block->position, warp.index, at.line, lanes}, .source = at.source};
  const LaneMask others = warp.live & ~lanesAlongside(warp, group);
  switch (group.wait.reason) {
  case For::Nothing: wait.reason = "ready"; break;
  case For::Join:
    wait.reason = "join";
    wait.forLanes = group.join != nullptr ? group.join->members & others : 0;
    break;
  case For::Collective:
    wait.reason = "collective";
    wait.forLanes = group.wait.members & others;
    break;
  case For::WarpAtBarrier: wait.forLanes = others; [[fallthrough]];
  case For::Barrier:
    wait.reason = Wait::kBarrier;
    wait.barrier = group.wait.barrier;
    addAbsentWarps(*warp.block, wait);
    break;
  case For::Condition:
    wait.reason = "condition";
    wait.condition = group.wait.condition->what;
    break;
  }
  return wait;
}

} // namespace ptxi::trace

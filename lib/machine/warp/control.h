#pragma once

#include "machine/grid.h"

// How lane groups part and meet. The functions that return an op are for handlers to return from.
namespace ptxi::machine {

/// Ends a round of a loop, where the running group may give way to others.
const Op* jumpBack(Warp& warp, const Op* target);

/// Sends the whole running group from `op` to `target`.
inline const Op* jump(Warp& warp, const Op& op, const Op* target) {
  if (target <= &op && (warp.polls != 0 || warp.steps >= warp.sliceEnd)) [[unlikely]]
    return jumpBack(warp, target);
  return target;
}

/// Sends `taken`, some but not all of the running group, to `target`, and the others on to the next op.
const Op* diverge(Warp& warp, const Op& op, LaneMask taken, const Op* target);

/// The handler of `bra`.
inline const Op* branchToTarget(Warp& warp, const Op& op, LaneMask lanes) {
  return lanes == warp.active ? jump(warp, op, op.target) : diverge(warp, op, lanes, op.target);
}

/// Lanes, and where they go.
struct Path {
  LaneMask lanes = 0;
  const Op* op = nullptr;
  Frame* frame = nullptr;
};

/// Replaces the running group with one for each path, of which the first runs first. They meet again at `rejoin` in the
/// running group's frame, unless that is null.
void splitRunningGroup(Warp& warp, const Op& op, std::span<const Path> paths, const Op* rejoin);

/// Forgets where the undefined values in a frame's local memory came from.
void forgetOrigins(Block& block, const Frame& frame);

/// A frame for `lanes` to run a kernel in.
inline Frame& openFrame(Warp& warp, const Routine& routine, LaneMask lanes) {
  Frame& frame = warp.worker->frames.acquire(routine, lanes);
  if (routine.localBytes != 0 && !warp.block->storedOrigins.empty())
    forgetOrigins(*warp.block, frame);
  return frame;
}
/// A frame for `lanes` to run the function that they call at `call`.
Frame& openCalledFrame(Warp& warp, const Routine& routine, LaneMask lanes, const Op& call);

/// Takes the whole running group into the frame of the function that it calls.
const Op* enterFrame(Warp& warp, const Op& call, Frame& frame);

/// Completes what is on its way into the warp's registers, before lanes leave a frame.
void awaitRegisters(Warp& warp);

/// Faults if `bytes` more would take the running frame past Limits::dynamicStackBytes.
void requireDynamicStack(Warp& warp, const Op& op, LaneMask lanes, std::uint64_t bytes);

/// Takes `lanes` of the running group back to their caller.
const Op* leaveFrame(Warp& warp, const Op& op, LaneMask lanes);
const Op* exitLanes(Warp& warp, const Op& op, LaneMask lanes);
/// A shortcut for exitLanes, for an op in the kernel's own body at which all live lanes usually exit together.
const Op* exitWholeWarp(Warp& warp, const Op& op, LaneMask lanes);

/// Makes `lanes` of the running group wait inside `op`, while its other lanes go on to the next op and wait there for
/// them. The waiting group becomes the last.
void suspend(Warp& warp, const Op& op, LaneMask lanes, const Wait& wait);
/// Lets a group that waited inside an op go on to the next.
void resume(Warp& warp, LaneGroup& group);

/// The lanes finish `op` once `condition` holds, which must outlive the launch.
const Op* waitUntil(Warp& warp, const Op& op, LaneMask lanes, const Condition& condition);
/// Resumes the groups whose condition has come to hold.
void pollConditions(Warp& warp);

/// The commonest case of `settle`: the running group is at its join, and any other members wait just below it. Returns
/// whether that was so, and the group can go on.
bool passJoin(Warp& warp);

/// Stops groups that have reached their join, merges those whose join is complete, and merges groups that find
/// themselves at one place.
void settle(Warp& warp);

/// Lets lanes leave a join without their siblings, and says whether any did. Lanes that would only exit go first.
bool abandonJoin(Warp& warp, bool onlyToExit);

} // namespace ptxi::machine

#include "machine/sync/collective.h"

#include "findings/rules/collectives.h"
#include "machine/grid.h"
#include "machine/report.h"
#include "machine/warp/control.h"
#include "machine/warp/definedness.h"
#include "support/text.h"

#include <llvm/ADT/SmallVector.h>

#include <algorithm>

namespace ptxi::machine {
namespace {

/// The lanes that give one mask.
struct Tile {
  LaneMask mask;
  LaneMask lanes;
};
using Tiles = llvm::SmallVector<Tile, kWarpSize>;

Tiles tilesOf(const LaneMask* masks, LaneMask lanes) {
  Tiles tiles;
  while (lanes != 0) {
    Tile tile{masks[lowestLane(lanes)], 0};
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      tile.lanes |= masks[lane] == tile.mask ? kLaneBits[lane] & lanes : 0;
    lanes &= ~tile.lanes;
    tiles.push_back(tile);
  }
  return tiles;
}

void completeAtOnce(Warp& warp, const Op& op, LaneMask lanes, Completion complete) {
  const Party party{&op, warp, lanes};
  complete(warp, {&party, 1});
}

const findings::Rule& ruleForAbsentees(bool aligned, bool mismatched) {
  if (aligned)
    return findings::kCollectiveRules["aligned-instruction-skipped"];
  return mismatched ? findings::kCollectiveRules["masks-differ"]
                    : findings::kCollectiveRules["mask-names-skipping-lane"];
}

Note rightMask(LaneMask lanes) { return remark(concat("the lanes that arrive are ", hex(lanes, 8))); }

std::string namesTheAbsent(const Op& op, LaneMask mask, LaneMask absent) {
  return concat("the mask ", hex(mask, 8), " of ", op.instruction().opcode(), " names ", describeLanes(absent));
}

/// A lane must be in its own mask. Returns whether all are.
bool checkOwnMasks(Warp& warp, const Op& op, const Tiles& tiles, LaneMask lanes) {
  const auto* tile = std::find_if(tiles.begin(), tiles.end(), [](Tile each) { return (each.lanes & ~each.mask) != 0; });
  if (tile != tiles.end()) {
    const LaneMask outsiders = tile->lanes & ~tile->mask;
    report(warp, {findings::kCollectiveRules["lane-outside-own-mask"], op, outsiders}, [&](findings::Finding& finding) {
      finding.message = concat("the mask ", hex(tile->mask, 8), " of ", op.instruction().opcode(), " leaves out ",
                               describeLanes(outsiders), ", which executed it");
      finding.payload = findings::LaneMismatch{tile->mask, outsiders};
      finding.notes = {remark("the result is undefined for a lane that is not in its own mask"), rightMask(lanes)};
    });
  }
  return tile == tiles.end();
}

void arriveConverged(Warp& warp, const Op& op, const Tiles& tiles, LaneMask lanes, Completion complete) {
  bool overlap = false;
  for (const Tile& tile : tiles) {
    overlap |= (tile.mask & lanes) != tile.lanes;
    if ((tile.mask & ~lanes) == 0)
      continue;
    report(warp, {findings::kCollectiveRules["mask-names-inactive-lane"], op, tile.lanes},
           [&](findings::Finding& finding) {
             finding.message = concat(namesTheAbsent(op, tile.mask, tile.mask & ~lanes), ", which did not execute it");
             finding.payload = findings::LaneMismatch{tile.mask, tile.mask & ~lanes};
             finding.notes = {
                 remark(concat("on ", warp.grid->arch->name,
                               " a lane does not wait: all named lanes must execute the instruction together, "
                               "and those that have exited or do not exist may not be named")),
                 rightMask(tile.mask & lanes)};
           });
  }
  if (overlap)
    return completeAtOnce(warp, op, lanes, complete);
  for (const Tile& tile : tiles)
    completeAtOnce(warp, op, tile.lanes, complete);
}

const Op* arriveAndWait(Warp& warp, const Op& op, const Tiles& tiles, LaneMask lanes, Completion complete) {
  Tiles waiting;
  LaneMask waitingLanes = 0;
  for (const Tile& tile : tiles) {
    if ((tile.mask & warp.live) == tile.lanes) {
      completeAtOnce(warp, op, tile.lanes, complete);
    } else {
      waiting.push_back(tile);
      waitingLanes |= tile.lanes;
    }
  }
  if (waiting.empty())
    return op.next();

  suspend(warp, op, waitingLanes, {.reason = Wait::For::Collective, .completion = complete});
  LaneGroup group = warp.running();
  warp.groups.pop_back();
  for (const Tile& tile : waiting) {
    group.lanes = tile.lanes;
    group.wait.members = tile.mask;
    group.wait.mismatched = tile.mask & lanes & ~tile.lanes;
    warp.groups.push_back(group);
  }
  return nullptr;
}

bool pairUp(const LaneGroup& a, const LaneGroup& b) {
  return b.wait.reason == Wait::For::Collective && a.wait.completion == b.wait.completion &&
         a.wait.members == b.wait.members && a.op->flags == b.op->flags &&
         (!a.wait.aligned || (a.op == b.op && a.frame == b.frame));
}

LaneMask lanesPairedWith(const Warp& warp, const LaneGroup& group) {
  LaneMask arrived = 0;
  for (const LaneGroup& other : warp.groups)
    arrived |= pairUp(group, other) ? other.lanes : 0;
  return arrived;
}

/// The collective completes only because named lanes have exited, after doing something else.
void reportAbsentees(Warp& warp, const LaneGroup& group, LaneMask arrived) {
  const LaneMask mismatched = group.wait.mismatched & ~arrived;
  const LaneMask absent = mismatched != 0 ? mismatched : group.wait.skipped & ~arrived;
  if (absent == 0)
    return;
  const findings::Rule& rule = ruleForAbsentees(group.wait.aligned, mismatched != 0);
  report(warp, {rule, *group.op, group.lanes}, [&](findings::Finding& finding) {
    finding.payload = findings::LaneMismatch{group.wait.members, absent};
    if (group.wait.aligned) {
      finding.message = concat(describeLanes(absent), " skipped ", group.op->instruction().opcode());
      finding.notes = {remark("all lanes of a warp must execute an aligned instruction")};
      return;
    }
    finding.message = concat(namesTheAbsent(*group.op, group.wait.members, absent),
                             mismatched != 0 ? ", which gave another mask" : ", which skipped it");
    finding.notes = {remark(mismatched != 0 ? "lanes that name each other must give the same mask"
                                            : "it completed only once they had exited; had they waited for these "
                                              "lanes, as at a barrier, the warp would hang"),
                     rightMask(arrived)};
  });
}

void completeWaiting(Warp& warp, const LaneGroup first, LaneMask arrived) {
  llvm::SmallVector<Party, 4> parties;
  for (const LaneGroup& group : warp.groups) {
    if (!pairUp(first, group))
      continue;
    reportAbsentees(warp, group, arrived);
    auto* same = std::find_if(parties.begin(), parties.end(), [&](const Party& party) {
      return party.op == group.op && party.rows.frame == group.frame;
    });
    if (same != parties.end())
      same->lanes |= group.lanes;
    else
      parties.push_back({group.op, warp.rowsOf(*group.frame), group.lanes});
  }
  // Completions written for one party find it as the running group.
  warp.enter(*first.frame);
  warp.active = arrived;
  first.wait.completion(warp, {parties.data(), parties.size()});
  for (LaneGroup& group : warp.groups)
    if (pairUp(first, group))
      resume(warp, group);
}

} // namespace

const Op* arriveApart(Warp& warp, const Op& op, LaneMask lanes, const Slot& masks, Completion complete) {
  requireDefined(warp, op, lanes, masks, "as a member mask");
  const Tiles tiles = tilesOf(warp.row<LaneMask>(masks), lanes);
  if (!checkOwnMasks(warp, op, tiles, lanes))
    completeAtOnce(warp, op, lanes, complete);
  else if (warp.grid->arch->memberMasks == arch::MemberMaskRule::Converged)
    arriveConverged(warp, op, tiles, lanes, complete);
  else
    return arriveAndWait(warp, op, tiles, lanes, complete);
  return op.next();
}

const Op* arriveAligned(Warp& warp, const Op& op, LaneMask lanes, Completion complete) {
  if (lanes == warp.live) {
    completeAtOnce(warp, op, lanes, complete);
    return op.next();
  }
  suspend(warp, op, lanes,
          {.reason = Wait::For::Collective, .members = kAllLanes, .aligned = true, .completion = complete});
  return nullptr;
}

void completeCollectives(Warp& warp) {
  for (const LaneGroup& group : warp.groups) {
    if (group.wait.reason != Wait::For::Collective)
      continue;
    if (const LaneMask arrived = lanesPairedWith(warp, group); arrived == (group.wait.members & warp.live))
      completeWaiting(warp, group, arrived);
  }
}

void faultOnStuckCollective(Warp& warp) {
  for (const LaneGroup& group : warp.groups) {
    if (group.wait.reason != Wait::For::Collective)
      continue;
    const LaneMask arrived = lanesPairedWith(warp, group);
    const LaneMask absent = group.wait.members & warp.live & ~arrived;

    warp.enter(*group.frame);
    fault(warp, {findings::kCollectiveRules["collective-never-completes"], *group.op, group.lanes},
          [&](findings::Finding& finding) {
            finding.payload = findings::LaneMismatch{group.wait.members, absent};
            finding.message = group.wait.aligned
                                  ? concat(group.op->instruction().opcode(), " needs the whole warp, but ",
                                           describeLanes(absent), " can never reach it")
                                  : concat(namesTheAbsent(*group.op, group.wait.members, absent),
                                           ", which can never arrive with that mask, so the warp hangs");
            for (const LaneGroup& other : warp.groups)
              if ((other.lanes & absent) != 0)
                finding.notes.push_back(noteAt(*warp.grid, *other.op, describeGroup(warp, other)));
            finding.notes.push_back(rightMask(arrived));
          });
  }
}

} // namespace ptxi::machine

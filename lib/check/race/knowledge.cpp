#include "check/race/knowledge.h"

#include <llvm/ADT/STLExtras.h>

namespace ptxi::check {

Knowledge LaneKnowledge::unionOf(LaneMask lanes) const {
  Knowledge all;
  for (const Group& group : groups_)
    if ((group.lanes & lanes) != 0)
      all |= group.knowledge;
  return all;
}

LaneMask LaneKnowledge::coveredForAll(LaneMask viewers, const Moment& moment, Aspect aspect) const {
  LaneMask covered = kAllLanes;
  for (const Group& group : groups_) {
    if ((group.lanes & viewers) != 0)
      covered &= (group.knowledge.*aspect).covers(moment);
    viewers &= ~group.lanes;
  }
  return viewers == 0 ? covered : 0;
}

void LaneKnowledge::add(LaneMask lanes, const Knowledge& knowledge) {
  if (knowledge.empty())
    return;
  llvm::SmallVector<Group, 2> changed;
  for (const Group& group : groups_) {
    if ((group.lanes & lanes) == 0)
      continue;
    Knowledge joined = group.knowledge;
    joined |= knowledge;
    if (!joined.isSameAs(group.knowledge))
      changed.push_back({group.lanes & lanes, std::move(joined)});
    lanes &= ~group.lanes;
  }
  for (const Group& group : changed)
    assign(group.lanes, group.knowledge);
  if (lanes != 0)
    assign(lanes, knowledge);
}

void LaneKnowledge::add(LaneMask lanes, const LaneKnowledge& other) {
  for (const Group& group : other.groups_)
    if ((group.lanes & lanes) != 0)
      add(group.lanes & lanes, group.knowledge);
}

void LaneKnowledge::assign(LaneMask lanes, const Knowledge& knowledge) {
  clear(lanes);
  if (knowledge.empty())
    return;
  auto* same = llvm::find_if(groups_, [&](const Group& group) { return group.knowledge.isSameAs(knowledge); });
  if (same != groups_.end())
    same->lanes |= lanes;
  else
    groups_.push_back({lanes, knowledge});
}

void LaneKnowledge::clear(LaneMask lanes) {
  for (Group& group : groups_)
    group.lanes &= ~lanes;
  llvm::erase_if(groups_, [](const Group& group) { return group.lanes == 0; });
}

} // namespace ptxi::check

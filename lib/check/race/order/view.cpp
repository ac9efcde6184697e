#include "check/race/order/view.h"

#include <llvm/ADT/STLExtras.h>

namespace ptxi::check {

bool View::isSameAs(const View& other) const {
  for (const unsigned aspect : Lanes(present_))
    if (!clocks_[aspect].isSameAs(other.clocks_[aspect]))
      return false;
  return present_ == other.present_;
}

View View::restrictedTo(Aspect aspect) const {
  View restricted;
  for (const unsigned each : Lanes(present_))
    restricted.add(clocks_[each], static_cast<Aspect>(each) == Aspect::Ordered ? aspect : static_cast<Aspect>(each));
  return restricted;
}

Clock View::anyOrder() const {
  Clock all = (*this)[Aspect::Ordered];
  for (const unsigned aspect : Lanes(present_ & kRestrictions))
    all |= clocks_[aspect];
  return all;
}

const View* LaneViews::commonTo(LaneMask lanes) const {
  const auto* group = llvm::find_if(groups_, [&](const Group& each) { return (lanes & ~each.lanes) == 0; });
  return group != groups_.end() ? &group->view : nullptr;
}

View LaneViews::unionOf(LaneMask lanes) const {
  View all;
  for (const Group& group : groups_)
    if ((group.lanes & lanes) != 0)
      all |= group.view;
  return all;
}

LaneMask LaneViews::coveredForAll(LaneMask viewers, const Epoch& epoch, Aspect aspect) const {
  LaneMask covered = kAllLanes;
  for (const Group& group : groups_) {
    if ((group.lanes & viewers) != 0)
      covered &= group.view[aspect].covers(epoch);
    viewers &= ~group.lanes;
  }
  return viewers == 0 ? covered : 0;
}

void LaneViews::add(LaneMask lanes, const View& view) {
  if (view.empty())
    return;
  llvm::SmallVector<Group, 2> changed;
  for (const Group& group : groups_) {
    if ((group.lanes & lanes) == 0)
      continue;
    View joined = group.view;
    joined |= view;
    if (!joined.isSameAs(group.view))
      changed.push_back({group.lanes & lanes, std::move(joined)});
    lanes &= ~group.lanes;
  }
  for (const Group& group : changed)
    assign(group.lanes, group.view);
  if (lanes != 0)
    assign(lanes, view);
}

void LaneViews::add(LaneMask lanes, const LaneViews& other) {
  for (const Group& group : other.groups_)
    if ((group.lanes & lanes) != 0)
      add(group.lanes & lanes, group.view);
}

void LaneViews::assign(LaneMask lanes, const View& view) {
  clear(lanes);
  if (view.empty())
    return;
  auto* same = llvm::find_if(groups_, [&](const Group& group) { return group.view.isSameAs(view); });
  if (same != groups_.end())
    same->lanes |= lanes;
  else
    groups_.push_back({lanes, view});
}

void LaneViews::clear(LaneMask lanes) {
  for (Group& group : groups_)
    group.lanes &= ~lanes;
  llvm::erase_if(groups_, [](const Group& group) { return group.lanes == 0; });
}

} // namespace ptxi::check

#pragma once

#include "check/race/clock.h"

#include <llvm/ADT/SmallVector.h>

namespace ptxi::check {

/// What a thread is ordered after, and what it passes on when it synchronises.
struct View {
  Clock ordered;
  /// The accesses that also came before a proxy fence, and are therefore visible to bulk copies and wgmma.
  Clock proxied;

  bool empty() const { return ordered.empty() && proxied.empty(); }
  bool isSameAs(const View& other) const { return ordered.isSameAs(other.ordered) && proxied.isSameAs(other.proxied); }
  View& operator|=(const View& other) {
    ordered |= other.ordered;
    proxied |= other.proxied;
    return *this;
  }
};

/// One of the two clocks of a View.
using Aspect = Clock View::*;

/// A View for each lane of a warp, kept once for the lanes that agree.
class LaneViews {
public:
  bool empty() const { return groups_.empty(); }
  /// What any of the lanes knows.
  View unionOf(LaneMask lanes) const;
  /// The lanes for which every one of `viewers` covers the epoch.
  LaneMask coveredForAll(LaneMask viewers, const Epoch& epoch, Aspect aspect) const;

  void add(LaneMask lanes, const View& view);
  /// Each of the lanes learns what it has in `other`.
  void add(LaneMask lanes, const LaneViews& other);
  void assign(LaneMask lanes, const View& view);
  void clear(LaneMask lanes);
  void clear() { groups_.clear(); }

private:
  struct Group {
    LaneMask lanes;
    View view;
  };

  /// No lane is in two groups, and one that is in none knows nothing.
  llvm::SmallVector<Group, 1> groups_;
};

} // namespace ptxi::check

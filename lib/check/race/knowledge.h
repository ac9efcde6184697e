#pragma once

#include "check/race/clock.h"

#include <llvm/ADT/SmallVector.h>

namespace ptxi::check {

/// What a thread is ordered after, and what it passes on when it synchronises.
struct Knowledge {
  Clock ordered;
  /// The accesses that also came before a proxy fence, and are therefore visible to bulk copies and wgmma.
  Clock proxied;

  bool empty() const { return ordered.empty() && proxied.empty(); }
  bool isSameAs(const Knowledge& other) const {
    return ordered.isSameAs(other.ordered) && proxied.isSameAs(other.proxied);
  }
  Knowledge& operator|=(const Knowledge& other) {
    ordered |= other.ordered;
    proxied |= other.proxied;
    return *this;
  }
};

/// One of the two clocks of a Knowledge.
using Aspect = Clock Knowledge::*;

/// A Knowledge for each lane of a warp, kept once for the lanes that agree.
class LaneKnowledge {
public:
  bool empty() const { return groups_.empty(); }
  /// What any of the lanes knows.
  Knowledge unionOf(LaneMask lanes) const;
  /// The lanes for which every one of `viewers` covers the moment.
  LaneMask coveredForAll(LaneMask viewers, const Moment& moment, Aspect aspect) const;

  void add(LaneMask lanes, const Knowledge& knowledge);
  /// Each of the lanes learns what it has in `other`.
  void add(LaneMask lanes, const LaneKnowledge& other);
  void assign(LaneMask lanes, const Knowledge& knowledge);
  void clear(LaneMask lanes);
  void clear() { groups_.clear(); }

private:
  struct Group {
    LaneMask lanes;
    Knowledge knowledge;
  };

  /// No lane is in two groups, and one that is in none knows nothing.
  llvm::SmallVector<Group, 1> groups_;
};

} // namespace ptxi::check

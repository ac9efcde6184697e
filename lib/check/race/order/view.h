#pragma once

#include "check/race/order/clock.h"

#include <llvm/ADT/SmallVector.h>

namespace ptxi::check {

/// In which respect a thread comes after an access. All but the first come from fences that order less than everything.
enum class Aspect : std::uint8_t {
  Ordered,
  /// Only if the access is to shared memory.
  Shared,
  /// Only if it is to the shared memory of its own block.
  OwnShared,
  /// Only if it is an mbarrier.init.
  MbarrierInits,
  /// Through an mbarrier or the cluster's barrier, but with a scope that leaves out one of the two blocks.
  NarrowScope,
  /// The access also came before a proxy fence, and is therefore visible to bulk copies and wgmma.
  Proxied,
  /// That fence was for one state space.
  ProxiedShared,
  ProxiedGlobal,
};

/// What a thread is ordered after, and what it passes on when it synchronises: a clock for each aspect.
class View {
public:
  View() = default;
  explicit View(const Clock& clock, Aspect aspect = Aspect::Ordered) { add(clock, aspect); }

  const Clock& operator[](Aspect aspect) const { return clocks_[static_cast<unsigned>(aspect)]; }
  bool empty() const { return present_ == 0; }
  /// Whether it orders some access only under a condition.
  bool hasRestrictions() const { return (present_ & kRestrictions) != 0; }
  /// Whether it has no aspect but the first.
  bool isPlain() const { return present_ <= 1; }
  bool isSameAs(const View& other) const;

  void add(const Clock& clock, Aspect aspect = Aspect::Ordered) {
    clocks_[static_cast<unsigned>(aspect)] |= clock;
    present_ |= clock.empty() ? 0 : 1U << static_cast<unsigned>(aspect);
  }
  View& operator|=(const View& other) {
    for (const unsigned aspect : Lanes(other.present_))
      clocks_[aspect] |= other.clocks_[aspect];
    present_ |= other.present_;
    return *this;
  }

  /// This view, with what it orders outright ordered in that aspect only.
  View restrictedTo(Aspect aspect) const;
  /// All that it orders, under whatever condition.
  Clock anyOrder() const;

private:
  static constexpr unsigned kRestrictions = (1U << static_cast<unsigned>(Aspect::Proxied)) - 2;

  std::array<Clock, static_cast<std::size_t>(Aspect::ProxiedGlobal) + 1> clocks_;
  unsigned present_ = 0; ///< A bit for each clock that is not empty.
};

/// A View for each lane of a warp, kept once for the lanes that agree.
class LaneViews {
public:
  bool empty() const { return groups_.empty(); }
  /// What any of the lanes knows.
  View unionOf(LaneMask lanes) const;
  /// The view that the lanes share; null if they differ or know nothing.
  const View* commonTo(LaneMask lanes) const;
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

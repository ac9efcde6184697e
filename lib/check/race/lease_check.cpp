#include "check/race/lease_check.h"

namespace ptxi::check {
namespace {

template <bool Stores>
class LeaseCheck {
public:
  LeaseCheck(const CurrentAccess& current, const History& history, const Floors& floors, Stamp stamp)
      : current_(current), history_(history), format_(history.stamps()), floors_(floors), stamp_(stamp),
        size_(current.access.size) {}

  LaneMask run(const Placement& placement) const {
    const auto indexOf = [&](LaneMask lanes) { return placement.placeOf(lowestLane(lanes)) / kLineBytes; };
    const unsigned shift = std::countr_zero(size_);
    LaneMask taken = 0;
    for (LaneMask rest = placement.lanes; rest != 0;) {
      const std::uint64_t index = indexOf(rest);
      Line& line = history_.line(index);
      const SpinLock lock(line.locked, history_.contended);
      Lease::Element* elements = line.leased ? ownElements(index) : nullptr;
      const LaneMask before = taken;
      do {
        const unsigned lane = lowestLane(rest);
        if (elements != nullptr && take(elements[placement.placeOf(lane) % kLineBytes >> shift], lane))
          taken |= laneBit(lane);
        else
          elements = nullptr;
        rest &= rest - 1;
      } while (rest != 0 && indexOf(rest) == index);
      if (Stores && history_.contended && taken != before)
        landEarly(current_, taken ^ before);
      // No later lane may overtake the one that was left.
      if (elements == nullptr)
        history_.open(line, index);
    }
    return placement.lanes & ~taken;
  }

private:
  Lease::Element* ownElements(std::uint64_t index) const {
    Lease& lease = history_.lease(index);
    return lease.block == floors_.block && lease.elementSize == size_ ? lease.elements.data() : nullptr;
  }

  /// All stamps of a lease are of one block.
  bool comesAfter(Stamp earlier, Stamp own) const {
    const Time time = format_.timeOf(earlier, false);
    return time < floors_.ofBlock || earlier == 0 || format_.shareThread(earlier, own) ||
           (time < floors_.ofWarp && format_.shareWarp(earlier, own));
  }

  [[gnu::always_inline]] bool take(Lease::Element& element, unsigned lane) const {
    const Stamp own = stamp_ + lane;
    if (!comesAfter(element.store, own))
      return false;
    if (!Stores)
      return element.addLoad(own, format_);
    const unsigned all = (1U << size_) - 1;
    if (element.loads.front() != 0) {
      for (const Stamp load : element.loads)
        if (load != 0 && !comesAfter(load, own))
          return false;
      element.loads = {};
      element.rewritten = all;
    } else if (element.store != 0 && element.rewritten != all) {
      element.rewritten |= bytesChangedByLane(current_, lane);
    }
    element.store = own;
    return true;
  }

  const CurrentAccess& current_;
  const History& history_;
  const StampFormat format_;
  const Floors floors_;
  const Stamp stamp_; ///< That of lane 0.
  const unsigned size_;
};

} // namespace

LaneMask passLeases(const CurrentAccess& current, const BlockOrder& order, const History& history,
                    const Placement& placement) {
  const Stamp stamp = history.stamps().pack({&current.op, order.now(current.warp.index)}, false);
  const Floors floors = order.floorsOf(current.warp.index);
  if (stamp == 0 || !placement.isAligned() || current.op.instruction().effects->nonCoherent)
    return placement.lanes;
  if (current.access.kind == machine::AccessKind::Load)
    return LeaseCheck<false>(current, history, floors, stamp).run(placement);
  return current.values != nullptr ? LeaseCheck<true>(current, history, floors, stamp).run(placement) : placement.lanes;
}

} // namespace ptxi::check

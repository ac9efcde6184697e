#include "check/race/lease_check.h"

#include "support/vectorised.h"

namespace ptxi::check {
namespace {

/// Takes lanes through their elements. It has all that it needs in a few words, which stay in registers.
template <bool Stores>
class ElementCheck {
public:
  /// `stamp` is that of lane 0.
  ElementCheck(const StampFormat& format, const Floors& floors, Stamp stamp)
      : stamp_(stamp), threadBits_(format.threadBits()), repeatBits_(format.repeatBits()),
        blockFloor_(format.firstWeakAt(floors.ofBlock)),
        warpFloor_(format.firstWeakAt(std::max(floors.ofBlock, floors.ofWarp))) {}

  /// Returns false if the bins must judge the lane. `changes` says whether a lane stores another value than is there.
  template <class Changes>
  [[gnu::always_inline]] bool take(Lease::Element& element, unsigned lane, Changes changes) const {
    const Stamp own = stamp_ + lane;
    if (!comesAfter(element.store, own))
      return false;
    if (!Stores)
      return element.addLoad(own, repeatBits_);
    if (element.laterLoads != 0) {
      // Most often there is one, by the same thread.
      const bool isUpdate = element.laterLoads == 1 && ((element.others.front() ^ own) & threadBits_) == 0;
      for (unsigned place = 0; !__builtin_expect(isUpdate, true) && place < element.laterLoads; ++place)
        if (!comesAfter(element.others[place], own))
          return false;
      element.superseded = std::exchange(element.laterLoads, 0);
      element.supersededKind = machine::AccessKind::Load;
    } else if (element.store != 0 && changes(lane)) {
      element.others.front() = element.store;
      element.superseded = 1;
      element.supersededKind = machine::AccessKind::Store;
    }
    element.store = own;
    return true;
  }

private:
  /// All stamps of a lease are of one block.
  bool comesAfter(Stamp earlier, Stamp own) const {
    const Stamp otherThread = (earlier ^ own) & threadBits_;
    const Stamp floor = otherThread < kWarpSize ? warpFloor_ : blockFloor_;
    return __builtin_expect(earlier < floor, true) || otherThread == 0;
  }

  Stamp stamp_;
  Stamp threadBits_;
  Stamp repeatBits_;
  Stamp blockFloor_;
  Stamp warpFloor_;
};

/// Finds the lanes' elements in the leases of one block. Both ways return the lanes that are left. No later lane may
/// overtake one of those, so each ends the lease of its line.
template <bool Stores>
class LeaseCheck {
public:
  LeaseCheck(const CurrentAccess& current, const History& history, const Placement& placement, BlockId block)
      : current_(current), changes_(current), history_(history), placement_(placement), block_(block),
        shift_(std::countr_zero(placement.size)) {}

  /// For one host thread. It has no branch that the pattern of the lanes decides.
  LaneMask runByLanes(const ElementCheck<Stores> check) const {
    Elements elements;
    LaneMask left = 0;
    for (LaneMask rest = placement_.lanes; rest != 0;) {
      left |= locate(rest, elements);
      rest &= ~left;
      // Values matter only where no load has come since the last store. As a rule, all lanes are alike in that.
      if (Stores && rest != 0 && elements[lowestLane(rest)]->laterLoads == 0)
        rest = takeAll(check, elements, rest,
                       [changed = changes_.lanesAmong(rest)](unsigned lane) { return hasLane(changed, lane); });
      else
        rest = takeAll(check, elements, rest, [this](unsigned lane) { return changes_.inLane(lane); });
      if (rest != 0)
        history_.open(history_.line(indexOf(lowestLane(rest))), indexOf(lowestLane(rest)));
    }
    return left;
  }

  LaneMask runByLockedLines(const ElementCheck<Stores> check) const {
    LaneMask taken = 0;
    for (LaneMask rest = placement_.lanes; rest != 0;) {
      const std::uint64_t index = indexOf(lowestLane(rest));
      Line& line = history_.line(index);
      const SpinLock lock(line.locked, true);
      Lease::Element* elements = line.leased ? ownElements(history_.lease(index)) : nullptr;
      const LaneMask before = taken;
      do {
        const unsigned lane = lowestLane(rest);
        if (elements != nullptr && check.take(elements[placement_.placeOf(lane) % kLineBytes >> shift_], lane,
                                              [this](unsigned each) { return changes_.inLane(each); }))
          taken |= laneBit(lane);
        else
          elements = nullptr;
        rest &= rest - 1;
      } while (rest != 0 && indexOf(lowestLane(rest)) == index);
      if (Stores && taken != before)
        landEarly(current_, taken ^ before);
      if (elements == nullptr)
        history_.open(line, index);
    }
    return placement_.lanes & ~taken;
  }

private:
  std::uint64_t indexOf(unsigned lane) const { return placement_.placeOf(lane) / kLineBytes; }

  Lease::Element* ownElements(Lease& lease) const {
    return lease.block == block_ && lease.elementSize == 1U << shift_ ? lease.elements.data() : nullptr;
  }

  using Elements = std::array<Lease::Element*, kWarpSize>;

  /// Returns the lanes from the first that the bins must judge.
  template <class Changes>
  [[gnu::noinline]] static LaneMask takeAll(const ElementCheck<Stores> check, const Elements& elements, LaneMask lanes,
                                            Changes changes) {
    if (lanes != kAllLanes) {
      while (lanes != 0 && check.take(*elements[lowestLane(lanes)], lowestLane(lanes), changes))
        lanes &= lanes - 1;
      return lanes;
    }
#pragma GCC unroll 4
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      if (!check.take(*elements[lane], lane, changes)) [[unlikely]]
        return ~firstLanes(lane);
    return 0;
  }

  Lease::Element* elementsOfLine(std::uint64_t index) const {
    Lease* lease = history_.shadow->leases.find(index);
    return lease != nullptr ? ownElements(*lease) : nullptr;
  }

  /// Looks each line up only once. Returns false unless all lanes lie in a few lines, which are all leased.
  bool locateNearby(Elements& elements) const {
    constexpr unsigned kMostLines = 16;
    const std::array<std::uint32_t, kWarpSize>& offsets = placement_.offsets;
    const auto [lowest, highest] = vectorised([&offsets] {
      std::uint32_t least = ~0U;
      std::uint32_t most = 0;
      for (const std::uint32_t offset : offsets) {
        least = std::min(least, offset);
        most = std::max(most, offset);
      }
      return std::pair(least, most);
    });
    const std::uint64_t first = (placement_.start + lowest) / kLineBytes;
    const std::uint64_t count = (placement_.start + highest) / kLineBytes - first + 1;
    if (count > kMostLines || placement_.lanes != kAllLanes)
      return false;
    std::array<Lease::Element*, kMostLines> lines;
    for (std::uint64_t i = 0; i < count; ++i) {
      lines[i] = elementsOfLine(first + i);
      if (lines[i] == nullptr)
        return false;
    }
    const std::uint32_t start = placement_.start - first * kLineBytes;
    const unsigned shift = shift_;
#pragma GCC unroll 4
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      const std::uint32_t place = start + offsets[lane];
      elements[lane] = lines[place / kLineBytes] + (place % kLineBytes >> shift);
    }
    return true;
  }

  /// Returns the lanes that have no element. The bins end any other lease on their lines.
  LaneMask locate(LaneMask lanes, Elements& elements) const {
    LaneMask without = 0;
    for (const unsigned lane : Lanes(locateNearby(elements) ? 0 : lanes)) {
      if (Lease::Element* first = elementsOfLine(indexOf(lane))) [[likely]]
        elements[lane] = first + (placement_.placeOf(lane) % kLineBytes >> shift_);
      else
        without |= laneBit(lane);
    }
    return without;
  }

  const CurrentAccess& current_;
  const ByteChanges changes_;
  const History& history_;
  const Placement& placement_;
  const BlockId block_;
  const unsigned shift_;
};

template <bool Stores>
LaneMask pass(const CurrentAccess& current, const History& history, const Placement& placement, const Floors& floors,
              Stamp stamp) {
  const ElementCheck<Stores> check(history.stamps(), floors, stamp);
  const LeaseCheck<Stores> leases(current, history, placement, floors.block);
  return history.contended ? leases.runByLockedLines(check) : leases.runByLanes(check);
}

} // namespace

LaneMask passLeases(const CurrentAccess& current, const BlockOrder& order, const History& history,
                    const Placement& placement) {
  const Stamp stamp = history.stamps().pack({&current.op, order.now(current.warp.index)}, false);
  const Floors floors = order.floorsOf(current.warp.index);
  if (stamp == 0 || !placement.isAligned() || current.op.instruction().effects->nonCoherent)
    return placement.lanes;
  if (current.access.kind == machine::AccessKind::Load)
    return history.launch->sites.standsForOthers(current.op) ? pass<false>(current, history, placement, floors, stamp)
                                                             : placement.lanes;
  return current.values != nullptr ? pass<true>(current, history, placement, floors, stamp) : placement.lanes;
}

} // namespace ptxi::check

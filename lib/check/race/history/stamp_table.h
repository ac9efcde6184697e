#pragma once

#include "check/race/history/packed_ints.h"
#include "check/race/history/record.h"
#include "check/race/uses/access_sites.h"

#include <utility>

namespace ptxi::check {

/// The record of one lane as a number: its thread, instruction, position and time. No stamp is 0.
using Stamp = std::uint64_t;

/// Makes stamps without losing anything. The fields are as narrow as the launch allows, so most stamps are small.
class StampFormat {
public:
  StampFormat(const AccessSites& sites, std::uint64_t blocks, unsigned warpsInBlock);

  /// Returns the stamp of the record's lane 0, to which a lane's number may be added; or 0 if it does not fit.
  Stamp pack(const Record& record, bool strong) const {
    const unsigned timeShift = timeShiftOf(strong);
    if (record.position >> kPositionBits != 0 || timeShift + std::bit_width(record.epoch.time) >= 64 ||
        record.epoch.track.isAsync() || !sites_->has(*record.op))
      return 0;
    return Stamp{record.epoch.track.warp()} << kLaneBits | Stamp{record.epoch.block} << blockShift_ |
           Stamp{record.op->site + 1} << siteShift_ | Stamp{record.position} << positionShift_ |
           Stamp{record.epoch.time} << timeShift;
  }

  Record unpack(Stamp stamp, bool strong, unsigned offset, unsigned size) const {
    const auto field = [&](unsigned from, unsigned to) {
      return static_cast<std::uint32_t>((stamp & ((Stamp{1} << to) - 1)) >> from);
    };
    const unsigned timeShift = timeShiftOf(strong);
    return {
        &sites_->op(field(siteShift_, positionShift_) - 1),
        {field(blockShift_, siteShift_), static_cast<Time>(stamp >> timeShift), Track(field(kLaneBits, blockShift_))},
        Section::ofLane(field(0, kLaneBits), offset, size),
        field(positionShift_, timeShift)};
  }

  /// Gives a stamp at position 0 another position. Returns 0 if that does not fit.
  Stamp atPosition(Stamp stamp, std::uint32_t position) const {
    return position >> kPositionBits == 0 ? stamp | Stamp{position} << positionShift_ : 0;
  }
  Time timeOf(Stamp stamp, bool strong) const { return stamp >> timeShiftOf(strong); }
  BlockId blockOf(Stamp stamp) const { return (stamp & threadBits()) >> blockShift_; }

  bool shareBlock(Stamp a, Stamp b) const { return blockOf(a ^ b) == 0; }
  bool shareWarp(Stamp a, Stamp b) const { return shareThread(a | (kWarpSize - 1), b | (kWarpSize - 1)); }
  bool shareThread(Stamp a, Stamp b) const { return ((a ^ b) & threadBits()) == 0; }
  bool shareSite(Stamp a, Stamp b) const {
    return (a ^ b) << (64 - positionShift_) >> (64 - positionShift_ + siteShift_) == 0;
  }
  /// Whether the two are by one thread at one instruction.
  bool repeats(Stamp a, Stamp b) const { return ((a ^ b) & repeatBits()) == 0; }

  /// The lane is in the lowest of these.
  Stamp threadBits() const { return (Stamp{1} << siteShift_) - 1; }
  Stamp repeatBits() const { return (Stamp{1} << positionShift_) - 1; }
  /// 0 is less than this, and so are the stamps of weak accesses before that time, but no others.
  Stamp firstWeakAt(Time time) const { return std::max<Stamp>(Stamp{time} << timeShiftOf(false), 1); }

private:
  static constexpr unsigned kLaneBits = 5;
  static constexpr unsigned kPositionBits = 8;

  /// Weak accesses have no position.
  unsigned timeShiftOf(bool strong) const { return positionShift_ + (strong ? kPositionBits : 0); }

  const AccessSites* sites_ = nullptr;
  unsigned blockShift_ = 0;
  unsigned siteShift_ = 0;
  unsigned positionShift_ = 0;
};

/// Cuts a line into elements of one size, and keeps a stack of stamps for each. A scattered access finds its element at
/// once here, and leaves a few bytes where a Record would take forty.
class StampTable {
public:
  /// The places of an element's stack, oldest stamp first. Those from `top` on are free.
  struct Stack {
    std::uint32_t element;
    std::uint32_t bottom;
    std::uint32_t top;
    std::uint32_t limit;

    std::uint32_t height() const { return top - bottom; }
  };

  StampTable() = default;
  /// `elementSize` is a power of two. `sample` is a typical stamp.
  StampTable(unsigned elementSize, Stamp sample);

  /// It is 0 for a table that was made by default, and which holds nothing.
  unsigned elementSize() const { return stamps_.size() == 0 ? 0 : 1U << shift_; }
  unsigned elementAt(unsigned offset) const { return offset >> shift_; }
  unsigned offsetOf(unsigned element) const { return element << shift_; }
  ByteMask bytesOf(unsigned element) const { return byteRange(offsetOf(element), 1U << shift_); }
  bool empty() const { return count_ == 0; }
  std::size_t heapBytes() const { return stamps_.heapBytes() + bounds_.heapBytes(); }

  [[gnu::always_inline]] void prefetch(unsigned offset) const {
    __builtin_prefetch(stamps_.addressOf(stamps_.size() == 0 ? 0 : elementAt(offset)));
  }

  Stack stackOf(unsigned element) const {
    if (bounds_.size() == 0)
      return {element, element, element + (stamps_[element] != 0 ? 1 : 0), element + 1};
    const auto bound = [&](unsigned index) { return static_cast<std::uint32_t>(bounds_[2 * element + index]); };
    return {element, bound(0), bound(1), bound(2)};
  }
  /// Whether the stamp can be stored without making all stamps wider.
  bool fits(Stamp stamp) const { return stamp != 0 && stamps_.fits(stamp); }
  Stamp operator[](std::uint32_t place) const { return stamps_[place]; }

  /// The stack must have a free place.
  void push(const Stack& stack, Stamp stamp) {
    stamps_.set(stack.top, stamp);
    setTop(stack, stack.top + 1);
  }
  void clear(unsigned element) {
    const Stack stack = stackOf(element);
    setTop(stack, stack.bottom);
  }
  void replaceTop(const Stack& stack, Stamp stamp) { stamps_.set(stack.top - 1, stamp); }
  /// Doubles the places of an element.
  void deepen(unsigned element);

  /// Asks `drops` about each of the element's stamps, oldest first. Returns whether any is left.
  template <class Drops>
  bool eraseIf(unsigned element, Drops drops) {
    const Stack stack = stackOf(element);
    std::uint32_t kept = stack.bottom;
    for (std::uint32_t place = stack.bottom; place < stack.top; ++place)
      if (const Stamp stamp = stamps_[place]; !drops(stamp))
        stamps_.set(kept++, stamp);
    setTop(stack, kept);
    return kept != stack.bottom;
  }
  void clear();

private:
  void setTop(const Stack& stack, std::uint32_t top) {
    count_ += top - stack.top;
    if (bounds_.size() != 0)
      bounds_.set(2 * stack.element + 1, top);
    else if (top == stack.bottom)
      stamps_.set(top, 0);
  }

  PackedInts stamps_;
  /// The bottom and the top of each stack, and then the limit of the last. It is empty while each stack has one place,
  /// and then a free place holds 0.
  PackedInts bounds_;
  std::uint32_t count_ = 0;
  std::uint32_t shift_ = 0;
};

} // namespace ptxi::check

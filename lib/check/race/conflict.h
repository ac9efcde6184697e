#pragma once

#include "check/race/block_order.h"
#include "check/race/race.h"

#include <optional>

namespace ptxi::check {

/// Whether accesses of these classes can race at all.
constexpr bool mayConflict(const AccessClass& a, const AccessClass& b) {
  const bool exempt = a.strongSize != 0 && a.strongSize == b.strongSize &&
                      std::min(a.level, b.level) == kScopeCount - 1 && !(a.bareVolatile && b.bareVolatile);
  return (a.writes() || b.writes()) && !exempt;
}

/// Holds one access against the earlier ones that it overlaps, by the rules of the memory model.
class ConflictFinder {
public:
  ConflictFinder(const CurrentAccess& current, const BlockOrder& order, const AccessClass& accessClass)
      : current_(current), order_(order), class_(accessClass), self_(order.now(current.warp.index)) {}

  /// The next section is in the line that begins at this offset of the region, modulo 2^64.
  void enterSection(std::uint64_t lineOffset) {
    lineOffset_ = lineOffset;
    changesMemory_.reset();
  }
  /// Returns whether the record is an unordered store of the same values, which a later read must still come after.
  bool compare(const Section& section, const Line& line, const AccessClass& accessClass, const Record& record) {
    if (!section.mayOverlap(record.section))
      return false;
    if (current_.ticket != nullptr)
      return compareAsync(section, {line, accessClass, record});
    const LaneMask unknown = unknownLanes(section, record);
    return unknown != 0 && compareLanes(section, {line, accessClass, record}, unknown);
  }
  /// For a store of several lanes to one address.
  void compareWithin(const Section& section, const Line& line);

  const Race& race() const { return race_; }

private:
  struct Earlier {
    const Line& line;
    const AccessClass& accessClass;
    const Record& record;
  };

  bool isOwnWarp(const Epoch& epoch) const { return epoch.block == self_.block && epoch.track == self_.track; }
  /// The lanes of the record that some lane of the section may not be ordered after.
  LaneMask unknownLanes(const Section& section, const Record& record) const {
    const bool laneByLane = section.stride != 0 || std::has_single_bit(section.lanes | record.section.lanes);
    if (laneByLane && isOwnWarp(record.epoch) && section.hasShapeOf(record.section))
      return 0;
    return record.section.lanes & ~order_.known(current_.warp.index, section.lanes, record.epoch);
  }
  /// The lanes of an epoch that `lane` is ordered after, itself included.
  LaneMask knownTo(unsigned lane, const Epoch& epoch) const;

  bool compareAsync(const Section& section, const Earlier& earlier);
  bool compareLanes(const Section& section, const Earlier& earlier, LaneMask unknown);
  /// Why the two must be ordered; nothing if they are morally strong.
  std::optional<Race::Cause> causeAgainst(const Earlier& earlier) const;
  /// Those of `others` whose bytes `lane` overwrites with something else.
  LaneMask overwritten(const Section& section, unsigned lane, const Record& record, LaneMask others) const;
  /// Those of `others` that store to the address of `lane` in this very access.
  LaneMask sameInstruction(const Section& section, unsigned lane, const Record& record, LaneMask others) const;
  bool changesMemory(const Section& section);
  bool storesSame(unsigned lane, unsigned other) const;
  /// Whether `lane` comes after a strong read that saw the strong writes of `others`, or a later one.
  bool hasObserved(unsigned lane, const Earlier& earlier, LaneMask others) const;
  void note(Race::Cause cause, const Section& section, unsigned lane, const Earlier& earlier, LaneMask others);

  const CurrentAccess& current_;
  const BlockOrder& order_;
  const AccessClass& class_;
  Epoch self_;
  std::uint64_t lineOffset_ = 0;
  std::optional<bool> changesMemory_; ///< For the current section, once it has been asked.
  Race race_;
  LaneMask racing_ = 0; ///< Lanes that race with anything, and need no second look.
};

} // namespace ptxi::check

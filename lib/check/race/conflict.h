#pragma once

#include "check/race/block_order.h"
#include "check/race/race.h"

#include <optional>

namespace ptxi::check {

/// Whether accesses of these manners can race at all.
constexpr bool mayConflict(const Manner& a, const Manner& b) {
  const bool exempt = a.strongSize != 0 && a.strongSize == b.strongSize &&
                      std::min(a.level, b.level) == kScopeCount - 1 && !(a.bareVolatile && b.bareVolatile);
  return (a.writes() || b.writes()) && !exempt;
}

/// Holds one access against the earlier ones that it overlaps, by the rules of the memory model.
class ConflictFinder {
public:
  ConflictFinder(const Subject& subject, const BlockOrder& order, const Manner& manner)
      : subject_(subject), order_(order), manner_(manner), self_(order.now(subject.warp.index)) {}

  /// The next run is in the line that begins at this offset of the region, modulo 2^64.
  void enterRun(std::uint64_t lineOffset) {
    lineOffset_ = lineOffset;
    changesMemory_.reset();
  }
  /// Returns whether the record is an unordered store of the same values, which a later read must still come after.
  bool compare(const Run& run, const Line& line, const Manner& manner, const Record& record) {
    if (!run.mayOverlap(record.run))
      return false;
    if (subject_.ticket != nullptr)
      return compareAsync(run, {line, manner, record});
    const LaneMask unknown = unknownLanes(run, record);
    return unknown != 0 && compareLanes(run, {line, manner, record}, unknown);
  }
  /// For a store of several lanes to one address.
  void compareWithin(const Run& run, const Line& line);

  const Race& race() const { return race_; }

private:
  struct Earlier {
    const Line& line;
    const Manner& manner;
    const Record& record;
  };

  bool isOwnWarp(const Moment& moment) const { return moment.block == self_.block && moment.track == self_.track; }
  /// The lanes of the record that some lane of the run may not be ordered after.
  LaneMask unknownLanes(const Run& run, const Record& record) const {
    const bool laneByLane = run.stride != 0 || std::has_single_bit(run.lanes | record.run.lanes);
    if (laneByLane && isOwnWarp(record.moment) && run.hasShapeOf(record.run))
      return 0;
    return record.run.lanes & ~order_.known(subject_.warp.index, run.lanes, record.moment);
  }
  /// The lanes of a moment that `lane` is ordered after, itself included.
  LaneMask knownTo(unsigned lane, const Moment& moment) const;

  bool compareAsync(const Run& run, const Earlier& earlier);
  bool compareLanes(const Run& run, const Earlier& earlier, LaneMask unknown);
  /// Why the two must be ordered; nothing if they are morally strong.
  std::optional<Race::Cause> causeAgainst(const Earlier& earlier) const;
  /// Those of `others` whose bytes `lane` overwrites with something else.
  LaneMask overwritten(const Run& run, unsigned lane, const Record& record, LaneMask others) const;
  /// Those of `others` that store to the address of `lane` in this very access.
  LaneMask sameInstruction(const Run& run, unsigned lane, const Record& record, LaneMask others) const;
  bool changesMemory(const Run& run);
  bool storesSame(unsigned lane, unsigned other) const;
  /// Whether `lane` comes after a strong read that saw the strong writes of `others`, or a later one.
  bool hasObserved(unsigned lane, const Earlier& earlier, LaneMask others) const;
  void note(Race::Cause cause, const Run& run, unsigned lane, const Earlier& earlier, LaneMask others);

  const Subject& subject_;
  const BlockOrder& order_;
  const Manner& manner_;
  Moment self_;
  std::uint64_t lineOffset_ = 0;
  std::optional<bool> changesMemory_; ///< For the current run, once it has been asked.
  Race race_;
  LaneMask racing_ = 0; ///< Lanes that race with anything, and need no second look.
};

} // namespace ptxi::check

#pragma once

#include "check/race/history/history.h"
#include "check/race/race.h"

#include <llvm/ADT/STLFunctionalExtras.h>

#include <optional>

namespace ptxi::check {

/// Whether two accesses of these classes to the same bytes are morally strong, whichever threads make them.
constexpr bool areMorallyStrong(const AccessClass& a, const AccessClass& b) {
  return a.isStrong() && a.strongSize == b.strongSize && std::min(a.level, b.level) == kScopeCount - 1;
}

/// Whether accesses of these classes can race at all.
constexpr bool mayConflict(const AccessClass& a, const AccessClass& b) {
  return (a.writes() || b.writes()) &&
         (!areMorallyStrong(a, b) || (a.is(AccessClass::BareVolatile) && b.is(AccessClass::BareVolatile)));
}

/// A record that the current access is held against, and where it is.
struct Earlier {
  const Line& line;
  const AccessClass& accessClass;
  const Record& record;
  bool superseded = false;
};

/// Holds one access against the earlier ones that it overlaps, by the rules of the memory model.
class ConflictFinder {
public:
  /// What is to become of an earlier record.
  enum class Fate : std::uint8_t {
    Ordinary,
    /// It is an unordered store of the same values, which a later read must still come after.
    Spared,
    /// It is a load whose races are all harmless. One has been noted, so the record has no further use.
    Spent,
  };

  ConflictFinder(const CurrentAccess& current, const BlockOrder& order, const History& history,
                 const AccessClass& accessClass)
      : current_(current), order_(order), history_(history), class_(accessClass), self_(order.now(current.warp.index)) {
  }

  /// The next section is in the line that begins at this offset of the region, modulo 2^64.
  void enterSection(std::uint64_t lineOffset) {
    lineOffset_ = lineOffset;
    changedBytes_.reset();
  }
  Fate compare(const Section& section, const Earlier& earlier) {
    if (current_.ticket != nullptr)
      return compareAsync(section, earlier);
    const LaneMask unknown = unknownLanes(section, earlier.record);
    return unknown == 0 ? Fate::Ordinary : compareLanes(section, earlier, unknown);
  }
  /// For a store of several lanes to one address.
  void compareWithin(const Section& section, const Line& line);
  /// Notes a race of all lanes that share a byte with the record, whatever orders them.
  void noteOverlap(Race::Cause cause, const Section& section, const Earlier& earlier);

  /// Whether more records are worth a look, where there are very many.
  bool isSatisfied() const { return racing_ != 0; }
  /// The bytes to which the current store gives other values than they have. A store with no values changes all.
  ByteMask changedBytes(const Section& section);
  /// The bytes of the section that an earlier section of the same access has stored, though they have yet to land.
  ByteMask storedAlready(const Section& section) const;
  /// The lanes of an epoch that `lane` is ordered after, itself included.
  LaneMask knownTo(unsigned lane, const Epoch& epoch) const;
  /// Whether `lane` comes after a strong read that saw the strong writes of `writers`, or a later one. Only the reads
  /// that `counts` accepts are considered, if it is given.
  bool hasObserved(unsigned lane, const Earlier& write, LaneMask writers,
                   llvm::function_ref<bool(const AccessClass&, const Record&)> counts = {}) const;

  /// Reports the first error. If there is none, it reports the warnings and passes on the races that may be either.
  void report() const {
    if (!notes_.empty()) [[unlikely]]
      reportNotes();
  }

private:
  enum class Gravity : std::uint8_t { Error, Pending, Warning };

  struct Noted {
    Race race;
    Gravity gravity;
  };

  bool isOwnWarp(const Epoch& epoch) const { return epoch.block == self_.block && epoch.track == self_.track; }
  /// The lanes of the record that some lane of the section may not be ordered after.
  LaneMask unknownLanes(const Section& section, const Record& record) const {
    const bool laneByLane = section.stride != 0 || isOneLane(section.lanes | record.section.lanes);
    if (laneByLane && isOwnWarp(record.epoch) && section.hasShapeOf(record.section))
      return 0;
    return record.section.lanes & ~order_.known(current_.warp.index, section.lanes, record.epoch);
  }
  /// The lanes of the record that `viewers` are ordered after by a fence or a scope that covers only some accesses.
  LaneMask knownUnderRestriction(LaneMask viewers, const Earlier& earlier) const;

  Fate compareAsync(const Section& section, const Earlier& earlier);
  Fate compareLanes(const Section& section, const Earlier& earlier, LaneMask unknown);
  /// Why the two must be ordered; nothing if they are morally strong.
  std::optional<Race::Cause> causeAgainst(const Earlier& earlier) const;
  /// Those of `others` whose bytes `lane` overwrites with something else.
  LaneMask overwritten(const Section& section, unsigned lane, const Record& record, LaneMask others);
  /// Those of `others` that store to the address of `lane` in this very access.
  LaneMask sameInstruction(const Section& section, unsigned lane, const Record& record, LaneMask others) const;
  LaneMask lanesUnlike(unsigned lane) const;

  /// How grave a race of that cause is, and what excuses it.
  std::pair<Gravity, Race::Excuse> weigh(Race::Cause cause, const Earlier& earlier) const;
  Gravity note(Race::Cause cause, const Section& section, unsigned lane, const Earlier& earlier, LaneMask others);
  void reportNotes() const;

  const CurrentAccess& current_;
  const BlockOrder& order_;
  const History& history_;
  const AccessClass& class_;
  Epoch self_;
  std::uint64_t lineOffset_ = 0;
  std::optional<ByteMask> changedBytes_; ///< For the current section, once it has been asked for.
  /// An error is the only one, because it replaces the others.
  llvm::SmallVector<Noted, 0> notes_;
  LaneMask racing_ = 0; ///< Lanes about which no further record can tell anything worse.
};

} // namespace ptxi::check

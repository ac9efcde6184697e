#pragma once

#include "check/race/history/block_facts.h"
#include "check/race/history/sections.h"
#include "check/race/history/shadow.h"
#include "check/race/order/block_order.h"
#include "machine/grid.h"

namespace ptxi::check {

/// What the histories of one launch have in common.
struct LaunchFacts {
  explicit LaunchFacts(const machine::Grid& grid)
      : sites(*grid.kernel), stamps(sites, grid.size.volume(), (grid.blockSize.volume() + kWarpSize - 1) / kWarpSize),
        blocks(grid.size.volume()) {}

  /// Whether a record by an abandoned block makes later ones of its class needless. A thread can still come after an
  /// abandoned strong write by seeing it, and what conflicts with a bare volatile access depends on its warp.
  bool abandonedImplyLater(const AccessClass& accessClass) const {
    return !accessClass.is(AccessClass::BareVolatile) && !(accessClass.isStrong() && sites.observesGlobal());
  }

  AccessSites sites;
  StampFormat stamps;
  BlockFacts blocks;
};

class Tenant;

/// An access on its way into one line.
struct Entrant {
  AccessClass accessClass;
  Record record;
  ByteMask bytes; ///< The bytes of the record's section.
  /// What its block knows. It is null for an access that is entered some time after it happened.
  const BlockOrder* order = nullptr;
};

/// The shadow of one region and the way to fill it, as one cluster sees them.
///
/// The history is exact. It drops a record only if every access that races with that record also races with one that
/// stays; history/pruning.h has the rules.
struct History {
  Shadow* shadow = nullptr;
  const LaunchFacts* launch = nullptr;
  Expenses* expenses = nullptr;
  /// Only that of global memory has one.
  Tenant* tenant = nullptr;
  /// Lines of another generation hold nothing that can still race.
  std::uint32_t generation = 0;
  /// The lowest level of scope that takes in every thread which can reach the region.
  unsigned fullLevel = 0;
  /// A list of loads or atomics, and one of stores, is tidied rather than grown once it has this many records.
  unsigned tidyFrom = 0;
  unsigned tidyStoresFrom = 0;
  /// Whether it is of global memory, where records outlive their blocks.
  bool spansBlocks = false;
  /// Whether nothing in the launch can order one block's accesses to the region with another's.
  bool isolatesBlocks = false;
  /// Whether other host threads use it too.
  bool contended = false;

  Line& line(std::uint64_t index) const { return shadow->lines.at(index, *expenses); }
  Lease& lease(std::uint64_t index) const { return shadow->leases.at(index, *expenses); }
  const StampFormat& stamps() const { return launch->stamps; }

  /// Brings the bins of a locked line up to date.
  void open(Line& line, std::uint64_t index) const {
    if (line.generation != generation)
      line.restart(generation);
    if (line.leased) [[unlikely]]
      endLease(line, std::exchange(lease(index), {}));
  }

  [[gnu::always_inline]] void enter(Line& line, Entrant entrant) const {
    Bin& bin = line.binFor(entrant.accessClass, *expenses);
    entrant.record.position = line.positionFor(entrant.accessClass);
    add(line, bin, entrant);
  }
  /// `floors` are those of the store that has taken its place, if they are known.
  void enterSuperseded(Line& line, const Entrant& entrant, const Floors* floors = nullptr) const;

private:
  [[gnu::always_inline]] void add(const Line& line, Bin& bin, const Entrant& entrant) const {
    const bool mayRepeat = (bin.touched & entrant.bytes) != 0 && (spansBlocks || entrant.accessClass.isStrong());
    if (mayRepeat || bin.overflow || bin.list.size() == bin.list.capacity() ||
        entrant.accessClass.kind == machine::AccessKind::Atomic)
      return enterWithCare(line, bin, entrant);
    bin.touched |= entrant.bytes;
    bin.list.push_back(entrant.record);
  }
  /// Returns false, having done nothing, if Line::rewritten cannot tell other blocks all about the access.
  bool markRewritten(Line& line, const Entrant& entrant) const;
  void endLease(Line& line, const Lease& ended) const;
  void enterWithCare(const Line& line, Bin& bin, Entrant entrant) const;
  /// Returns false, having done nothing, if the bin has no table that suits the entrant.
  bool enterInTable(const Line& line, Bin& bin, const Entrant& entrant) const;
  void pushStamp(const Line& line, Bin& bin, const Entrant& entrant, unsigned element, Stamp stamp) const;
  void makeRoomInList(const Line& line, Bin& bin, const Entrant& entrant) const;
  void moveSmallRecordsToTable(Bin& bin) const;
};

} // namespace ptxi::check

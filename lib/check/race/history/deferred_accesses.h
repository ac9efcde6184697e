#pragma once

#include "check/race/history/history.h"
#include "check/race/history/sections.h"

namespace ptxi::check {

/// Accesses to a block's shared memory that have not been entered in its history yet, and mostly never will be.
///
/// Between two barriers, most kernels only read a part of shared memory, or only update it atomically. Such accesses
/// cannot race with each other, so they are merely copied, and dropped at the next barrier. Only an access of another
/// kind nearby makes them count. Nearness is judged by 64 zones.
class DeferredAccesses {
public:
  void resize(std::uint64_t sharedBytes);
  /// The block has started, or passed a barrier.
  void clear() {
    entries_.clear();
    scattered_.clear();
    waiting_ = loaded_ = updated_ = written_ = 0;
  }

  /// Takes the access and returns true, if it is `quiet` and cannot race with an earlier one. Otherwise enters in the
  /// history what it must be held against. A quiet access is a weak load of a scalar or vector, or an atomic on a word
  /// that orders nothing.
  bool defer(const Placement& placement, const machine::Op& op, const Epoch& epoch, machine::AccessKind kind,
             bool quiet, const History& history);

  /// Defers a weak load whose quarters are regular, which is the commonest case. If it returns false, it has done
  /// nothing.
  bool deferLoadInQuarters(const Placement& placement, const machine::Op& op, const Epoch& epoch) {
    const Zones zones = zonesOfQuarters(placement);
    if ((zones & (written_ | updated_)) != 0 || entries_.size() == entries_.capacity())
      return false;
    loaded_ |= zones;
    waiting_ |= zones;
    entries_.emplace_back(placement, op, epoch, machine::AccessKind::Load);
    return true;
  }

private:
  using Zones = std::uint64_t;

  using Offsets = std::array<std::uint32_t, kWarpSize>;

  enum class Shape : std::uint8_t { InQuarters, Uniform, Contiguous, Scattered };

  struct Entry {
    Entry(const Placement& placement, const machine::Op& op, const Epoch& epoch, machine::AccessKind kind)
        : op(&op), epoch(epoch), start(placement.start), lanes(placement.lanes),
          stride(placement.offsets[1] - placement.offsets[0]), size(placement.size), kind(kind),
          shape(placement.inQuarters   ? Shape::InQuarters
                : placement.uniform    ? Shape::Uniform
                : placement.contiguous ? Shape::Contiguous
                                       : Shape::Scattered) {
      for (unsigned quarter = 0; quarter < machine::kQuarterCount; ++quarter)
        firsts[quarter] = placement.offsets[quarter * machine::kQuarterLanes];
    }

    const machine::Op* op;
    Epoch epoch;
    std::uint32_t start;
    LaneMask lanes;
    /// These two give the offsets of an access in quarters. Any other has the next of `scattered_`.
    std::array<std::uint32_t, machine::kQuarterCount> firsts;
    std::uint8_t stride;
    std::uint8_t size;
    machine::AccessKind kind;
    Shape shape;
  };

  Zones zonesBetween(const Placement& placement, std::uint32_t lowest, std::uint32_t highest) const {
    const std::uint64_t first = (placement.start + lowest) >> zoneShift_;
    const std::uint64_t last = (placement.start + highest + placement.size - 1) >> zoneShift_;
    return (Zones{2} << last % 64) - (Zones{1} << first % 64);
  }
  Zones zonesOfQuarters(const Placement& placement) const {
    const Offsets& at = placement.offsets;
    return zonesBetween(placement, std::min({at[0], at[8], at[16], at[24]}), std::max({at[7], at[15], at[23], at[31]}));
  }
  Zones zonesOf(const Placement& placement) const;
  void flush(const History& history);

  unsigned zoneShift_ = 0;
  /// `waiting_` has the zones of the entries. The others have those of all quiet loads, quiet atomics and other
  /// accesses since the last barrier.
  Zones waiting_ = 0, loaded_ = 0, updated_ = 0, written_ = 0;
  std::vector<Entry> entries_;
  std::vector<Offsets> scattered_;
};

} // namespace ptxi::check

#pragma once

#include "check/race/screen/late_entry.h"

namespace ptxi::check {

/// The first and the last byte of an access to shared memory.
struct Hull {
  [[gnu::always_inline]] static Hull of(const Placement& placement) {
    if (!placement.contiguous && !placement.uniform)
      return ofScattered(placement);
    return {static_cast<std::uint32_t>(placement.placeOf(lowestLane(placement.lanes))),
            static_cast<std::uint32_t>(placement.placeOf(std::bit_width(placement.lanes) - 1) + placement.size - 1)};
  }
  static Hull ofScattered(const Placement& placement);

  bool meets(const Hull& other) const { return first <= other.last && other.first <= last; }
  bool contains(const Hull& other) const { return first <= other.first && other.last <= last; }
  bool empty() const { return first > last; }
  void widen(const Hull& other) { *this = {std::min(first, other.first), std::max(last, other.last)}; }

  /// It begins with no byte.
  std::uint32_t first = std::numeric_limits<std::uint32_t>::max();
  std::uint32_t last = 0;
};

/// A copy of an access to shared memory that may have to enter the history later. Its lanes are scalars or vectors.
struct LoggedAccess {
  LoggedAccess(const Placement& placement, const machine::Op& op, const Epoch& epoch, machine::AccessKind kind)
      : offsets(placement.offsets), op(&op), epoch(epoch), start(placement.start), lanes(placement.lanes),
        size(placement.size), contiguous(placement.contiguous), uniform(placement.uniform), kind(kind) {}

  Placement placement() const { return {offsets, start, lanes, size, contiguous, uniform, false}; }
  /// Moves some of its lanes to the history.
  void enter(const History& history, LaneMask these);
  /// The same for lanes whose place a store that is in the history has taken.
  void enterSuperseded(const History& history, LaneMask these);

  std::array<std::uint32_t, kWarpSize> offsets;
  const machine::Op* op;
  Epoch epoch;
  std::uint32_t start;
  LaneMask lanes;
  StoreTraits traits;
  std::uint8_t size;
  bool contiguous;
  bool uniform;
  /// A load or a store is weak. An atomic is strong for all that can reach the memory.
  machine::AccessKind kind;

private:
  Placement takeOut(LaneMask these);
  AccessClass accessClass() const;
};

} // namespace ptxi::check

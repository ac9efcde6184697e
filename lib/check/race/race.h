#pragma once

#include "check/race/shadow.h"
#include "machine/warp/warp.h"

namespace ptxi::check {

/// An access that is being checked.
struct CurrentAccess {
  machine::Warp& warp;
  const machine::Op& op;
  const machine::Access& access;
  const machine::Footprint& footprint;
  const machine::StoredValues* values = nullptr; ///< Of a store that has yet to land.
  const machine::AsyncTicket* ticket = nullptr;
  bool frees = false; ///< It is the device's free, which counts as a store to the whole allocation.
};

/// The first conflict that an access ran into.
struct Race {
  enum class Cause : std::uint8_t {
    Unordered,
    /// The lanes have read a flag that releases the other access, but have not acquired it.
    MissingAcquire,
    NarrowScope,
    MixedSizes,
    Volatile,
    SameInstruction,
    MissingProxyFence,
  };

  Cause cause = Cause::Unordered;
  LaneMask lanes = 0;       ///< Those that race with the other side; none if there is no race.
  std::uint64_t offset = 0; ///< Of the first byte in dispute, within the region.

  const machine::Op* otherOp = nullptr;
  machine::AccessKind otherKind = machine::AccessKind::Load;
  Epoch otherEpoch;
  LaneMask otherLanes = 0;
  bool sameLane = false; ///< Whether the first lane races with its namesake alone.
};

bool sharesCluster(const machine::Block& block, BlockId other);

/// Makes a finding of it: both sides, the rule and the likely fix.
void reportRace(const CurrentAccess& current, const Race& race);

} // namespace ptxi::check

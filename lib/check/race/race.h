#pragma once

#include "check/race/current_access.h"
#include "check/race/history/record.h"

namespace ptxi::check {

/// Two accesses that break a rule. It holds all that its finding needs, so it can be reported later.
struct Race {
  enum class Cause : std::uint8_t {
    Unordered,
    /// The lanes have read a flag that releases the other access, but have not acquired it.
    MissingAcquire,
    /// Two stores have one value, but the other block has made another use of the bytes before its store.
    SameValueAfterUse,
    NarrowScope,
    MixedSizes,
    Volatile,
    SameInstruction,
    MissingProxyFence,
    /// A load through the read-only cache follows a write of the same launch.
    StaleReadOnly,

    // The rest are warnings.
    MissingProxyFenceForWrite,
    NarrowBarrierScope,
    LostUpdate,
    UnfencedHandOver,
  };

  /// Why the value of a racing load does not matter, which makes the race a warning.
  enum class Excuse : std::uint8_t { None, UnusedValue, Guess };

  /// One of the two accesses.
  struct Side {
    const machine::Op* op = nullptr;
    machine::AccessKind kind = machine::AccessKind::Load;
    LaneMask lanes = 0;
  };

  /// A race of the current access, in no lane yet, with the one that left `record`.
  static Race between(const CurrentAccess& current, Cause cause, const AccessClass& earlierClass, const Record& record);

  Cause cause = Cause::Unordered;
  Excuse excuse = Excuse::None;
  machine::Warp* warp = nullptr;
  Side later;
  bool laterIsAsync = false;
  bool frees = false;
  Side earlier;
  Epoch earlierEpoch;
  bool sameLane = false; ///< Whether the first lane races with its namesake alone.
  const machine::Region* region = nullptr;
  std::uint64_t offset = 0; ///< The first byte in dispute, within the region.
};

bool sharesCluster(const machine::Block& block, BlockId other);

/// Makes a finding of it: both sides, the rule and the likely fix.
void reportRace(const Race& race);

} // namespace ptxi::check

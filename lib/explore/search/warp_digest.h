#pragma once

#include "machine/warp/warp.h"

#include <unordered_map>

namespace ptxi::explore {

/// Digests all of a warp's own state that its future depends on. A round of a loop that leaves the digest as it was,
/// and changes nothing else, has only waited.
class WarpDigester {
public:
  /// Nothing if the warp's running group cannot come back to where it stands.
  std::optional<std::size_t> digestOf(machine::Warp& warp);

private:
  std::span<const machine::Op> loopAround(const machine::LaneGroup& group);
  const std::vector<machine::Slot>& changingSlots(const machine::LaneGroup& group);

  std::unordered_map<const machine::Routine*, std::vector<std::span<const machine::Op>>> loops_;
  std::unordered_map<const machine::Op*, std::vector<machine::Slot>> slots_;
};

} // namespace ptxi::explore

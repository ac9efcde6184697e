#pragma once

#include "machine/warp/warp.h"

// Undefined bits pass silently through registers and memory; only their use is a finding.
namespace ptxi::machine {

inline LaneMask undefinedLanes(const Frame& frame, const Slot& slot) { return frame.undefined[slot.row]; }
inline void markDefined(Frame& frame, const Slot& slot, LaneMask lanes) { frame.undefined[slot.row] &= ~lanes; }

constexpr std::uint64_t lowBits(unsigned count) {
  return count >= 64 ? ~std::uint64_t{0} : (std::uint64_t{1} << count) - 1;
}

/// `reader` becomes the origin if the lane was never written; it may be null.
Undefined undefinedIn(const Frame& frame, const Slot& slot, unsigned lane, const Op* reader);
/// With no bits, the lane becomes defined. Call it only if the warp tracks definedness.
void setUndefined(Frame& frame, const Slot& slot, unsigned lane, const Undefined& undefined);

/// Reports the party's lanes in which `slot` is undefined. `use` finishes "an undefined value is used ...".
void reportUse(Warp& warp, const Party& party, const Slot& slot, std::string_view use);
/// The same for a value that is in no row.
void reportUse(Warp& warp, const Op& op, LaneMask lanes, const Origin& origin, std::string_view use);

inline void requireDefined(Warp& warp, const Party& party, const Slot& slot, std::string_view use) {
  if ((undefinedLanes(*party.rows.frame, slot) & party.lanes) != 0) [[unlikely]]
    reportUse(warp, party, slot, use);
}
inline void requireDefined(Warp& warp, const Op& op, LaneMask lanes, const Slot& slot, std::string_view use) {
  if ((undefinedLanes(*warp.frame, slot) & lanes) != 0) [[unlikely]]
    reportUse(warp, {&op, warp, lanes}, slot, use);
}

/// Runs an op some of whose sources are undefined, and passes that on as its Flow says.
const Op* executeWithUndefined(Warp& warp, const Op& op, LaneMask lanes);

} // namespace ptxi::machine

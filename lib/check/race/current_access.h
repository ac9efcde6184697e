#pragma once

#include "check/race/history/record.h"
#include "machine/sync/ordering.h"
#include "machine/warp/warp.h"

namespace ptxi::check {

/// An access that is being checked.
struct CurrentAccess {
  machine::Warp& warp;
  const machine::Op& op;
  const machine::Access& access;
  const machine::Footprint& footprint;
  const machine::StoredValues* values = nullptr; ///< Only a store that has yet to land has them.
  const machine::AsyncTicket* ticket = nullptr;
  bool frees = false; ///< It is the device's free, which counts as a store to the whole allocation.
};

/// Writes the lanes' values to memory ahead of the machine, which writes them again. Another host thread that finds a
/// store's record will compare its own values with memory, so they must be there before the record is unlocked.
void landEarly(const CurrentAccess& current, LaneMask lanes);

/// The bytes to which a store with values gives other values than they have: among a lane's own, or in its line.
std::uint64_t bytesChangedByLane(const CurrentAccess& current, unsigned lane);
ByteMask bytesChangedBy(const CurrentAccess& current, const Section& section);

constexpr machine::Scope scopeOf(const machine::Access& access) {
  return access.order == machine::Order::Volatile ? machine::Scope::System : access.scope;
}

} // namespace ptxi::check

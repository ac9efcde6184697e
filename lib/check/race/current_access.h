#pragma once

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

constexpr machine::Scope scopeOf(const machine::Access& access) {
  return access.order == machine::Order::Volatile ? machine::Scope::System : access.scope;
}

} // namespace ptxi::check

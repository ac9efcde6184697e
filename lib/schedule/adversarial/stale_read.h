#pragma once

#include "schedule/adversarial/store_history.h"

// How a witness tells of a stale read, and which ordering would rule it out.
namespace ptxi::schedule {

constexpr bool acquires(machine::Order order) {
  return order == machine::Order::Acquire || order >= machine::Order::AcquireRelease;
}
constexpr bool releases(machine::Order order) { return order >= machine::Order::Release; }

/// What a warp did last, from which a reader can guess the protocol that it follows.
struct Trail {
  /// Its last read of another warp's store.
  struct Flag {
    std::uint64_t store = 0;
    const machine::Op* load = nullptr;
    machine::Access access;
  } flag;
  const machine::Op* lastStore = nullptr;
};

struct StaleRead {
  const machine::Warp& warp;
  const machine::Op& op;
  const machine::Footprint& footprint;
  unsigned lane;
  std::vector<std::uint8_t> value;
  const Store& missed;
  const Trail& trail;
  const Store* flag; ///< That of the trail, if it is still in the window.
};

std::string describeStaleRead(const StaleRead& read);
/// The store at `op` took effect before `earlier`.
std::string describeOvertaking(const machine::Warp& warp, const machine::Op& op, const Store& earlier);
std::string describeLostUpdate(const machine::Warp& warp, const machine::Op& op, const Store& missed);

} // namespace ptxi::schedule

#pragma once

#include "machine/memory/address.h"

namespace ptxi::machine {

// On real machines each replica of a multimem buffer is on a GPU of its own. Here the replicas are the equal slices of
// one buffer, and a multimem address is an address in the first of them with their number in its top byte.

inline constexpr unsigned kMostReplicas = 127;
inline constexpr unsigned kReplicaCountShift = 56;

constexpr Address multimemAddress(Address first, unsigned replicas) {
  return first | Address{replicas} << kReplicaCountShift;
}

/// Zero for an ordinary address.
constexpr unsigned replicasAt(Address address) { return address >> kReplicaCountShift; }
constexpr Address inFirstReplica(Address address) { return address % (Address{1} << kReplicaCountShift); }

} // namespace ptxi::machine

#pragma once

#include "machine/memory/multimem.h"
#include "machine/warp/warp.h"

namespace ptxi::isa {

/// How many replicas a lane reaches, and how far apart they are.
struct ReplicaSet {
  unsigned count = 1;
  std::uint64_t stride = 0;
};

/// For `size` bytes at a multimem address. An ordinary address counts as one replica, and an access beyond the first
/// replica reaches none. Both are reported.
ReplicaSet replicasFor(machine::Warp& warp, const machine::Op& op, unsigned lane, machine::Address address,
                       std::uint32_t size);

} // namespace ptxi::isa

#pragma once

#include "cuda/objects/handle.h"

#include <array>

namespace ptxi::cuda {

/// How much memory is in use and how much a GPU would hold for it, now and at most. ptxi itself holds nothing back.
struct Usage {
  std::uint64_t used = 0;
  std::uint64_t mostUsed = 0;
  std::uint64_t reserved = 0;
  std::uint64_t mostReserved = 0;

  void add(std::uint64_t bytes);
  /// Gives back what is not in use, down to `keep` bytes.
  void trim(std::uint64_t keep);
};

struct Pool {
  std::uint64_t maxBytes = 0; ///< 0 for no limit.
  /// The three policies of reuse, and the release threshold, by their numbers in cudaMemPoolAttr less 1.
  std::array<std::uint64_t, 4> settings = {1, 1, 1, 0};
  Usage usage;
};

/// The pools of cudaMallocAsync. Every function throws Failure.
class Pools : public HandleTable<Pool, Code::InvalidValue> {
public:
  static constexpr Handle kDefault = 1;

  Pools() { emplace(kDefault, Pool()); }

  Handle current = kDefault;

  /// A synchronisation lets each pool shrink to its release threshold.
  void releaseToThresholds();
};

} // namespace ptxi::cuda

#pragma once

#include "arch/arch.h"

namespace ptxi::arch {

/// What one block takes of a multiprocessor. PTX has no register allocation, so registers are never the limit.
struct BlockNeeds {
  std::uint64_t threads = 1;
  std::uint64_t sharedBytes = 0; ///< Static and dynamic together.
};

/// The shared memory of a multiprocessor, with the part that is reserved.
std::uint32_t sharedBytesPerMultiprocessor(const Arch& arch);

/// How many such blocks a multiprocessor holds at once.
std::uint32_t occupancy(const Arch& arch, BlockNeeds needs);

/// How many such blocks the device holds at once, which are those that can wait for each other.
std::uint64_t residentBlocks(const Arch& arch, BlockNeeds needs);

} // namespace ptxi::arch

#pragma once

// What one warp's access asks of the memory system.

#include "trace/profile/profile.h"

#include <span>

namespace ptxi::trace {

inline constexpr unsigned kSectorBytes = 32;
/// A bulk copy is the work of a unit that does not go through the banks lane by lane.
inline constexpr unsigned kWidestLaneAccess = 16;

/// The bytes that one lane touches.
struct Touch {
  unsigned lane = 0;
  std::uint64_t address = 0;
  unsigned size = 0;
};

/// Counts one request to shared memory. The banks serve as many lanes at once as their width allows: with 32 banks of
/// 4 bytes, a whole warp of words, or a quarter of one that moves 16 bytes a lane. Lanes that want one word share it.
void countBanks(std::span<const Touch> touches, unsigned banks, unsigned bankBytes, Counts& counts);

/// Counts one request to global memory. It sorts `touches`.
void countSectors(std::span<Touch> touches, Counts& counts);

} // namespace ptxi::trace

#pragma once

// A core matrix is eight lines of a factor, which are rows of A or columns of B, and of each a piece of 16 bytes along
// K. These 128 bytes are also what one register of a fragment holds across a warp.

#include <cstdint>
#include <span>

namespace ptxi::numeric {

inline constexpr unsigned kCoreLines = 8;
inline constexpr unsigned kCorePieceBytes = 16;
inline constexpr unsigned kCoreBytes = kCoreLines * kCorePieceBytes;

/// Fills each of the cores from its eight pieces, which lie at the next `offsets` from `base`. If `transposed`, each
/// core is then transposed as 8×8 elements of 16 bits.
void gatherCores(const std::uint8_t* base, const std::uint32_t* offsets, bool transposed, std::span<void* const> cores);

} // namespace ptxi::numeric

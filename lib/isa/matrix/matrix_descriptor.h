#pragma once

#include "machine/async/tensor_map.h"

namespace ptxi::isa {

/// The 64 bits by which wgmma and tcgen05 find a matrix in shared memory. The matrix is made of pieces of 16 bytes.
struct MatrixDescriptor {
  static constexpr unsigned kPieceBytes = 16;

  // All in bytes.
  std::uint32_t start = 0;
  std::uint32_t leadingOffset = 0;
  std::uint32_t strideOffset = 0;
  unsigned swizzle = 0;
  /// The 128-byte line in which the swizzle's pattern begins.
  unsigned baseOffset = 0;
  unsigned atom = kPieceBytes; ///< The bytes that the swizzle keeps together.
  /// A line that reaches the end of its 128 bytes goes on at the address in `leadingOffset`.
  bool continuesAtLeading = false;

  static constexpr MatrixDescriptor decode(std::uint64_t bits) {
    constexpr std::array kSwizzles = {0U, 128U, 64U, 32U};
    const auto bytes = [&](unsigned shift) { return static_cast<std::uint32_t>(bits >> shift & 0x3fff) * kPieceBytes; };
    return {bytes(0), bytes(16), bytes(32), kSwizzles[bits >> 62], static_cast<unsigned>(bits >> 49 & 7)};
  }

  /// K-major: the address of a piece along K, in a row of A or a column of B.
  constexpr std::uint32_t alongK(unsigned line, unsigned piece) const {
    if (const std::uint32_t inLine = start % 128 + piece * kPieceBytes; continuesAtLeading && inLine >= 128)
      return addressOf(leadingOffset - start + line / 8 * strideOffset + line % 8 * swizzle + inLine - 128);
    // Only the B of a sparse product can be deeper than its swizzle.
    const std::uint32_t along = piece * kPieceBytes;
    const std::uint32_t within = swizzle != 0 ? line % 8 * swizzle + along % swizzle + along / swizzle * leadingOffset
                                              : line % 8 * kPieceBytes + piece * leadingOffset;
    return addressOf(line / 8 * strideOffset + within);
  }

  /// Transposed: the address of the piece that holds neighbouring rows of A, or columns of B, at one k.
  constexpr std::uint32_t acrossK(unsigned piece, unsigned k) const {
    if (swizzle == 0)
      return addressOf(piece * strideOffset + k / 8 * leadingOffset + k % 8 * kPieceBytes);
    const std::uint32_t along = piece * kPieceBytes;
    const unsigned depth = 128 / atom;
    return addressOf(along / swizzle * leadingOffset + along % swizzle + k / depth * strideOffset +
                     k % depth * swizzle);
  }

private:
  constexpr std::uint32_t addressOf(std::uint32_t offset) const {
    return machine::swizzled(start + offset, swizzle, baseOffset, atom);
  }
};

} // namespace ptxi::isa

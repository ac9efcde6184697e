#pragma once

// How tensor cores add up products. They take the products in blocks. The exact products of a block and the
// accumulator are aligned to the largest exponent among them, cut off at a fixed width, added as integers, and rounded
// once: towards zero for an f32, to nearest for an f16. See docs/internals/hardware.md.

#include "numeric/format.h"

namespace ptxi::numeric {

/// The rules of one architecture. The defaults were measured on an H100.
struct TensorCore {
  static constexpr std::uint32_t kMinBlockSize = 2;
  static constexpr std::uint32_t kMinAlignmentBits = 10;
  static constexpr std::uint32_t kMaxAlignmentBits = 26;

  /// Products of f16 or bf16 in a block. There are half as many of tf32, and twice as many of 8-bit formats.
  std::uint32_t blockSize = 16;
  /// The bits that a term keeps below the largest exponent of its block.
  std::uint32_t alignmentBits = 25;
  /// The same for 8-bit formats, whose sums also keep no more fraction bits than this.
  std::uint32_t fp8AlignmentBits = 13;
  /// `mma` has no 8-bit unit: it widens to f16, sums from zero, and adds C last.
  bool widensFp8Mma = true;
  /// `mma.m8n8k4` of f16 has no unit either, and runs as ordinary f32 arithmetic.
  bool emulatesM8n8k4 = true;
  /// False where the figures come from papers instead of from recordings of such a GPU.
  bool measured = true;

  bool operator==(const TensorCore&) const = default;
};

/// ptxas builds each of these from the hardware's instructions in its own way, which shows in the last bits.
enum class TensorInstruction : std::uint8_t { Mma, Wmma, Wgmma, Tcgen05 };

/// What to compute: D[m×n] = A[m×k] × B[k×n] + C[m×n].
struct TensorProduct {
  static constexpr unsigned kMaxDepth = 64;

  TensorInstruction instruction = TensorInstruction::Mma;
  unsigned m = 1;
  unsigned n = 1;
  unsigned k = 1;  ///< At most kMaxDepth.
  Format a = kF16; ///< kF16, kBf16, kTf32, or a format of at most eight bits.
  Format b = kF16;
  Format c = kF32; ///< kF32 or kF16.
  Format d = kF32;
};

/// The scale factors of a block-scaled product, line after line: `count` for each row of A and each column of B.
struct BlockScales {
  unsigned count = 0;
  bool arePowersOfTwo = true; ///< They are .ue8m0, and not .ue4m3.
  const std::uint32_t* ofA = nullptr;
  const std::uint32_t* ofB = nullptr;
};

/// Computes a product in place: `accumulator` holds C before and D after. The matrices are dense and row-major, with
/// one element in the low bits of each word; a tf32 fills its word as it fills a register.
void tensorSum(const TensorCore& core, const TensorProduct& product, const std::uint32_t* a, const std::uint32_t* b,
               std::uint32_t* accumulator, const BlockScales& scales = {});

} // namespace ptxi::numeric

#pragma once

#include "numeric/tensor_sum.h"

#include <algorithm>

namespace ptxi::numeric {

/// One pass through the tensor core.
struct BlockRules {
  std::size_t size;
  int alignmentBits;
  Format accumulator;
  int keptFractionBits;
  /// A block is aligned to this exponent if all of its terms are smaller.
  int minExponent;
  /// One power of two for each line, or none.
  BlockScales scales;
};

inline BlockRules blockRules(const TensorCore& core, TensorInstruction instruction, Format factor, Format accumulator,
                             const BlockScales& scales = {}) {
  const bool fp8 = factor.width() <= 8;
  std::size_t size = fp8 ? core.blockSize * 2 : core.blockSize;
  if (factor == kTf32) // wmma is built from instructions of depth 4.
    size = instruction == TensorInstruction::Wmma ? std::min<std::size_t>(size / 2, 4) : size / 2;
  const auto bits = static_cast<int>(fp8 ? core.fp8AlignmentBits : core.alignmentBits);
  // The adder is as wide below the smallest normal number as the H100's, less the bits that this one lacks.
  const int minExponent = accumulator.minExponent() - 32 + static_cast<int>(core.alignmentBits);
  return {size, bits, accumulator, std::min<int>(accumulator.fractionBits, bits), minExponent, scales};
}

/// Whether the product runs as two of f16 from zero, after which C is added: first of the elements in the low halves
/// of the registers, then of those in the high halves.
inline bool isWidenedFp8(const TensorCore& core, const TensorProduct& product, const BlockScales& scales) {
  return core.widensFp8Mma && product.instruction == TensorInstruction::Mma && product.a.width() == 8 &&
         product.b.width() == 8 && scales.count == 0;
}

} // namespace ptxi::numeric

#pragma once

// The commonest product, of dense 16-bit floats into an f32, has a way of its own on hosts with AVX2. It takes one
// operation for four products, where tile_sum.h takes two.

#include "numeric/packed/packed_sum.h"

namespace ptxi::numeric::packed {

inline bool suitsDoubles(const TensorCore& core, const PackedProduct& product, const PackedFactors& factors) {
  const TensorProduct& tensor = product.tensor;
  return !product.integers && !product.negated && factors.codes == nullptr && factors.scales.count == 0 &&
         tensor.k == 16 && (tensor.a == kF16 || tensor.a == kBf16) && tensor.b == tensor.a && tensor.d == kF32 &&
         (core.blockSize == 8 || core.blockSize == 16) && core.alignmentBits >= kF32.fractionBits &&
         core.alignmentBits <= 25;
}

/// They return false, having changed nothing, at a factor or a sum of extreme size. They leave the host in its default
/// floating-point mode, which is that of every launch.
bool sumInDoubles(const TensorCore& core, const PackedProduct& product, const PackedFactors& factors,
                  const SumsInRegisters& sums);
bool sumInDoubles(const TensorCore& core, const PackedProduct& product, const PackedFactors& factors,
                  const SumsInRows& sums);

} // namespace ptxi::numeric::packed

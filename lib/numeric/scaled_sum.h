#pragma once

// Block-scaled products of 4-bit floats. The tensor core adds each run of 16 products exactly, and multiplies that by
// its two scale factors. It aligns these terms and the accumulator to the largest exponent among the accumulator and
// the scales, cuts them off 35 bits below, adds them, and rounds towards zero. See docs/internals/hardware.md.

#include "numeric/tensor_sum.h"

namespace ptxi::numeric {

/// As tensorSum, for factors of kE2m1 and sums of kF32. The depth is a multiple of 16, and at most 96.
void scaledNibbleSum(const TensorProduct& product, const BlockScales& scales, const std::uint32_t* a,
                     const std::uint32_t* b, std::uint32_t* accumulator);

} // namespace ptxi::numeric

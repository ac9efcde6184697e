#pragma once

// The conversions that came with block-scaled formats. docs/reference/numerics.md has the rules in words.

#include "numeric/gpu_float.h"

namespace ptxi::numeric {

/// A .ue8m0 is a power of two: eight bits of exponent, with no sign, no zero and no infinity.
inline constexpr int kUe8m0Bias = 127;
inline constexpr Bits kUe8m0Nan = 0xff;

/// Converts the magnitude, rounding towards zero or up. What is too large becomes a NaN, unless `mode.satfinite`.
Bits toUe8m0(Format from, Bits x, FloatMode mode);
/// `to` is kBf16 or wider.
Bits fromUe8m0(Format to, Bits x);

/// a * b + c of three f64, rounded once to the nearest number of a narrower format.
Bits narrowMultiplyAdd(Format to, Bits a, Bits b, Bits c, bool satfinite);

/// `cvt.rs` from an f32: `random` is added to the `randomBits` bits below the result's last, which are then cut off.
Bits convertStochastically(Format to, Bits x, std::uint32_t random, unsigned randomBits, FloatMode mode);

} // namespace ptxi::numeric

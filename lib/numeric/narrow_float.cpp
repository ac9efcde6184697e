#include "numeric/narrow_float.h"

#include "numeric/soft_float.h"

#include <algorithm>
#include <bit>

namespace ptxi::numeric {

Bits toUe8m0(Format from, Bits x, FloatMode mode) {
  const Bits tooLarge = mode.satfinite ? kUe8m0Nan - 1 : kUe8m0Nan;
  if (!from.isFinite(x))
    return from.isNan(x) ? kUe8m0Nan : tooLarge;
  const Exact value = unpack(from, x);
  const auto significand = static_cast<std::uint64_t>(value.significand);
  if (significand == 0)
    return 0;
  const int above = mode.rounding == Rounding::Up && !std::has_single_bit(significand) ? 1 : 0;
  const int code = value.exponent + static_cast<int>(std::bit_width(significand)) - 1 + above + kUe8m0Bias;
  return code >= static_cast<int>(kUe8m0Nan) ? tooLarge : std::max(code, 0);
}

Bits fromUe8m0(Format to, Bits x) {
  return x == kUe8m0Nan ? to.nan() : pack(to, {false, static_cast<int>(x) - kUe8m0Bias, 1});
}

Bits narrowMultiplyAdd(Format to, Bits a, Bits b, Bits c, bool satfinite) {
  // Rounding to odd keeps what the second rounding needs. If the sum is exactly zero, `up` has the right sign.
  const Bits down = fusedMultiplyAdd(kF64, a, b, c, Rounding::Down);
  const Bits up = fusedMultiplyAdd(kF64, a, b, c, Rounding::Up);
  const Bits result = gpu::convert(to, kF64, down % 2 != 0 ? down : up, {.satfinite = satfinite});
  return kF64.isNan(up) || to.isNan(result) ? to.nan() : result;
}

Bits convertStochastically(Format to, Bits x, std::uint32_t random, unsigned randomBits, FloatMode mode) {
  bool carries = false;
  if (kF32.isFinite(x) && !kF32.isZero(x)) {
    const Exact value = unpack(kF32, x);
    const auto significand = static_cast<std::uint64_t>(value.significand);
    const int top = value.exponent + static_cast<int>(std::bit_width(significand)) - 1;
    const int dropped = std::max(top, to.minExponent()) - to.fractionBits - value.exponent;
    const std::uint64_t scaled = dropped < 64 ? significand << randomBits >> dropped : 0;
    carries = (scaled % (std::uint64_t{1} << randomBits) + random) >> randomBits != 0;
    // Beyond the format's range no carry is needed to overflow.
    carries |= top > to.bias() + (to.hasInfinity ? 0 : 1);
  }
  mode.rounding = !carries ? Rounding::Zero : (kF32.isNegative(x) ? Rounding::Down : Rounding::Up);
  return gpu::convert(to, kF32, x, mode);
}

} // namespace ptxi::numeric

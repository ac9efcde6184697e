#include "numeric/approximate.h"

#include "numeric/host_float.h"
#include "numeric/interpolator.h"
#include "numeric/soft_float.h"

#include <algorithm>
#include <array>
#include <bit>

namespace ptxi::numeric::approx {
namespace {

/// The unit takes this many fraction bits of an operand.
constexpr unsigned kPositionBits = kF32.fractionBits;
constexpr std::uint32_t kPositionMask = (1U << kPositionBits) - 1;
constexpr std::int64_t kUnitSum = std::int64_t{1} << kSumFractionBits;
constexpr Format kF64HighWord{11, 20};

constexpr std::uint32_t word(Bits bits) { return static_cast<std::uint32_t>(bits); }

constexpr Bits twoToThe(int exponent, Format format = kF32) {
  return static_cast<Bits>(exponent + format.bias()) << format.fractionBits;
}

constexpr int exponentOf(Format format, Bits x) {
  return static_cast<int>(format.magnitude(x) >> format.fractionBits) - format.bias();
}

constexpr std::uint32_t positionOf(Format format, Bits x) {
  return word(x << (kPositionBits - format.fractionBits)) & kPositionMask;
}

/// An interpolated sum × 2^`scale`, truncated. The unit makes no subnormal numbers.
constexpr Bits truncateSum(Format format, std::int64_t sum, int scale = 0) {
  const int leadingZeros = std::countl_zero(static_cast<Bits>(sum));
  const int exponent = 63 - leadingZeros - static_cast<int>(kSumFractionBits) + scale;
  if (sum == 0 || exponent < format.minExponent())
    return 0;
  if (exponent > format.bias())
    return format.infinity();
  return twoToThe(exponent, format) | static_cast<Bits>(sum) << leadingZeros << 1 >> (64 - format.fractionBits);
}

/// The magnitude of a finite f32 in fixed point, truncated; bits beyond 32 are lost.
constexpr std::uint32_t fixedPointOf(Bits x, int fractionBits) {
  const std::uint32_t significand = positionOf(kF32, x) | 1U << kPositionBits;
  const int shift = exponentOf(kF32, x) + fractionBits - static_cast<int>(kPositionBits);
  if (shift <= -32 || shift >= 32)
    return 0;
  return shift < 0 ? significand >> -shift : significand << shift;
}

// The functions of the unit itself. All but tanh take a subnormal operand for a zero.

constexpr bool isTiny(Format format, Bits x) { return format.magnitude(x) < format.minNormal(); }

[[gnu::always_inline]] inline Bits unitReciprocal(Format format, Bits x) {
  const Bits sign = x & format.signBit();
  if (!format.isFinite(x))
    return format.isNan(x) ? format.nan() : sign;
  if (isTiny(format, x))
    return sign | format.infinity();
  const std::uint32_t position = positionOf(format, x);
  return sign | truncateSum(format, position == 0 ? kUnitSum : kReciprocalTable(position << 1), -exponentOf(format, x));
}

/// Roots have a second half of the table for odd exponents.
constexpr std::uint32_t rootPositionOf(Format format, Bits x) {
  return positionOf(format, x) | static_cast<std::uint32_t>(exponentOf(format, x) & 1) << kPositionBits;
}

[[gnu::always_inline]] inline Bits unitRsqrt(Format format, Bits x) {
  if (isTiny(format, x))
    return (x & format.signBit()) | format.infinity();
  if (x >= format.infinity()) // Also if it is negative.
    return x == format.infinity() ? 0 : format.nan();
  const std::uint32_t position = rootPositionOf(format, x);
  return truncateSum(format, position == 0 ? kUnitSum : kRsqrtTable(position), -(exponentOf(format, x) >> 1));
}

Bits unitSquareRoot(Bits x) {
  if (isTiny(kF32, x))
    return x & kF32.signBit();
  if (x >= kF32.infinity())
    return x == kF32.infinity() ? x : kF32.nan();
  return truncateSum(kF32, kSqrtTable(rootPositionOf(kF32, x)), exponentOf(kF32, x) >> 1);
}

Bits unitEx2(Bits x) {
  const bool negative = kF32.isNegative(x);
  if (kF32.isNan(x))
    return kF32.nan();
  if (kF32.magnitude(x) >= twoToThe(7))
    return negative ? 0 : kF32.infinity();
  auto fixed = static_cast<std::int32_t>(fixedPointOf(x, kPositionBits));
  if (negative) // A fraction is negated by inverting its bits.
    fixed = (fixed & kPositionMask) == 0 ? -fixed : ~fixed;
  return truncateSum(kF32, kEx2Table(fixed & kPositionMask), fixed >> kPositionBits);
}

Bits unitLg2(Bits x) {
  if (isTiny(kF32, x))
    return kF32.signBit() | kF32.infinity();
  if (x >= kF32.infinity())
    return x == kF32.infinity() ? x : kF32.nan();
  if (x == kF32.one())
    return 0;
  const std::int64_t sum = exponentOf(kF32, x) * kUnitSum + kLg2Table(positionOf(kF32, x));
  return kF32.sign(sum < 0) | truncateSum(kF32, (sum < 0 ? ~sum : sum) >> kLogarithmLostBits, kLogarithmLostBits);
}

/// The sine of |x| radians plus some quarter turns.
Bits sineOfMagnitude(Bits x, std::uint32_t quarterTurns) {
  const Bits turns = multiply(kF32, x, kTurnsPerRadian, Rounding::Zero);
  const std::uint32_t fixed = fixedPointOf(turns, kPositionBits + 2) + (quarterTurns << kPositionBits);
  const std::uint32_t quadrant = fixed >> kPositionBits;
  const std::uint32_t position = ((quadrant & 1) != 0 ? ~fixed : fixed) & kPositionMask;
  return kF32.sign((quadrant & 2) != 0) | truncateSum(kF32, kSineTable(position));
}

/// The 16-bit forms are the f32 function, truncated; but an overflow gives an infinity.
std::uint16_t throughF32(Format format, Bits x, Bits (*function)(Bits)) {
  const Bits result = function(convert(kF32, format, x));
  const bool overflows = exponentOf(kF32, result) > format.bias();
  return static_cast<std::uint16_t>(convert(format, kF32, result, overflows ? Rounding::Nearest : Rounding::Zero));
}

Bits unitTanh(Bits x) {
  const int binade = exponentOf(kF32, x) - kTanhMinExponent;
  const Bits sign = x & kF32.signBit();
  if (binade < 0)
    return x;
  if (binade >= std::ssize(kTanhSegmentBits))
    return kF32.isNan(x) ? kF32.nan() : sign | kF32.one();
  const std::uint32_t inBinade = positionOf(kF32, x) >> (kPositionBits - kOffsetBits - kTanhSegmentBits[binade]);
  return sign | truncateSum(kF32, kTanhTable((kTanhFirstSegments[binade] << kOffsetBits) + inBinade));
}

// What ptxas adds where there is no `.ftz`: operands that are or that give subnormal numbers are scaled first.

constexpr int kSubnormalScale = 24;

Bits scaled(Bits x, int exponent, bool ftz = false) {
  const auto operand = host::fromBits<float>(ftz ? kF32.flush(x) : x);
  const auto factor = host::fromBits<float>(twoToThe(exponent));
  const float product = host::multiply(operand, factor);
  return host::toBits(ftz ? host::flushResult(product, operand * (2 * factor)) : product);
}

bool hasSubnormalReciprocal(Bits x) { return kF32.magnitude(x) > twoToThe(-kF32.minExponent()); }

/// One step of a third-order iteration from the unit's estimate.
Bits refinedRsqrt(Bits x) {
  const auto estimate = host::fromBits<double>(rsqrtF64Ftz(x));
  const double error = std::fma(host::fromBits<double>(x), -(estimate * estimate), 1.0);
  return host::toBits(std::fma(std::fma(error, 0.375, 0.5), estimate * error, estimate));
}

} // namespace

std::uint32_t reciprocal(std::uint32_t x, bool ftz) {
  if (ftz || !(isTiny(kF32, x) || hasSubnormalReciprocal(x)))
    return word(unitReciprocal(kF32, x));
  const int scale = isTiny(kF32, x) ? kSubnormalScale : -2;
  return word(scaled(reciprocal(word(scaled(x, scale)), true), scale));
}

std::uint32_t squareRoot(std::uint32_t x, bool ftz) {
  if (ftz || !isTiny(kF32, x))
    return word(unitSquareRoot(x));
  return word(scaled(unitSquareRoot(scaled(x, kSubnormalScale)), -kSubnormalScale / 2));
}

std::uint32_t rsqrt(std::uint32_t x, bool ftz) {
  if (ftz || !isTiny(kF32, x))
    return word(unitRsqrt(kF32, x));
  return word(scaled(unitRsqrt(kF32, scaled(x, kSubnormalScale)), kSubnormalScale / 2));
}

std::uint32_t ex2(std::uint32_t x, bool ftz) {
  constexpr Bits kMinus126 = 0xc2fc0000;
  if (ftz || x <= kMinus126)
    return word(unitEx2(x));
  const auto root = host::fromBits<float>(unitEx2(scaled(x, -1)));
  return host::toBits(host::multiply(root, root));
}

std::uint32_t lg2(std::uint32_t x, bool ftz) {
  if (ftz || !isTiny(kF32, x))
    return word(unitLg2(x));
  return word(add(kF32, unitLg2(scaled(x, kSubnormalScale)), fromSigned(kF32, -kSubnormalScale)));
}

std::uint32_t divide(std::uint32_t a, std::uint32_t b, bool ftz) {
  if (!ftz && isTiny(kF32, b)) {
    a = word(scaled(a, kSubnormalScale));
    b = word(scaled(b, kSubnormalScale));
  }
  const Bits inverse = reciprocal(b, true);
  const std::uint32_t product =
      host::toBits(host::multiply(host::fromBits<float>(ftz ? kF32.flush(a) : a), host::fromBits<float>(inverse)));
  // Only at the smallest normal number does it matter whether flushing or rounding comes first.
  if (ftz && kF32.magnitude(product) == kF32.minNormal())
    return word(gpu::multiply(kF32, a, inverse, {.ftz = true}));
  return ftz ? word(kF32.flush(product)) : product;
}

std::uint32_t divideFullRange(std::uint32_t a, std::uint32_t b, bool ftz) {
  if (hasSubnormalReciprocal(b))
    return divide(word(scaled(a, -2, ftz)), word(scaled(b, -2, ftz)), ftz);
  return divide(a, b, ftz);
}

std::uint32_t sine(std::uint32_t x) {
  return word(kF32.isFinite(x) ? sineOfMagnitude(x, 0) ^ (x & kF32.signBit()) : kF32.nan());
}

std::uint32_t cosine(std::uint32_t x) { return word(kF32.isFinite(x) ? sineOfMagnitude(x, 1) : kF32.nan()); }

std::uint32_t tanh(std::uint32_t x) { return word(unitTanh(x)); }

std::uint16_t ex2F16(std::uint16_t x) { return throughF32(kF16, x, unitEx2); }
std::uint16_t ex2Bf16(std::uint16_t x) { return throughF32(kBf16, x, unitEx2); }
std::uint16_t tanhF16(std::uint16_t x) { return throughF32(kF16, x, unitTanh); }
std::uint16_t tanhBf16(std::uint16_t x) { return throughF32(kBf16, x, unitTanh); }

std::uint64_t reciprocalF64Ftz(std::uint64_t x) { return unitReciprocal(kF64HighWord, x >> 32) << 32; }

std::uint64_t rsqrtF64Ftz(std::uint64_t x) { return unitRsqrt(kF64HighWord, x >> 32) << 32; }

std::uint64_t rsqrtF64(std::uint64_t x) {
  constexpr int kScale = 54;
  if (kF64.isNan(x))
    return x | kF64.quietBit();
  if (kF64.isZero(x) || x == kF64.infinity())
    return rsqrtF64Ftz(x);
  if (kF64.isNegative(x))
    return kInvalidF64;
  if (!kF64.isSubnormal(x))
    return refinedRsqrt(x);
  return multiply(kF64, refinedRsqrt(multiply(kF64, x, twoToThe(kScale, kF64))), twoToThe(kScale / 2, kF64));
}

} // namespace ptxi::numeric::approx

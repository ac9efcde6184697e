#pragma once

// The commonest cases of gpu_float.h again, bit for bit, in the host's own IEEE arithmetic and without branches, so
// that a loop over lanes becomes vector instructions. The host must round to nearest and keep subnormals.

#include "numeric/gpu_float.h"

#include <bit>
#include <cmath>
#include <limits>
#include <type_traits>

namespace ptxi::numeric::host {

template <class T>
using BitsOf = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;

template <class T>
inline constexpr Format kFormatOf = sizeof(T) == 8 ? kF64 : kF32;

template <class T>
BitsOf<T> toBits(T x) {
  return std::bit_cast<BitsOf<T>>(x);
}

template <class T>
T fromBits(Bits x) {
  return std::bit_cast<T>(static_cast<BitsOf<T>>(x));
}

/// Replaces a NaN result with the GPU's. In f64 that is the last NaN among `operands`.
template <class T, class... Operands>
T withGpuNan(T result, [[maybe_unused]] Operands... operands) {
  if constexpr (kFormatOf<T> == kF32) {
    return std::isnan(result) ? fromBits<T>(kF32.nan()) : result;
  } else {
    T nan = fromBits<T>(kInvalidF64);
    ((nan = std::isnan(operands) ? operands : nan), ...);
    return std::isnan(result) ? fromBits<T>(toBits(nan) | kF64.quietBit()) : result;
  }
}

template <class T>
T add(T a, T b) {
  return withGpuNan(a + b, a, b);
}

template <class T>
T subtract(T a, T b) {
  return withGpuNan(a - b, a, b);
}

template <class T>
T multiply(T a, T b) {
  return withGpuNan(a * b, a, b);
}

template <class T>
T divide(T a, T b) {
  return withGpuNan(a / b, b, a);
}

template <class T>
T reciprocal(T x) {
  return withGpuNan(1 / x, x);
}

template <class T>
T squareRoot(T x) {
  return withGpuNan(std::sqrt(x), x);
}

template <class T>
T absolute(T x) {
  return withGpuNan(std::abs(x), x);
}

template <class T>
T negate(T x) {
  return withGpuNan(-x, x);
}

// Equal numbers differ at most in the sign of a zero, which the bitwise operations settle.
template <class T>
T minimum(T a, T b) {
  const T lesser = ((a < b) | std::isnan(b)) != 0 ? a : b;
  return withGpuNan(a == b ? fromBits<T>(toBits(a) | toBits(b)) : lesser, b);
}

template <class T>
T maximum(T a, T b) {
  const T greater = ((a > b) | std::isnan(b)) != 0 ? a : b;
  return withGpuNan(a == b ? fromBits<T>(toBits(a) & toBits(b)) : greater, b);
}

inline float saturate(float x) {
  const float positive = x > 0 ? x : 0;
  return positive < 1 ? positive : 1;
}

inline float flush(float x) { return std::abs(x) < std::numeric_limits<float>::min() ? std::copysign(0.0F, x) : x; }

/// Flushes the result of a product or a quotient. `doubled` is the same operation scaled by two, which is rounded as
/// if the exponent had no bound.
inline float flushResult(float result, float doubled) {
  return std::abs(doubled) < 2 * std::numeric_limits<float>::min() ? std::copysign(0.0F, result) : result;
}

/// Turns a result that was rounded to nearest, with an error of the sign of `error`, into one rounded to odd. Rounding
/// that again, to two or more bits fewer, is the same as rounding once.
template <class T, class Error>
T roundedToOdd(T nearest, Error error) {
  const BitsOf<T> towardZero = toBits(nearest) - ((error < 0) != (nearest < 0) && nearest != 0 ? 1 : 0);
  return std::abs(error) > 0 ? fromBits<T>(towardZero | 1) : nearest;
}

template <class T>
T sumToOdd(T a, T b) {
  const T sum = a + b;
  const T shareOfB = sum - a;
  return roundedToOdd(sum, (a - (sum - shareOfB)) + (b - shareOfB));
}

/// The product of two floats is exact in a double.
inline double multiplyAddToOdd(float a, float b, float c) { return sumToOdd<double>(double{a} * b, c); }

/// For hosts that have the instruction.
template <class T>
T fusedMultiplyAdd(T a, T b, T c) {
  return withGpuNan(std::fma(a, b, c), a, c, b);
}

/// For hosts that lack it.
template <class T>
T emulatedMultiplyAdd(T a, T b, T c) {
  if constexpr (kFormatOf<T> == kF32)
    return withGpuNan(static_cast<float>(multiplyAddToOdd(a, b, c)));
  else
    return fromBits<T>(gpu::fusedMultiplyAdd(kF64, toBits(a), toBits(b), toBits(c)));
}

/// fma.rm.f32, which is in every expf. It rounds the negated sum up, which gives a zero the right sign.
template <bool Ftz = false>
float multiplyAddDown(float a, float b, float c) {
  const double negated = Ftz ? multiplyAddToOdd(-flush(a), flush(b), -flush(c)) : multiplyAddToOdd(-a, b, -c);
  const auto nearest = static_cast<float>(negated);
  const float next = fromBits<float>(toBits(nearest) + (nearest < 0 ? ~0U : 1U));
  const float result = withGpuNan(-(nearest < negated ? next : nearest));
  // If the exponent had no bound, this would be the float below the smallest normal one.
  constexpr double kLargestTiny = 0x1.fffffep-127;
  return !Ftz ? result : flush((negated > 0) & (negated <= kLargestTiny) ? -0.0F : result);
}

/// fma.rz.f32.
inline float multiplyAddTowardZero(float a, float b, float c) {
  const double odd = multiplyAddToOdd(a, b, c);
  const auto nearest = static_cast<float>(odd);
  return withGpuNan(std::abs(nearest) > std::abs(odd) ? fromBits<float>(toBits(nearest) - 1) : nearest);
}

template <class T, Rounding kRounding>
T roundToIntegral(T x) {
  // From here on there is no fraction, so adding it rounds one away.
  constexpr auto kWhole = static_cast<T>(kFormatOf<T>.minNormal());
  const T magnitude = std::abs(x);
  T whole = magnitude < kWhole ? (magnitude + kWhole) - kWhole : magnitude;
  if constexpr (kRounding != Rounding::Nearest) {
    const bool outward = kRounding == Rounding::Up ? x > 0 : kRounding == Rounding::Down && x < 0;
    const T below = whole > magnitude ? whole - 1 : whole;
    const T above = whole < magnitude ? whole + 1 : whole;
    whole = outward ? above : below;
  }
  return withGpuNan(std::copysign(whole, x), x);
}

/// Rounds toward zero, into an integer of 32 or 64 bits.
template <class Integer, class T>
Integer truncate(T x) {
  using Limits = std::numeric_limits<Integer>;
  constexpr auto kLowest = static_cast<T>(Limits::min());
  constexpr auto kPastHighest = 2 * static_cast<T>((Limits::max() >> 1) + 1);
  constexpr auto kOfNan =
      static_cast<Integer>(sizeof(T) == 8 || sizeof(Integer) == 8 ? Bits{1} << (8 * sizeof(Integer) - 1) : 0);
  const T inRange = x < kPastHighest ? x : 0;
  const auto truncated = static_cast<Integer>(inRange > kLowest ? inRange : kLowest);
  return std::isnan(x) ? kOfNan : x >= kPastHighest ? Limits::max() : truncated;
}

/// f16 in the low half of a word, to and from float.
struct Half {
  static constexpr unsigned kShift = kF32.fractionBits - kF16.fractionBits;
  static constexpr std::uint32_t kRebias = (kF32.bias() - kF16.bias()) << kF32.fractionBits;
  static constexpr float kMinNormal = 0x1p-14F;

  /// A NaN stays a NaN, but not the GPU's.
  static float widen(std::uint32_t x) {
    const std::uint32_t moved = ((x & 0x7fff) << kShift) + kRebias;
    const auto normal = fromBits<float>(moved);
    const float finite = normal < kMinNormal ? 2 * normal - kMinNormal : normal;
    const float magnitude = normal >= 0x1p16F ? fromBits<float>(moved + kRebias) : finite;
    return fromBits<float>(toBits(magnitude) | (x & 0x8000) << 16);
  }

  static std::uint32_t narrow(float x) {
    const float magnitude = std::abs(x);
    const std::uint32_t bits = toBits(magnitude);
    const std::uint32_t normal = (bits - kRebias + 0xfff + (bits >> kShift & 1)) >> kShift;
    // A float near 0.5 counts in units of 2^-24, as a subnormal f16 does.
    const std::uint32_t subnormal = toBits(magnitude + 0.5F) - toBits(0.5F);
    const std::uint32_t finite = magnitude < kMinNormal ? subnormal : normal;
    const std::uint32_t number = (magnitude < 0x1p16F ? finite : 0x7c00) | (toBits(x) >> 16 & 0x8000);
    return std::isnan(x) ? 0x7fff : number;
  }

  /// Close enough for `narrow` to round it as it would the exact value.
  static float multiplyAdd(float a, float b, float c) { return sumToOdd(a * b, c); }
};

/// The same for bf16.
struct BrainFloat {
  static float widen(std::uint32_t x) { return fromBits<float>(x << 16); }

  static std::uint32_t narrow(float x) {
    const std::uint32_t rounded = (toBits(x) + 0x7fff + (toBits(x) >> 16 & 1)) >> 16;
    return std::isnan(x) ? 0x7fff : rounded;
  }

  static float multiplyAdd(float a, float b, float c) {
    const double wide = multiplyAddToOdd(a, b, c);
    const auto nearest = static_cast<float>(wide);
    return roundedToOdd(nearest, wide - nearest);
  }
};

} // namespace ptxi::numeric::host

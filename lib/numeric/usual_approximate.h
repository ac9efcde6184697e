#pragma once

// The f32 functions of approximate.h again, bit for bit, for operands and results that are ordinary numbers, so that
// `.ftz` makes no difference. They have no branches, so that a loop over lanes becomes vector instructions. Each
// calls `find` once, for the sum that it needs from a table, since compilers vectorise that badly.

#include "numeric/host_float.h"
#include "numeric/interpolator.h"

namespace ptxi::numeric::approx::usual {

/// The result for any other operands.
inline constexpr std::uint32_t kUnusual = 0xffffffff;

/// The plain way to find a sum.
inline constexpr auto inTable = [](const Interpolator& table, std::uint32_t position) { return table.split(position); };

namespace detail {

inline constexpr unsigned kFraction = kF32.fractionBits;
inline constexpr std::uint32_t kFractionMask = (1U << kFraction) - 1;
inline constexpr std::uint32_t kSign = 1U << 31;
inline constexpr std::uint32_t kOne = kF32.one();
inline constexpr double kUnit = 1.0 / (std::int64_t{1} << kSumFractionBits);

constexpr std::uint32_t twoToThe(int exponent) { return (exponent + kF32.bias()) << kFraction; }
constexpr std::int32_t exponentOf(std::uint32_t x) {
  return static_cast<std::int32_t>(x >> kFraction & 0xff) - kF32.bias();
}
constexpr bool isPositiveNormal(std::uint32_t x) { return x - twoToThe(-126) < twoToThe(128) - twoToThe(-126); }

// With `?:`, compilers would move the look-up of a table into a branch.
constexpr std::uint32_t oneIf(bool exact, std::uint32_t value) { return value ^ ((value ^ kOne) & (0U - exact)); }
constexpr std::uint32_t onlyIf(bool usual, std::uint32_t result) { return result | (usual - 1U); }

/// A table's sum, which a double holds exactly.
inline double sumAt(const Interpolator& table, std::uint32_t position, auto find) {
  const SplitSum sum = find(table, position);
  return sum.high * double{1 << kBiasBits} + sum.low;
}

inline float truncated(double x) {
  constexpr std::uint64_t kLostBits = (std::uint64_t{1} << (kF64.fractionBits - kFraction)) - 1;
  return static_cast<float>(host::fromBits<double>(host::toBits(x) & ~kLostBits));
}

/// A table's value, if that is at least a quarter. The low part of the sum is then lost anyway.
inline std::uint32_t valueAt(const Interpolator& table, std::uint32_t position, auto find) {
  const std::int32_t sum = find(table, position).high;
  const auto nearest = static_cast<float>(sum);
  const std::uint32_t cut = host::toBits(nearest) - (static_cast<std::int32_t>(nearest) > sum ? 1 : 0);
  return cut - ((kSumFractionBits - kBiasBits) << kFraction);
}

constexpr std::uint32_t scaled(std::uint32_t x, std::int32_t exponent) {
  return x + (static_cast<std::uint32_t>(exponent) << kFraction);
}

/// Roots have a second half of the table for odd exponents.
constexpr std::uint32_t rootPositionOf(std::uint32_t x) { return (x ^ 1U << kFraction) & (2 * kFractionMask + 1); }

inline std::uint32_t sineOfMagnitude(std::uint32_t x, std::uint32_t quarterTurns, std::uint32_t sign, auto find) {
  const bool usual = (x & ~kSign) < twoToThe(8);
  const float turns =
      truncated(double{host::fromBits<float>(x & ~kSign & (0U - usual))} * host::fromBits<float>(kTurnsPerRadian));
  const std::uint32_t fixed = static_cast<std::int32_t>(turns * float{4 << kFraction}) + (quarterTurns << kFraction);
  const std::uint32_t position = (fixed ^ (0 - (fixed >> kFraction & 1))) & kFractionMask;
  const std::uint32_t result =
      (host::toBits(truncated(sumAt(kSineTable, position, find) * kUnit)) | (fixed >> (kFraction + 1) << 31)) ^ sign;
  return onlyIf(usual, result);
}

} // namespace detail

inline constexpr auto reciprocal = [](std::uint32_t x, auto find) {
  using namespace detail;
  const std::uint32_t position = x & kFractionMask;
  const std::uint32_t value = valueAt(kReciprocalTable, position << 1, find);
  const std::uint32_t result = scaled(oneIf(position == 0, value), -exponentOf(x)) | (x & kSign);
  return onlyIf((x & ~kSign) - twoToThe(-126) < twoToThe(125) - twoToThe(-126), result);
};

inline constexpr auto rsqrt = [](std::uint32_t x, auto find) {
  using namespace detail;
  const std::uint32_t value = valueAt(kRsqrtTable, rootPositionOf(x), find);
  const std::uint32_t result = scaled(oneIf(rootPositionOf(x) == 0, value), -(exponentOf(x) >> 1));
  return onlyIf(isPositiveNormal(x), result);
};

inline constexpr auto squareRoot = [](std::uint32_t x, auto find) {
  using namespace detail;
  const std::uint32_t result = scaled(valueAt(kSqrtTable, rootPositionOf(x), find), exponentOf(x) >> 1);
  return onlyIf(isPositiveNormal(x), result);
};

inline constexpr auto ex2 = [](std::uint32_t x, auto find) {
  using namespace detail;
  const bool usual = (x & ~kSign) < host::toBits(125.0F);
  auto fixed = static_cast<std::int32_t>(host::fromBits<float>(x & (0U - usual)) * float{1 << kFraction});
  // A fraction is negated by inverting its bits.
  fixed -= (fixed < 0) & ((fixed & kFractionMask) != 0);
  const std::uint32_t result = scaled(valueAt(kEx2Table, fixed & kFractionMask, find), fixed >> kFraction);
  // Masked elements of a softmax are minus infinity.
  const bool vanishes = host::fromBits<float>(x) < -152.0F;
  return onlyIf(usual, result) & (vanishes - 1U);
};

inline constexpr auto lg2 = [](std::uint32_t x, auto find) {
  using namespace detail;
  const double sum = exponentOf(x) / kUnit + sumAt(kLg2Table, x & kFractionMask, find);
  const double magnitude = std::abs(sum + 0.5) - 0.5; // The bits of a negative sum are inverted.
  // Adding this to a whole number rounds its lost bits away.
  constexpr double kRounder = 0x1.8p52 * (1 << kLogarithmLostBits);
  const double kept = (magnitude - ((1 << kLogarithmLostBits) - 1) / 2.0 + kRounder) - kRounder;
  const std::uint32_t result = host::toBits(truncated(std::copysign(kept * kUnit, sum)));
  return onlyIf(isPositiveNormal(x) & (x != kOne), result);
};

inline constexpr auto sine = [](std::uint32_t x, auto find) {
  return detail::sineOfMagnitude(x, 0, x & detail::kSign, find);
};
inline constexpr auto cosine = [](std::uint32_t x, auto find) { return detail::sineOfMagnitude(x, 1, 0, find); };

inline constexpr auto tanh = [](std::uint32_t x, auto find) {
  using namespace detail;
  constexpr std::int32_t kBinades = std::size(kTanhSegmentBits);
  const std::int32_t binade = exponentOf(x) - kTanhMinExponent;
  const std::int32_t within = std::min(std::max(binade, 0), kBinades - 1);
  std::uint32_t position = 0;
  std::uint32_t shift = 0;
#pragma GCC unroll 16
  for (std::int32_t each = 0; each < kBinades; ++each) {
    const std::uint32_t chosen = 0U - (within == each);
    position |= kTanhFirstSegments[each] << kOffsetBits & chosen;
    shift |= (kFraction - kOffsetBits - kTanhSegmentBits[each]) & chosen;
  }
  position += (x & kFractionMask) >> shift;
  const double sum = sumAt(kTanhTable, position, find);
  const std::uint32_t value = oneIf(binade >= kBinades, host::toBits(truncated(sum * kUnit))) | (x & kSign);
  return onlyIf((x & ~kSign) < twoToThe(128), value ^ ((value ^ x) & (0U - (binade < 0))));
};

/// `inverse` is what `reciprocal` gave for the divisor.
inline std::uint32_t timesInverse(std::uint32_t a, std::uint32_t inverse) {
  using namespace detail;
  const std::uint32_t product = host::toBits(host::fromBits<float>(a) * host::fromBits<float>(inverse));
  const bool ordinary = isPositiveNormal(a & ~kSign) & isPositiveNormal((product & ~kSign) - 1);
  return onlyIf((inverse != kUnusual) & (ordinary | ((a & ~kSign) == 0)), product);
}

/// `div.approx` and `div.full` alike.
inline constexpr auto divide = [](std::uint32_t a, std::uint32_t b, auto find) {
  return timesInverse(a, reciprocal(b, find));
};

} // namespace ptxi::numeric::approx::usual

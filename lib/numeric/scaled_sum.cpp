#include "numeric/scaled_sum.h"

#include "numeric/narrow_float.h"
#include "numeric/soft_float.h"

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

namespace ptxi::numeric {
namespace {

constexpr std::size_t kRunLength = 16;
constexpr std::size_t kMostRuns = 6;
constexpr int kNibbleAlignmentBits = 35;

/// Sixteen elements of a row of A or a column of B, with their scale factor.
struct ScaledRun {
  std::array<std::int8_t, kRunLength> halves{}; ///< Every .e2m1 is a whole number of halves.
  std::uint32_t nonzero = 0;                    ///< A bit for each element; none if the scale is zero.
  int eighths = 0;                              ///< The scale is so many eighths of 2^exponent.
  int exponent = 0;
  bool isNan = false;
};

ScaledRun scaledRun(const std::uint32_t* elements, std::size_t step, std::uint32_t scale, bool isPowerOfTwo) {
  constexpr std::array<std::int8_t, 16> kHalves = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};
  ScaledRun run;
  if (isPowerOfTwo) {
    run = {.eighths = 8, .exponent = static_cast<int>(scale) - kUe8m0Bias, .isNan = scale == kUe8m0Nan};
  } else {
    const Exact value = unpack(kE4m3, kE4m3.magnitude(scale));
    run = {.eighths = static_cast<int>(value.significand),
           .exponent = value.exponent + kE4m3.fractionBits,
           .isNan = kE4m3.isNan(scale)};
  }
  for (std::size_t i = 0; i < kRunLength; ++i) {
    run.halves[i] = kHalves[elements[i * step] % kHalves.size()];
    run.nonzero |= run.halves[i] != 0 && run.eighths != 0 ? 1U << i : 0;
  }
  return run;
}

/// The runs of A's rows or of B's columns, line after line.
std::vector<ScaledRun> scaledRuns(const TensorProduct& product, const BlockScales& scales, bool ofB,
                                  const std::uint32_t* elements) {
  const std::size_t runs = product.k / kRunLength;
  const std::size_t lineStep = ofB ? 1 : product.k;
  const std::size_t depthStep = ofB ? product.n : 1;
  const std::uint32_t* given = ofB ? scales.ofB : scales.ofA;
  std::vector<ScaledRun> all;
  for (std::size_t line = 0; line < (ofB ? product.n : product.m); ++line)
    for (std::size_t run = 0; run < runs; ++run)
      all.push_back(scaledRun(elements + line * lineStep + run * kRunLength * depthStep, depthStep,
                              given[line * scales.count + run * scales.count / runs], scales.arePowersOfTwo));
  return all;
}

/// value × 2^shift, cut off towards zero.
std::int64_t shiftedTowardsZero(std::int64_t value, int shift) {
  return shift >= 0 ? value * (std::int64_t{1} << shift) : value / (std::int64_t{1} << std::min(-shift, 62));
}

std::uint32_t addScaledRuns(const ScaledRun* a, const ScaledRun* b, std::size_t runs, std::uint32_t sum) {
  constexpr int kTermFractionBits = 2 * (1 + 3); // Of two halves and two eighths.
  const Exact old = unpack(kF32, kF32.isFinite(sum) ? sum : 0);
  bool isNan = kF32.isNan(sum);
  int top = old.significand != 0 ? old.exponent + kF32.fractionBits : -2 * kUe8m0Bias;
  std::array<int, kMostRuns> terms{};
  for (std::size_t run = 0; run < runs; ++run) {
    isNan |= a[run].isNan || b[run].isNan;
    if ((a[run].nonzero & b[run].nonzero) == 0)
      continue;
    top = std::max(top, a[run].exponent + b[run].exponent);
    for (std::size_t i = 0; i < kRunLength; ++i)
      terms[run] += a[run].halves[i] * b[run].halves[i];
    terms[run] *= a[run].eighths * b[run].eighths;
  }
  if (isNan || kF32.isInfinite(sum))
    return isNan ? kF32.nan() : sum;

  const int unit = top - kNibbleAlignmentBits;
  const auto significand = static_cast<std::int64_t>(old.significand);
  std::int64_t total =
      significand == 0 ? 0 : shiftedTowardsZero(old.negative ? -significand : significand, old.exponent - unit);
  for (std::size_t run = 0; run < runs; ++run)
    if (terms[run] != 0)
      total += shiftedTowardsZero(terms[run], a[run].exponent + b[run].exponent - kTermFractionBits - unit);
  const auto magnitude = static_cast<std::uint64_t>(total < 0 ? -total : total);
  // As in the other sums, what overflows is infinite, and a zero is positive.
  if (magnitude != 0 && static_cast<int>(std::bit_width(magnitude)) + unit > kF32.bias() + 1)
    return kF32.sign(total < 0) | kF32.infinity();
  const Bits result = pack(kF32, {total < 0, unit, magnitude}, Rounding::Zero);
  return kF32.isZero(result) ? 0 : result;
}

} // namespace

void scaledNibbleSum(const TensorProduct& product, const BlockScales& scales, const std::uint32_t* a,
                     const std::uint32_t* b, std::uint32_t* accumulator) {
  const std::size_t runs = product.k / kRunLength;
  const std::vector<ScaledRun> rows = scaledRuns(product, scales, false, a);
  const std::vector<ScaledRun> columns = scaledRuns(product, scales, true, b);
  for (std::size_t row = 0; row < product.m; ++row)
    for (std::size_t column = 0; column < product.n; ++column, ++accumulator)
      *accumulator = addScaledRuns(&rows[row * runs], &columns[column * runs], runs, *accumulator);
}

} // namespace ptxi::numeric

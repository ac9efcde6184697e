#include "numeric/scaled_sum.h"

#include "numeric/host_float.h"
#include "numeric/narrow_float.h"
#include "numeric/soft_float.h"
#include "support/vectorised.h"

#include <llvm/ADT/SmallVector.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace ptxi::numeric {
namespace {

constexpr std::size_t kRunLength = 16;
constexpr std::size_t kMostRuns = 6;
constexpr int kNibbleAlignmentBits = 35;
/// So many rows of A, or columns of B, are decoded and summed at a time.
constexpr std::size_t kLines = 8;
/// No exponent that counts is lower.
constexpr int kLowestTop = -2 * kUe8m0Bias;

template <class T>
using OfLines = std::array<T, kLines>;

/// Sixteen elements of some rows of A or columns of B, with their scale factors.
struct ScaledRuns {
  /// A float holds any sum of sixteen of their products exactly.
  std::array<OfLines<float>, kRunLength> elements{};
  /// A bit for each element; none if the scale is zero.
  OfLines<std::uint32_t> nonzero{};
  /// The scale is `significand` * 2^`exponent`. The first may be a NaN.
  OfLines<float> significand{};
  OfLines<std::int32_t> exponent{};
};
using ScaledLines = std::array<ScaledRuns, kMostRuns>;

void decodeScale(std::uint32_t scale, bool isPowerOfTwo, float& significand, std::int32_t& exponent) {
  const Exact value = isPowerOfTwo ? Exact{} : unpack(kE4m3, kE4m3.magnitude(scale));
  significand = isPowerOfTwo ? 1 : static_cast<float>(value.significand) / (1 << kE4m3.fractionBits);
  exponent = isPowerOfTwo ? static_cast<int>(scale) - kUe8m0Bias : value.exponent + kE4m3.fractionBits;
  if (isPowerOfTwo ? scale == kUe8m0Nan : kE4m3.isNan(scale))
    significand = std::numeric_limits<float>::quiet_NaN();
}

/// A's rows or B's columns, from `first` on.
ScaledLines decodeLines(const TensorProduct& product, const BlockScales& scales, bool ofB, const std::uint32_t* codes,
                        std::size_t first) {
  static constexpr std::array<float, 16> kValues = {0, 0.5, 1, 1.5, 2, 3, 4, 6, 0, -0.5, -1, -1.5, -2, -3, -4, -6};
  const std::size_t runs = product.k / kRunLength;
  const std::size_t lineStep = ofB ? 1 : product.k;
  const std::size_t depthStep = ofB ? product.n : 1;
  const std::size_t count = std::min<std::size_t>(kLines, (ofB ? product.n : product.m) - first);
  const std::uint32_t* given = (ofB ? scales.ofB : scales.ofA) + first * scales.count;
  ScaledLines lines;
  for (std::size_t run = 0; run < runs; ++run) {
    ScaledRuns& decoded = lines[run];
    for (std::size_t line = 0; line < count; ++line) {
      decodeScale(given[line * scales.count + run * scales.count / runs], scales.arePowersOfTwo,
                  decoded.significand[line], decoded.exponent[line]);
      const std::uint32_t* code = codes + (first + line) * lineStep + run * kRunLength * depthStep;
      for (std::size_t i = 0; i < kRunLength; ++i)
        decoded.elements[i][line] = kValues[code[i * depthStep] % kValues.size()];
    }
    for (std::size_t i = 0; i < kRunLength; ++i)
      for (std::size_t line = 0; line < kLines; ++line)
        decoded.nonzero[line] |= std::uint32_t{decoded.elements[i][line] * decoded.significand[line] != 0} << i;
  }
  return lines;
}

double twoToThe(std::int32_t exponent) {
  return host::fromBits<double>(static_cast<Bits>(exponent + kF64.bias()) << kF64.fractionBits);
}

/// Rounds towards zero. As in the other sums, what overflows is infinite, and a zero is positive.
float narrowedSum(double sum) {
  const auto nearest = static_cast<float>(sum);
  const bool grew = (std::abs(nearest) > std::abs(sum)) & (std::abs(sum) < 0x1p128);
  return host::withGpuNan(host::fromBits<float>(host::toBits(nearest) - (grew ? 1 : 0)) + 0.0F);
}

/// Adds the products of one of the rows with all columns. The aligned terms have at most 46 bits, so that doubles add
/// them exactly.
void addRow(const ScaledLines& rows, std::size_t row, const ScaledLines& columns, std::size_t runs,
            OfLines<float>& sums) {
  OfLines<std::int32_t> top;
  for (std::size_t n = 0; n < kLines; ++n) {
    const auto biased = static_cast<std::int32_t>(host::toBits(sums[n]) >> kF32.fractionBits & 0xff);
    top[n] = sums[n] != 0 ? std::max(biased, 1) - kF32.bias() : kLowestTop;
  }
  for (std::size_t run = 0; run < runs; ++run)
    for (std::size_t n = 0; n < kLines; ++n) {
      const std::int32_t exponent = rows[run].exponent[row] + columns[run].exponent[n];
      top[n] = std::max(top[n], (rows[run].nonzero[row] & columns[run].nonzero[n]) != 0 ? exponent : kLowestTop);
    }
  OfLines<double> totals;
  for (std::size_t n = 0; n < kLines; ++n)
    totals[n] = std::trunc(sums[n] * twoToThe(kNibbleAlignmentBits - top[n]));
  for (std::size_t run = 0; run < runs; ++run) {
    const ScaledRuns& a = rows[run];
    const ScaledRuns& b = columns[run];
    OfLines<float> terms{};
    for (std::size_t i = 0; i < kRunLength; ++i)
#pragma GCC unroll 1
      for (std::size_t n = 0; n < kLines; ++n)
        terms[n] += a.elements[i][row] * b.elements[i][n];
    for (std::size_t n = 0; n < kLines; ++n)
      totals[n] += std::trunc(terms[n] * a.significand[row] * b.significand[n] *
                              twoToThe(a.exponent[row] + b.exponent[n] + kNibbleAlignmentBits - top[n]));
  }
  for (std::size_t n = 0; n < kLines; ++n)
    sums[n] = narrowedSum(totals[n] * twoToThe(top[n] - kNibbleAlignmentBits));
}

} // namespace

void scaledNibbleSum(const TensorProduct& product, const BlockScales& scales, const std::uint32_t* a,
                     const std::uint32_t* b, std::uint32_t* accumulator) {
  vectorised([&] {
    llvm::SmallVector<ScaledLines, 1> columns;
    for (std::size_t first = 0; first < product.n; first += kLines)
      columns.push_back(decodeLines(product, scales, true, b, first));
    for (std::size_t first = 0; first < product.m; first += kLines) {
      const ScaledLines rows = decodeLines(product, scales, false, a, first);
      for (std::size_t row = 0; row < kLines && first + row < product.m; ++row)
        for (std::size_t column = 0; column < product.n; column += kLines) {
          std::uint32_t* const cells = accumulator + (first + row) * product.n + column;
          const std::size_t bytes = std::min(kLines, product.n - column) * sizeof(float);
          OfLines<float> sums{};
          std::memcpy(sums.data(), cells, bytes);
          addRow(rows, row, columns[column / kLines], product.k / kRunLength, sums);
          std::memcpy(cells, sums.data(), bytes);
        }
    }
  });
}

} // namespace ptxi::numeric

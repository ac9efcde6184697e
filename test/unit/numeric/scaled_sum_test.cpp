#include "numeric/scaled_sum.h"

#include "corner_operands.h"
#include "numeric/narrow_float.h"
#include "numeric/soft_float.h"
#include "support/processor.h"

#include <gtest/gtest.h>

namespace ptxi::numeric {
namespace {

struct NibbleProduct {
  TensorProduct shape;
  unsigned scaleCount;
  bool powersOfTwo;
  std::vector<std::uint32_t> a, b, c, scalesOfA, scalesOfB;

  bool isNanScale(std::uint32_t code) const { return powersOfTwo ? code == kUe8m0Nan : kE4m3.isNan(code); }
  /// In eighths of a power of two.
  Exact scaleOf(std::uint32_t code) const {
    return powersOfTwo ? Exact{false, static_cast<int>(code) - kUe8m0Bias - 3, 8}
                       : unpack(kE4m3, kE4m3.magnitude(code));
  }

  /// The rule of scaled_sum.h in integers, for one cell.
  std::uint32_t expected(unsigned row, unsigned column) const {
    static constexpr int kHalves[] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};
    const std::uint32_t old = c[row * shape.n + column];
    std::vector<std::pair<std::int64_t, int>> terms;
    int top = -2 * kUe8m0Bias;
    if (kF32.isFinite(old) && !kF32.isZero(old)) {
      const Exact value = unpack(kF32, old);
      terms.emplace_back(static_cast<std::int64_t>(value.significand) * (value.negative ? -1 : 1), value.exponent);
      top = value.exponent + kF32.fractionBits;
    }
    for (unsigned start = 0; start < shape.k; start += 16) {
      const std::uint32_t ofA = scalesOfA[row * scaleCount + start * scaleCount / shape.k];
      const std::uint32_t ofB = scalesOfB[column * scaleCount + start * scaleCount / shape.k];
      if (isNanScale(ofA) || isNanScale(ofB))
        return kF32.nan();
      const auto scale = static_cast<std::int64_t>(scaleOf(ofA).significand * scaleOf(ofB).significand);
      const int exponent = scaleOf(ofA).exponent + scaleOf(ofB).exponent;
      std::int64_t sum = 0;
      for (unsigned k = start; k < start + 16; ++k) {
        const std::int64_t term = scale * kHalves[a[row * shape.k + k]] * kHalves[b[k * shape.n + column]];
        sum += term;
        top = term != 0 ? std::max(top, exponent + 6) : top;
      }
      if (sum != 0)
        terms.emplace_back(sum, exponent - 2);
    }
    if (!kF32.isFinite(old))
      return kF32.isNan(old) ? kF32.nan() : old;
    const int unit = top - 35;
    std::int64_t total = 0;
    for (const auto& [term, exponent] : terms)
      total += exponent >= unit ? term << (exponent - unit) : term / (std::int64_t{1} << std::min(unit - exponent, 62));
    const auto magnitude = static_cast<std::uint64_t>(std::abs(total));
    if (magnitude != 0 && static_cast<int>(std::bit_width(magnitude)) + unit > 128)
      return kF32.sign(total < 0) | kF32.infinity();
    const Bits result = pack(kF32, {total < 0, unit, magnitude}, Rounding::Zero);
    return kF32.isZero(result) ? 0 : result;
  }
};

NibbleProduct drawNibbleProduct(std::mt19937_64& random) {
  const auto below = [&](unsigned limit) { return static_cast<unsigned>(random() % limit); };
  const auto draw = [](std::size_t count, auto next) {
    std::vector<std::uint32_t> words(count);
    std::ranges::generate(words, next);
    return words;
  };
  const TensorProduct shape = {.m = 1 + below(17), .n = 1 + below(17), .k = 64 + 32 * below(2), .a = kE2m1, .b = kE2m1};
  const unsigned count = shape.k / (16 << below(2));
  const bool powersOfTwo = below(2) == 0;
  const unsigned sparseness = 1 << below(6);
  const unsigned spread = 1 << below(9);
  const unsigned lowest = below(257 - spread);
  const auto element = [&] { return below(sparseness) == 0 ? below(16) : 8 * below(2); };
  const auto scale = [&] { return lowest + below(spread); };
  return {shape,
          count,
          powersOfTwo,
          draw(std::size_t{shape.m} * shape.k, element),
          draw(std::size_t{shape.k} * shape.n, element),
          draw(std::size_t{shape.m} * shape.n, [&] { return below(4) == 0 ? 0 : cornerOperand(kF32, random); }),
          draw(std::size_t{shape.m} * count, scale),
          draw(std::size_t{shape.n} * count, scale)};
}

TEST(ScaledNibbleSum, FollowsTheDefinitionOnEveryProcessor) {
  for (const ProcessorLevel level : {ProcessorLevel::Baseline, ProcessorLevel::Avx2, ProcessorLevel::Avx512}) {
    limitProcessorLevel(level);
    std::mt19937_64 random(3);
    for (int round = 0; round < 600 && !HasFailure(); ++round) {
      const NibbleProduct product = drawNibbleProduct(random);
      std::vector<std::uint32_t> sums = product.c;
      scaledNibbleSum(product.shape,
                      {product.scaleCount, product.powersOfTwo, product.scalesOfA.data(), product.scalesOfB.data()},
                      product.a.data(), product.b.data(), sums.data());
      for (unsigned cell = 0; cell < sums.size(); ++cell)
        EXPECT_EQ(sums[cell], product.expected(cell / product.shape.n, cell % product.shape.n))
            << "round " << round << ", cell " << cell;
    }
  }
}

} // namespace
} // namespace ptxi::numeric

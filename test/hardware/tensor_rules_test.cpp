#include "numeric/tensor_sum.h"
#include "support/processor.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace ptxi::numeric {
namespace {

/// 1 plus sixteen products of 2^-25.
std::uint32_t onePlusTinyProducts(const TensorCore& core) {
  const std::vector<std::uint32_t> a(16, 0x0c00);
  const std::vector<std::uint32_t> b(16, 0x0800);
  std::uint32_t sum = kF32.one();
  tensorSum(core, {.k = 16}, a.data(), b.data(), &sum);
  return sum;
}

TEST(TensorRules, DecideWhichBitsSurvive) {
  EXPECT_EQ(onePlusTinyProducts({}), kF32.one() + 4);
  EXPECT_EQ(onePlusTinyProducts({.alignmentBits = 24}), kF32.one()); // Each product is cut off.
  EXPECT_EQ(onePlusTinyProducts({.blockSize = 2}), kF32.one());      // Each block's sum is.
}

TEST(TensorRules, GiveTheSameBitsWithAndWithoutAvx2) {
  const TensorProduct product{.m = 64, .n = 20, .k = 16};
  std::mt19937 random(1);
  std::vector<std::uint32_t> halves(std::size_t{product.m} * product.k);
  std::vector<std::uint32_t> tuned(std::size_t{product.m} * product.n);
  std::ranges::generate(halves, [&] { return random() & 0xffff; });
  std::ranges::generate(tuned, random);
  std::vector<std::uint32_t> baseline = tuned;

  const ProcessorLevel level = processorLevel();
  tensorSum({}, product, halves.data(), halves.data(), tuned.data());
  limitProcessorLevel(ProcessorLevel::Baseline);
  tensorSum({}, product, halves.data(), halves.data(), baseline.data());
  limitProcessorLevel(level);
  EXPECT_EQ(tuned, baseline);
}

} // namespace
} // namespace ptxi::numeric

#include "numeric/usual_approximate.h"

#include "numeric/approximate.h"

#include <gtest/gtest.h>

#include <cstdlib>

namespace ptxi::numeric::approx {
namespace {

/// Calls `check` with a sample of all words, and those around each power of two. PTXI_EXHAUSTIVE=1 asks for all.
template <class Check>
void sweep(Check check) {
  const std::uint64_t step = std::getenv("PTXI_EXHAUSTIVE") != nullptr ? 1 : 40009;
  for (std::uint64_t x = 0; x >> 32 == 0; x += step)
    check(static_cast<std::uint32_t>(x));
  for (std::uint32_t top = 0; top < 512; ++top)
    for (std::uint32_t near = -8; near != 8; ++near)
      check((top << kF32.fractionBits) + near);
}

template <class Usual, class General>
void expectSameBits(Usual quick, General general) {
  std::uint64_t taken = 0;
  std::optional<std::uint32_t> wrong;
  sweep([&](std::uint32_t x) {
    const std::uint32_t result = quick(x, usual::inTable);
    taken += result != usual::kUnusual ? 1 : 0;
    if (result != usual::kUnusual && (result != general(x, false) || result != general(x, true)))
      wrong = wrong.value_or(x);
  });
  EXPECT_EQ(wrong, std::nullopt);
  EXPECT_GT(taken, 40000);
}

TEST(UsualApproximations, Reciprocal) { expectSameBits(usual::reciprocal, reciprocal); }
TEST(UsualApproximations, Rsqrt) { expectSameBits(usual::rsqrt, rsqrt); }
TEST(UsualApproximations, SquareRoot) { expectSameBits(usual::squareRoot, squareRoot); }
TEST(UsualApproximations, Ex2) { expectSameBits(usual::ex2, ex2); }
TEST(UsualApproximations, Lg2) { expectSameBits(usual::lg2, lg2); }

TEST(UsualApproximations, Tanh) {
  expectSameBits(usual::tanh, [](std::uint32_t x, bool /*ftz*/) { return approx::tanh(x); });
}

TEST(UsualApproximations, SineAndCosine) {
  expectSameBits(usual::sine, [](std::uint32_t x, bool /*ftz*/) { return sine(x); });
  expectSameBits(usual::cosine, [](std::uint32_t x, bool /*ftz*/) { return cosine(x); });
}

TEST(UsualApproximations, Quotients) {
  // Any dividend, a zero, and one whose quotient is close to the smallest normal number.
  const auto dividend = [](std::uint32_t b) {
    return b % 5 == 0 ? b << 31 : b % 5 == 1 ? b - (126U << 23) : b * 2654435761U;
  };
  for (const auto general : {divide, divideFullRange})
    expectSameBits([&](std::uint32_t b, auto find) { return usual::divide(dividend(b), b, find); },
                   [&](std::uint32_t b, bool ftz) { return general(dividend(b), b, ftz); });
}

} // namespace
} // namespace ptxi::numeric::approx

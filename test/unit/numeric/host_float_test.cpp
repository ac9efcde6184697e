#include "numeric/host_float.h"

#include "corner_operands.h"

#include <gtest/gtest.h>

namespace ptxi::numeric {
namespace {

using host::fromBits;
using host::toBits;

/// Calls `check` on many triples, in some of which the third cancels the product of the first two.
template <class Check>
void forCornerTriples(Format format, Check check) {
  std::mt19937_64 random(2);
  for (int i = 0; i < 30000 && !testing::Test::HasFailure(); ++i) {
    const Bits a = cornerOperand(format, random);
    const Bits b = cornerOperand(format, random);
    const Bits c = i % 7 == 0 ? gpu::multiply(format, a, b) ^ format.signBit() : cornerOperand(format, random);
    check(a, b, c);
    EXPECT_FALSE(testing::Test::HasFailure()) << std::hex << "on " << a << ", " << b << ", " << c;
  }
}

template <class T, Rounding Direction>
void expectSameWholeNumber(Bits x) {
  constexpr Format kFormat = host::kFormatOf<T>;
  EXPECT_EQ(toBits(host::roundToIntegral<T, Direction>(fromBits<T>(x))),
            gpu::convert(kFormat, kFormat, x, {.rounding = Direction, .integral = true}));
}

template <class T>
void expectSameArithmetic(Bits a, Bits b, Bits c) {
  constexpr Format kFormat = host::kFormatOf<T>;
  const T x = fromBits<T>(a);
  const T y = fromBits<T>(b);
  const T z = fromBits<T>(c);
  EXPECT_EQ(toBits(host::add(x, y)), gpu::add(kFormat, a, b));
  EXPECT_EQ(toBits(host::subtract(x, y)), gpu::subtract(kFormat, a, b));
  EXPECT_EQ(toBits(host::multiply(x, y)), gpu::multiply(kFormat, a, b));
  EXPECT_EQ(toBits(host::divide(x, y)), gpu::divide(kFormat, a, b));
  EXPECT_EQ(toBits(host::minimum(x, y)), gpu::minimum(kFormat, a, b));
  EXPECT_EQ(toBits(host::maximum(x, y)), gpu::maximum(kFormat, a, b));
  EXPECT_EQ(toBits(host::squareRoot(x)), gpu::squareRoot(kFormat, a));
  EXPECT_EQ(toBits(host::fusedMultiplyAdd(x, y, z)), gpu::fusedMultiplyAdd(kFormat, a, b, c));
  EXPECT_EQ(toBits(host::emulatedMultiplyAdd(x, y, z)), gpu::fusedMultiplyAdd(kFormat, a, b, c));
  EXPECT_EQ(host::truncate<std::int32_t>(x),
            static_cast<std::int64_t>(gpu::toInteger(kFormat, a, 32, true, {Rounding::Zero})));
  EXPECT_EQ(host::truncate<std::uint32_t>(x), gpu::toInteger(kFormat, a, 32, false, {Rounding::Zero}));
  EXPECT_EQ(host::truncate<std::int64_t>(x),
            static_cast<std::int64_t>(gpu::toInteger(kFormat, a, 64, true, {Rounding::Zero})));
  EXPECT_EQ(host::truncate<std::uint64_t>(x), gpu::toInteger(kFormat, a, 64, false, {Rounding::Zero}));
  expectSameWholeNumber<T, Rounding::Nearest>(a);
  expectSameWholeNumber<T, Rounding::Zero>(a);
  expectSameWholeNumber<T, Rounding::Down>(a);
  expectSameWholeNumber<T, Rounding::Up>(a);
}

template <class Element>
void expectSameMultiplyAdd(Format format) {
  forCornerTriples(format, [&](Bits a, Bits b, Bits c) {
    EXPECT_EQ(Element::narrow(Element::multiplyAdd(Element::widen(a), Element::widen(b), Element::widen(c))),
              gpu::fusedMultiplyAdd(format, a, b, c));
    EXPECT_EQ(Element::narrow(Element::widen(a) * Element::widen(b)), gpu::multiply(format, a, b));
  });
}

TEST(HostFloat, SinglesAgreeWithSoftFloat) {
  forCornerTriples(kF32, [](Bits a, Bits b, Bits c) {
    expectSameArithmetic<float>(a, b, c);
    const auto x = fromBits<float>(a);
    EXPECT_EQ(toBits(host::multiplyAddTowardZero(x, fromBits<float>(b), fromBits<float>(c))),
              gpu::fusedMultiplyAdd(kF32, a, b, c, {Rounding::Zero}));
    EXPECT_EQ(toBits(host::multiplyAddDown(x, fromBits<float>(b), fromBits<float>(c))),
              gpu::fusedMultiplyAdd(kF32, a, b, c, {Rounding::Down}));
    EXPECT_EQ(toBits(host::saturate(x)), gpu::convert(kF32, kF32, a, {.sat = true}));
    EXPECT_EQ(host::Half::narrow(x), gpu::convert(kF16, kF32, a));
    EXPECT_EQ(host::BrainFloat::narrow(x), gpu::convert(kBf16, kF32, a));
  });
}

TEST(HostFloat, DirectedSumsAreFlushedAsInSoftFloat) {
  const auto check = [](Bits a, Bits b, Bits c) {
    const auto flushed = [](Bits x) { return host::flush(fromBits<float>(x)); };
    EXPECT_EQ(toBits(host::multiplyAddDown<true>(fromBits<float>(a), fromBits<float>(b), fromBits<float>(c))),
              gpu::fusedMultiplyAdd(kF32, a, b, c, {.rounding = Rounding::Down, .ftz = true}));
    EXPECT_EQ(toBits(host::flush(host::multiplyAddTowardZero(flushed(a), flushed(b), flushed(c)))),
              gpu::fusedMultiplyAdd(kF32, a, b, c, {.rounding = Rounding::Zero, .ftz = true}));
  };
  forCornerTriples(kF32, check);
  // Sums that differ from the smallest normal number by eighths of its last bit.
  for (int eighths = -16; eighths <= 16; ++eighths)
    for (const Bits sign : {Bits{0}, kF32.signBit()})
      check(toBits(static_cast<float>(eighths) * 0x1p-76F), toBits(0x1p-76F), sign | kF32.minNormal());
}

TEST(HostFloat, DoublesAgreeWithSoftFloat) { forCornerTriples(kF64, expectSameArithmetic<double>); }

TEST(HostFloat, HalvesAgreeWithSoftFloat) {
  expectSameMultiplyAdd<host::Half>(kF16);
  expectSameMultiplyAdd<host::BrainFloat>(kBf16);
  for (std::uint32_t x = 0; x <= 0xffff; ++x)
    ASSERT_EQ(toBits(host::withGpuNan(host::Half::widen(x))), gpu::convert(kF32, kF16, x)) << x;
}

} // namespace
} // namespace ptxi::numeric

#include "numeric/host_small_float.h"

#include "corner_operands.h"

#include <gtest/gtest.h>

namespace ptxi::numeric {
namespace {

constexpr Format kSmallFormats[] = {kF16, kBf16, kE4m3, kE5m2, kE2m1, kE2m3, kE3m2};
/// Above the element, which must not matter.
constexpr std::uint32_t kGarbage = 0xa5a50000;

TEST(HostSmallFloat, WidensEveryNumber) {
  for (const Format format : kSmallFormats)
    for (std::uint32_t x = 0; x < 1U << format.width(); ++x) {
      const float wide = host::SmallFormat(format).widen(x | kGarbage);
      ASSERT_EQ(host::toBits(host::withGpuNan(wide)), format.isNan(x) ? kF32.nan() : gpu::convert(kF32, format, x))
          << x;
    }
}

TEST(HostSmallFloat, NarrowsAroundTies) {
  for (const Format format : kSmallFormats)
    for (const FloatMode mode : {FloatMode{}, {.sat = true}, {.satfinite = true}, {.relu = true, .satfinite = true}}) {
      if (format.width() < 16 && !mode.satfinite)
        continue;
      // All ties of f16 are multiples of 2^12, and those of the others of 2^15.
      for (std::uint64_t tie = 0; tie < std::uint64_t{1} << 32; tie += format == kF16 ? 7 << 12 : 1 << 15)
        for (auto x = static_cast<std::uint32_t>(tie - 1); x != tie + 2; ++x)
          ASSERT_EQ(host::SmallFormat(format).narrow(host::fromBits<float>(x), mode),
                    gpu::convert(format, kF32, x, mode))
              << std::hex << x;
    }
}

TEST(HostSmallFloat, ChangesSignsAndPicksExtremes) {
  std::mt19937_64 random(3);
  for (const Format format : {kF16, kBf16})
    for (int i = 0; i < 30000; ++i) {
      const host::SmallFormat small(format);
      const FloatMode mode = {.ftz = (i & 1) != 0, .nan = (i & 2) != 0, .xorsignAbs = (i & 4) != 0};
      const auto a = static_cast<std::uint32_t>(cornerOperand(format, random));
      const auto b = static_cast<std::uint32_t>(cornerOperand(format, random));
      ASSERT_EQ(small.absolute(a | kGarbage, mode), gpu::absolute(format, a, mode)) << a;
      ASSERT_EQ(small.negate(a | kGarbage, mode), gpu::negate(format, a, mode)) << a;
      ASSERT_EQ(small.extremum(false, a | kGarbage, b, mode), gpu::minimum(format, a, b, mode)) << a << ", " << b;
      ASSERT_EQ(small.extremum(true, a, b | kGarbage, mode), gpu::maximum(format, a, b, mode)) << a << ", " << b;
    }
}

} // namespace
} // namespace ptxi::numeric

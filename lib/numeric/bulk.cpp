#include "numeric/bulk.h"

#include "support/vectorised.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>

namespace ptxi::numeric {
namespace {

/// Rounds as a cast does, but with no branch on the top bit.
inline double doubleOf(std::uint64_t word) {
  const double high = std::bit_cast<double>(std::bit_cast<Bits>(0x1p84) | word >> 32) - (0x1p84 + 0x1p52);
  return high + std::bit_cast<double>(std::bit_cast<Bits>(0x1p52) | (word & 0xffffffff));
}

inline void roundEach(Format format, double unit, std::span<std::uint64_t> words) {
  if (format == kF64) {
    for (std::uint64_t& word : words)
      word = std::bit_cast<Bits>(doubleOf(word) * unit);
    return;
  }
  const unsigned cut = kF64.fractionBits - format.fractionBits;
  const auto rebias = static_cast<Bits>(kF64.bias() - format.bias()) << kF64.fractionBits;
  const auto minNormal = static_cast<std::int64_t>(rebias + kF64.minNormal());
  const auto most = static_cast<std::int64_t>(format.infinity());
  // Its last bit is worth the smallest subnormal, so adding it rounds to those.
  const double anchor = std::ldexp(1.0, format.minExponent() + static_cast<int>(cut));
  for (std::uint64_t& word : words) {
    const double value = doubleOf(word) * unit;
    const auto bits = std::bit_cast<Bits>(value);
    const Bits normal = (bits - rebias + (Bits{1} << (cut - 1)) - 1 + (bits >> cut & 1)) >> cut;
    const Bits subnormal = std::bit_cast<Bits>(value + anchor) - std::bit_cast<Bits>(anchor);
    const Bits isSmall = static_cast<std::int64_t>(bits) < minNormal ? ~Bits{0} : 0;
    word = std::min(static_cast<std::int64_t>((subnormal & isSmall) | (normal & ~isSmall)), most);
  }
}

} // namespace

void drawAll(std::mt19937_64& engine, std::span<std::uint64_t> words) {
  vectorised([&engine, words] { std::ranges::generate(words, std::ref(engine)); });
}

void roundAll(Format format, double unit, std::span<std::uint64_t> words) {
  vectorised([=] { roundEach(format, unit, words); });
}

} // namespace ptxi::numeric

#pragma once

#include <cstdint>

namespace ptxi::machine {

/// What the 64 bits of an mbarrier hold, laid out as on an H200. Each count is stored negated, and counts up to zero.
struct MbarrierFields {
  static constexpr std::uint32_t kCountMask = (1U << 20) - 1;

  std::uint32_t expected = 0;
  std::uint32_t pending = 0;
  std::int64_t bytes = 0;
  bool parity = false;

  static constexpr MbarrierFields decode(std::uint64_t state) {
    return {static_cast<std::uint32_t>(-(state >> kExpectedShift) & kCountMask),
            static_cast<std::uint32_t>(-(state >> kPendingShift) & kCountMask),
            -(static_cast<std::int64_t>(state << (64 - kBytesShift - kBytesWidth)) >> (64 - kBytesWidth)),
            state >> kParityShift != 0};
  }

  constexpr std::uint64_t encode() const {
    const auto negated = [](std::uint64_t count, std::uint64_t mask) { return -count & mask; };
    return negated(expected, kCountMask) << kExpectedShift | negated(bytes, (1U << kBytesWidth) - 1) << kBytesShift |
           negated(pending, kCountMask) << kPendingShift | std::uint64_t{parity} << kParityShift;
  }

private:
  static constexpr unsigned kExpectedShift = 1;
  static constexpr unsigned kBytesShift = 21;
  static constexpr unsigned kBytesWidth = 21;
  static constexpr unsigned kPendingShift = 43;
  static constexpr unsigned kParityShift = 63;
};

} // namespace ptxi::machine

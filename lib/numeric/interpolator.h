#pragma once

// The GPU's special function unit evaluates every function as a piecewise quadratic in fixed point. Oberman and Siu
// describe the design in "A High-Performance Area-Efficient Multifunction Interpolator"; the widths and coefficients
// here were recovered from an H100 by `ptxi-hardware fit` (test/hardware).

#include <array>
#include <cstdint>
#include <span>

namespace ptxi::numeric {

/// The bits of a position within a segment.
inline constexpr unsigned kOffsetBits = 17;
/// The fraction bits of an interpolated value.
inline constexpr unsigned kSumFractionBits = 41;
/// The lowest bits of that, which a segment's constant term does not reach.
inline constexpr unsigned kBiasBits = 15;
/// A logarithm has no bits below 2^-36.
inline constexpr unsigned kLogarithmLostBits = 5;

/// A quarter of truncatedSquare, from a quarter of the offset. It needs only 16 bits.
constexpr std::uint16_t quarterSquare(std::uint16_t quarter) {
  const std::uint16_t high = quarter >> 7;
  std::uint16_t square = static_cast<std::uint16_t>(high * high) >> 1;
#pragma GCC unroll 7
  for (unsigned bit = 0; bit < 7; ++bit)
    square += static_cast<std::int16_t>(quarter << (15 - bit)) >> 15 & quarter >> (14 - bit);
  return square;
}

/// The square of an offset, on the offset's own scale. The squarer leaves out all partial products below 2^-15.
constexpr std::int32_t truncatedSquare(std::uint32_t offset) { return quarterSquare(offset >> 2) << 2; }

struct Segment {
  std::int32_t constant;  ///< In units of 2^-26.
  std::int32_t linear;    ///< In units of 2^-24, for the segment's whole width.
  std::int32_t quadratic; ///< Likewise.

  constexpr bool operator==(const Segment&) const = default;
};

/// A sum as `high` * 2^kBiasBits + `low`. `Words` is an integer of 32 bits, or a vector of them.
template <class Words>
struct SplitSumOf {
  Words high;
  Words low;
};
using SplitSum = SplitSumOf<std::int32_t>;

/// `rest` is the quadratic term with the bias.
template <class Words>
[[gnu::always_inline]] constexpr SplitSumOf<Words> splitSum(const Words& constant, const Words& linear,
                                                            const Words& offset, const Words& rest) {
  constexpr int kLowBits = 9;
  const Words low = rest + linear * (offset & ((1 << kLowBits) - 1));
  const Words middle = linear * (offset >> kLowBits) + (low >> kLowBits);
  return {constant + (middle >> (kBiasBits - kLowBits)),
          (middle & ((1 << (kBiasBits - kLowBits)) - 1)) << kLowBits | (low & ((1 << kLowBits) - 1))};
}

/// The same where the quadratic term would overflow, as in tanh.
[[gnu::always_inline]] constexpr SplitSum splitSteepSum(const Segment& segment, std::int32_t offset,
                                                        std::int32_t square, std::int32_t bias) {
  constexpr int kLowBits = 9;
  constexpr int kCarryShift = kBiasBits - kLowBits;
  const std::int32_t upper = segment.quadratic * (square >> kLowBits);
  return splitSum(segment.constant + (upper >> kCarryShift), segment.linear, offset,
                  bias + segment.quadratic * (square & ((1 << kLowBits) - 1)) +
                      ((upper & ((1 << kCarryShift) - 1)) << kLowBits));
}

/// One function's table.
struct Interpolator {
  std::span<const Segment> segments;
  /// Added to every sum, which is then truncated.
  std::int32_t bias;

  /// The value at a position whose low kOffsetBits are the offset, and whose other bits choose the segment.
  constexpr std::int64_t operator()(std::uint32_t position) const {
    const Segment& segment = segments[position >> kOffsetBits];
    const std::uint32_t offset = position & ((1U << kOffsetBits) - 1);
    return (std::int64_t{segment.constant} << kBiasBits) + bias + segment.linear * std::int64_t{offset} +
           segment.quadratic * std::int64_t{truncatedSquare(offset)};
  }

  /// The same in 32 bits, which suits vector instructions.
  constexpr SplitSum split(std::uint32_t position) const {
    const Segment segment = segments[static_cast<std::int32_t>(position >> kOffsetBits)];
    const auto offset = static_cast<std::int32_t>(position & ((1U << kOffsetBits) - 1));
    return splitSteepSum(segment, offset, truncatedSquare(offset), bias);
  }
};

extern const Interpolator kReciprocalTable; ///< 1/x on [1, 2), in 128 segments.
extern const Interpolator kRsqrtTable;      ///< 1/√x on [1, 2) and [2, 4), in 64 segments each.
extern const Interpolator kSqrtTable;       ///< √x, likewise.
extern const Interpolator kEx2Table;        ///< 2^x on [0, 1), in 64 segments.
extern const Interpolator kLg2Table;        ///< log2 x on [1, 2), in 64 segments.
extern const Interpolator kSineTable;       ///< A quarter turn, in 64 segments.
extern const Interpolator kTanhTable;       ///< tanh x on [2^-8, 8), divided as kTanhSegmentBits says.

/// As an f32.
inline constexpr std::uint32_t kTurnsPerRadian = 0x3e22f983;

inline constexpr int kTanhMinExponent = -8;
/// For each binade from 2^kTanhMinExponent on, how many fraction bits choose the segment.
inline constexpr std::uint8_t kTanhSegmentBits[] = {0, 0, 0, 1, 1, 2, 2, 2, 3, 4, 3};
/// For each of those binades, its first segment.
inline constexpr auto kTanhFirstSegments = [] {
  std::array<std::uint32_t, std::size(kTanhSegmentBits)> first{};
  for (std::size_t i = 1; i < first.size(); ++i)
    first[i] = first[i - 1] + (1U << kTanhSegmentBits[i - 1]);
  return first;
}();

} // namespace ptxi::numeric

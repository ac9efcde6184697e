#pragma once

#include <cstdint>

namespace ptxi::numeric {

/// A number's encoding, in the low bits.
using Bits = std::uint64_t;

/// A binary floating-point format: a sign, a biased exponent and a fraction.
struct Format {
  std::uint8_t exponentBits;
  std::uint8_t fractionBits;
  /// Without infinities the top exponent holds ordinary numbers, and only the pattern of all ones is a NaN.
  bool hasInfinity = true;
  /// Without that NaN either, `nan()` and `infinity()` are the largest number, to which conversions saturate.
  bool hasNan = true;

  constexpr bool operator==(const Format&) const = default;

  constexpr unsigned width() const { return 1U + exponentBits + fractionBits; }
  constexpr int bias() const { return (1 << (exponentBits - 1)) - 1; }
  /// The exponent of the smallest normal number.
  constexpr int minExponent() const { return 1 - bias(); }

  constexpr Bits signBit() const { return Bits{1} << (width() - 1); }
  constexpr Bits sign(bool negative) const { return negative ? signBit() : 0; }
  constexpr Bits minNormal() const { return Bits{1} << fractionBits; }
  constexpr Bits quietBit() const { return minNormal() >> 1; }
  constexpr Bits one() const { return static_cast<Bits>(bias()) << fractionBits; }
  /// What the GPU calls the canonical NaN: every bit set but the sign.
  constexpr Bits nan() const { return signBit() - 1; }
  /// The NaN, in a format without infinities.
  constexpr Bits infinity() const { return hasInfinity ? signBit() - minNormal() : nan(); }
  constexpr Bits maxFinite() const { return hasNan ? infinity() - 1 : nan(); }

  constexpr Bits magnitude(Bits x) const { return x & (signBit() - 1); }
  constexpr bool isNegative(Bits x) const { return (x & signBit()) != 0; }
  constexpr bool isZero(Bits x) const { return magnitude(x) == 0; }
  constexpr bool isSubnormal(Bits x) const { return !isZero(x) && magnitude(x) < minNormal(); }
  constexpr bool isFinite(Bits x) const { return magnitude(x) <= maxFinite(); }
  constexpr bool isInfinite(Bits x) const { return hasInfinity && magnitude(x) == infinity(); }
  constexpr bool isNan(Bits x) const { return !isFinite(x) && !isInfinite(x); }

  /// `.ftz`: a subnormal becomes the zero of its sign.
  constexpr Bits flush(Bits x) const { return isSubnormal(x) ? x & signBit() : x; }
};

inline constexpr Format kE2m1{2, 1, false, false};
inline constexpr Format kE2m3{2, 3, false, false};
inline constexpr Format kE3m2{3, 2, false, false};
inline constexpr Format kE4m3{4, 3, false};
inline constexpr Format kE5m2{5, 2};
inline constexpr Format kF16{5, 10};
inline constexpr Format kBf16{8, 7};
inline constexpr Format kF32{8, 23};
inline constexpr Format kF64{11, 52};
/// Its 19 bits. A register holds them `kTf32Shift` places up, where an f32 has them.
inline constexpr Format kTf32{8, 10};
inline constexpr unsigned kTf32Shift = kF32.fractionBits - kTf32.fractionBits;

enum class Rounding : std::uint8_t {
  Nearest,     ///< `.rn`: ties go to the even neighbour.
  Zero,        ///< `.rz`
  Down,        ///< `.rm`
  Up,          ///< `.rp`
  NearestAway, ///< `.rna`: ties go away from zero.
};

} // namespace ptxi::numeric

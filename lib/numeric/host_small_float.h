#pragma once

// gpu_float.h for formats of at most 16 bits, in the manner of host_float.h. Formats and modes are the same in all
// lanes, so they may be variables. Each function reads only the low bits of a word.

#include "numeric/host_float.h"

#include <algorithm>

namespace ptxi::numeric::host {

class SmallFormat {
public:
  explicit SmallFormat(Format format)
      : shift_(kF32.fractionBits - format.fractionBits), signShift_(kF32.width() - format.width()),
        sign_(format.signBit()), nan_(format.nan()), one_(format.one()), infinity_(format.infinity()),
        maxFinite_(format.maxFinite()), maxNumber_(format.hasInfinity ? infinity_ : maxFinite_),
        minNormal_(format.minNormal()), rebias_((kF32.bias() - format.bias()) << kF32.fractionBits) {}

  /// A NaN stays a NaN, but not the GPU's.
  float widen(std::uint32_t x) const {
    const std::int32_t magnitude = magnitudeOf(x);
    const std::uint32_t normal = (magnitude << shift_) + rebias_;
    const float subnormal = fromBits<float>(normal + kF32.minNormal()) - smallestNormal();
    const std::uint32_t finite = choose(magnitude < minNormal_, toBits(subnormal), normal);
    const std::uint32_t beyond = choose(magnitude > maxNumber_, kF32.nan(), kF32.infinity());
    return fromBits<float>(choose(magnitude > maxFinite_, beyond, finite) | (x & sign_) << signShift_);
  }

  /// Rounds to nearest, and applies `.satfinite`, `.sat` and `.relu`.
  std::uint32_t narrow(float x, FloatMode mode = {}) const {
    const float magnitude = std::abs(x);
    const std::uint32_t bits = toBits(magnitude);
    const std::uint32_t normal = (bits - rebias_ + ((1U << (shift_ - 1)) - 1) + (bits >> shift_ & 1)) >> shift_;
    // The last bit of this float is worth that of a subnormal.
    const std::uint32_t coarse = toBits(smallestNormal()) + (shift_ << kF32.fractionBits);
    const std::uint32_t subnormal = toBits(magnitude + fromBits<float>(coarse)) - coarse;
    const std::uint32_t finite = choose(magnitude < smallestNormal(), subnormal, normal);
    const std::uint32_t number = std::min(finite, choose(mode.satfinite, maxFinite_, infinity_));
    const std::uint32_t withSign = number | (toBits(x) >> signShift_ & sign_);
    const std::uint32_t positive = std::min(number, choose(mode.sat, one_, nan_));
    const std::uint32_t clamped = choose(withSign == number, positive, choose(mode.sat | mode.relu, 0, withSign));
    return choose(std::isnan(x), choose(mode.sat, 0, nan_), clamped);
  }

  std::uint32_t absolute(std::uint32_t x, FloatMode mode) const { return unlessNan(x, flushed(x, mode) & nan_); }
  std::uint32_t negate(std::uint32_t x, FloatMode mode) const { return unlessNan(x, flushed(x, mode) ^ sign_); }

  std::uint32_t extremum(bool greater, std::uint32_t a, std::uint32_t b, FloatMode mode) const {
    const std::uint32_t kept = choose(mode.xorsignAbs, nan_, nan_ | sign_);
    const std::uint32_t sign = (a ^ b) & sign_ & ~kept;
    const std::uint32_t nanA = where(isNan(a));
    const std::uint32_t nanB = where(isNan(b));
    const std::uint32_t takesA = nanB | (~nanA & ~(where(rankOf(a & kept) > rankOf(b & kept)) ^ where(greater)));
    const std::uint32_t givesNan = (nanA & nanB) | (where(mode.nan) & (nanA | nanB));
    return choose(givesNan != 0, nan_, sign | flushed(choose(takesA != 0, a, b) & kept, mode));
  }

private:
  // With `?:`, compilers would make branches of the choices that are the same in all lanes.
  static std::uint32_t where(bool condition) { return 0U - condition; }
  static std::uint32_t choose(bool first, std::uint32_t a, std::uint32_t b) { return b ^ ((a ^ b) & where(first)); }

  float smallestNormal() const { return fromBits<float>(rebias_ + kF32.minNormal()); }
  std::int32_t magnitudeOf(std::uint32_t x) const { return static_cast<std::int32_t>(x & nan_); }
  bool isNan(std::uint32_t x) const { return magnitudeOf(x) > maxNumber_; }
  std::uint32_t unlessNan(std::uint32_t x, std::uint32_t result) const { return choose(isNan(x), nan_, result); }
  /// -0 is less than 0.
  std::int32_t rankOf(std::uint32_t x) const {
    return magnitudeOf(x) ^ static_cast<std::int32_t>(where((x & sign_) != 0));
  }
  std::uint32_t flushed(std::uint32_t x, FloatMode mode) const {
    return x & (sign_ | (nan_ & ~(where(mode.ftz) & where(magnitudeOf(x) < minNormal_))));
  }

  std::uint32_t shift_;
  std::uint32_t signShift_;
  std::uint32_t sign_;
  std::uint32_t nan_;
  std::uint32_t one_;
  std::int32_t infinity_;
  std::int32_t maxFinite_;
  /// The largest magnitude that is no NaN.
  std::int32_t maxNumber_;
  std::int32_t minNormal_;
  std::uint32_t rebias_;
};

} // namespace ptxi::numeric::host

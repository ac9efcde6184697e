#include "numeric/texel_filter.h"

#include "numeric/format.h"
#include "support/vectorised.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace ptxi::numeric {
namespace {

using Texels = std::span<const WeightedChannel>;

/// Zero in the lanes that the texel is not for.
LaneWords only(const LaneWords& words, LaneMask lanes) {
  LaneWords kept;
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    kept[lane] = words[lane] & -(lanes >> lane & 1);
  return kept;
}

/// Normalised integers are filtered to 16 bits.
LaneWords filterIntegers(const TexelFormat format, Texels texels) {
  std::array<std::int32_t, kWarpSize> sums{};
  for (const WeightedChannel& texel : texels) {
    const LaneWords weights = only(texel.weights, texel.lanes);
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      sums[lane] += format.integerOf(texel.stored[lane]) * static_cast<std::int32_t>(weights[lane]);
  }
  const bool signedBytes = format.bits == 8 && format.kind == TexelFormat::Kind::Signed;
  const TexelFormat wide = {format.kind, 16};
  LaneWords results;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    const std::int32_t sum = sums[lane];
    results[lane] = wide.fractionOf(signedBytes ? sum + (((sum >> 4) * 257 + 1024) >> 11) // Nearly sum * 128 / 127.
                                                : (sum * (format.bits == 8 ? 257 : 1) + 128) >> 8);
  }
  return results;
}

double powerOfTwo(std::int64_t exponent) { return std::bit_cast<double>((exponent + kF64.bias()) << 52); }

/// Adds up floats in fixed point. The sums are whole numbers of about 40 bits, so a double holds them exactly.
class FloatFilter {
public:
  FloatFilter(const TexelFormat& format, unsigned channel)
      : format_(format), channel_(channel), precision_(format.bits == 32 ? kF32 : kF16),
        keptBits_(format.isSrgb(channel) ? kSrgbBits : precision_.fractionBits + kGuardBits) {
    exponents_.fill(kEmpty);
  }

  /// Each texel of a pass keeps `keptBits_` below the largest exponent among them.
  void add(Texels texels, unsigned pass) {
    Exponents top;
    top.fill(kEmpty);
    for (const WeightedChannel& texel : texels)
      if (texel.pass == pass)
        raise(top, texel);
    Sums sums{};
    for (const WeightedChannel& texel : texels)
      if (texel.pass == pass)
        accumulate(sums, top, texel);
    // Between passes the exponent is a multiple of four, and the sum loses what falls below its width.
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      const int exponent = std::max(exponents_[lane], (top[lane] + kSlackBits) & ~kSlackBits);
      totals_[lane] = std::floor(totals_[lane] * powerOfTwo(exponents_[lane] - exponent)) +
                      std::floor(sums[lane] * powerOfTwo(kSlackBits + top[lane] - exponent));
      exponents_[lane] = exponent;
    }
  }

  LaneWords results() const {
    const std::uint32_t nan = precision_ == kF32 ? kF32.nan() : widenChannel({TexelFormat::Kind::Float, 16}, 0, 0x7fff);
    LaneWords results;
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      const std::uint32_t bits = std::bit_cast<std::uint32_t>(rounded(lane));
      const std::uint32_t flushed = bits & ((bits & kInfinity) != 0 ? ~0U : kSign);
      const std::uint32_t seen = seen_[lane];
      std::uint32_t result = (bits & ~kSign) != 0 || totals_[lane] != 0 ? flushed : ~seen & kSign;
      result = (seen & kPositiveInfinity) != 0 ? kInfinity : result;
      result = (seen & kNegativeInfinity) != 0 ? kInfinity | kSign : result;
      results[lane] = (seen & kNan) == kNan ? nan : result;
    }
    return results;
  }

private:
  using Exponents = std::array<std::int32_t, kWarpSize>;
  using Sums = std::array<double, kWarpSize>;

  static constexpr int kEmpty = -300;
  static constexpr int kGuardBits = 4;
  static constexpr int kSrgbBits = 7;
  static constexpr int kWeightBits = 8;
  static constexpr int kSlackBits = 3;
  static constexpr std::uint32_t kSign = kF32.signBit();
  static constexpr std::uint32_t kInfinity = kF32.infinity();
  // What a lane has seen. The sign bit stands for any positive number.
  static constexpr std::uint32_t kPositiveInfinity = 1;
  static constexpr std::uint32_t kNegativeInfinity = 2;
  static constexpr std::uint32_t kNan = kPositiveInfinity | kNegativeInfinity;

  static int exponentOf(std::uint32_t x) {
    return static_cast<int>((x & kInfinity) >> kF32.fractionBits) - kF32.bias();
  }
  /// A subnormal f32 counts as zero. A subnormal f16 does not, since it is normal once it is widened.
  static bool isOrdinary(std::uint32_t x) { return static_cast<unsigned>(exponentOf(x) + 126) < 254; }

  static std::uint32_t kindOf(std::uint32_t x) {
    const std::uint32_t infinity = (x & kSign) != 0 ? kNegativeInfinity : kPositiveInfinity;
    return (~x & kSign) | ((x & ~kSign) > kInfinity ? kNan : 0) | ((x & ~kSign) == kInfinity ? infinity : 0);
  }

  void raise(Exponents& top, const WeightedChannel& texel) const {
    const LaneWords weights = only(texel.weights, texel.lanes);
    LaneWords stored = texel.stored;
    // Eight neighbouring entries of the sRGB table share the exponent of the last.
    const std::uint32_t neighbours = format_.isSrgb(channel_) ? 7 : 0;
    for (std::uint32_t& each : stored)
      each |= neighbours;
    const LaneWords values = widenChannels(format_, channel_, stored);
    const int lowest = precision_.minExponent();
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      const int exponent = isOrdinary(values[lane]) ? std::max(exponentOf(values[lane]), lowest) : kEmpty;
      top[lane] = std::max(top[lane], weights[lane] != 0 ? exponent : int{kEmpty});
    }
  }

  void accumulate(Sums& sums, const Exponents& top, const WeightedChannel& texel) {
    const LaneWords weights = only(texel.weights, texel.lanes);
    const LaneWords values = widenChannels(format_, channel_, texel.stored);
    const int dropped = kF32.fractionBits + kGuardBits - keptBits_;
    const LaneMask lanes = texel.lanes;
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      const std::uint32_t x = values[lane];
      seen_[lane] |= kindOf(x) & -(lanes >> lane & 1);
      const std::int32_t significand = isOrdinary(x) ? static_cast<std::int32_t>(x & 0x7fffff) | 0x800000 : 0;
      const std::int32_t kept = significand << kGuardBits >> std::clamp(dropped + top[lane] - exponentOf(x), 0, 31);
      sums[lane] += static_cast<double>((x & kSign) != 0 ? -kept : kept) * static_cast<std::int32_t>(weights[lane]);
    }
  }

  /// To the texels' precision, with ties away from zero.
  float rounded(unsigned lane) const {
    const double exact = totals_[lane] * powerOfTwo(exponents_[lane] - keptBits_ - kWeightBits - kSlackBits);
    const auto exponent = static_cast<int>(std::bit_cast<std::uint64_t>(std::abs(exact)) >> 52) - kF64.bias();
    const int last = std::max(exponent, precision_.minExponent()) - precision_.fractionBits;
    return static_cast<float>(
        std::copysign(std::floor(std::abs(exact) * powerOfTwo(-last) + 0.5) * powerOfTwo(last), exact));
  }

  TexelFormat format_;
  unsigned channel_;
  Format precision_;
  int keptBits_;
  Sums totals_{};
  Exponents exponents_;
  LaneWords seen_{};
};

LaneWords filterFloats(const TexelFormat& format, unsigned channel, Texels texels) {
  FloatFilter filter(format, channel);
  for (unsigned pass = 0; pass < WeightedChannel::kMostPasses; ++pass)
    if (std::ranges::find(texels, pass, &WeightedChannel::pass) != texels.end())
      filter.add(texels, pass);
  return filter.results();
}

} // namespace

LaneWords widenChannels(const TexelFormat& format, unsigned channel, const LaneWords& stored) {
  LaneWords widened = stored;
  if (format.bits != 32)
    for (std::uint32_t& each : widened)
      each = widenChannel(format, channel, each);
  return widened;
}

LaneWords filterChannel(const TexelFormat& format, unsigned channel, Texels texels) {
  return vectorised([&] {
    return format.kind == TexelFormat::Kind::Float || format.isSrgb(channel) ? filterFloats(format, channel, texels)
                                                                             : filterIntegers(format, texels);
  });
}

} // namespace ptxi::numeric

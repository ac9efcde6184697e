#include "numeric/texel.h"

#include "numeric/soft_float.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace ptxi::numeric {
namespace {

using TexelKind = TexelFormat::Kind;

/// The linear value of each sRGB byte, in units of 2^-14, as an H200 gives it. Each has eight significant bits.
constexpr int kSrgbExponent = -14;
constexpr std::array<std::uint16_t, 256> kLinearOfSrgb = {
    0,     5,     10,    15,    20,    25,    30,    35,    40,    45,    50,    55,    60,    66,    72,    78,
    85,    92,    99,    107,   115,   123,   131,   140,   150,   159,   169,   180,   190,   201,   213,   224,
    236,   250,   262,   276,   290,   304,   318,   332,   348,   364,   380,   396,   412,   430,   448,   466,
    484,   504,   524,   544,   564,   584,   604,   624,   648,   672,   692,   716,   740,   764,   788,   816,
    840,   864,   896,   920,   944,   976,   1000,  1032,  1064,  1088,  1120,  1152,  1184,  1216,  1248,  1280,
    1312,  1352,  1384,  1416,  1456,  1488,  1528,  1560,  1600,  1640,  1672,  1712,  1752,  1792,  1832,  1872,
    1920,  1952,  2000,  2048,  2080,  2128,  2176,  2224,  2272,  2320,  2368,  2416,  2464,  2512,  2560,  2608,
    2656,  2704,  2752,  2816,  2864,  2912,  2976,  3024,  3072,  3136,  3184,  3248,  3296,  3360,  3424,  3472,
    3536,  3600,  3664,  3712,  3776,  3840,  3904,  3968,  4032,  4096,  4160,  4224,  4288,  4352,  4416,  4512,
    4576,  4640,  4704,  4768,  4864,  4928,  4992,  5056,  5152,  5216,  5280,  5376,  5440,  5536,  5600,  5696,
    5760,  5824,  5920,  6016,  6080,  6176,  6240,  6336,  6400,  6496,  6592,  6688,  6752,  6848,  6944,  7008,
    7104,  7200,  7296,  7392,  7488,  7584,  7680,  7744,  7872,  7936,  8064,  8128,  8256,  8320,  8448,  8512,
    8640,  8768,  8832,  8960,  9024,  9152,  9280,  9344,  9472,  9600,  9664,  9792,  9920,  9984,  10112, 10240,
    10304, 10432, 10560, 10688, 10816, 10880, 11008, 11136, 11264, 11392, 11456, 11584, 11712, 11840, 11968, 12096,
    12224, 12352, 12480, 12608, 12736, 12864, 12992, 13120, 13248, 13376, 13504, 13632, 13760, 13888, 14016, 14144,
    14272, 14400, 14528, 14656, 14848, 14976, 15104, 15232, 15360, 15488, 15616, 15744, 16000, 16128, 16256, 16384};

bool isSrgb(const TexelFormat& format, unsigned channel) {
  // The last of two channels is alpha too.
  return format.srgb && format.normalised && format.kind == TexelKind::Unsigned && format.bits == 8 &&
         channel < (format.channels == 4 ? 3U : 1U);
}

std::int32_t integerOf(const TexelFormat& format, std::uint32_t stored) {
  const unsigned unused = format.kind == TexelKind::Signed ? 32 - format.bits : 0;
  return static_cast<std::int32_t>(stored << unused) >> unused;
}

unsigned magnitudeBits(TexelKind kind, unsigned bits) { return bits - (kind == TexelKind::Signed ? 1 : 0); }
std::int32_t largestOf(TexelKind kind, unsigned bits) { return (1 << magnitudeBits(kind, bits)) - 1; }

std::uint32_t fractionOf(std::int32_t value, std::int32_t largest) {
  return std::bit_cast<std::uint32_t>(static_cast<float>(std::max(value, -largest)) / static_cast<float>(largest));
}

/// Unlike cvt, the unit keeps a NaN's payload and does not make it quiet.
std::uint32_t widenHalf(Bits half) {
  constexpr unsigned kShift = kF32.fractionBits - kF16.fractionBits;
  return kF16.isNan(half) ? kF32.sign(kF16.isNegative(half)) | kF32.infinity() | half % kF16.minNormal() << kShift
                          : convert(kF32, kF16, half);
}

/// It keeps the sign and the top of the payload.
std::uint32_t narrowNan(Bits nan) {
  const Bits payload = nan % kF32.minNormal() >> (kF32.fractionBits - kF16.fractionBits);
  return kF16.sign(kF32.isNegative(nan)) | kF16.infinity() | std::max<Bits>(payload, 1);
}

/// Normalised integers are filtered to 16 bits.
std::uint32_t filterIntegers(const TexelFormat& format, std::span<const FilterPass> passes) {
  std::int32_t sum = 0;
  for (const FilterPass& pass : passes)
    for (const WeightedChannel& texel : pass)
      sum += integerOf(format, texel.stored) * static_cast<std::int32_t>(texel.weight);
  if (format.bits == 8 && format.kind == TexelKind::Signed) // Nearly sum * 128 / 127.
    sum += ((sum >> 4) * 257 + 1024) >> 11;
  else
    sum = (sum * (format.bits == 8 ? 257 : 1) + 128) >> 8;
  return fractionOf(sum, largestOf(format.kind, 16));
}

/// A signed integer times 2^(exponent - some fixed number of bits).
struct AlignedSum {
  static constexpr int kEmpty = -1000;

  std::int64_t value = 0;
  int exponent = kEmpty;
};

/// Adds up floats in fixed point.
class FloatFilter {
public:
  /// In one pass, each texel keeps `keptBits` below the largest exponent among them.
  FloatFilter(Format format, int keptBits) : format_(format), keptBits_(keptBits) {}

  /// The texels are aligned to the largest exponent among them, or to `top` if that is larger.
  void add(const FilterPass& pass, int top = AlignedSum::kEmpty) {
    for (const auto& [stored, weight, counts] : pass) {
      if (counts)
        noteSpecial(stored);
      if (weight != 0 && isOrdinary(stored))
        top = std::max(top, exponentOf(stored));
    }
    if (top == AlignedSum::kEmpty)
      return;
    std::int64_t sum = 0;
    for (const auto& [stored, weight, counts] : pass) {
      if (weight == 0 || !isOrdinary(stored))
        continue;
      const std::int64_t kept =
          scaled(significandOf(stored), keptBits_ - format_.fractionBits + exponentOf(stored) - top);
      sum += (format_.isNegative(stored) ? -kept : kept) * weight;
    }
    // Between passes the exponent is a multiple of four, and the sum loses what falls below its width.
    const int exponent = std::max(total_.exponent, (top + kSlackBits) & ~kSlackBits);
    total_ = {scaled(total_.value, total_.exponent - exponent) + scaled(sum, kSlackBits + top - exponent), exponent};
  }

  Bits result() const {
    if (positiveInfinity_ || negativeInfinity_)
      return positiveInfinity_ && negativeInfinity_ ? format_.nan()
                                                    : format_.infinity() | format_.sign(negativeInfinity_);
    if (total_.value == 0)
      return format_.sign(allNegative_);
    const Exact exact = {total_.value < 0, total_.exponent - keptBits_ - kWeightBits - kSlackBits,
                         static_cast<Wide>(std::abs(total_.value))};
    const Bits rounded = pack(format_, exact, Rounding::NearestAway);
    return format_ == kF32 ? kF32.flush(rounded) : rounded;
  }

private:
  static constexpr int kWeightBits = 8;
  static constexpr int kSlackBits = 3;

  /// Rounds down.
  static std::int64_t scaled(std::int64_t value, int shift) {
    return shift >= 0 ? value * (std::int64_t{1} << shift) : value >> std::min(-shift, 63);
  }

  /// A subnormal f32 counts as zero, but a subnormal f16 does not.
  bool isOrdinary(Bits x) const { return format_.isFinite(x) && !format_.isZero(format_ == kF32 ? kF32.flush(x) : x); }
  int exponentOf(Bits x) const {
    return std::max(static_cast<int>(format_.magnitude(x) >> format_.fractionBits), 1) - format_.bias();
  }
  std::int64_t significandOf(Bits x) const {
    return static_cast<std::int64_t>(x % format_.minNormal() + (format_.isSubnormal(x) ? 0 : format_.minNormal()));
  }

  void noteSpecial(Bits x) {
    allNegative_ &= format_.isNegative(x);
    positiveInfinity_ |= format_.isNan(x) || (format_.isInfinite(x) && !format_.isNegative(x));
    negativeInfinity_ |= format_.isNan(x) || (format_.isInfinite(x) && format_.isNegative(x));
  }

  Format format_;
  int keptBits_;
  AlignedSum total_;
  bool allNegative_ = true;
  bool positiveInfinity_ = false;
  bool negativeInfinity_ = false;
};

Bits halfOfSrgb(std::uint32_t stored) { return pack(kF16, {false, kSrgbExponent, kLinearOfSrgb[stored & 0xff]}); }

std::uint32_t filterSrgb(std::span<const FilterPass> passes) {
  constexpr int kFractionBits = 7;
  FloatFilter filter(kF16, kFractionBits);
  for (FilterPass pass : passes) {
    int top = AlignedSum::kEmpty;
    for (WeightedChannel& texel : pass) {
      // Eight neighbouring entries of the table share the exponent of the last.
      const int shared = static_cast<int>(std::bit_width(kLinearOfSrgb[(texel.stored | 7) & 0xff])) - 1 + kSrgbExponent;
      top = texel.weight != 0 ? std::max(top, shared) : top;
      texel.stored = halfOfSrgb(texel.stored);
    }
    filter.add(pass, top);
  }
  return widenHalf(filter.result());
}

std::uint32_t borderChannel(const TexelFormat& format, unsigned channel, std::uint32_t colour) {
  if (format.kind == TexelKind::Float)
    return narrowChannel(format, colour);
  const std::uint32_t mask = ~0U >> (32 - format.bits);
  if (!format.normalised)
    return colour & mask;
  const double lowest = format.kind == TexelKind::Signed ? -1 : 0;
  const double value = kF32.isNan(colour) ? 0 : std::clamp<double>(std::bit_cast<float>(colour), lowest, 1);
  if (isSrgb(format, channel))
    return std::lround(255 * (value < 0.0031308 ? value * 12.92 : 1.055 * std::pow(value, 1 / 2.4) - 0.055));
  // The colour is cut to four bits more than the channel has, and then rounded with ties towards zero.
  const unsigned fractionBits = magnitudeBits(format.kind, format.bits) + 4;
  const auto fixed = static_cast<std::int64_t>(std::ldexp(std::abs(value), static_cast<int>(fractionBits)));
  const std::int64_t rounded =
      (fixed * largestOf(format.kind, format.bits) + (1 << (fractionBits - 1)) - 1) >> fractionBits;
  return static_cast<std::uint32_t>(value < 0 ? -rounded : rounded) & mask;
}

} // namespace

std::uint32_t widenChannel(const TexelFormat& format, unsigned channel, std::uint32_t stored) {
  if (format.kind == TexelKind::Float)
    return format.bits == 16 ? widenHalf(stored) : stored;
  if (isSrgb(format, channel))
    return widenHalf(halfOfSrgb(stored));
  const std::int32_t value = integerOf(format, stored);
  return format.normalised ? fractionOf(value, largestOf(format.kind, format.bits)) : value;
}

std::uint32_t filterChannel(const TexelFormat& format, unsigned channel, std::span<const FilterPass> passes) {
  constexpr int kGuardBits = 4;
  if (isSrgb(format, channel))
    return filterSrgb(passes);
  if (format.kind != TexelKind::Float)
    return filterIntegers(format, passes);
  const Format stored = format.bits == 32 ? kF32 : kF16;
  FloatFilter filter(stored, stored.fractionBits + kGuardBits);
  for (const FilterPass& pass : passes)
    filter.add(pass);
  return stored == kF16 ? widenHalf(filter.result()) : filter.result();
}

Texel borderTexel(const TexelFormat& format, const std::array<std::uint32_t, 4>& colour) {
  Texel texel{};
  for (unsigned channel = 0; channel < format.channels; ++channel)
    texel[channel] = borderChannel(format, channel, colour[channel]);
  return texel;
}

std::uint32_t narrowChannel(const TexelFormat& format, std::uint32_t value) {
  if (format.bits == 32)
    return value;
  if (format.kind == TexelKind::Float)
    return kF32.isNan(value) ? narrowNan(value) : convert(kF16, kF32, value, Rounding::Zero);
  const std::int32_t largest = largestOf(format.kind, format.bits);
  if (format.kind == TexelKind::Unsigned)
    return std::min<std::uint32_t>(value, largest);
  return std::clamp(static_cast<std::int32_t>(value), -largest - 1, largest) & (2 * largest + 1);
}

} // namespace ptxi::numeric

#include "numeric/texel.h"

#include "numeric/soft_float.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace ptxi::numeric {
namespace {

using TexelKind = TexelFormat::Kind;

/// The linear value of each sRGB byte, in units of 2^-14, as an H200 gives it. Each has eight significant bits.
constexpr float kSrgbUnit = 0x1p-14F;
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

std::uint32_t borderChannel(const TexelFormat& format, unsigned channel, std::uint32_t colour) {
  if (format.kind == TexelKind::Float)
    return narrowChannel(format, colour);
  const std::uint32_t mask = ~0U >> (32 - format.bits);
  if (!format.normalised)
    return colour & mask;
  const double lowest = format.kind == TexelKind::Signed ? -1 : 0;
  const double value = kF32.isNan(colour) ? 0 : std::clamp<double>(std::bit_cast<float>(colour), lowest, 1);
  if (format.isSrgb(channel))
    return std::lround(255 * (value < 0.0031308 ? value * 12.92 : 1.055 * std::pow(value, 1 / 2.4) - 0.055));
  // The colour is cut to four bits more than the channel has, and then rounded with ties towards zero.
  const unsigned fractionBits = format.magnitudeBits() + 4;
  const auto fixed = static_cast<std::int64_t>(std::ldexp(std::abs(value), static_cast<int>(fractionBits)));
  const std::int64_t rounded = (fixed * format.largest() + (1 << (fractionBits - 1)) - 1) >> fractionBits;
  return static_cast<std::uint32_t>(value < 0 ? -rounded : rounded) & mask;
}

} // namespace

std::uint32_t widenChannel(const TexelFormat& format, unsigned channel, std::uint32_t stored) {
  if (format.kind == TexelKind::Float)
    return format.bits == 16 ? widenHalf(stored) : stored;
  if (format.isSrgb(channel))
    return std::bit_cast<std::uint32_t>(static_cast<float>(kLinearOfSrgb[stored & 0xff]) * kSrgbUnit);
  const std::int32_t value = format.integerOf(stored);
  return format.normalised ? format.fractionOf(value) : value;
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
  const std::int32_t largest = format.largest();
  if (format.kind == TexelKind::Unsigned)
    return std::min<std::uint32_t>(value, largest);
  return std::clamp(static_cast<std::int32_t>(value), -largest - 1, largest) & (2 * largest + 1);
}

} // namespace ptxi::numeric

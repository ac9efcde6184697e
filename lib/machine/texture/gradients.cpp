// The unit works in floats with nine fraction bits, and estimates lengths without a square root. Doubles hold all of
// its values exactly.
#include "machine/texture/gradients.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace ptxi::machine {
namespace {

constexpr int kGradientBits = 9;

/// The base-2 logarithm of 1 + i/256, in 256ths, as an H200 gives it.
constexpr std::array<std::uint8_t, 256> kLogarithms = {
    0,   2,   4,   5,   6,   8,   9,   11,  12,  13,  15,  16,  18,  19,  20,  22,  23,  24,  26,  27,  28,  30,
    31,  32,  34,  35,  36,  38,  39,  40,  42,  43,  44,  45,  47,  48,  49,  50,  52,  53,  54,  55,  57,  58,
    59,  60,  62,  63,  64,  65,  66,  68,  69,  70,  71,  72,  74,  75,  76,  77,  78,  79,  81,  82,  83,  84,
    85,  86,  88,  89,  90,  91,  92,  93,  94,  95,  97,  98,  99,  100, 101, 102, 103, 104, 105, 106, 107, 109,
    110, 111, 112, 113, 114, 115, 116, 117, 118, 119, 120, 121, 122, 123, 124, 125, 126, 127, 128, 129, 130, 131,
    132, 133, 135, 136, 137, 137, 138, 139, 140, 141, 142, 143, 144, 145, 146, 147, 148, 149, 150, 151, 152, 153,
    154, 155, 156, 157, 158, 159, 160, 161, 162, 162, 163, 164, 165, 166, 167, 168, 169, 170, 171, 172, 173, 173,
    174, 175, 176, 177, 178, 179, 180, 181, 181, 182, 183, 184, 185, 186, 187, 188, 188, 189, 190, 191, 192, 193,
    194, 195, 195, 196, 197, 198, 199, 200, 200, 201, 202, 203, 204, 205, 205, 206, 207, 208, 209, 210, 210, 211,
    212, 213, 214, 214, 215, 216, 217, 218, 218, 219, 220, 221, 222, 222, 223, 224, 225, 226, 226, 227, 228, 229,
    229, 230, 231, 232, 233, 233, 234, 235, 236, 236, 237, 238, 239, 239, 240, 241, 242, 242, 243, 244, 245, 245,
    246, 247, 248, 248, 249, 250, 251, 251, 252, 253, 253, 254, 255, 255};

/// The value of the last of `bits` fraction bits, at the exponent of `reference`.
double lastPlaceOf(double reference, int bits = kGradientBits) {
  return reference == 0 ? 1 : std::ldexp(1, std::ilogb(reference) - bits);
}

double cutTo(double value, double place) { return std::trunc(value / place) * place; }
double cutFraction(double value) { return cutTo(value, lastPlaceOf(value)); }
double roundedTo(double magnitude, double place) { return cutTo(magnitude + place / 2, place); }

/// The size is such a float too. The product is a sum of shifted copies, each with three guard bits, and is rounded up.
double inTexels(float gradient, std::uint32_t size) {
  constexpr double kBeyondAllLevels = 1e9;
  const double magnitude =
      std::isnan(gradient) ? 0 : cutFraction(std::min<double>(std::abs(gradient), kBeyondAllLevels));
  const double guard = lastPlaceOf(magnitude * std::bit_floor(size), kGradientBits + 3);
  double sum = magnitude != 0 ? 7 * guard : 0;
  for (auto rest = static_cast<std::uint32_t>(cutFraction(size)); rest != 0; rest &= rest - 1)
    sum += cutTo(magnitude * (1U << std::countr_zero(rest)), guard);
  return std::copysign(cutFraction(sum), gradient);
}

double alignedSum(double a, double b) {
  const double place = lastPlaceOf(std::max(std::abs(a), std::abs(b)), kGradientBits + 1);
  return cutFraction(cutTo(a, place) + cutTo(b, place));
}

/// The longer component plus 11/32 of the shorter.
double lengthOf(double u, double v) {
  const double longer = std::max(std::abs(u), std::abs(v));
  const double shorter = std::min(std::abs(u), std::abs(v));
  return longer + cutTo(roundedTo(shorter * 11 / 32, lastPlaceOf(shorter / 4)), lastPlaceOf(longer));
}

/// The same, times 11/16 for the inverse of the square root of 2.
double diagonalLengthOf(double u, double v) {
  const double longer = std::max(std::abs(u), std::abs(v));
  const double shorter = std::min(std::abs(u), std::abs(v));
  const double scaled = cutFraction(roundedTo(longer * 11 / 16, lastPlaceOf(longer / 2)));
  return scaled + cutTo(roundedTo(shorter * 121 / 512, lastPlaceOf(shorter / 8)), lastPlaceOf(scaled));
}

} // namespace

float levelOfGradients(const Image& image, const Gradients& gradients) {
  const double ux = inTexels(gradients[0][0], image.size[0]);
  const double vx = inTexels(gradients[0][1], image.size[1]);
  const double uy = inTexels(gradients[1][0], image.size[0]);
  const double vy = inTexels(gradients[1][1], image.size[1]);
  const double length =
      std::max({lengthOf(ux, vx), lengthOf(uy, vy), diagonalLengthOf(alignedSum(ux, uy), alignedSum(vx, vy)),
                diagonalLengthOf(alignedSum(ux, -uy), alignedSum(vx, -vy))});
  if (length == 0)
    return -HUGE_VALF;
  const auto fraction = static_cast<std::size_t>(length / lastPlaceOf(length, 8)) % kLogarithms.size();
  return static_cast<float>(std::ilogb(length)) + static_cast<float>(kLogarithms[fraction]) / 256;
}

} // namespace ptxi::machine

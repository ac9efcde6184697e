#include "machine/texture/taps.h"

#include "machine/texture/cube.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace ptxi::machine {
namespace {

using numeric::kWholeWeight;

constexpr unsigned kWeightBits = 8;
constexpr std::int64_t kOutsideImage = -1;

/// A NaN and a subnormal count as zero.
double ordinary(float value) { return std::isnormal(value) || std::isinf(value) ? value : 0; }

/// The part of a weight that a fraction of it takes, rounded.
std::uint32_t shareOf(std::uint32_t weight, std::uint32_t fraction) {
  return (weight * fraction + kWholeWeight / 2) >> kWeightBits;
}

/// Two neighbouring texels along one axis, and how far the lookup is from the first.
struct Span {
  std::array<std::int64_t, 2> texels;
  std::uint32_t fraction;
};

/// One lookup in one level of a texture.
class LevelLookup {
public:
  LevelLookup(const ImageObject& texture, const Lookup& lookup, unsigned level, bool interpolates)
      : image_(texture.image), sampler_(texture.sampler), level_(image_.level(level)), interpolates_(interpolates),
        seamless_(image_.shape == ImageShape::Cube && sampler_.seamlessCube) {
    std::array<double, 3> at = {ordinary(lookup.at[0]), ordinary(lookup.at[1]), ordinary(lookup.at[2])};
    slice_ = std::min(lookup.layer, image_.layers() - 1);
    if (image_.shape == ImageShape::Cube) {
      const CubePoint point = projectOntoCube(lookup.at);
      at = {point.at[0], point.at[1], 0};
      slice_ = slice_ * Image::kCubeFaces + point.face;
    }
    spans_[2] = {{slice_, slice_}, 0};
    for (unsigned axis = 0; axis < (image_.shape == ImageShape::Volume ? 3 : 2); ++axis)
      spans_[axis] = spanAlong(axis, positionAlong(axis, at[axis]) + std::int64_t{lookup.offsets[axis]} * kWholeWeight);
  }

  /// Shares `weight` out among the texels: first between the slices, then the columns, then the rows.
  void addWeighted(std::uint32_t weight, Taps& taps) const {
    const std::uint32_t near = shareOf(weight, kWholeWeight - spans_[2].fraction);
    for (unsigned z = 0; z < (spans_[2].fraction != 0 ? 2 : 1); ++z) {
      const std::uint32_t slice = z == 0 ? near : weight - near;
      const std::uint32_t right = shareOf(slice, spans_[0].fraction);
      const std::uint32_t first = shareOf(slice - right, kWholeWeight - spans_[1].fraction);
      const std::uint32_t last = shareOf(right, spans_[1].fraction);
      Taps::Pass pass = passOf({first, right - last, slice - right - first, last}, z);
      for (unsigned corner = 0; corner < 4 && !seamless_; ++corner)
        pass[corner].counts = (corner % 2 == 0 || spans_[0].fraction != 0) && (corner < 2 || spans_[1].fraction != 0);
      taps.add(pass);
    }
  }

  /// From the lower left, counter-clockwise.
  void addGathered(Taps& taps) const {
    for (const unsigned corner : {2, 3, 1, 0}) {
      std::array<std::uint32_t, 4> weights{};
      weights[corner] = kWholeWeight;
      taps.add(passOf(weights, 0));
    }
  }

private:
  AddressMode modeAlong(unsigned axis) const {
    const AddressMode mode = seamless_ ? AddressMode::Clamp : sampler_.modes[axis];
    return isNormalised() || mode == AddressMode::Border ? mode : AddressMode::Clamp;
  }

  bool isNormalised() const {
    return sampler_.normalisedCoordinates || image_.shape == ImageShape::Cube || image_.levels > 1;
  }

  /// The fraction bits that a normalised coordinate keeps.
  int precisionAlong(unsigned axis) const {
    const std::uint32_t size = level_.size[axis];
    if (image_.levels > 1)
      return std::max<int>(21, std::bit_width(size - 1) + kWeightBits);
    return size <= (axis == 2 ? 2048 : 8192) ? 21 : (size <= 65536 ? 22 : 23);
  }

  /// In 256ths of a texel: from the centre of the first texel when interpolating, and otherwise from its edge.
  std::int64_t positionAlong(unsigned axis, double at) const {
    constexpr double kFarOutside = 1 << 24;
    const AddressMode mode = modeAlong(axis);
    if (mode == AddressMode::Wrap || mode == AddressMode::Mirror)
      at = std::isinf(at) ? 0 : std::fmod(at, 2);
    at = std::clamp(at, -kFarOutside, kFarOutside);
    if (isNormalised()) {
      const auto scale = static_cast<double>(1U << precisionAlong(axis));
      at = std::floor(at * scale) / scale * level_.size[axis];
    }
    return interpolates_ ? (static_cast<std::int64_t>(std::floor(at * 2 * kWholeWeight)) + 1 - kWholeWeight) >> 1
                         : static_cast<std::int64_t>(std::floor(at)) * kWholeWeight;
  }

  std::int64_t resolve(unsigned axis, std::int64_t index) const {
    const std::int64_t size = level_.size[axis];
    if (index >= 0 && index < size)
      return index;
    const std::int64_t inPair = (index % (2 * size) + 2 * size) % (2 * size);
    switch (modeAlong(axis)) {
    case AddressMode::Wrap: return inPair % size;
    case AddressMode::Mirror: return inPair < size ? inPair : 2 * size - 1 - inPair;
    case AddressMode::Clamp: return index < 0 ? 0 : size - 1;
    case AddressMode::Border: break;
    }
    return kOutsideImage;
  }

  Span spanAlong(unsigned axis, std::int64_t position) const {
    const std::int64_t first = position >> kWeightBits;
    const auto fraction = static_cast<std::uint32_t>(position & (kWholeWeight - 1));
    if (seamless_ && interpolates_)
      return {{first, first + 1}, fraction};
    const std::array texels = {resolve(axis, first), resolve(axis, first + 1)};
    return {texels, modeAlong(axis) == AddressMode::Clamp && texels[0] == texels[1] ? 0 : fraction};
  }

  Address addressAt(std::int64_t x, std::int64_t y, std::int64_t slice) const {
    if (x == kOutsideImage || y == kOutsideImage || slice == kOutsideImage)
      return Tap::kBorder;
    return level_.rowAt(y, slice) + x * image_.format.bytes();
  }

  /// The weights are those of the four corners, row by row.
  Taps::Pass passOf(const std::array<std::uint32_t, 4>& weights, unsigned z) const {
    if (seamless_)
      return seamlessPassOf(weights);
    Taps::Pass pass;
    for (unsigned corner = 0; corner < 4; ++corner)
      pass[corner] = {addressAt(spans_[0].texels[corner % 2], spans_[1].texels[corner / 2], spans_[2].texels[z]),
                      weights[corner], weights[corner] != 0};
    return pass;
  }

  Taps::Pass seamlessPassOf(const std::array<std::uint32_t, 4>& weights) const {
    const unsigned face = slice_ % Image::kCubeFaces;
    Taps::Pass pass{};
    for (unsigned corner = 0; corner < 4; ++corner) {
      const CubeTexel wanted = {face, spans_[0].texels[corner % 2], spans_[1].texels[corner / 2]};
      if (const std::optional<CubeTexel> texel = acrossCubeEdge(wanted, level_.size[0])) {
        pass[corner].address = addressAt(texel->x, texel->y, slice_ - face + texel->face);
        pass[corner].weight += weights[corner];
        continue;
      }
      // Only three texels meet at a corner of the cube. They share the weight of the fourth.
      const std::uint32_t third = (weights[corner] + 1) / 3;
      pass[corner ^ 1].weight += third;
      pass[corner ^ 2].weight += third;
      pass[corner ^ 3].weight += weights[corner] - 2 * third;
    }
    for (Tap& tap : pass)
      tap.counts = tap.weight != 0;
    return pass;
  }

  const Image& image_;
  const Sampler& sampler_;
  ImageLevel level_;
  bool interpolates_;
  bool seamless_;
  std::uint32_t slice_;
  std::array<Span, 3> spans_;
};

/// In 256ths of a level.
std::int32_t levelOfDetail(const ImageObject& texture, const Lookup& lookup) {
  const auto fixed = [](float level) {
    constexpr double kBeyondAllLevels = 64;
    return static_cast<std::int32_t>(std::clamp(ordinary(level), -kBeyondAllLevels, kBeyondAllLevels) * kWholeWeight);
  };
  const Sampler& sampler = texture.sampler;
  const std::int32_t asked = lookup.level ? fixed(*lookup.level) + fixed(sampler.levelBias) : 0;
  const std::int32_t allowed = std::min(std::max(asked, fixed(sampler.lowestLevel)), fixed(sampler.highestLevel));
  return std::clamp<std::int32_t>(allowed, 0, static_cast<std::int32_t>((texture.image.levels - 1) * kWholeWeight));
}

} // namespace

void findTaps(const ImageObject& texture, const Lookup& lookup, Taps& taps) {
  const Sampler& sampler = texture.sampler;
  std::uint32_t detail = texture.image.levels > 1 ? levelOfDetail(texture, lookup) : 0;
  if (!sampler.filtersLevels)
    detail = (detail + kWholeWeight / 2) / kWholeWeight * kWholeWeight;
  const unsigned level = detail / kWholeWeight;
  const std::uint32_t coarse = detail % kWholeWeight;
  LevelLookup(texture, lookup, level, sampler.filtersTexels).addWeighted(kWholeWeight - coarse, taps);
  if (coarse != 0)
    LevelLookup(texture, lookup, level + 1, sampler.filtersTexels).addWeighted(coarse, taps);
}

void findGatheredTaps(const ImageObject& texture, const Lookup& lookup, Taps& taps) {
  LevelLookup(texture, lookup, 0, true).addGathered(taps);
}

Address texelAt(const Image& image, std::array<std::int64_t, 3> at, std::optional<std::uint32_t> level) {
  if (level.value_or(0) >= image.levels)
    return Tap::kZeros;
  const ImageLevel texels = image.level(level.value_or(0));
  for (unsigned axis = 0; axis < 3; ++axis) {
    if (at[axis] >= 0 && at[axis] < texels.size[axis])
      continue;
    if (!level || image.shape == ImageShape::Buffer)
      return Tap::kZeros;
    at[axis] = at[axis] < 0 ? 0 : texels.size[axis] - 1;
  }
  return texels.rowAt(at[1], at[2]) + at[0] * image.format.bytes();
}

} // namespace ptxi::machine

#include "machine/texture/taps.h"

#include "machine/texture/cube.h"
#include "support/vectorised.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace ptxi::machine {
namespace {

using numeric::kWholeWeight;
using numeric::LaneWords;
using Coordinates = std::array<double, kWarpSize>;

constexpr unsigned kWeightBits = 8;
constexpr std::int32_t kOutsideImage = -1;

/// A NaN and a subnormal count as zero.
double ordinary(std::uint32_t bits) {
  return std::bit_cast<float>((bits & 0x7fffffff) - 0x00800000 <= 0x7f000000 ? bits : 0);
}

/// The part of a weight that a fraction of it takes, rounded.
std::uint32_t shareOf(std::uint32_t weight, std::uint32_t fraction) {
  return (weight * fraction + kWholeWeight / 2) >> kWeightBits;
}

LaneMask nonZeroLanes(const LaneWords& words) {
  LaneMask lanes = 0;
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    lanes |= static_cast<LaneMask>(words[lane] != 0) << lane;
  return lanes;
}

LaneWords inEveryLane(std::uint32_t word) {
  LaneWords words;
  words.fill(word);
  return words;
}

/// For each lane, two neighbouring texels along one axis, and how far the lookup is from the first.
struct Spans {
  std::array<std::array<std::int32_t, kWarpSize>, 2> texels;
  LaneWords fraction;
  LaneMask betweenTexels;
};

/// The weights of the four corners, row by row.
using Corners = std::array<LaneWords, 4>;

/// The lookups of some lanes in one level of a texture. The loops take all lanes, so that they can be vectorised.
class LevelLookups {
public:
  LevelLookups(const ImageObject& texture, const Lookups& lookups, LaneMask lanes, unsigned level, bool interpolates)
      : image_(texture.image), sampler_(texture.sampler), level_(image_.level(level)), lanes_(lanes),
        interpolates_(interpolates), seamless_(image_.shape == ImageShape::Cube && sampler_.seamlessCube) {
    const unsigned axes = image_.shape == ImageShape::Volume ? 3 : 2;
    std::array<Coordinates, 3> at;
    for (unsigned axis = 0; axis < axes; ++axis)
      std::ranges::transform(lookups.at[axis], at[axis].begin(), ordinary);
    auto& slices = spans_[2].texels[0];
    const std::uint32_t lastLayer = image_.layers() - 1;
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      slices[lane] = static_cast<std::int32_t>(std::min(lookups.layer[lane], lastLayer));
    spans_[2].fraction = {};
    spans_[2].betweenTexels = 0;
    for (const unsigned lane : Lanes(image_.shape == ImageShape::Cube ? lanes : 0)) {
      const auto along = [&](unsigned axis) { return std::bit_cast<float>(lookups.at[axis][lane]); };
      const CubePoint point = projectOntoCube({along(0), along(1), along(2)});
      at[0][lane] = point.at[0];
      at[1][lane] = point.at[1];
      slices[lane] = static_cast<std::int32_t>(slices[lane] * Image::kCubeFaces + point.face);
    }
    for (unsigned axis = 0; axis < axes; ++axis) {
      turnIntoPositions(axis, at[axis]);
      findSpans(axis, at[axis], lookups.offsets[axis]);
    }
  }

  /// Shares each lane's weight out among the texels: first between the slices, then the columns, then the rows.
  void addWeighted(const LaneWords& weights, unsigned firstPass, Taps& taps) const {
    for (unsigned z = 0; z < (spans_[2].betweenTexels != 0 ? 2 : 1); ++z) {
      Corners corners;
      for (unsigned lane = 0; lane < kWarpSize; ++lane) {
        const std::uint32_t near = shareOf(weights[lane], kWholeWeight - spans_[2].fraction[lane]);
        const std::uint32_t slice = z == 0 ? near : weights[lane] - near;
        const std::uint32_t right = shareOf(slice, spans_[0].fraction[lane]);
        corners[0][lane] = shareOf(slice - right, kWholeWeight - spans_[1].fraction[lane]);
        corners[3][lane] = shareOf(right, spans_[1].fraction[lane]);
        corners[1][lane] = right - corners[3][lane];
        corners[2][lane] = slice - right - corners[0][lane];
      }
      if (seamless_)
        return addSeamless(corners, firstPass, taps);
      for (unsigned corner = 0; corner < 4; ++corner) {
        const LaneMask lanes = reaching(0, corner % 2) & reaching(1, corner / 2) & reaching(2, z);
        if (lanes != 0)
          taps.push_back({firstPass + z, lanes, corners[corner], addressesOf(corner, z)});
      }
    }
  }

  /// From the lower left, counter-clockwise.
  void addGathered(Taps& taps) const {
    constexpr std::array kCorners = {2U, 3U, 1U, 0U};
    for (unsigned result = 0; result < kCorners.size(); ++result) {
      Corners corners{};
      corners[kCorners[result]] = inEveryLane(kWholeWeight);
      if (seamless_)
        addSeamless(corners, result, taps);
      else
        taps.push_back({result, lanes_, corners[kCorners[result]], addressesOf(kCorners[result], 0)});
    }
  }

private:
  LaneMask reaching(unsigned axis, unsigned texel) const { return texel == 0 ? lanes_ : spans_[axis].betweenTexels; }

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

  /// In whole 256ths of a texel: from the centre of the first texel when interpolating, and otherwise from its edge.
  void turnIntoPositions(unsigned axis, Coordinates& coordinates) const {
    constexpr double kFarOutside = 1 << 24;
    constexpr double kBeyondFloats = 0x1p200;
    const AddressMode mode = modeAlong(axis);
    if (mode == AddressMode::Wrap || mode == AddressMode::Mirror)
      for (double& at : coordinates) {
        const double finite = std::clamp(at, -kBeyondFloats, kBeyondFloats);
        at = finite - 2 * std::trunc(finite * 0.5);
      }
    for (double& at : coordinates)
      at = std::clamp(at, -kFarOutside, kFarOutside);
    if (isNormalised()) {
      const auto scale = static_cast<double>(std::uint64_t{1} << precisionAlong(axis));
      const double texelsInStep = level_.size[axis] / scale;
      for (double& at : coordinates)
        at = std::floor(at * scale) * texelsInStep;
    }
    if (interpolates_)
      for (double& at : coordinates)
        at = std::floor((std::floor(at * 2 * kWholeWeight) + 1 - kWholeWeight) * 0.5);
    else
      for (double& at : coordinates)
        at = std::floor(at) * kWholeWeight;
  }

  std::int32_t resolve(unsigned axis, std::int64_t index) const {
    const std::int64_t size = level_.size[axis];
    const std::int64_t inPair = index >= 0 && index < size ? index : (index % (2 * size) + 2 * size) % (2 * size);
    switch (modeAlong(axis)) {
    case AddressMode::Wrap: return static_cast<std::int32_t>(inPair % size);
    case AddressMode::Mirror: return static_cast<std::int32_t>(inPair < size ? inPair : 2 * size - 1 - inPair);
    case AddressMode::Clamp: return static_cast<std::int32_t>(std::clamp<std::int64_t>(index, 0, size - 1));
    case AddressMode::Border: break;
    }
    return index >= 0 && index < size ? static_cast<std::int32_t>(index) : kOutsideImage;
  }

  void findSpans(unsigned axis, const Coordinates& positions, const std::array<std::int32_t, kWarpSize>& offsets) {
    constexpr double kBeyondImages = 1 << 30;
    Spans& spans = spans_[axis];
    const std::uint32_t last = level_.size[axis] - 1;
    LaneWords atEdge;
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      const double whole = std::floor(positions[lane] / kWholeWeight);
      const auto first = static_cast<std::int32_t>(std::clamp(whole, -kBeyondImages, kBeyondImages)) + offsets[lane];
      spans.texels[0][lane] = first;
      spans.texels[1][lane] = first + 1;
      spans.fraction[lane] = static_cast<std::int32_t>(positions[lane] - whole * kWholeWeight);
      atEdge[lane] = static_cast<std::uint32_t>(first) >= last ? 1 : 0;
    }
    for (const unsigned lane : Lanes(seamless_ && interpolates_ ? 0 : nonZeroLanes(atEdge) & lanes_)) {
      for (auto& texels : spans.texels)
        texels[lane] = resolve(axis, texels[lane]);
      if (modeAlong(axis) == AddressMode::Clamp && spans.texels[0][lane] == spans.texels[1][lane])
        spans.fraction[lane] = 0;
    }
    spans.betweenTexels = nonZeroLanes(spans.fraction) & lanes_;
  }

  Address addressAt(std::int32_t x, std::int32_t y, std::int32_t slice) const {
    const Address address = level_.rowAt(y, slice) + std::uint64_t{static_cast<std::uint32_t>(x)} * texelBytes_;
    return (x | y | slice) < 0 ? Tap::kBorder : address;
  }

  std::array<Address, kWarpSize> addressesOf(unsigned corner, unsigned z) const {
    const auto& columns = spans_[0].texels[corner % 2];
    const auto& rows = spans_[1].texels[corner / 2];
    const auto& slices = spans_[2].texels[z];
    std::array<Address, kWarpSize> addresses;
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      addresses[lane] = addressAt(columns[lane], rows[lane], slices[lane]);
    return addresses;
  }

  [[gnu::noinline]] void addSeamless(const Corners& weights, unsigned pass, Taps& taps) const {
    std::array<Tap, 4> corners{};
    for (const unsigned lane : Lanes(lanes_)) {
      const std::uint32_t slice = spans_[2].texels[0][lane];
      const unsigned face = slice % Image::kCubeFaces;
      for (unsigned corner = 0; corner < 4; ++corner) {
        const CubeTexel wanted = {face, spans_[0].texels[corner % 2][lane], spans_[1].texels[corner / 2][lane]};
        const std::uint32_t weight = weights[corner][lane];
        if (const std::optional<CubeTexel> texel = acrossCubeEdge(wanted, level_.size[0])) {
          corners[corner].addresses[lane] = level_.rowAt(texel->y, slice - face + texel->face) + texel->x * texelBytes_;
          corners[corner].weights[lane] += weight;
          continue;
        }
        // Only three texels meet at a corner of the cube. They share the weight of the fourth.
        const std::uint32_t third = (weight + 1) / 3;
        corners[corner ^ 1].weights[lane] += third;
        corners[corner ^ 2].weights[lane] += third;
        corners[corner ^ 3].weights[lane] += weight - 2 * third;
      }
    }
    for (const Tap& tap : corners)
      if (const LaneMask lanes = nonZeroLanes(tap.weights); lanes != 0)
        taps.push_back({pass, lanes, tap.weights, tap.addresses});
  }

  const Image& image_;
  const Sampler& sampler_;
  ImageLevel level_;
  std::uint32_t texelBytes_ = image_.format.bytes();
  LaneMask lanes_;
  bool interpolates_;
  bool seamless_;
  std::array<Spans, 3> spans_;
};

/// In 256ths of a level.
std::uint32_t levelOfDetail(const ImageObject& texture, const Lookups& lookups, unsigned lane) {
  const auto fixed = [](auto level) {
    constexpr double kBeyondAllLevels = 64;
    const double near = std::clamp(ordinary(std::bit_cast<std::uint32_t>(level)), -kBeyondAllLevels, kBeyondAllLevels);
    return static_cast<std::int32_t>(near * kWholeWeight);
  };
  const Sampler& sampler = texture.sampler;
  const std::int32_t asked = lookups.level ? fixed((*lookups.level)[lane]) + fixed(sampler.levelBias) : 0;
  const std::int32_t allowed = std::min(std::max(asked, fixed(sampler.lowestLevel)), fixed(sampler.highestLevel));
  const auto last = static_cast<std::int32_t>((texture.image.levels - 1) * kWholeWeight);
  const std::uint32_t detail = std::clamp(allowed, 0, last);
  return sampler.filtersLevels ? detail : (detail + kWholeWeight / 2) / kWholeWeight * kWholeWeight;
}

void addLevel(const ImageObject& texture, const Lookups& lookups, LaneMask lanes, unsigned level,
              const LaneWords& weights, unsigned firstPass, Taps& taps) {
  if (lanes != 0)
    vectorised([&] {
      LevelLookups(texture, lookups, lanes, level, texture.sampler.filtersTexels).addWeighted(weights, firstPass, taps);
    });
}

Address texelAt(const Image& image, const ImageLevel& level, std::array<std::int64_t, 3> at, bool clamps) {
  for (unsigned axis = 0; axis < 3; ++axis) {
    if (at[axis] >= 0 && at[axis] < level.size[axis])
      continue;
    if (!clamps)
      return Tap::kZeros;
    at[axis] = at[axis] < 0 ? 0 : level.size[axis] - 1;
  }
  return level.rowAt(at[1], at[2]) + at[0] * image.format.bytes();
}

} // namespace

void findTaps(const ImageObject& texture, const Lookups& lookups, Taps& taps) {
  if (texture.image.levels == 1)
    return addLevel(texture, lookups, lookups.lanes, 0, inEveryLane(kWholeWeight), 0, taps);
  std::array<LaneMask, Image::kMostLevels> lanesAt{};
  LaneWords fine{};
  LaneWords coarse{};
  for (const unsigned lane : Lanes(lookups.lanes)) {
    const std::uint32_t detail = levelOfDetail(texture, lookups, lane);
    lanesAt[detail / kWholeWeight] |= laneBit(lane);
    coarse[lane] = detail % kWholeWeight;
    fine[lane] = kWholeWeight - coarse[lane];
  }
  const LaneMask blending = nonZeroLanes(coarse);
  for (unsigned level = 0; level < texture.image.levels; ++level) {
    addLevel(texture, lookups, lanesAt[level], level, fine, 0, taps);
    addLevel(texture, lookups, lanesAt[level] & blending, level + 1, coarse, 2, taps);
  }
}

void findGatheredTaps(const ImageObject& texture, const Lookups& lookups, Taps& taps) {
  vectorised([&] { LevelLookups(texture, lookups, lookups.lanes, 0, true).addGathered(taps); });
}

void findIndexedTaps(const Image& image, const Lookups& lookups, Taps& taps) {
  Tap tap = {0, lookups.lanes, inEveryLane(kWholeWeight)};
  const ImageLevel first = image.level(0);
  const bool clamps = lookups.level && image.shape != ImageShape::Buffer;
  for (const unsigned lane : Lanes(lookups.lanes)) {
    const auto along = [&](unsigned axis) {
      return std::int64_t{static_cast<std::int32_t>(lookups.at[axis][lane])} + lookups.offsets[axis][lane];
    };
    const std::uint32_t level = lookups.level ? (*lookups.level)[lane] : 0;
    const std::array at = {along(0), along(1), along(2) + lookups.layer[lane]};
    tap.addresses[lane] =
        level < image.levels ? texelAt(image, level == 0 ? first : image.level(level), at, clamps) : Tap::kZeros;
  }
  taps.push_back(tap);
}

} // namespace ptxi::machine

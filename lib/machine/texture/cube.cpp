#include "machine/texture/cube.h"

#include "numeric/approximate.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace ptxi::machine {
namespace {

/// The axis of space along which one of a face's two coordinates runs.
struct FaceAxis {
  unsigned axis;
  int sign;
};

constexpr std::array<std::array<FaceAxis, 2>, 6> kFaceAxes = {{{{{2, -1}, {1, -1}}},
                                                               {{{2, 1}, {1, -1}}},
                                                               {{{0, 1}, {2, 1}}},
                                                               {{{0, 1}, {2, -1}}},
                                                               {{{0, 1}, {1, -1}}},
                                                               {{{0, -1}, {1, -1}}}}};

/// Of equally long components, the later one wins.
template <class T>
unsigned faceOf(const std::array<T, 3>& direction) {
  unsigned major = 0;
  for (unsigned axis = 1; axis < 3; ++axis)
    major = std::abs(direction[axis]) >= std::abs(direction[major]) ? axis : major;
  return 2 * major + (direction[major] < 0 ? 1 : 0);
}

} // namespace

CubePoint projectOntoCube(std::array<float, 3> direction) {
  // ptxas scales the direction with an approximate reciprocal before the texture unit sees it.
  const float longest = std::fmax(std::fmax(std::abs(direction[0]), std::abs(direction[1])), std::abs(direction[2]));
  const auto scale = std::bit_cast<float>(numeric::approx::reciprocal(std::bit_cast<std::uint32_t>(longest), true));
  for (float& component : direction) {
    component *= scale;
    component = std::isnormal(component) ? component : 0;
  }
  CubePoint point = {faceOf(direction), {}};
  for (unsigned i = 0; i < 2; ++i) {
    const auto [axis, sign] = kFaceAxes[point.face][i];
    // A tiny negative coordinate must stay below the middle, so it is cut to fixed point before the sum.
    constexpr double kScale = 1 << 30;
    point.at[i] = (std::floor(sign * kScale * direction[axis]) / kScale + 1) / 2;
  }
  return point;
}

std::optional<CubeTexel> acrossCubeEdge(CubeTexel texel, std::int64_t size) {
  const auto isOutside = [&](std::int64_t index) { return index < 0 || index >= size; };
  if (isOutside(texel.x) && isOutside(texel.y))
    return std::nullopt;
  // The texel's centre, in half texels from the centre of the cube.
  std::array<std::int64_t, 3> centre{};
  centre[texel.face / 2] = texel.face % 2 == 0 ? size : -size;
  for (unsigned i = 0; i < 2; ++i)
    centre[kFaceAxes[texel.face][i].axis] =
        kFaceAxes[texel.face][i].sign * (2 * (i == 0 ? texel.x : texel.y) + 1 - size);
  const unsigned face = faceOf(centre);
  const auto along = [&](FaceAxis direction) {
    return std::clamp<std::int64_t>((direction.sign * centre[direction.axis] + size - 1) / 2, 0, size - 1);
  };
  // A step beyond the edge leaves the old face's own axis at `size`, which is the last texel of the new face.
  return CubeTexel{face, along(kFaceAxes[face][0]), along(kFaceAxes[face][1])};
}

} // namespace ptxi::machine

#pragma once

#include <array>
#include <cstdint>
#include <optional>

namespace ptxi::machine {

/// Where a direction meets a cube. The faces are +x, -x, +y, -y, +z and -z.
struct CubePoint {
  unsigned face;
  std::array<double, 2> at; ///< From 0 to 1.
};

CubePoint projectOntoCube(std::array<float, 3> direction);

struct CubeTexel {
  unsigned face;
  std::int64_t x;
  std::int64_t y;
};

/// For a texel that may lie one step outside its face: the texel of the neighbouring face that is there. There is none
/// beyond a corner.
std::optional<CubeTexel> acrossCubeEdge(CubeTexel texel, std::int64_t size);

} // namespace ptxi::machine

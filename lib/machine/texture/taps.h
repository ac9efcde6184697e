#pragma once

// Which texels a warp's lookups read, and with which weights. The rules are an H200's; see docs/reference/textures.md.

#include "machine/texture/image.h"
#include "numeric/texel_filter.h"

#include <llvm/ADT/SmallVector.h>

#include <optional>

namespace ptxi::machine {

/// One texel for each of some lanes.
struct Tap {
  /// In the place of an address: the border colour, and a texel of zeros.
  static constexpr Address kBorder = 0;
  static constexpr Address kZeros = 1;

  /// That of numeric::filterChannel, or for tld4 the number of the result.
  unsigned pass;
  /// Those that touch the texel at all. They may do so with a weight that was rounded to zero.
  LaneMask lanes;
  numeric::LaneWords weights;
  std::array<Address, kWarpSize> addresses;
};

using Taps = llvm::SmallVector<Tap, 8>;

/// The operands of a fetch. The coordinates and the level are the bits of floats, or else integers.
struct Lookups {
  LaneMask lanes;
  std::array<numeric::LaneWords, 3> at{};
  numeric::LaneWords layer{};
  /// The level of detail. Without one, the sampler's bias does not apply.
  std::optional<numeric::LaneWords> level;
  std::array<std::array<std::int32_t, kWarpSize>, 3> offsets{}; ///< In texels.
};

/// For tex with float coordinates.
void findTaps(const ImageObject& texture, const Lookups& lookups, Taps& taps);

/// For tld4.
void findGatheredTaps(const ImageObject& texture, const Lookups& lookups, Taps& taps);

/// For tex with integer coordinates, which ignores the sampler. What lies outside the image is Tap::kZeros, but a fetch
/// that names a level is clamped to that level's edges.
void findIndexedTaps(const Image& image, const Lookups& lookups, Taps& taps);

} // namespace ptxi::machine

#pragma once

// How a texture unit filters texels, for a whole warp at a time. See docs/reference/textures.md.

#include "numeric/texel.h"
#include "support/lane_mask.h"

#include <span>

namespace ptxi::numeric {

using LaneWords = std::array<std::uint32_t, kWarpSize>;

/// The weights of a filter add up to this.
inline constexpr unsigned kWholeWeight = 256;

/// One channel of one texel for each of some lanes.
struct WeightedChannel {
  /// The unit filters four texels at a time. A volume takes two such passes, and so does a blend of two mipmap levels.
  static constexpr unsigned kMostPasses = 4;

  unsigned pass;
  /// A texel whose weight was rounded to zero still counts if it is an infinity or a NaN.
  LaneMask lanes;
  const LaneWords& weights;
  const LaneWords& stored;
};

/// `widenChannel` in each lane.
LaneWords widenChannels(const TexelFormat& format, unsigned channel, const LaneWords& stored);

/// Each lane's weighted sum, as an f32. The format must give floats.
LaneWords filterChannel(const TexelFormat& format, unsigned channel, std::span<const WeightedChannel> texels);

} // namespace ptxi::numeric

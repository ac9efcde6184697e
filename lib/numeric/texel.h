#pragma once

// How a texture unit turns stored texels into results, and how it filters them. See docs/reference/textures.md.

#include <array>
#include <cstdint>
#include <span>

namespace ptxi::numeric {

struct TexelFormat {
  enum class Kind : std::uint8_t { Unsigned, Signed, Float };

  Kind kind = Kind::Unsigned;
  std::uint8_t bits = 8;     ///< Of one channel: 8, 16 or 32.
  std::uint8_t channels = 1; ///< 1, 2 or 4.
  /// Integers of 8 and 16 bits are read as floats from 0 or -1 to 1.
  bool normalised = false;
  /// The colour channels of normalised, unsigned bytes are decoded from sRGB.
  bool srgb = false;

  unsigned channelBytes() const { return bits / 8U; }
  unsigned bytes() const { return channelBytes() * channels; }
  bool givesFloats() const { return kind == Kind::Float || normalised; }
};

/// The stored bits of each channel.
using Texel = std::array<std::uint32_t, 4>;

/// The weights of a filter add up to this.
inline constexpr unsigned kWholeWeight = 256;

struct WeightedChannel {
  std::uint32_t stored;
  std::uint32_t weight;
  /// A texel whose weight was rounded to zero still counts if it is an infinity or a NaN.
  bool counts;
};

/// The unit filters four texels at a time. A volume takes two such passes, and so does a blend of two mipmap levels.
using FilterPass = std::array<WeightedChannel, 4>;

/// One channel as a 32-bit result, without filtering.
std::uint32_t widenChannel(const TexelFormat& format, unsigned channel, std::uint32_t stored);

/// The weighted sum of one channel, as an f32. The format must give floats.
std::uint32_t filterChannel(const TexelFormat& format, unsigned channel, std::span<const FilterPass> passes);

/// The texel that stands for a border colour, which is given as floats unless the format gives integers.
Texel borderTexel(const TexelFormat& format, const std::array<std::uint32_t, 4>& colour);

/// What sust.p stores for a 32-bit value.
std::uint32_t narrowChannel(const TexelFormat& format, std::uint32_t value);

} // namespace ptxi::numeric

#pragma once

// How a texture unit turns stored texels into results. See docs/reference/textures.md.

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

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
  bool isSrgb(unsigned channel) const {
    // The last of two channels is alpha too.
    return srgb && normalised && kind == Kind::Unsigned && bits == 8 && channel < (channels == 4 ? 3U : 1U);
  }

  // The rest is for channels of integers.

  std::int32_t integerOf(std::uint32_t stored) const {
    const unsigned unused = kind == Kind::Signed ? 32 - bits : 0;
    return static_cast<std::int32_t>(stored << unused) >> unused;
  }
  unsigned magnitudeBits() const { return bits - (kind == Kind::Signed ? 1 : 0); }
  std::int32_t largest() const { return (1 << magnitudeBits()) - 1; }
  /// The normalised value, as an f32.
  std::uint32_t fractionOf(std::int32_t value) const {
    return std::bit_cast<std::uint32_t>(static_cast<float>(std::max(value, -largest())) /
                                        static_cast<float>(largest()));
  }
};

/// The stored bits of each channel.
using Texel = std::array<std::uint32_t, 4>;

/// One channel as a 32-bit result, without filtering.
std::uint32_t widenChannel(const TexelFormat& format, unsigned channel, std::uint32_t stored);

/// The texel that stands for a border colour, which is given as floats unless the format gives integers.
Texel borderTexel(const TexelFormat& format, const std::array<std::uint32_t, 4>& colour);

/// What sust.p stores for a 32-bit value.
std::uint32_t narrowChannel(const TexelFormat& format, std::uint32_t value);

} // namespace ptxi::numeric

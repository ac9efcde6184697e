#pragma once

// Which texels a lookup reads, and with which weights. The rules are an H200's; see docs/reference/textures.md.

#include "machine/texture/image.h"

#include <optional>

namespace ptxi::machine {

struct Tap {
  /// In the place of an address: the border colour, and a texel of zeros.
  static constexpr Address kBorder = 0;
  static constexpr Address kZeros = 1;

  Address address;
  std::uint32_t weight;
  /// Whether the lookup touches the texel at all. It may do so with a weight that was rounded to zero.
  bool counts;

  bool readsMemory() const { return counts && address > kZeros; }
};

/// The taps of one lookup, as the passes of numeric::filterChannel.
struct Taps {
  static constexpr unsigned kMostPasses = 4;
  using Pass = std::array<Tap, 4>;

  std::array<Pass, kMostPasses> passes;
  unsigned count = 0;

  void add(const Pass& pass) { passes[count++] = pass; }
  /// A pass that is just this texel.
  void add(Address address) { add({{{address, numeric::kWholeWeight, true}}}); }
};

struct Lookup {
  std::array<float, 3> at{};
  std::uint32_t layer = 0;
  /// The level of detail. Without one, the sampler's bias does not apply.
  std::optional<float> level;
  std::array<std::int32_t, 3> offsets{}; ///< In texels.
};

/// For tex with float coordinates.
void findTaps(const ImageObject& texture, const Lookup& lookup, Taps& taps);

/// For tld4: one pass for each of its four results.
void findGatheredTaps(const ImageObject& texture, const Lookup& lookup, Taps& taps);

/// For tex with integer coordinates, which ignores the sampler. The last coordinate is the slice. What lies outside the
/// image is Tap::kZeros, but a fetch that names a level is clamped to that level's edges.
Address texelAt(const Image& image, std::array<std::int64_t, 3> at, std::optional<std::uint32_t> level);

} // namespace ptxi::machine

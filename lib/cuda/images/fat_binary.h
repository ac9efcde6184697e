#pragma once

// The container in which nvcc puts a program's device code: machine code and PTX, for one target or several.

#include "ir/target.h"

#include <span>

namespace ptxi::cuda {

/// The code for one target.
struct Image {
  enum class Kind : std::uint8_t { Ptx, MachineCode };
  enum class Codec : std::uint8_t { None, Lz4, Zstd };

  Kind kind = Kind::Ptx;
  ir::Target target;
  Codec codec = Codec::None;
  std::span<const char> stored;
  std::uint64_t size = 0; ///< Once it is unpacked.

  /// Throws Error if it is damaged.
  std::string text() const;
};

bool isFatBinaryWrapper(const char* image);

/// The fat binary that is at `image`, or that the wrapper there points to; empty if it is something else.
std::span<const char> fatBinaryAt(const char* image);

/// Under separate compilation the linked fat binary has no PTX, but its wrapper also lists those of the translation
/// units, which do. Otherwise this gives the one of `fatBinaryAt`.
std::vector<std::span<const char>> unitsAt(const char* image);

/// The fat binaries that follow one another in a file or a section. Throws Error if one is cut short.
std::vector<std::span<const char>> fatBinariesIn(std::span<const char> bytes);

/// Throws Error if the fat binary is damaged.
std::vector<Image> imagesIn(std::span<const char> fatBinary);

struct ImageChoice {
  const Image* ptx = nullptr; ///< Null if there is none at all.
  /// The machine code that the card would run, if it was not made from that PTX.
  std::optional<ir::Target> bypassed;
};

/// A card runs the newest machine code that suits it, or else the newest PTX. This gives the PTX that is nearest to
/// that. If all PTX is too new for the card, it gives the oldest.
ImageChoice chooseImage(ir::Target card, std::span<const Image> images);

} // namespace ptxi::cuda

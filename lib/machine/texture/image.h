#pragma once

#include "machine/memory/address.h"
#include "numeric/texel.h"

namespace ptxi::machine {

enum class ImageShape : std::uint8_t {
  Buffer, ///< Linear memory, which is fetched by index and never filtered.
  Line,
  Plane,
  Volume,
  Cube,
};

/// One mipmap level of an image. Its slices are the depth of a volume, or else the layers and their faces.
struct ImageLevel {
  Address address;
  std::array<std::uint32_t, 3> size;
  std::uint64_t pitch;

  std::uint64_t slicePitch() const { return pitch * size[1]; }
  std::uint64_t bytes() const { return slicePitch() * size[2]; }
  Address rowAt(std::uint32_t y, std::uint32_t slice) const { return address + slice * slicePitch() + y * pitch; }
};

/// Texels in global memory: a CUDA array, or the memory behind a texture. A GPU lays its arrays out in blocks, which no
/// program can see. Here the levels follow one another, each slice by slice and row by row.
struct Image {
  static constexpr unsigned kCubeFaces = 6;
  static constexpr unsigned kMostLevels = 32;

  Address address = 0;
  numeric::TexelFormat format;
  ImageShape shape = ImageShape::Plane;
  bool layered = false;
  std::array<std::uint32_t, 3> size = {1, 1, 1}; ///< Of the first level: its width, height and slices.
  std::uint32_t levels = 1;
  std::uint64_t pitch = 0; ///< Of pitched memory. The rows of an array are padded to 16 bytes.

  /// Level `levels` is where the image ends.
  ImageLevel level(unsigned number) const;
  std::uint32_t layers() const { return shape == ImageShape::Cube ? size[2] / kCubeFaces : size[2]; }
};

/// In the order of CUaddress_mode.
enum class AddressMode : std::uint8_t { Wrap, Clamp, Mirror, Border };

struct Sampler {
  std::array<AddressMode, 3> modes = {AddressMode::Clamp, AddressMode::Clamp, AddressMode::Clamp};
  bool normalisedCoordinates = false;
  bool filtersTexels = false;
  bool filtersLevels = false;
  bool seamlessCube = false;
  bool anisotropic = false;
  float levelBias = 0;
  float lowestLevel = 0;
  float highestLevel = 0;
  numeric::Texel border{};
};

/// What a texture or surface handle stands for. The handle is the address of these bytes in global memory, so the
/// object lives and dies like any allocation.
struct ImageObject {
  enum class Kind : std::uint64_t { Texture = 0x7478'6574'6978'7470, Surface = 0x6672'7573'6978'7470 };

  Kind kind = Kind::Texture;
  Image image;
  Sampler sampler;

  /// Whether it is safe to use. A kernel can store to the bytes behind a handle, or make some up.
  bool isSound() const;
};

} // namespace ptxi::machine

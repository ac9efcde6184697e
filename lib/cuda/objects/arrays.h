#pragma once

// CUDA arrays, and the texture and surface objects over them. The runtime and the driver share their handles.

#include "cuda/device.h"
#include "machine/texture/image.h"

namespace ptxi::cuda {

/// A cudaChannelFormatDesc.
struct ChannelFormat {
  std::array<int, 4> bits;
  int kind;

  static ChannelFormat of(const numeric::TexelFormat& format);
  numeric::TexelFormat texelFormat() const;
};

/// A CUarray_format with its number of channels.
struct ArrayFormat {
  unsigned element;
  unsigned channels;

  static ArrayFormat of(const numeric::TexelFormat& format);
  numeric::TexelFormat texelFormat() const;
};

struct Array {
  machine::Image image;
  /// As the program gave it: in texels, with 0 for an axis that it lacks.
  Extent extent;
  unsigned flags = 0;
  /// Those of a mipmapped array, each an array in its memory. Empty for any other.
  std::vector<Handle> levels;
  bool isLevel = false;
  std::uint32_t regionId = 0;

  /// The start of a block of texels, which must lie inside. Both widths are in bytes.
  Pitched at(Extent position, Extent size) const;
  std::uint64_t rowBytes() const { return std::uint64_t{image.size[0]} * image.format.bytes(); }
};

/// With `levels`, the array is a mipmapped one. `origin` is the entry point, after which findings name it.
Handle createArray(Device& device, numeric::TexelFormat format, Extent extent, unsigned flags,
                   std::optional<unsigned> levels, std::string_view origin);
void destroyArray(Device& device, Handle handle, bool mipmapped);
/// Fails unless the array is alive and of that kind.
const Array& arrayOf(Device& device, Handle handle, bool mipmapped = false);

/// The handle is the address of the object.
Handle createImageObject(Device& device, const machine::ImageObject& object, std::string_view origin);
void destroyImageObject(Device& device, Handle handle, machine::ImageObject::Kind kind);
/// Fails unless the handle is that of a live object of that kind.
machine::ImageObject imageObjectOf(Device& device, Handle handle, machine::ImageObject::Kind kind);

} // namespace ptxi::cuda

#include "machine/texture/image.h"

#include <algorithm>

namespace ptxi::machine {

ImageLevel Image::level(unsigned number) const {
  constexpr std::uint64_t kWidestAccess = 16;
  ImageLevel result = {address, size, 0};
  for (unsigned passed = 0;; ++passed) {
    result.pitch = pitch != 0 ? pitch : alignUp(std::uint64_t{result.size[0]} * format.bytes(), kWidestAccess);
    if (passed == number)
      return result;
    result.address += result.bytes();
    for (unsigned axis = 0; axis < (shape == ImageShape::Volume ? 3 : 2); ++axis)
      result.size[axis] = std::max(result.size[axis] / 2, 1U);
  }
}

bool ImageObject::isSound() const {
  const numeric::TexelFormat& format = image.format;
  const bool hasWidth = format.bits == 16 || (format.bits == 32 && !format.normalised) ||
                        (format.bits == 8 && format.kind != numeric::TexelFormat::Kind::Float);
  const bool hasTexels = image.shape == ImageShape::Buffer || (image.size[0] != 0 && image.size[1] != 0);
  return hasWidth && format.channels >= 1 && format.channels <= 4 && image.shape <= ImageShape::Cube && hasTexels &&
         image.layers() != 0 && image.levels >= 1 && image.levels <= Image::kMostLevels;
}

} // namespace ptxi::machine

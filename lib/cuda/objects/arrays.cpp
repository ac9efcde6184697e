#include "cuda/objects/arrays.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace ptxi::cuda {
namespace {

using machine::ImageShape;
using TexelKind = numeric::TexelFormat::Kind;

// The flags of cudaMalloc3DArray and cuArray3DCreate.
constexpr unsigned kArrayLayered = 1;
constexpr unsigned kArrayCubemap = 4;
constexpr unsigned kArrayGather = 8;
/// With those for surfaces and for graphics, which change nothing.
constexpr unsigned kArrayPlainFlags = 0x3f;
constexpr unsigned kArraySparseFlags = 0xc0;

/// In the order of cudaChannelFormatKind.
constexpr std::array kKindsOfChannel = {TexelKind::Signed, TexelKind::Unsigned, TexelKind::Float};

struct ArrayElement {
  unsigned code;
  TexelKind kind;
  std::uint8_t bits;
};

constexpr ArrayElement kArrayElements[] = {{1, TexelKind::Unsigned, 8},  {2, TexelKind::Unsigned, 16},
                                           {3, TexelKind::Unsigned, 32}, {8, TexelKind::Signed, 8},
                                           {9, TexelKind::Signed, 16},   {10, TexelKind::Signed, 32},
                                           {16, TexelKind::Float, 16},   {32, TexelKind::Float, 32}};

[[noreturn]] void refuseFormat() {
  throw Error(Status::Unsupported, "ptxi has arrays of plain integers and floats, but no block-compressed, planar, "
                                   "packed or pre-normalised formats");
}

/// Never destroyed, since programs call CUDA from their own destructors.
std::map<Handle, Array>& liveArrays() {
  static auto& arrays = *new std::map<Handle, Array>;
  return arrays;
}

Handle enterArray(Array array) {
  static Handle last = 0xa77a'0000'0000;
  return liveArrays().emplace(++last, std::move(array)).first->first;
}

/// The limits are the same from sm_61 on.
Extent largestArray(ImageShape shape, bool layered) {
  constexpr std::uint64_t kLayers = 2048;
  if (layered || shape == ImageShape::Cube)
    return {32768, 32768, shape == ImageShape::Cube ? 2046 * machine::Image::kCubeFaces : kLayers};
  return shape == ImageShape::Volume ? Extent{16384, 16384, 16384} : Extent{131072, 65536, 1};
}

machine::Image imageOfArray(numeric::TexelFormat format, Extent extent, unsigned flags) {
  if ((flags & kArraySparseFlags) != 0)
    throw Error(Status::Unsupported, "ptxi has no sparse arrays, and no deferred mapping of arrays");
  machine::Image image{.format = format, .layered = (flags & kArrayLayered) != 0};
  image.shape = (flags & kArrayCubemap) != 0         ? ImageShape::Cube
                : extent.height == 0                 ? ImageShape::Line
                : extent.depth == 0 || image.layered ? ImageShape::Plane
                                                     : ImageShape::Volume;
  const Extent largest = largestArray(image.shape, image.layered);
  require((flags & ~kArrayPlainFlags) == 0 && extent.width != 0 && extent.width <= largest.width &&
          extent.height <= largest.height && extent.depth <= largest.depth);
  require((extent.depth != 0) == (image.layered || image.shape >= ImageShape::Volume));
  require((flags & kArrayGather) == 0 || (image.shape == ImageShape::Plane && !image.layered));
  require(image.shape != ImageShape::Cube ||
          (extent.width == extent.height && extent.depth % machine::Image::kCubeFaces == 0 &&
           (image.layered || extent.depth == machine::Image::kCubeFaces)));
  image.size = {static_cast<std::uint32_t>(extent.width), std::max(static_cast<std::uint32_t>(extent.height), 1U),
                std::max(static_cast<std::uint32_t>(extent.depth), 1U)};
  return image;
}

Array levelOfArray(const Array& whole, unsigned number) {
  const machine::ImageLevel texels = whole.image.level(number);
  Array level = {whole.image, {}, whole.flags, {}, true, whole.regionId};
  level.image.address = texels.address;
  level.image.size = texels.size;
  level.image.levels = 1;
  level.extent = {texels.size[0], whole.extent.height != 0 ? texels.size[1] : 0,
                  whole.extent.depth != 0 ? texels.size[2] : 0};
  return level;
}

} // namespace

ChannelFormat ChannelFormat::of(const numeric::TexelFormat& format) {
  ChannelFormat result = {{},
                          static_cast<int>(std::ranges::find(kKindsOfChannel, format.kind) - kKindsOfChannel.begin())};
  std::fill_n(result.bits.begin(), format.channels, format.bits);
  return result;
}

numeric::TexelFormat ChannelFormat::texelFormat() const {
  constexpr int kNoKind = 3;
  if (kind > kNoKind)
    refuseFormat();
  require(kind >= 0 && kind < kNoKind, Code::InvalidChannelDescriptor);
  const numeric::TexelFormat format = {kKindsOfChannel[kind], static_cast<std::uint8_t>(bits[0]),
                                       static_cast<std::uint8_t>(bits.size() - std::ranges::count(bits, 0))};
  require(of(format).bits == bits && format.channels != 3 && ArrayFormat::of(format).element != 0,
          Code::InvalidChannelDescriptor);
  return format;
}

ArrayFormat ArrayFormat::of(const numeric::TexelFormat& format) {
  const auto* found = std::ranges::find_if(
      kArrayElements, [&](const ArrayElement& each) { return each.kind == format.kind && each.bits == format.bits; });
  return {found == std::end(kArrayElements) ? 0 : found->code, format.channels};
}

numeric::TexelFormat ArrayFormat::texelFormat() const {
  const auto* found = std::ranges::find(kArrayElements, element, &ArrayElement::code);
  if (element > std::end(kArrayElements)[-1].code)
    refuseFormat();
  require(found != std::end(kArrayElements) && channels <= 4 && std::has_single_bit(channels));
  return {found->kind, found->bits, static_cast<std::uint8_t>(channels)};
}

Pitched Array::at(Extent position, Extent size) const {
  const auto fits = [](std::uint64_t start, std::uint64_t count, std::uint64_t end) {
    return start <= end && count <= end - start;
  };
  require(fits(position.width, size.width, rowBytes()) && fits(position.height, size.height, image.size[1]) &&
          fits(position.depth, size.depth, image.size[2]));
  const machine::ImageLevel texels = image.level(0);
  return {texels.rowAt(position.height, position.depth) + position.width, texels.pitch, texels.slicePitch()};
}

Handle createArray(Device& device, numeric::TexelFormat format, Extent extent, unsigned flags,
                   std::optional<unsigned> levels, std::string_view origin) {
  Array array = {imageOfArray(format, extent, flags), extent, flags};
  machine::Image& image = array.image;
  const std::uint32_t longest =
      std::max({image.size[0], image.size[1], image.shape == ImageShape::Volume ? image.size[2] : 1});
  image.levels = std::clamp<unsigned>(levels.value_or(1), 1, std::bit_width(longest));
  image.address = device.memory().allocate(MemoryKind::Device, image.level(image.levels).address, origin);
  array.regionId = device.memory().regionAt(image.address)->id;
  for (unsigned number = 0; levels && number < image.levels; ++number)
    array.levels.push_back(enterArray(levelOfArray(array, number)));
  return enterArray(std::move(array));
}

void destroyArray(Device& device, Handle handle, bool mipmapped) {
  const Array& array = arrayOf(device, handle, mipmapped);
  require(!array.isLevel);
  device.synchronise();
  device.memory().free(MemoryKind::Device, array.image.address);
  for (const Handle level : array.levels)
    liveArrays().erase(level);
  liveArrays().erase(handle);
}

const Array& arrayOf(Device& device, Handle handle, bool mipmapped) {
  const auto found = liveArrays().find(handle);
  require(found != liveArrays().end() && found->second.levels.empty() != mipmapped, Code::InvalidHandle);
  // A reset of the device frees the memory behind all arrays.
  const machine::Region* region = device.memory().regionAt(found->second.image.address);
  require(region != nullptr && region->id == found->second.regionId, Code::InvalidHandle);
  return found->second;
}

Handle createImageObject(Device& device, const machine::ImageObject& object, std::string_view origin) {
  const Address handle = device.memory().allocate(MemoryKind::Device, sizeof object, origin);
  machine::GlobalMemory::write(*device.memory().regionAt(handle), 0,
                               {reinterpret_cast<const std::uint8_t*>(&object), sizeof object});
  return handle;
}

void destroyImageObject(Device& device, Handle handle, machine::ImageObject::Kind kind) {
  if (handle == 0)
    return;
  imageObjectOf(device, handle, kind);
  device.synchronise();
  device.memory().free(MemoryKind::Device, handle);
}

machine::ImageObject imageObjectOf(Device& device, Handle handle, machine::ImageObject::Kind kind) {
  machine::ImageObject object;
  const machine::Region* region = device.memory().regionAt(handle);
  require(region != nullptr && region->base == handle && region->size == sizeof object);
  std::memcpy(static_cast<void*>(&object), region->bytes, sizeof object);
  require(object.kind == kind);
  return object;
}

} // namespace ptxi::cuda

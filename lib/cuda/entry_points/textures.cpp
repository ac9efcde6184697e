// Texture and surface objects. The runtime's descriptions are translated into the driver's, and back.

#include "cuda/entry.h"
#include "cuda/objects/arrays.h"

#include <algorithm>

namespace ptxi::cuda {
namespace {

using machine::ImageObject;

enum ResourceType : std::uint8_t { kOverArray, kOverMipmaps, kOverLinearMemory, kOverPitchedMemory };

/// The beginning of a cudaResourceDesc or a CUDA_RESOURCE_DESC. An array's handle is in the place of the address.
template <class Format>
struct Resource {
  unsigned type;
  Address address;
  Format format;
  std::size_t width; ///< For linear memory, in bytes.
  std::size_t height;
  std::size_t pitch;

  bool isMemory() const { return type == kOverLinearMemory || type == kOverPitchedMemory; }

  template <class Other>
  Resource<Other> as() const {
    return isMemory() ? Resource<Other>{type, address, Other::of(format.texelFormat()), width, height, pitch}
                      : Resource<Other>{type, address};
  }
};
using DriverResource = Resource<ArrayFormat>;
using RuntimeResource = Resource<ChannelFormat>;

/// The beginning of a CUDA_TEXTURE_DESC.
struct DriverSampler {
  static constexpr unsigned kAsIntegers = 1;
  static constexpr unsigned kNormalisedCoordinates = 2;
  static constexpr unsigned kSrgb = 0x10;
  static constexpr unsigned kPlainTrilinear = 0x20;
  static constexpr unsigned kSeamless = 0x40;

  std::array<unsigned, 3> modes;
  unsigned filter;
  unsigned flags;
  unsigned anisotropy;
  unsigned levelFilter;
  std::array<float, 3> levels; ///< The bias, the lowest and the highest.
  std::array<std::uint32_t, 4> border;

  bool has(unsigned flag) const { return (flags & flag) != 0; }
};

/// A cudaTextureDesc.
struct RuntimeSampler {
  std::array<unsigned, 3> modes;
  unsigned filter;
  unsigned readsNormalised;
  unsigned srgb;
  std::array<std::uint32_t, 4> border;
  unsigned normalisedCoordinates;
  unsigned anisotropy;
  unsigned levelFilter;
  std::array<float, 3> levels;
  unsigned plainTrilinear;
  unsigned seamless;

  static RuntimeSampler of(const DriverSampler& given) {
    const auto bit = [&](unsigned flag) { return given.has(flag) ? 1U : 0U; };
    return {given.modes,
            given.filter,
            1 - bit(DriverSampler::kAsIntegers),
            bit(DriverSampler::kSrgb),
            given.border,
            bit(DriverSampler::kNormalisedCoordinates),
            given.anisotropy,
            given.levelFilter,
            given.levels,
            bit(DriverSampler::kPlainTrilinear),
            bit(DriverSampler::kSeamless)};
  }

  DriverSampler forDriver() const {
    const auto bit = [](unsigned set, unsigned flag) { return set != 0 ? flag : 0; };
    const unsigned flags = (readsNormalised == 0 ? DriverSampler::kAsIntegers : 0) | bit(srgb, DriverSampler::kSrgb) |
                           bit(normalisedCoordinates, DriverSampler::kNormalisedCoordinates) |
                           bit(plainTrilinear, DriverSampler::kPlainTrilinear) |
                           bit(seamless, DriverSampler::kSeamless);
    return {modes, filter, flags, anisotropy, levelFilter, levels, border};
  }
};

/// What an object was made from, which programs can ask for.
struct ObjectDescription {
  DriverResource resource;
  DriverSampler sampler;
};

/// Never destroyed, since programs call CUDA from their own destructors.
std::map<Handle, ObjectDescription>& objectDescriptions() {
  static auto& descriptions = *new std::map<Handle, ObjectDescription>;
  return descriptions;
}

constexpr std::uint64_t kMostLinearTexels = 1 << 28;

machine::Image imageOver(Device& device, const DriverResource& resource) {
  constexpr std::uint64_t kTextureAlignment = 512;
  constexpr std::uint64_t kRowAlignment = 32;
  require(resource.type <= kOverPitchedMemory);
  if (!resource.isMemory())
    return arrayOf(device, resource.address, resource.type == kOverMipmaps).image;
  device.memory().requireOnDevice(resource.address);
  require(resource.address % kTextureAlignment == 0);
  machine::Image image = {resource.address, resource.format.texelFormat(), machine::ImageShape::Buffer};
  if (resource.type == kOverLinearMemory) {
    require(resource.width / image.format.bytes() <= kMostLinearTexels);
    image.size[0] = resource.width / image.format.bytes();
    return image;
  }
  require(resource.width != 0 && resource.width <= 131072 && resource.height <= 65000 && resource.pitch <= 2097120 &&
          resource.pitch % kRowAlignment == 0);
  image.shape = machine::ImageShape::Plane;
  image.size = {static_cast<std::uint32_t>(resource.width), std::max(static_cast<std::uint32_t>(resource.height), 1U),
                1};
  image.pitch = resource.pitch;
  return image;
}

ImageObject textureOver(machine::Image image, const DriverSampler& given) {
  require(std::ranges::max(given.modes) <= static_cast<unsigned>(machine::AddressMode::Border) && given.filter <= 1 &&
          given.levelFilter <= 1);
  numeric::TexelFormat& format = image.format;
  format.normalised = !format.givesFloats() && format.bits < 32 && !given.has(DriverSampler::kAsIntegers);
  format.srgb = given.has(DriverSampler::kSrgb);
  machine::Sampler sampler = {.normalisedCoordinates = given.has(DriverSampler::kNormalisedCoordinates),
                              .filtersTexels = given.filter != 0,
                              .filtersLevels = given.levelFilter != 0 && image.levels > 1,
                              .seamlessCube = given.has(DriverSampler::kSeamless),
                              .anisotropic = given.anisotropy > 1,
                              .levelBias = given.levels[0],
                              .lowestLevel = given.levels[1],
                              .highestLevel = given.levels[2],
                              .border = numeric::borderTexel(format, given.border)};
  std::ranges::transform(given.modes, sampler.modes.begin(),
                         [](unsigned mode) { return static_cast<machine::AddressMode>(mode); });
  return {ImageObject::Kind::Texture, image, sampler};
}

Handle createTexture(Device& device, const DriverResource& resource, const DriverSampler& sampler, const void* view,
                     std::string_view entry) {
  if (view != nullptr)
    throw Error(Status::Unsupported, "ptxi has no resource views of textures");
  const ImageObject texture = textureOver(imageOver(device, resource), sampler);
  const numeric::TexelFormat& format = texture.image.format;
  if (isInRuntime(entry)) {
    require(format.normalised || sampler.has(DriverSampler::kAsIntegers) || (format.givesFloats() && format.bits < 32),
            Code::InvalidNormSetting);
    require(format.givesFloats() || sampler.filter == 0, Code::InvalidFilterSetting);
  }
  const Handle handle = createImageObject(device, texture, entry);
  objectDescriptions()[handle] = {resource, sampler};
  return handle;
}

Handle createSurface(Device& device, const DriverResource& resource, std::string_view entry) {
  require(resource.type == kOverArray);
  const Handle handle = createImageObject(device, {ImageObject::Kind::Surface, imageOver(device, resource)}, entry);
  objectDescriptions()[handle] = {resource};
  return handle;
}

Code destroyObject(Handle handle, ImageObject::Kind kind, const char* entry = __builtin_FUNCTION()) {
  return call(
      [&](Device& device) {
        destroyImageObject(device, handle, kind);
        objectDescriptions().erase(handle);
      },
      AfterFault::Fails, entry);
}

const ObjectDescription& descriptionOf(Device& device, Handle handle, ImageObject::Kind kind) {
  imageObjectOf(device, handle, kind);
  return objectDescriptions()[handle];
}

template <class Format>
Code describeResource(Out<Resource<Format>> resource, Handle handle, ImageObject::Kind kind,
                      const char* entry = __builtin_FUNCTION()) {
  return call([&](Device& device) { put(resource, descriptionOf(device, handle, kind).resource.as<Format>()); },
              AfterFault::Fails, entry);
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are CUDA's.
PTXI_ENTRY Code cudaCreateTextureObject(Out<Handle> texture, const RuntimeResource* resource,
                                        const RuntimeSampler* sampler, const void* view) {
  return call([&](Device& device) {
    require(texture != nullptr && resource != nullptr && sampler != nullptr);
    put(texture,
        createTexture(device, resource->as<ArrayFormat>(), sampler->forDriver(), view, "cudaCreateTextureObject"));
  });
}

PTXI_ENTRY Code cuTexObjectCreate(Out<Handle> texture, const DriverResource* resource, const DriverSampler* sampler,
                                  const void* view) {
  return call([&](Device& device) {
    require(texture != nullptr && resource != nullptr && sampler != nullptr);
    put(texture, createTexture(device, *resource, *sampler, view, "cuTexObjectCreate"));
  });
}

PTXI_ENTRY Code cudaCreateSurfaceObject(Out<Handle> surface, const RuntimeResource* resource) {
  return call([&](Device& device) {
    require(surface != nullptr && resource != nullptr);
    put(surface, createSurface(device, resource->as<ArrayFormat>(), "cudaCreateSurfaceObject"));
  });
}

PTXI_ENTRY Code cuSurfObjectCreate(Out<Handle> surface, const DriverResource* resource) {
  return call([&](Device& device) {
    require(surface != nullptr && resource != nullptr);
    put(surface, createSurface(device, *resource, "cuSurfObjectCreate"));
  });
}

PTXI_TWINS(cudaDestroyTextureObject, cuTexObjectDestroy, (Handle texture),
           destroyObject(texture, ImageObject::Kind::Texture))
PTXI_TWINS(cudaDestroySurfaceObject, cuSurfObjectDestroy, (Handle surface),
           destroyObject(surface, ImageObject::Kind::Surface))

PTXI_ENTRY Code cudaGetTextureObjectResourceDesc(Out<RuntimeResource> resource, Handle texture) {
  return describeResource(resource, texture, ImageObject::Kind::Texture);
}

PTXI_ENTRY Code cuTexObjectGetResourceDesc(Out<DriverResource> resource, Handle texture) {
  return describeResource(resource, texture, ImageObject::Kind::Texture);
}

PTXI_ENTRY Code cudaGetSurfaceObjectResourceDesc(Out<RuntimeResource> resource, Handle surface) {
  return describeResource(resource, surface, ImageObject::Kind::Surface);
}

PTXI_ENTRY Code cuSurfObjectGetResourceDesc(Out<DriverResource> resource, Handle surface) {
  return describeResource(resource, surface, ImageObject::Kind::Surface);
}

PTXI_ENTRY Code cudaGetTextureObjectTextureDesc(Out<RuntimeSampler> sampler, Handle texture) {
  return call([&](Device& device) {
    put(sampler, RuntimeSampler::of(descriptionOf(device, texture, ImageObject::Kind::Texture).sampler));
  });
}

PTXI_ENTRY Code cuTexObjectGetTextureDesc(Out<DriverSampler> sampler, Handle texture) {
  return call(
      [&](Device& device) { put(sampler, descriptionOf(device, texture, ImageObject::Kind::Texture).sampler); });
}

PTXI_ENTRY Code cudaDeviceGetTexture1DLinearMaxWidth(Out<std::size_t> width, const ChannelFormat* /*format*/,
                                                     int number) {
  return askDevice(number, [&](Device& /*device*/) { put(width, kMostLinearTexels); });
}

PTXI_ENTRY Code cuDeviceGetTexture1DLinearMaxWidth(Out<std::size_t> width, unsigned /*element*/, unsigned /*channels*/,
                                                   int number) {
  return askDevice(number, [&](Device& /*device*/) { put(width, kMostLinearTexels); });
}
// NOLINTEND(readability-identifier-naming)

} // namespace ptxi::cuda

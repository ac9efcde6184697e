// CUDA arrays, and the copies that are particular to them.

#include "cuda/objects/arrays.h"
#include "cuda/entry_points/memory/copy_parameters.h"

namespace ptxi::cuda {
namespace {

/// A CUDA_ARRAY_DESCRIPTOR.
struct PlaneDescriptor {
  std::size_t width;
  std::size_t height;
  ArrayFormat format;
};

/// A CUDA_ARRAY3D_DESCRIPTOR.
struct VolumeDescriptor {
  Extent extent;
  ArrayFormat format;
  unsigned flags;
};

Code allocateArray(Out<Handle> array, const ChannelFormat* format, Extent extent, unsigned flags,
                   std::optional<unsigned> levels, const char* entry = __builtin_FUNCTION()) {
  return call(
      [&](Device& device) {
        require(array != nullptr && format != nullptr);
        put(array, createArray(device, format->texelFormat(), extent, flags, levels, entry));
      },
      AfterFault::Fails, entry);
}

Code allocateArray(Out<Handle> array, const VolumeDescriptor* wanted, std::optional<unsigned> levels,
                   const char* entry = __builtin_FUNCTION()) {
  return call(
      [&](Device& device) {
        require(array != nullptr && wanted != nullptr);
        put(array, createArray(device, wanted->format.texelFormat(), wanted->extent, wanted->flags, levels, entry));
      },
      AfterFault::Fails, entry);
}

Code freeArray(Handle array, bool mipmapped, const char* entry = __builtin_FUNCTION()) {
  return call(
      [&](Device& device) {
        if (array != 0 || !isInRuntime(entry))
          destroyArray(device, array, mipmapped);
      },
      AfterFault::Fails, entry);
}

/// One side of a copy: a place in an array, or else plain memory.
struct ArraySide {
  std::optional<Handle> array;
  Extent position = {0, 0, 0};
  Pitched memory;

  static ArraySide in(Handle array, std::size_t x, std::size_t y = 0) { return {array, {x, y, 0}}; }
  static ArraySide at(Address address, std::size_t pitch = 0) { return {.memory = {address, pitch}}; }

  Pitched start(Device& device, Extent extent) const {
    return array ? arrayOf(device, *array).at(position, extent) : memory;
  }

  /// How many of `bytes` lie in the current row. All of them must lie in the first slice.
  std::uint64_t runOf(Device& device, std::uint64_t bytes) const {
    if (!array)
      return bytes;
    const Array& found = arrayOf(device, *array);
    const std::uint64_t row = found.rowBytes();
    require(position.width < row && position.height < found.image.size[1] &&
            bytes <= (found.image.size[1] - position.height) * row - position.width);
    return std::min(bytes, row - position.width);
  }

  void skip(Device& device, std::uint64_t bytes) {
    memory.address += bytes;
    position.width += bytes;
    if (array && position.width == arrayOf(device, *array).rowBytes())
      position = {0, position.height + 1, 0};
  }
};

void requireDirection(const ArraySide& to, const ArraySide& from, unsigned direction) {
  const unsigned needed = (to.array ? kToDevice : 0) | (from.array ? kFromDevice : 0);
  require(direction == kEitherDirection || (direction < kEitherDirection && (direction & needed) == needed),
          Code::InvalidDirection);
}

Code copyRectangle(const ArraySide& to, const ArraySide& from, Extent extent, unsigned direction,
                   std::optional<Handle> stream = std::nullopt, const char* entry = __builtin_FUNCTION()) {
  return call(
      [&](Device& device) {
        requireDirection(to, from, direction);
        for (const ArraySide* side : {&to, &from})
          require(side->array || extent.height <= 1 || extent.width <= side->memory.pitch, Code::InvalidPitch);
        device.copy(device.makeCopy(to.start(device, extent), from.start(device, extent), extent), stream);
      },
      AfterFault::Fails, entry);
}

/// The bytes run on from each row of an array to the next.
Code copyRun(ArraySide to, ArraySide from, std::uint64_t bytes, unsigned direction = kEitherDirection,
             std::optional<Handle> stream = std::nullopt, const char* entry = __builtin_FUNCTION()) {
  return call(
      [&](Device& device) {
        requireDirection(to, from, direction);
        while (bytes != 0) {
          const Extent run = {std::min(to.runOf(device, bytes), from.runOf(device, bytes))};
          device.copy(device.makeCopy(to.start(device, run), from.start(device, run), run), stream);
          to.skip(device, run.width);
          from.skip(device, run.width);
          bytes -= run.width;
        }
      },
      AfterFault::Fails, entry);
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are CUDA's.
PTXI_ENTRY ChannelFormat cudaCreateChannelDesc(int x, int y, int z, int w, int kind) { return {{x, y, z, w}, kind}; }

PTXI_ENTRY Code cudaMallocArray(Out<Handle> array, const ChannelFormat* format, std::size_t width, std::size_t height,
                                unsigned flags) {
  return allocateArray(array, format, {width, height, 0}, flags, std::nullopt);
}

PTXI_ENTRY Code cudaMalloc3DArray(Out<Handle> array, const ChannelFormat* format, Extent extent, unsigned flags) {
  return allocateArray(array, format, extent, flags, std::nullopt);
}

PTXI_ENTRY Code cudaMallocMipmappedArray(Out<Handle> array, const ChannelFormat* format, Extent extent, unsigned levels,
                                         unsigned flags) {
  return allocateArray(array, format, extent, flags, levels);
}

PTXI_ENTRY Code cuArrayCreate_v2(Out<Handle> array, const PlaneDescriptor* wanted) {
  const VolumeDescriptor volume =
      wanted != nullptr ? VolumeDescriptor{{wanted->width, wanted->height, 0}, wanted->format, 0} : VolumeDescriptor{};
  return allocateArray(array, &volume, std::nullopt);
}

PTXI_ENTRY Code cuArray3DCreate_v2(Out<Handle> array, const VolumeDescriptor* wanted) {
  return allocateArray(array, wanted, std::nullopt);
}

PTXI_ENTRY Code cuMipmappedArrayCreate(Out<Handle> array, const VolumeDescriptor* wanted, unsigned levels) {
  return allocateArray(array, wanted, levels);
}

PTXI_TWINS(cudaFreeArray, cuArrayDestroy, (Handle array), freeArray(array, false))
PTXI_TWINS(cudaFreeMipmappedArray, cuMipmappedArrayDestroy, (Handle array), freeArray(array, true))

PTXI_TWINS(cudaGetMipmappedArrayLevel, cuMipmappedArrayGetLevel, (Out<Handle> level, Handle array, unsigned number),
           call([&](Device& device) {
             const std::vector<Handle>& levels = arrayOf(device, array, true).levels;
             require(number < levels.size());
             put(level, levels[number]);
           }))

PTXI_ENTRY Code cudaArrayGetInfo(Out<ChannelFormat> format, Out<Extent> extent, Out<unsigned> flags, Handle handle) {
  return call([&](Device& device) {
    const Array& array = arrayOf(device, handle);
    offer(format, ChannelFormat::of(array.image.format));
    offer(extent, array.extent);
    offer(flags, array.flags);
  });
}

PTXI_ENTRY Code cudaGetChannelDesc(Out<ChannelFormat> format, Handle array) {
  return call([&](Device& device) { put(format, ChannelFormat::of(arrayOf(device, array).image.format)); });
}

PTXI_ENTRY Code cuArrayGetDescriptor_v2(Out<PlaneDescriptor> descriptor, Handle handle) {
  return call([&](Device& device) {
    const Array& array = arrayOf(device, handle);
    require(array.extent.depth == 0);
    put(descriptor, PlaneDescriptor{array.extent.width, array.extent.height, ArrayFormat::of(array.image.format)});
  });
}

PTXI_ENTRY Code cuArray3DGetDescriptor_v2(Out<VolumeDescriptor> descriptor, Handle handle) {
  return call([&](Device& device) {
    const Array& array = arrayOf(device, handle);
    put(descriptor, VolumeDescriptor{array.extent, ArrayFormat::of(array.image.format), array.flags});
  });
}

PTXI_ENTRY Code cudaMemcpy2DToArray(Handle to, std::size_t x, std::size_t y, Address from, std::size_t pitch,
                                    std::size_t width, std::size_t height, unsigned direction) {
  return copyRectangle(ArraySide::in(to, x, y), ArraySide::at(from, pitch), {width, height}, direction);
}

PTXI_ENTRY Code cudaMemcpy2DToArrayAsync(Handle to, std::size_t x, std::size_t y, Address from, std::size_t pitch,
                                         std::size_t width, std::size_t height, unsigned direction, Handle stream) {
  return copyRectangle(ArraySide::in(to, x, y), ArraySide::at(from, pitch), {width, height}, direction, stream);
}

PTXI_ENTRY Code cudaMemcpy2DFromArray(Address to, std::size_t pitch, Handle from, std::size_t x, std::size_t y,
                                      std::size_t width, std::size_t height, unsigned direction) {
  return copyRectangle(ArraySide::at(to, pitch), ArraySide::in(from, x, y), {width, height}, direction);
}

PTXI_ENTRY Code cudaMemcpy2DFromArrayAsync(Address to, std::size_t pitch, Handle from, std::size_t x, std::size_t y,
                                           std::size_t width, std::size_t height, unsigned direction, Handle stream) {
  return copyRectangle(ArraySide::at(to, pitch), ArraySide::in(from, x, y), {width, height}, direction, stream);
}

PTXI_ENTRY Code cudaMemcpy2DArrayToArray(Handle to, std::size_t toX, std::size_t toY, Handle from, std::size_t fromX,
                                         std::size_t fromY, std::size_t width, std::size_t height, unsigned direction) {
  return copyRectangle(ArraySide::in(to, toX, toY), ArraySide::in(from, fromX, fromY), {width, height}, direction);
}

PTXI_ENTRY Code cudaMemcpyToArray(Handle to, std::size_t x, std::size_t y, Address from, std::size_t bytes,
                                  unsigned direction) {
  return copyRun(ArraySide::in(to, x, y), ArraySide::at(from), bytes, direction);
}

PTXI_ENTRY Code cudaMemcpyToArrayAsync(Handle to, std::size_t x, std::size_t y, Address from, std::size_t bytes,
                                       unsigned direction, Handle stream) {
  return copyRun(ArraySide::in(to, x, y), ArraySide::at(from), bytes, direction, stream);
}

PTXI_ENTRY Code cudaMemcpyFromArray(Address to, Handle from, std::size_t x, std::size_t y, std::size_t bytes,
                                    unsigned direction) {
  return copyRun(ArraySide::at(to), ArraySide::in(from, x, y), bytes, direction);
}

PTXI_ENTRY Code cudaMemcpyFromArrayAsync(Address to, Handle from, std::size_t x, std::size_t y, std::size_t bytes,
                                         unsigned direction, Handle stream) {
  return copyRun(ArraySide::at(to), ArraySide::in(from, x, y), bytes, direction, stream);
}

PTXI_ENTRY Code cudaMemcpyArrayToArray(Handle to, std::size_t toX, std::size_t toY, Handle from, std::size_t fromX,
                                       std::size_t fromY, std::size_t bytes, unsigned direction) {
  return copyRun(ArraySide::in(to, toX, toY), ArraySide::in(from, fromX, fromY), bytes, direction);
}

PTXI_TWINS(cuMemcpyHtoA_v2, cuMemcpyDtoA_v2, (Handle to, std::size_t x, Address from, std::size_t bytes),
           copyRun(ArraySide::in(to, x), ArraySide::at(from), bytes))
PTXI_TWINS(cuMemcpyAtoH_v2, cuMemcpyAtoD_v2, (Address to, Handle from, std::size_t x, std::size_t bytes),
           copyRun(ArraySide::at(to), ArraySide::in(from, x), bytes))

PTXI_ENTRY Code cuMemcpyHtoAAsync_v2(Handle to, std::size_t x, Address from, std::size_t bytes, Handle stream) {
  return copyRun(ArraySide::in(to, x), ArraySide::at(from), bytes, kEitherDirection, stream);
}

PTXI_ENTRY Code cuMemcpyAtoHAsync_v2(Address to, Handle from, std::size_t x, std::size_t bytes, Handle stream) {
  return copyRun(ArraySide::at(to), ArraySide::in(from, x), bytes, kEitherDirection, stream);
}

PTXI_ENTRY Code cuMemcpyAtoA_v2(Handle to, std::size_t toX, Handle from, std::size_t fromX, std::size_t bytes) {
  return copyRun(ArraySide::in(to, toX), ArraySide::in(from, fromX), bytes);
}
// NOLINTEND(readability-identifier-naming)

} // namespace ptxi::cuda

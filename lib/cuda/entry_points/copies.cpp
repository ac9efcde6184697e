// Copies, and the symbols that they may name.

#include "cuda/entry.h"

namespace ptxi::cuda {
namespace {

/// A cudaMemcpy3DParms.
struct RuntimeCopy3d {
  Handle sourceArray;
  Extent sourcePosition;
  PitchedPointer source;
  Handle targetArray;
  Extent targetPosition;
  PitchedPointer target;
  Extent extent;
  unsigned direction;
};

/// The part that the sides of the driver's copies have in common.
struct CopyPlace {
  unsigned type;
  Address onHost;
  Address onDevice;
  Handle array;

  Address address() const {
    require(type != kArrayMemory);
    return type == kHostMemory ? onHost : onDevice;
  }
};

/// A CUDA_MEMCPY2D.
struct DriverCopy2d {
  struct Side {
    std::size_t x;
    std::size_t y;
    CopyPlace place;
    std::size_t pitch;

    Pitched start() const { return PitchedPointer{place.address(), pitch}.at({x, y, 0}); }
  };

  Side from;
  Side to;
  std::size_t width;
  std::size_t height;

  Extent extent() const { return {width, height}; }
};

/// A CUDA_MEMCPY3D.
struct DriverCopy3d {
  struct Side {
    Extent position;
    std::size_t level;
    CopyPlace place;
    void* reserved;
    std::size_t pitch;
    std::size_t height;

    Pitched start() const { return PitchedPointer{place.address(), pitch, 0, height}.at(position); }
  };

  Side from;
  Side to;
  Extent size;

  Extent extent() const { return size; }
};

/// A cudaMemcpyKind: these bits, or kEitherDirection.
constexpr unsigned kToDevice = 1;
constexpr unsigned kFromDevice = 2;
constexpr unsigned kWithinDevice = kToDevice | kFromDevice;
constexpr unsigned kEitherDirection = 4;

/// In the place of a stream.
constexpr std::nullopt_t kBlocking = std::nullopt;

void copyInDirection(Device& device, Pitched to, Pitched from, Extent extent, unsigned direction,
                     std::optional<Handle> stream) {
  require(direction <= kEitherDirection, Code::InvalidDirection);
  if ((direction & kToDevice) != 0 && extent.width != 0)
    device.memory().requireOnDevice(to.address);
  if ((direction & kFromDevice) != 0 && extent.width != 0)
    device.memory().requireOnDevice(from.address);
  device.copy(to, from, extent, stream);
}

Code copyBytes(Pitched to, Pitched from, Extent extent, unsigned direction, std::optional<Handle> stream,
               const char* entry = __builtin_FUNCTION()) {
  return call([&](Device& device) { copyInDirection(device, to, from, extent, direction, stream); }, AfterFault::Fails,
              entry);
}

/// Unlike a copy of plain bytes, this one needs its pitches even for a single row.
Code copyRows(Pitched to, Pitched from, Extent extent, unsigned direction, std::optional<Handle> stream,
              const char* entry = __builtin_FUNCTION()) {
  return call(
      [&](Device& device) {
        require(extent.height == 0 || extent.width <= std::min(to.pitch, from.pitch), Code::InvalidPitch);
        copyInDirection(device, to, from, extent, direction, stream);
      },
      AfterFault::Fails, entry);
}

Code copyVolume(const RuntimeCopy3d* copy, std::optional<Handle> stream, const char* entry = __builtin_FUNCTION()) {
  if (copy == nullptr || copy->sourceArray != 0 || copy->targetArray != 0)
    return lastError() = Code::InvalidValue;
  return copyBytes(copy->target.at(copy->targetPosition), copy->source.at(copy->sourcePosition), copy->extent,
                   copy->direction, stream, entry);
}

template <class DriverCopy>
Code copyAsDescribed(const DriverCopy* copy, std::optional<Handle> stream, const char* entry = __builtin_FUNCTION()) {
  return call(
      [&](Device& device) {
        require(copy != nullptr);
        device.copy(copy->to.start(), copy->from.start(), copy->extent(), stream);
      },
      AfterFault::Fails, entry);
}

machine::Region& regionOfSymbol(Device& device, const void* symbol) {
  if (device.memory().kindOf(addressOfPointer(symbol)) == MemoryKind::Managed)
    return *device.memory().regionAt(addressOfPointer(symbol));
  const Symbol& found = registry().symbol(symbol);
  return device.variable(*found.module, found.name, Code::InvalidSymbol);
}

/// `side` says on which side of the copy the symbol is.
Code copySymbol(unsigned side, const void* symbol, Address other, std::size_t size, std::size_t offset,
                unsigned direction, std::optional<Handle> stream, const char* entry = __builtin_FUNCTION()) {
  return call(
      [&](Device& device) {
        const Pitched inSymbol{regionOfSymbol(device, symbol).base + offset};
        require((direction & (side | kEitherDirection)) != 0, Code::InvalidDirection);
        copyInDirection(device, side == kToDevice ? inSymbol : Pitched{other},
                        side == kToDevice ? Pitched{other} : inSymbol, {size}, direction, stream);
      },
      AfterFault::Fails, entry);
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are CUDA's.
PTXI_ENTRY Code cudaMemcpy(Address to, Address from, std::size_t size, unsigned direction) {
  return copyBytes({to}, {from}, {size}, direction, kBlocking);
}

PTXI_ENTRY Code cudaMemcpyAsync(Address to, Address from, std::size_t size, unsigned direction, Handle stream) {
  return copyBytes({to}, {from}, {size}, direction, stream);
}

PTXI_ENTRY Code cudaMemcpyPeerAsync(Address to, int toDevice, Address from, int fromDevice, std::size_t size,
                                    Handle stream) {
  return askDevice(toDevice | fromDevice,
                   [&](Device& device) { copyInDirection(device, {to}, {from}, {size}, kWithinDevice, stream); });
}

PTXI_ENTRY Code cudaMemcpyPeer(Address to, int toDevice, Address from, int fromDevice, std::size_t size) {
  return cudaMemcpyPeerAsync(to, toDevice, from, fromDevice, size, 0);
}

PTXI_ENTRY Code cudaMemcpy2D(Address to, std::size_t toPitch, Address from, std::size_t fromPitch, std::size_t width,
                             std::size_t height, unsigned direction) {
  return copyRows({to, toPitch}, {from, fromPitch}, {width, height}, direction, kBlocking);
}

PTXI_ENTRY Code cudaMemcpy2DAsync(Address to, std::size_t toPitch, Address from, std::size_t fromPitch,
                                  std::size_t width, std::size_t height, unsigned direction, Handle stream) {
  return copyRows({to, toPitch}, {from, fromPitch}, {width, height}, direction, stream);
}

PTXI_ENTRY Code cudaMemcpy3D(const RuntimeCopy3d* copy) { return copyVolume(copy, kBlocking); }
PTXI_ENTRY Code cudaMemcpy3DAsync(const RuntimeCopy3d* copy, Handle stream) { return copyVolume(copy, stream); }

PTXI_ENTRY Code cudaMemcpyToSymbol(const void* symbol, Address from, std::size_t size, std::size_t offset,
                                   unsigned direction) {
  return copySymbol(kToDevice, symbol, from, size, offset, direction, kBlocking);
}

PTXI_ENTRY Code cudaMemcpyToSymbolAsync(const void* symbol, Address from, std::size_t size, std::size_t offset,
                                        unsigned direction, Handle stream) {
  return copySymbol(kToDevice, symbol, from, size, offset, direction, stream);
}

PTXI_ENTRY Code cudaMemcpyFromSymbol(Address to, const void* symbol, std::size_t size, std::size_t offset,
                                     unsigned direction) {
  return copySymbol(kFromDevice, symbol, to, size, offset, direction, kBlocking);
}

PTXI_ENTRY Code cudaMemcpyFromSymbolAsync(Address to, const void* symbol, std::size_t size, std::size_t offset,
                                          unsigned direction, Handle stream) {
  return copySymbol(kFromDevice, symbol, to, size, offset, direction, stream);
}

PTXI_ENTRY Code cudaGetSymbolAddress(Out<Address> address, const void* symbol) {
  return call([&](Device& device) { put(address, regionOfSymbol(device, symbol).base); });
}

PTXI_ENTRY Code cudaGetSymbolSize(Out<std::size_t> size, const void* symbol) {
  return call([&](Device& device) { put(size, regionOfSymbol(device, symbol).size); });
}

PTXI_ENTRY Code cuMemcpy(Address to, Address from, std::size_t size) {
  return copyBytes({to}, {from}, {size}, kEitherDirection, kBlocking);
}

PTXI_ENTRY Code cuMemcpyAsync(Address to, Address from, std::size_t size, Handle stream) {
  return copyBytes({to}, {from}, {size}, kEitherDirection, stream);
}

PTXI_ENTRY Code cuMemcpyHtoD_v2(Address to, Address from, std::size_t size) {
  return copyBytes({to}, {from}, {size}, kToDevice, kBlocking);
}

PTXI_ENTRY Code cuMemcpyHtoDAsync_v2(Address to, Address from, std::size_t size, Handle stream) {
  return copyBytes({to}, {from}, {size}, kToDevice, stream);
}

PTXI_ENTRY Code cuMemcpyDtoH_v2(Address to, Address from, std::size_t size) {
  return copyBytes({to}, {from}, {size}, kFromDevice, kBlocking);
}

PTXI_ENTRY Code cuMemcpyDtoHAsync_v2(Address to, Address from, std::size_t size, Handle stream) {
  return copyBytes({to}, {from}, {size}, kFromDevice, stream);
}

PTXI_ENTRY Code cuMemcpyDtoD_v2(Address to, Address from, std::size_t size) {
  return copyBytes({to}, {from}, {size}, kWithinDevice, kBlocking);
}

PTXI_ENTRY Code cuMemcpyDtoDAsync_v2(Address to, Address from, std::size_t size, Handle stream) {
  return copyBytes({to}, {from}, {size}, kWithinDevice, stream);
}

PTXI_ENTRY Code cuMemcpy2D_v2(const DriverCopy2d* copy) { return copyAsDescribed(copy, kBlocking); }
PTXI_ENTRY Code cuMemcpy2DUnaligned_v2(const DriverCopy2d* copy) { return copyAsDescribed(copy, kBlocking); }
PTXI_ENTRY Code cuMemcpy2DAsync_v2(const DriverCopy2d* copy, Handle stream) { return copyAsDescribed(copy, stream); }
PTXI_ENTRY Code cuMemcpy3D_v2(const DriverCopy3d* copy) { return copyAsDescribed(copy, kBlocking); }
PTXI_ENTRY Code cuMemcpy3DAsync_v2(const DriverCopy3d* copy, Handle stream) { return copyAsDescribed(copy, stream); }
// NOLINTEND(readability-identifier-naming)

} // namespace ptxi::cuda

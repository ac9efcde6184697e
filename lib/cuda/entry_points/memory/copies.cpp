// Copies, and the symbols that they may name.

#include "cuda/entry_points/memory/copy_parameters.h"

namespace ptxi::cuda {
namespace {

/// In the place of a stream.
constexpr std::nullopt_t kBlocking = std::nullopt;

/// A cudaMemcpy3DPeerParms.
struct PeerCopy3d {
  struct Side {
    Handle array;
    Extent position;
    PitchedPointer pointer;
    int device;
  };

  Side from;
  Side to;
  Extent extent;
};

Code issueCopy(llvm::function_ref<runtime::Copy(Device&)> make, std::optional<Handle> stream, const char* entry) {
  return call([&](Device& device) { device.copy(make(device), stream); }, AfterFault::Fails, entry);
}

Code copyBytes(Pitched to, Pitched from, Extent extent, unsigned direction, std::optional<Handle> stream,
               const char* entry = __builtin_FUNCTION()) {
  return issueCopy([&](Device& device) { return copyOf(device, to, from, extent, direction); }, stream, entry);
}

/// Unlike a copy of plain bytes, this one needs its pitches even for a single row.
Code copyRows(Pitched to, Pitched from, Extent extent, unsigned direction, std::optional<Handle> stream,
              const char* entry = __builtin_FUNCTION()) {
  const auto make = [&](Device& device) {
    require(extent.height == 0 || extent.width <= std::min(to.pitch, from.pitch), Code::InvalidPitch);
    return copyOf(device, to, from, extent, direction);
  };
  return issueCopy(make, stream, entry);
}

template <class Description>
Code copyAsDescribed(const Description& copy, std::optional<Handle> stream, const char* entry = __builtin_FUNCTION()) {
  return issueCopy([&](Device& device) { return copyOf(device, copy); }, stream, entry);
}

Code copySymbol(unsigned side, const void* symbol, Address other, std::size_t size, std::size_t offset,
                unsigned direction, std::optional<Handle> stream, const char* entry = __builtin_FUNCTION()) {
  return copyAsDescribed(SymbolCopy{side, symbol, other, size, offset, direction}, stream, entry);
}

Code copyBetweenPeers(const PeerCopy3d* copy, std::optional<Handle> stream, const char* entry = __builtin_FUNCTION()) {
  const auto make = [&](Device& device) {
    require(copy != nullptr);
    const auto& [from, to, extent] = *copy;
    require(from.device == 0 && to.device == 0, Code::InvalidDevice);
    const RuntimeCopy3d plain{from.array,  from.position, from.pointer, to.array,
                              to.position, to.pointer,    extent,       kWithinDevice};
    return copyOf(device, &plain);
  };
  return issueCopy(make, stream, entry);
}

/// The copies of a batch may run in any order, and ptxi runs them in that of the list.
void copyBatch(Device& device, const Address* to, const Address* from, const std::size_t* sizes, std::size_t count,
               Handle stream) {
  require(to != nullptr && from != nullptr && sizes != nullptr && device.streams().resolve(stream) != Streams::kLegacy);
  for (std::size_t i = 0; i < count; ++i)
    device.copy(device.makeCopy({to[i]}, {from[i]}, {sizes[i]}), stream);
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
  const PeerCopy3d copy{{0, {0, 0, 0}, {from}, fromDevice}, {0, {0, 0, 0}, {to}, toDevice}, {size}};
  return copyBetweenPeers(&copy, stream);
}

PTXI_ENTRY Code cudaMemcpyPeer(Address to, int toDevice, Address from, int fromDevice, std::size_t size) {
  return cudaMemcpyPeerAsync(to, toDevice, from, fromDevice, size, 0);
}

PTXI_ENTRY Code cudaMemcpy3DPeer(const PeerCopy3d* copy) { return copyBetweenPeers(copy, kBlocking); }
PTXI_ENTRY Code cudaMemcpy3DPeerAsync(const PeerCopy3d* copy, Handle stream) { return copyBetweenPeers(copy, stream); }

/// CUDA 12 has one more parameter before the stream.
PTXI_ENTRY Code cudaMemcpyBatchAsync(const Address* to, const Address* from, const std::size_t* sizes,
                                     std::size_t count, const void* /*hints*/, const void* /*hintIndices*/,
                                     std::size_t /*hintCount*/, Handle stream, Handle streamInCuda12) {
  return call([&](Device& device) {
    copyBatch(device, to, from, sizes, count, device.runtimeVersion() >= kCuda13 ? stream : streamInCuda12);
  });
}

PTXI_ENTRY Code cuMemcpyBatchAsync_v2(const Address* to, const Address* from, const std::size_t* sizes,
                                      std::size_t count, const void* /*hints*/, const void* /*hintIndices*/,
                                      std::size_t /*hintCount*/, Handle stream) {
  return call([&](Device& device) { copyBatch(device, to, from, sizes, count, stream); });
}

PTXI_ENTRY Code cudaMemcpy2D(Address to, std::size_t toPitch, Address from, std::size_t fromPitch, std::size_t width,
                             std::size_t height, unsigned direction) {
  return copyRows({to, toPitch}, {from, fromPitch}, {width, height}, direction, kBlocking);
}

PTXI_ENTRY Code cudaMemcpy2DAsync(Address to, std::size_t toPitch, Address from, std::size_t fromPitch,
                                  std::size_t width, std::size_t height, unsigned direction, Handle stream) {
  return copyRows({to, toPitch}, {from, fromPitch}, {width, height}, direction, stream);
}

PTXI_ENTRY Code cudaMemcpy3D(const RuntimeCopy3d* copy) { return copyAsDescribed(copy, kBlocking); }
PTXI_ENTRY Code cudaMemcpy3DAsync(const RuntimeCopy3d* copy, Handle stream) { return copyAsDescribed(copy, stream); }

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
PTXI_ENTRY Code cuMemcpy3DPeer(const DriverCopy3d* copy) { return copyAsDescribed(copy, kBlocking); }
PTXI_ENTRY Code cuMemcpy3DPeerAsync(const DriverCopy3d* copy, Handle stream) { return copyAsDescribed(copy, stream); }

PTXI_ENTRY Code cuMemcpyPeer(Address to, Handle /*context*/, Address from, Handle /*context*/, std::size_t size) {
  return copyBytes({to}, {from}, {size}, kWithinDevice, kBlocking);
}

PTXI_ENTRY Code cuMemcpyPeerAsync(Address to, Handle /*context*/, Address from, Handle /*context*/, std::size_t size,
                                  Handle stream) {
  return copyBytes({to}, {from}, {size}, kWithinDevice, stream);
}
// NOLINTEND(readability-identifier-naming)

} // namespace ptxi::cuda

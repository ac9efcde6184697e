// Allocating and freeing.

#include "cuda/entry.h"

namespace ptxi::cuda {
namespace {

/// Where a program can ask for the flags of host memory, this one is always among them.
constexpr unsigned kHostMapped = 2;

Code allocateBytes(Address* address, MemoryKind kind, std::size_t size, unsigned flags = 0,
                   const char* entry = __builtin_FUNCTION()) {
  constexpr unsigned kAllPinnedFlags = 7;
  constexpr unsigned kAttachGlobal = 1;
  constexpr unsigned kAttachHost = 2;
  return call(
      [&](Device& device) {
        require(address != nullptr && (size != 0 || kind == MemoryKind::Pinned || isInRuntime(entry)));
        require(kind == MemoryKind::Managed ? flags == kAttachGlobal || flags == kAttachHost
                                            : flags <= kAllPinnedFlags);
        device.streams().requireSafeDuringCaptures();
        *address = device.memory().allocate(kind, size, originOf(entry));
        if (Allocated* allocated = device.memory().allocatedAt(*address))
          allocated->flags = flags;
      },
      AfterFault::Fails, entry);
}

Pitched allocateRows(Device& device, Extent extent, std::string_view origin) {
  device.streams().requireSafeDuringCaptures();
  return device.memory().allocatePitched(extent, origin);
}

void registerRange(Device& device, Address address, std::size_t size, unsigned flags) {
  constexpr unsigned kAllFlags = 15;
  require(flags <= kAllFlags);
  device.memory().registerHost(address, size);
  device.memory().allocatedAt(address)->flags = flags;
}

void freeBytes(Device& device, MemoryKind kind, Address address) {
  if (address != 0) {
    device.streams().requireSafeDuringCaptures();
    device.synchronise();
  }
  if (kind != MemoryKind::Device || !device.graphMemory().isLive(address))
    return device.memory().free(kind, address);
  const runtime::Lifetime freeing = device.graphMemory().freeing(address);
  device.graphMemory().noteIssued(freeing);
  freeing.apply();
}

Allocated& pinnedAt(Device& device, Address address) {
  Allocated* allocated = device.memory().allocatedAt(address);
  if (allocated == nullptr || allocated->kind == MemoryKind::Device || allocated->kind == MemoryKind::Managed)
    throw Failure{Code::InvalidValue, "the pointer is not to pinned or registered memory"};
  return *allocated;
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are CUDA's.
PTXI_TWINS(cudaMalloc, cuMemAlloc_v2, (Out<Address> address, std::size_t size),
           allocateBytes(address, MemoryKind::Device, size))

PTXI_TWINS(cudaMallocManaged, cuMemAllocManaged, (Out<Address> address, std::size_t size, unsigned flags),
           allocateBytes(address, MemoryKind::Managed, size, flags))

PTXI_TWINS(cudaMallocHost, cuMemAllocHost_v2, (Out<Address> address, std::size_t size),
           allocateBytes(address, MemoryKind::Pinned, size))

PTXI_TWINS(cudaHostAlloc, cuMemHostAlloc, (Out<Address> address, std::size_t size, unsigned flags),
           allocateBytes(address, MemoryKind::Pinned, size, flags))

PTXI_ENTRY Code cudaMallocPitch(Out<Address> address, Out<std::size_t> pitch, std::size_t width, std::size_t height) {
  return call([&](Device& device) {
    require(address != nullptr && pitch != nullptr);
    const Pitched rows = allocateRows(device, {width, height}, "cudaMallocPitch");
    *address = rows.address;
    *pitch = rows.pitch;
  });
}

PTXI_ENTRY Code cuMemAllocPitch_v2(Out<Address> address, Out<std::size_t> pitch, std::size_t width, std::size_t height,
                                   unsigned elementBytes) {
  return call([&](Device& device) {
    require(address != nullptr && pitch != nullptr && (elementBytes == 4 || elementBytes == 8 || elementBytes == 16));
    const Pitched rows = allocateRows(device, {width, height}, "cuMemAllocPitch");
    *address = rows.address;
    *pitch = rows.pitch;
  });
}

PTXI_ENTRY Code cudaMalloc3D(Out<PitchedPointer> pointer, Extent extent) {
  return call([&](Device& device) {
    require(pointer != nullptr);
    const Pitched rows = allocateRows(device, extent, "cudaMalloc3D");
    *pointer = {rows.address, rows.pitch, extent.width, extent.height};
  });
}

PTXI_TWINS(cudaHostRegister, cuMemHostRegister_v2, (Address address, std::size_t size, unsigned flags),
           call([&](Device& device) { registerRange(device, address, size, flags); }))

PTXI_TWINS(cudaFree, cuMemFree_v2, (Address address),
           call([&](Device& device) { freeBytes(device, MemoryKind::Device, address); }))

PTXI_TWINS(cudaFreeHost, cuMemFreeHost, (Address address),
           call([&](Device& device) { freeBytes(device, MemoryKind::Pinned, address); }))

PTXI_TWINS(cudaHostUnregister, cuMemHostUnregister, (Address address),
           call([&](Device& device) { freeBytes(device, MemoryKind::Registered, address); }))

PTXI_TWINS(cudaMemGetInfo, cuMemGetInfo_v2, (Out<std::size_t> free, Out<std::size_t> total), call([&](Device& device) {
             offer(free, device.memory().freeBytes());
             offer(total, device.memory().totalBytes());
           }))

PTXI_TWINS(cudaHostGetDevicePointer, cuMemHostGetDevicePointer_v2,
           (Out<Address> onDevice, Address onHost, unsigned flags), call([&](Device& device) {
             require(flags == 0);
             pinnedAt(device, onHost);
             put(onDevice, onHost);
           }))

PTXI_TWINS(cudaHostGetFlags, cuMemHostGetFlags, (Out<unsigned> flags, Address address),
           call([&](Device& device) { put(flags, pinnedAt(device, address).flags | kHostMapped); }))
// NOLINTEND(readability-identifier-naming)

} // namespace ptxi::cuda

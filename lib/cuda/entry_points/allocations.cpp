// Allocating and freeing, and what a pointer points to.

#include "cuda/entry.h"

namespace ptxi::cuda {
namespace {

/// The start of a cudaPointerAttributes.
struct PointerAttributes {
  int type;
  int device;
  Address onDevice;
  Address onHost;
};

/// An entry point's name without its version, for naming buffers.
std::string_view originOf(std::string_view entry) { return entry.substr(0, entry.find('_')); }

Code allocateBytes(Address* address, MemoryKind kind, std::size_t size, const char* entry = __builtin_FUNCTION()) {
  return call(
      [&](Device& device) {
        require(address != nullptr && (size != 0 || kind == MemoryKind::Pinned || isInRuntime(entry)));
        *address = device.memory().allocate(kind, size, originOf(entry));
      },
      AfterFault::Fails, entry);
}

Code allocateManaged(Address* address, std::size_t size, unsigned flags, const char* entry = __builtin_FUNCTION()) {
  constexpr unsigned kAttachGlobal = 1;
  constexpr unsigned kAttachHost = 2;
  if (flags != kAttachGlobal && flags != kAttachHost)
    return call([](Device& /*device*/) { require(false); }, AfterFault::Fails, entry);
  return allocateBytes(address, MemoryKind::Managed, size, entry);
}

Code allocateRows(Address* address, std::size_t* pitch, Extent extent, const char* entry = __builtin_FUNCTION()) {
  return call(
      [&](Device& device) {
        require(address != nullptr && pitch != nullptr);
        const Pitched rows = device.memory().allocatePitched(extent, originOf(entry));
        *address = rows.address;
        *pitch = rows.pitch;
      },
      AfterFault::Fails, entry);
}

Code freeBytes(MemoryKind kind, Address address, const char* entry = __builtin_FUNCTION()) {
  return call(
      [&](Device& device) {
        device.synchronise();
        device.memory().free(kind, address);
      },
      AfterFault::Fails, entry);
}

/// Advice on where managed memory should be changes no result.
Code adviseOn(Address address, const char* entry = __builtin_FUNCTION()) {
  return call([&](Device& device) { require(device.memory().kindOf(address) == MemoryKind::Managed); },
              AfterFault::Fails, entry);
}

constexpr Handle kDefaultPool = 1;

/// Of a pool's attributes, the one that programs set. It changes no result.
std::uint64_t& releaseThreshold(Device& device, Handle pool, int attribute) {
  constexpr int kReleaseThreshold = 4;
  require(pool == kDefaultPool);
  if (attribute != kReleaseThreshold)
    throw Error(Status::Unsupported, "ptxi lacks all attributes of a memory pool but its release threshold");
  return device.hints().releaseThreshold;
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are CUDA's.
PTXI_TWINS(cudaMalloc, cuMemAlloc_v2, (Out<Address> address, std::size_t size),
           allocateBytes(address, MemoryKind::Device, size))

PTXI_TWINS(cudaMallocAsync, cuMemAllocAsync, (Out<Address> address, std::size_t size),
           allocateBytes(address, MemoryKind::Device, size))

PTXI_TWINS(cudaMallocFromPoolAsync, cuMemAllocFromPoolAsync, (Out<Address> address, std::size_t size),
           allocateBytes(address, MemoryKind::Device, size))

PTXI_TWINS(cudaMallocManaged, cuMemAllocManaged, (Out<Address> address, std::size_t size, unsigned flags),
           allocateManaged(address, size, flags))

PTXI_TWINS(cudaMallocHost, cuMemAllocHost_v2, (Out<Address> address, std::size_t size),
           allocateBytes(address, MemoryKind::Pinned, size))

PTXI_TWINS(cudaHostAlloc, cuMemHostAlloc, (Out<Address> address, std::size_t size),
           allocateBytes(address, MemoryKind::Pinned, size))

PTXI_TWINS(cudaMallocPitch, cuMemAllocPitch_v2,
           (Out<Address> address, Out<std::size_t> pitch, std::size_t width, std::size_t height),
           allocateRows(address, pitch, {width, height}))

PTXI_ENTRY Code cudaMalloc3D(Out<PitchedPointer> pointer, Extent extent) {
  if (pointer == nullptr)
    return lastError() = Code::InvalidValue;
  *pointer = {.width = extent.width, .height = extent.height};
  return allocateRows(&pointer->address, &pointer->pitch, extent);
}

PTXI_TWINS(cudaHostRegister, cuMemHostRegister_v2, (Address address, std::size_t size),
           call([&](Device& device) { device.memory().registerHost(address, size); }))

PTXI_TWINS(cudaFree, cuMemFree_v2, (Address address), freeBytes(MemoryKind::Device, address))
PTXI_TWINS(cudaFreeHost, cuMemFreeHost, (Address address), freeBytes(MemoryKind::Pinned, address))
PTXI_TWINS(cudaHostUnregister, cuMemHostUnregister, (Address address), freeBytes(MemoryKind::Registered, address))

PTXI_TWINS(cudaFreeAsync, cuMemFreeAsync, (Address address),
           call([&](Device& device) { device.memory().free(MemoryKind::Device, address); }))

PTXI_TWINS(cudaMemGetInfo, cuMemGetInfo_v2, (Out<std::size_t> free, Out<std::size_t> total), call([&](Device& device) {
             offer(free, device.freeBytes());
             offer(total, device.totalBytes());
           }))

PTXI_TWINS(cudaHostGetDevicePointer, cuMemHostGetDevicePointer_v2, (Out<Address> onDevice, Address onHost),
           call([&](Device& device) {
             if (const MemoryKind kind = device.memory().kindOf(onHost);
                 kind == MemoryKind::Pageable || kind == MemoryKind::Device)
               throw Failure{Code::InvalidValue, "the pointer is not to pinned or registered memory"};
             put(onDevice, onHost);
           }))

PTXI_ENTRY Code cudaPointerGetAttributes(Out<PointerAttributes> attributes, Address address) {
  static constexpr int kTypes[] = {0, 2, 1, 1, 3}; // By MemoryKind.
  constexpr int kNoDevice = -2;
  return call([&](Device& device) {
    const MemoryKind kind = device.memory().kindOf(address);
    const bool pageable = kind == MemoryKind::Pageable;
    put(attributes, PointerAttributes{kTypes[static_cast<std::size_t>(kind)], pageable ? kNoDevice : 0,
                                      pageable ? 0 : address, kind == MemoryKind::Device ? 0 : address});
  });
}

PTXI_ENTRY Code cuPointerGetAttribute(void* value, int attribute, Address address) {
  enum : std::uint8_t { kContext = 1, kType = 2, kOnDevice = 3, kOnHost = 4, kManaged = 8, kDeviceNumber = 9 };
  return query([&](Device& device) {
    const MemoryKind kind = device.memory().kindOf(address);
    require(kind != MemoryKind::Pageable && (attribute != kOnHost || kind != MemoryKind::Device));
    auto* word = static_cast<unsigned*>(value);
    switch (attribute) {
    case kContext: return put(static_cast<Handle*>(value), currentContext());
    case kType:
      return put(word, kind == MemoryKind::Device || kind == MemoryKind::Managed ? kDeviceMemory : kHostMemory);
    case kOnDevice:
    case kOnHost: return put(static_cast<Address*>(value), address);
    case kManaged: return put(word, kind == MemoryKind::Managed);
    case kDeviceNumber: return put(word, 0);
    default:
      throw Error(Status::Unsupported, "the program asks cuPointerGetAttribute for an attribute that ptxi lacks");
    }
  });
}

PTXI_ENTRY Code cuMemGetAddressRange_v2(Out<Address> base, Out<std::size_t> size, Address address) {
  return call([&](Device& device) {
    const machine::Region* region = device.memory().regionAt(address);
    require(region != nullptr, Code::NotFound);
    offer(base, region->base);
    offer(size, region->size);
  });
}

PTXI_TWINS(cudaMemPrefetchAsync, cuMemPrefetchAsync, (Address address), adviseOn(address))
PTXI_TWINS(cudaMemPrefetchAsync_v2, cuMemPrefetchAsync_v2, (Address address), adviseOn(address))
PTXI_TWINS(cudaMemAdvise, cuMemAdvise, (Address address), adviseOn(address))
PTXI_TWINS(cudaMemAdvise_v2, cuMemAdvise_v2, (Address address), adviseOn(address))
PTXI_TWINS(cudaStreamAttachMemAsync, cuStreamAttachMemAsync, (Handle /*stream*/, Address address), adviseOn(address))

// There is only the default pool, and it holds nothing back.

PTXI_TWINS(cudaDeviceGetDefaultMemPool, cuDeviceGetDefaultMemPool, (Out<Handle> pool, int number),
           askDevice(number, [&](Device& /*device*/) { put(pool, kDefaultPool); }))

PTXI_TWINS(cudaDeviceGetMemPool, cuDeviceGetMemPool, (Out<Handle> pool, int number),
           askDevice(number, [&](Device& /*device*/) { put(pool, kDefaultPool); }))

PTXI_TWINS(cudaMemPoolSetAttribute, cuMemPoolSetAttribute, (Handle pool, int attribute, const std::uint64_t* value),
           call([&](Device& device) {
             require(value != nullptr);
             std::uint64_t& threshold = releaseThreshold(device, pool, attribute);
             threshold = *value;
           }))

PTXI_TWINS(cudaMemPoolGetAttribute, cuMemPoolGetAttribute, (Handle pool, int attribute, Out<std::uint64_t> value),
           call([&](Device& device) { put(value, releaseThreshold(device, pool, attribute)); }))

PTXI_TWINS(cudaMemPoolTrimTo, cuMemPoolTrimTo, (Handle pool),
           call([&](Device& /*device*/) { require(pool == kDefaultPool); }))
// NOLINTEND(readability-identifier-naming)

} // namespace ptxi::cuda

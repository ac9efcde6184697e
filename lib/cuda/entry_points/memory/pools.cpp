// Memory whose life is ordered by streams, and its pools.

#include "cuda/entry.h"

namespace ptxi::cuda {
namespace {

/// A cudaMemPoolAttr. The first three are ints, and the others have 64 bits.
enum PoolAttribute : std::uint8_t { kFirstPolicy = 1, kThreshold = 4, kReserved, kMostReserved, kUsed, kMostUsed };

Code allocateInStream(Address* address, std::size_t size, std::optional<Handle> pool, Handle stream,
                      const char* entry = __builtin_FUNCTION()) {
  return call(
      [&](Device& device) {
        require(address != nullptr);
        Memory& memory = device.memory();
        runtime::Lifetime lifetime{.size = size};
        if (size != 0 && device.streams()[stream].capture != nullptr)
          lifetime = device.graphMemory().allocation(size, originOf(entry));
        else
          lifetime.address = memory.allocateFromPool(pool.value_or(memory.pools().current), size, originOf(entry));
        *address = lifetime.address;
        if (size != 0)
          device.enqueue(stream, std::move(lifetime));
      },
      AfterFault::Fails, entry);
}

void freeInStream(Device& device, Address address, Handle stream) {
  const bool isCaptured = device.streams()[stream].capture != nullptr;
  if (address == 0)
    return;
  if (isCaptured || device.graphMemory().isLive(address)) {
    runtime::Lifetime freeing = device.graphMemory().freeing(address);
    if (!isCaptured)
      device.graphMemory().noteIssued(freeing);
    device.enqueue(stream, std::move(freeing));
    return;
  }
  const std::shared_ptr<Allocated> allocated = device.memory().detach(address);
  device.enqueue(stream, runtime::Lifetime{runtime::Lifetime::Change::Free, address, allocated->region->size,
                                           [allocated] { allocated->region.reset(); }});
}

std::uint64_t& attributeOfPool(Pool& pool, int attribute) {
  require(attribute >= kFirstPolicy && attribute <= kMostUsed);
  Usage& usage = pool.usage;
  const std::array counters = {&usage.reserved, &usage.mostReserved, &usage.used, &usage.mostUsed};
  return attribute <= kThreshold ? pool.settings[attribute - kFirstPolicy] : *counters[attribute - kReserved];
}

void setPoolAttribute(Pool& pool, int attribute, const void* value) {
  require(value != nullptr && attribute != kReserved && attribute != kUsed);
  std::uint64_t& place = attributeOfPool(pool, attribute);
  const std::uint64_t wanted =
      attribute < kThreshold ? *static_cast<const unsigned*>(value) : *static_cast<const std::uint64_t*>(value);
  require(attribute <= kThreshold || wanted == 0);
  // A high-water mark is reset to the present level, whose attribute comes just before it.
  place = attribute <= kThreshold ? wanted : attributeOfPool(pool, attribute - 1);
}

void getPoolAttribute(Pool& pool, int attribute, void* value) {
  if (attribute < kThreshold)
    put(static_cast<int*>(value), attributeOfPool(pool, attribute));
  else
    put(static_cast<std::uint64_t*>(value), attributeOfPool(pool, attribute));
}

void destroyPool(Pools& pools, Handle pool) {
  require(pool != Pools::kDefault);
  pools.destroy(pool);
  if (pools.current == pool)
    pools.current = Pools::kDefault;
}

void choosePool(Pools& pools, Handle pool) {
  require(pools.contains(pool));
  pools.current = pool;
}

/// For the calls that name the device as a location.
Pools& poolsAt(Device& device, const MemoryLocation* location, int type) {
  require(location != nullptr);
  PoolProperties{.type = type, .location = *location}.requireSupported();
  return device.memory().pools();
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are CUDA's.
PTXI_TWINS(cudaMallocAsync, cuMemAllocAsync, (Out<Address> address, std::size_t size, Handle stream),
           allocateInStream(address, size, std::nullopt, stream))

PTXI_TWINS(cudaMallocFromPoolAsync, cuMemAllocFromPoolAsync,
           (Out<Address> address, std::size_t size, Handle pool, Handle stream),
           allocateInStream(address, size, pool, stream))

PTXI_TWINS(cudaFreeAsync, cuMemFreeAsync, (Address address, Handle stream),
           call([&](Device& device) { freeInStream(device, address, stream); }))

PTXI_TWINS(cudaMemPoolCreate, cuMemPoolCreate, (Out<Handle> pool, const PoolProperties* properties),
           query([&](Device& device) {
             require(pool != nullptr && properties != nullptr);
             properties->requireSupported();
             *pool = device.memory().pools().add({properties->maxBytes});
           }))

PTXI_TWINS(cudaMemPoolDestroy, cuMemPoolDestroy, (Handle pool),
           query([&](Device& device) { destroyPool(device.memory().pools(), pool); }))

PTXI_TWINS(cudaDeviceGetDefaultMemPool, cuDeviceGetDefaultMemPool, (Out<Handle> pool, int number),
           askDevice(number, [&](Device& /*device*/) { put(pool, Pools::kDefault); }))

PTXI_TWINS(cudaDeviceGetMemPool, cuDeviceGetMemPool, (Out<Handle> pool, int number),
           askDevice(number, [&](Device& device) { put(pool, device.memory().pools().current); }))

PTXI_TWINS(cudaDeviceSetMemPool, cuDeviceSetMemPool, (int number, Handle pool),
           askDevice(number, [&](Device& device) { choosePool(device.memory().pools(), pool); }))

PTXI_TWINS(cudaMemGetDefaultMemPool, cuMemGetDefaultMemPool, (Out<Handle> pool, const MemoryLocation* at, int type),
           query([&](Device& device) {
             poolsAt(device, at, type);
             put(pool, Pools::kDefault);
           }))

PTXI_TWINS(cudaMemGetMemPool, cuMemGetMemPool, (Out<Handle> pool, const MemoryLocation* at, int type),
           query([&](Device& device) { put(pool, poolsAt(device, at, type).current); }))

PTXI_TWINS(cudaMemSetMemPool, cuMemSetMemPool, (const MemoryLocation* at, int type, Handle pool),
           query([&](Device& device) { choosePool(poolsAt(device, at, type), pool); }))

PTXI_TWINS(cudaMemPoolSetAttribute, cuMemPoolSetAttribute, (Handle pool, int attribute, const void* value),
           query([&](Device& device) { setPoolAttribute(device.memory().pools()[pool], attribute, value); }))

PTXI_TWINS(cudaMemPoolGetAttribute, cuMemPoolGetAttribute, (Handle pool, int attribute, void* value),
           query([&](Device& device) { getPoolAttribute(device.memory().pools()[pool], attribute, value); }))

PTXI_TWINS(cudaMemPoolTrimTo, cuMemPoolTrimTo, (Handle pool, std::size_t keep),
           query([&](Device& device) { device.memory().pools()[pool].usage.trim(keep); }))

/// The one device always has access to its own pools.
PTXI_TWINS(cudaMemPoolSetAccess, cuMemPoolSetAccess, (Handle pool, const MemoryAccess* accesses, std::size_t count),
           query([&](Device& device) {
             require(device.memory().pools().contains(pool));
             require(count == 0 || accessOfDevice(accesses, count) == MemoryAccess::kReadAndWrite, Code::InvalidDevice);
           }))

PTXI_TWINS(cudaMemPoolGetAccess, cuMemPoolGetAccess, (Out<unsigned> flags, Handle pool, const MemoryLocation* at),
           query([&](Device& device) {
             require(device.memory().pools().contains(pool) && at != nullptr);
             at->requireValid();
             put(flags, at->type == MemoryLocation::kDevice ? MemoryAccess::kReadAndWrite : 0);
           }))
// NOLINTEND(readability-identifier-naming)

} // namespace ptxi::cuda

// Reserving addresses, and mapping memory to them.

#include "cuda/entry.h"

namespace ptxi::cuda {
namespace {

Code onVirtualMemory(llvm::function_ref<void(VirtualMemory&)> work, const char* entry = __builtin_FUNCTION()) {
  return query([&](Device& device) { work(device.memory().virtualMemory()); }, entry);
}

const PhysicalProperties& checked(const PhysicalProperties* properties) {
  require(properties != nullptr);
  PoolProperties{.type = properties->type, .location = properties->location}.requireSupported();
  return *properties;
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are CUDA's.
PTXI_ENTRY Code cuMemGetAllocationGranularity(Out<std::size_t> bytes, const PhysicalProperties* properties, int which) {
  return onVirtualMemory([&](VirtualMemory& /*memory*/) {
    checked(properties);
    require(which == 0 || which == 1);
    put(bytes, VirtualMemory::kGranularity);
  });
}

PTXI_ENTRY Code cuMemAddressReserve(Out<Address> address, std::size_t size, std::size_t alignment, Address hint,
                                    std::uint64_t flags) {
  return onVirtualMemory([&](VirtualMemory& memory) {
    require(address != nullptr && flags == 0);
    *address = memory.reserve(size, alignment, hint);
  });
}

PTXI_ENTRY Code cuMemAddressFree(Address address, std::size_t size) {
  return query([&](Device& device) {
    require(!device.graphMemory().has(address));
    device.memory().virtualMemory().unreserve(address, size);
  });
}

PTXI_ENTRY Code cuMemCreate(Out<Handle> handle, std::size_t size, const PhysicalProperties* properties,
                            std::uint64_t flags) {
  return onVirtualMemory([&](VirtualMemory& memory) {
    require(handle != nullptr && flags == 0);
    *handle = memory.create(size, checked(properties));
  });
}

PTXI_ENTRY Code cuMemRelease(Handle handle) {
  return onVirtualMemory([&](VirtualMemory& memory) { memory.release(handle); });
}

PTXI_ENTRY Code cuMemRetainAllocationHandle(Out<Handle> handle, Address address) {
  return onVirtualMemory([&](VirtualMemory& memory) { put(handle, memory.retainMappedAt(address)); });
}

PTXI_ENTRY Code cuMemGetAllocationPropertiesFromHandle(Out<PhysicalProperties> properties, Handle handle) {
  return onVirtualMemory([&](VirtualMemory& memory) { put(properties, memory.propertiesOf(handle)); });
}

PTXI_ENTRY Code cuMemMap(Address address, std::size_t size, std::size_t offset, Handle handle, std::uint64_t flags) {
  return query([&](Device& device) {
    require(flags == 0 && !device.graphMemory().has(address));
    require(offset == 0, Code::NotSupported);
    device.memory().virtualMemory().map(address, size, handle);
  });
}

PTXI_ENTRY Code cuMemUnmap(Address address, std::size_t size) {
  return query([&](Device& device) {
    device.queue().waitForAll();
    device.memory().virtualMemory().unmap(address, size);
  });
}

PTXI_ENTRY Code cuMemSetAccess(Address address, std::size_t size, const MemoryAccess* accesses, std::size_t count) {
  return onVirtualMemory(
      [&](VirtualMemory& memory) { memory.setAccess(address, size, accessOfDevice(accesses, count)); });
}

PTXI_ENTRY Code cuMemGetAccess(Out<std::uint64_t> flags, const MemoryLocation* location, Address address) {
  return onVirtualMemory([&](VirtualMemory& memory) {
    require(location != nullptr);
    location->requireValid();
    put(flags, location->type == MemoryLocation::kDevice ? memory.accessAt(address) : 0);
  });
}
// NOLINTEND(readability-identifier-naming)

} // namespace ptxi::cuda

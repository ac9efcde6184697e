// What a pointer points to, and handles of memory for other processes.

#include "cuda/entry.h"

#include <unistd.h>

namespace ptxi::cuda {
namespace {

/// The start of a cudaPointerAttributes.
struct PointerAttributes {
  int type;
  int device;
  Address onDevice;
  Address onHost;
};

constexpr int kNoDevice = -2;

/// A CUpointer_attribute.
enum PointerAttribute : std::uint8_t {
  kOwningContext = 1,
  kMemoryType,
  kDevicePointer,
  kHostPointer,
  kSynchronousCopies = 6,
  kBufferId,
  kIsManaged,
  kDeviceNumber,
  kCanBeShared,
  kRangeStart,
  kRangeSize,
  kIsMapped,
  kHandleTypes,
  kSupportsRdma,
  kAccessFlags,
  kPoolHandle,
  kMappingSize,
  kMappingStart,
  kBlockId,
  kSupportsDecompression,
};

/// For memory that CUDA does not know, it stores what cuPointerGetAttributes does.
void answerAboutPointer(Device& device, void* value, int attribute, Address address) {
  const machine::Region* region = device.memory().regionAt(address);
  const Allocated none{.kind = region != nullptr ? MemoryKind::Device : MemoryKind::Pageable};
  const Allocated* found = device.memory().allocatedAt(address);
  const Allocated& allocated = found != nullptr ? *found : none;
  const bool isOnDevice = allocated.kind == MemoryKind::Device || allocated.kind == MemoryKind::Managed;
  const auto word = [&](int answer) { put(static_cast<int*>(value), answer); };
  const auto flag = [&](bool answer) { put(static_cast<bool*>(value), answer); };
  const auto wide = [&](std::uint64_t answer) { put(static_cast<std::uint64_t*>(value), answer); };
  switch (attribute) {
  case kOwningContext: return wide(region != nullptr && found == nullptr ? currentContext() : allocated.context);
  case kMemoryType: return word(region == nullptr ? 0 : (isOnDevice ? kDeviceMemory : kHostMemory));
  case kDevicePointer: return wide(region != nullptr ? address : 0);
  case kHostPointer: return wide(allocated.kind != MemoryKind::Device ? address : 0);
  case kSynchronousCopies: return flag(allocated.synchronousCopies);
  case kBufferId:
  case kBlockId: return wide(region != nullptr ? region->id + 1 : 0);
  case kIsManaged: return word(allocated.kind == MemoryKind::Managed ? 1 : 0);
  case kDeviceNumber: return word(region != nullptr ? 0 : kNoDevice);
  case kRangeStart:
  case kMappingStart: return region != nullptr ? wide(region->base) : void();
  case kRangeSize:
  case kMappingSize: return region != nullptr ? wide(region->size) : void();
  case kIsMapped: return flag(region != nullptr);
  case kAccessFlags:
    return word(region == nullptr ? 0 : (region->readOnly ? MemoryAccess::kRead : MemoryAccess::kReadAndWrite));
  case kPoolHandle: return wide(allocated.pool);
  case kHandleTypes: return word(0);
  case kCanBeShared:
  case kSupportsRdma:
  case kSupportsDecompression: return flag(false);
  default: throw Failure{Code::InvalidValue};
  }
}

/// A cudaIpcMemHandle_t.
struct SharingHandle {
  std::uint64_t process;
  Address address;
  std::array<std::uint64_t, 6> unused;
};

void openSharedMemory(const SharingHandle& handle) {
  require(handle.process != static_cast<std::uint64_t>(getpid()), Code::InvalidContext);
  throw Error(Status::Unsupported, "the program calls cudaIpcOpenMemHandle, but under ptxi each process has a device "
                                   "of its own");
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are CUDA's.
PTXI_ENTRY Code cudaPointerGetAttributes(Out<PointerAttributes> attributes, Address address) {
  static constexpr int kTypes[] = {0, 2, 1, 1, 3}; // By MemoryKind.
  return query([&](Device& device) {
    const MemoryKind kind = device.memory().kindOf(address);
    const bool pageable = kind == MemoryKind::Pageable;
    put(attributes, PointerAttributes{kTypes[static_cast<std::size_t>(kind)], pageable ? kNoDevice : 0,
                                      pageable ? 0 : address, kind == MemoryKind::Device ? 0 : address});
  });
}

PTXI_ENTRY Code cuPointerGetAttribute(void* value, int attribute, Address address) {
  return query([&](Device& device) {
    require(device.memory().regionAt(address) != nullptr && (attribute != kHostPointer || !isSimulated(address)));
    answerAboutPointer(device, value, attribute, address);
  });
}

PTXI_ENTRY Code cuPointerGetAttributes(unsigned count, const int* attributes, void** values, Address address) {
  return query([&](Device& device) {
    require(count != 0 && attributes != nullptr && values != nullptr);
    for (unsigned i = 0; i < count; ++i)
      answerAboutPointer(device, values[i], attributes[i], address);
  });
}

PTXI_ENTRY Code cuPointerSetAttribute(const bool* value, int attribute, Address address) {
  return query([&](Device& device) {
    Allocated* allocated = device.memory().allocatedAt(address);
    require(value != nullptr && attribute == kSynchronousCopies && allocated != nullptr);
    allocated->synchronousCopies = *value;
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

PTXI_TWINS(cudaIpcGetMemHandle, cuIpcGetMemHandle, (Out<SharingHandle> handle, Address address),
           call([&](Device& device) {
             require(isSimulated(address) && device.memory().allocatedAt(address) != nullptr);
             put(handle, SharingHandle{static_cast<std::uint64_t>(getpid()), address});
           }))

PTXI_TWINS(cudaIpcOpenMemHandle, cuIpcOpenMemHandle_v2, (Out<Address> /*address*/, SharingHandle handle),
           call([&](Device& /*device*/) { openSharedMemory(handle); }))
// NOLINTEND(readability-identifier-naming)

} // namespace ptxi::cuda

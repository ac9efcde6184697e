#include "cuda/memory.h"

#include "cuda/objects/contexts.h"
#include "support/text.h"

#include <llvm/Support/MathExtras.h>

namespace ptxi::cuda {
namespace {

constexpr std::uint64_t kAllocationAlignment = 256;
/// No size is larger than this, so that aligning one cannot overflow.
constexpr std::uint64_t kLargestSize = std::uint64_t{1} << 56;

std::uint8_t* hostBytesAt(Address address) {
  return reinterpret_cast<std::uint8_t*>(address); // NOLINT(performance-no-int-to-ptr)
}

} // namespace

std::uint64_t Memory::freeBytes() const {
  return totalBytes() - std::min(totalBytes(), context_.memory().bytesInUse() + virtual_.bytesInUse());
}

std::string Memory::nextName(std::string_view origin) { return concat(origin, '#', ++count_); }

Allocated& Memory::add(Allocated allocated) {
  const Address base = allocated.region->base;
  return allocations_.emplace(base, std::move(allocated)).first->second;
}

Address Memory::allocate(MemoryKind kind, std::uint64_t size, std::string_view origin) {
  if (size == 0)
    return 0;
  try {
    Allocated& allocated =
        add(kind == MemoryKind::Device ? Allocated{.region = context_.allocate({nextName(origin), size})}
                                       : makeShared(kind, nextName(origin), size, watchesHost_));
    allocated.context = currentContext();
    allocated.region->allocatedBy = CallSite::here();
    return allocated.region->base;
  } catch (const Error& error) {
    const Diagnostic& reason = error.diagnostics().front();
    throw Failure{Code::OutOfMemory, reason.message, reason.setting};
  }
}

Address Memory::allocateFromPool(Handle handle, std::uint64_t size, std::string_view origin) {
  Pool& pool = pools_[handle];
  require(pool.maxBytes == 0 || size <= pool.maxBytes - pool.usage.used, Code::OutOfMemory);
  const Address address = allocate(MemoryKind::Device, size, origin);
  if (Allocated* allocated = allocatedAt(address)) {
    allocated->context = 0;
    allocated->pool = handle;
    pool.usage.add(size);
  }
  return address;
}

Pitched Memory::allocatePitched(Extent extent, std::string_view origin) {
  const std::uint64_t pitch = machine::alignUp(std::min(extent.width, kLargestSize), kPitchAlignment);
  const std::uint64_t slice = llvm::SaturatingMultiply(pitch, extent.height);
  return {allocate(MemoryKind::Device, llvm::SaturatingMultiply(slice, extent.depth), origin), pitch, slice};
}

machine::Region& Memory::allocateManaged(std::string name, std::uint64_t size) {
  return *add(makeShared(MemoryKind::Managed, std::move(name), size, false)).region;
}

Allocated Memory::makeShared(MemoryKind kind, std::string name, std::uint64_t size, bool watched) {
  Allocated allocated{.kind = kind, .watched = watched ? runtime::WatchedMemory::make(size) : nullptr};
  if (allocated.watched) {
    allocated.region =
        context_.adopt(std::move(name), allocated.watched->forCommands(), allocated.watched->forProgram());
    return allocated;
  }
  allocated.storage = machine::ZeroedBytes(std::min(size, kLargestSize) + kAllocationAlignment);
  const Address base = machine::alignUp(addressOfPointer(allocated.storage.get()), kAllocationAlignment);
  allocated.region = context_.adopt(std::move(name), {hostBytesAt(base), size});
  return allocated;
}

Address Memory::borrow(std::string name, std::span<std::uint8_t> bytes, bool defined) {
  const machine::GlobalMemory::Request request = {
      .name = std::move(name), .size = bytes.size(), .zeroed = defined, .borrowed = bytes.data()};
  return add({.region = context_.allocate(request)}).region->base;
}

void Memory::registerHost(Address address, std::uint64_t size) {
  const MemoryKind kind = kindOf(address);
  require(address != 0 && size != 0 && (kind == MemoryKind::Pageable || kind == MemoryKind::Registered));
  const auto next = allocations_.lower_bound(address);
  require(regionAt(address) == nullptr && (next == allocations_.end() || next->first - address >= size),
          Code::AlreadyRegistered);
  add({.kind = MemoryKind::Registered,
       .context = currentContext(),
       .region = context_.adopt(nextName("registered"), {hostBytesAt(address), size})});
}

Allocated Memory::take(MemoryKind kind, Address address) {
  const auto found = allocations_.find(address);
  if (found == allocations_.end() ||
      kind != (found->second.kind == MemoryKind::Managed ? MemoryKind::Device : found->second.kind)) {
    require(kind != MemoryKind::Registered || found != allocations_.end(), Code::NotRegistered);
    const machine::Region* region = isSimulated(address) ? context_.memory().find(address) : nullptr;
    throw Failure{Code::InvalidValue, region != nullptr && region->freed
                                          ? concat(region->describe(), " has been freed already")
                                          : "the pointer is not the start of an allocation of that kind"};
  }
  Allocated allocated = std::move(allocations_.extract(found).mapped());
  allocated.region->freedBy = CallSite::here();
  if (pools_.contains(allocated.pool))
    pools_[allocated.pool].usage.used -= allocated.region->size;
  return allocated;
}

void Memory::free(MemoryKind kind, Address address) {
  if (address != 0 || kind == MemoryKind::Registered)
    take(kind, address);
}

std::shared_ptr<Allocated> Memory::detach(Address address) {
  constexpr std::size_t kMostRemembered = 4096;
  require(kindOf(address) != MemoryKind::Managed, Code::NotSupported);
  auto allocated = std::make_shared<Allocated>(take(MemoryKind::Device, address));
  if (freedInStreams_.size() == kMostRemembered)
    freedInStreams_.erase(freedInStreams_.begin());
  freedInStreams_.insert(address);
  return allocated;
}

void Memory::freeAllOf(Handle context) {
  std::erase_if(allocations_, [&](const auto& entry) { return entry.second.context == context; });
}

std::vector<const machine::Region*> Memory::unfreed(std::optional<Handle> context) const {
  std::vector<const machine::Region*> regions;
  for (const auto& [address, allocated] : allocations_)
    if (allocated.region->allocatedBy != nullptr && context.value_or(allocated.context) == allocated.context)
      regions.push_back(allocated.region.get());
  return regions;
}

machine::Region* Memory::regionAt(Address address) const {
  machine::Region* region = context_.memory().find(address);
  return region != nullptr && !region->freed ? region : nullptr;
}

Allocated* Memory::allocatedAt(Address address) {
  const machine::Region* region = regionAt(address);
  const auto found = region != nullptr ? allocations_.find(region->base) : allocations_.end();
  return found != allocations_.end() ? &found->second : nullptr;
}

MemoryKind Memory::kindOf(Address address) const {
  const machine::Region* region = regionAt(address);
  if (region == nullptr) // A graph's memory may not be there yet.
    return VirtualMemory::mayBeReserved(address) ? MemoryKind::Device : MemoryKind::Pageable;
  const auto found = allocations_.find(region->base);
  return found == allocations_.end() ? MemoryKind::Device : found->second.kind;
}

void Memory::requireOnDevice(Address address) const {
  if (!isSimulated(address) && regionAt(address) == nullptr)
    throw Failure{Code::InvalidValue,
                  concat("what should be a device pointer is ", address == 0 ? "null" : "the host's")};
}

void Memory::requireTransferable(const runtime::Block& block) const {
  const Address address = block.start.address;
  require(block.extent.height == 1 || block.start.pitch >= block.extent.width, Code::InvalidPitch);
  try {
    if (!VirtualMemory::mayBeReserved(address) || regionAt(address) != nullptr)
      runtime::locate(context_.memory(), block);
  } catch (const runtime::BadBlock& bad) {
    if (bad.freed == nullptr || !freedInStreams_.contains(bad.freed->base))
      throw Failure{Code::InvalidValue, bad.reason};
  }
}

} // namespace ptxi::cuda

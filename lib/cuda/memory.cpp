#include "cuda/memory.h"

#include "support/diagnostic.h"
#include "support/text.h"

#include <algorithm>
#include <cstring>

namespace ptxi::cuda {
namespace {

constexpr std::uint64_t kAllocationAlignment = 256;
/// No extent is larger than this, so that sums of a few cannot overflow.
constexpr std::uint64_t kLargestSpan = std::uint64_t{1} << 56;

std::uint8_t* hostBytesAt(Address address) {
  return reinterpret_cast<std::uint8_t*>(address); // NOLINT(performance-no-int-to-ptr)
}

std::uint64_t boundedProduct(std::uint64_t a, std::uint64_t b) {
  return a != 0 && b > kLargestSpan / a ? kLargestSpan : a * b;
}

bool isEmpty(Extent extent) { return extent.width == 0 || extent.height == 0 || extent.depth == 0; }

std::uint64_t rowStart(Pitched layout, Extent extent, std::uint64_t row) {
  return row / extent.height * layout.slicePitch + row % extent.height * layout.pitch;
}

/// The first byte of an undefined stretch that is too long to be a struct's padding, or is all there is.
std::optional<std::uint64_t> findUndefined(std::span<const std::uint8_t> definedness) {
  constexpr std::size_t kLongerThanPadding = 16;
  const auto found = std::search_n(definedness.begin(), definedness.end(),
                                   static_cast<std::ptrdiff_t>(std::min(definedness.size(), kLongerThanPadding)), 0);
  return found == definedness.end() ? std::nullopt : std::optional<std::uint64_t>(found - definedness.begin());
}

} // namespace

Address Memory::allocate(MemoryKind kind, std::uint64_t size, std::string_view origin) {
  if (size == 0)
    return 0;
  std::string name = concat(origin, '#', ++count_);
  try {
    if (kind != MemoryKind::Device)
      return allocateShared(kind, std::move(name), size).base;
    runtime::Allocation region = context_.allocate({std::move(name), size});
    const Address base = region->base;
    allocations_.emplace(base, Allocation{kind, std::move(region)});
    return base;
  } catch (const Error& error) {
    throw Failure{Code::OutOfMemory, error.diagnostics().front().message};
  }
}

Pitched Memory::allocatePitched(Extent extent, std::string_view origin) {
  const std::uint64_t pitch = machine::alignUp(std::min(extent.width, kLargestSpan), kPitchAlignment);
  const std::uint64_t slice = boundedProduct(pitch, extent.height);
  return {allocate(MemoryKind::Device, boundedProduct(slice, extent.depth), origin), pitch, slice};
}

machine::Region& Memory::allocateManaged(std::string name, std::uint64_t size) {
  return allocateShared(MemoryKind::Managed, std::move(name), size);
}

machine::Region& Memory::allocateShared(MemoryKind kind, std::string name, std::uint64_t size) {
  machine::ZeroedBytes storage(std::min(size, kLargestSpan) + kAllocationAlignment);
  std::uint8_t* bytes = hostBytesAt(machine::alignUp(addressOfPointer(storage.get()), kAllocationAlignment));
  Allocation allocation{kind, context_.adopt(std::move(name), {bytes, size}), std::move(storage)};
  return *allocations_.emplace(addressOfPointer(bytes), std::move(allocation)).first->second.region;
}

void Memory::registerHost(Address address, std::uint64_t size) {
  require(address != 0 && size != 0 && !isSimulated(address));
  const auto next = allocations_.lower_bound(address);
  require(regionAt(address) == nullptr && (next == allocations_.end() || next->first - address >= size),
          Code::AlreadyRegistered);
  allocations_.emplace(address, Allocation{MemoryKind::Registered, context_.adopt(concat("registered#", ++count_),
                                                                                  {hostBytesAt(address), size})});
}

void Memory::free(MemoryKind kind, Address address) {
  if (address == 0 && kind != MemoryKind::Registered)
    return;
  const auto found = allocations_.find(address);
  if (found == allocations_.end() ||
      kind != (found->second.kind == MemoryKind::Managed ? MemoryKind::Device : found->second.kind)) {
    require(kind != MemoryKind::Registered, Code::NotRegistered);
    const machine::Region* region = isSimulated(address) ? global_.find(address) : nullptr;
    throw Failure{Code::InvalidValue, region != nullptr && region->freed
                                          ? concat(region->describe(), " has been freed already")
                                          : "the pointer is not the start of an allocation of that kind"};
  }
  allocations_.erase(found);
}

void Memory::freeAll() { allocations_.clear(); }

machine::Region* Memory::regionAt(Address address) const {
  machine::Region* region = global_.find(address);
  return region != nullptr && !region->freed ? region : nullptr;
}

MemoryKind Memory::kindOf(Address address) const {
  const machine::Region* region = regionAt(address);
  if (region == nullptr)
    return MemoryKind::Pageable;
  const auto found = allocations_.find(region->base);
  return found == allocations_.end() ? MemoryKind::Device : found->second.kind;
}

void Memory::requireOnDevice(Address address) const {
  if (!isSimulated(address) && regionAt(address) == nullptr)
    throw Failure{Code::InvalidValue,
                  concat("what should be a device pointer is ", address == 0 ? "null" : "the host's")};
}

Memory::Place Memory::locate(Pitched start, Extent extent) const {
  require(extent.height == 1 || start.pitch >= extent.width, Code::InvalidPitch);
  if (start.address == 0)
    throw Failure{Code::InvalidValue, "a pointer is null"};
  machine::Region* region = isSimulated(start.address) ? global_.nearest(start.address) : regionAt(start.address);
  if (region == nullptr) {
    require(!isSimulated(start.address));
    return {hostBytesAt(start.address)};
  }
  if (region->freed)
    throw Failure{Code::InvalidValue, concat(region->describe(), " has been freed")};
  const std::uint64_t offset = start.address - region->base;
  const std::uint64_t span = boundedProduct(extent.depth - 1, start.slicePitch) +
                             boundedProduct(extent.height - 1, start.pitch) + std::min(extent.width, kLargestSpan);
  if (offset > region->size || span > region->size - offset)
    throw Failure{Code::InvalidValue, concat(counted(span, "byte"), " at offset ", static_cast<std::int64_t>(offset),
                                             " do not fit in ", region->describe(), ", which has ", region->size)};
  return {region->bytes + offset, isSimulated(start.address) ? region : nullptr, offset};
}

void Memory::define(const Place& place, std::uint64_t at, std::uint64_t size, const std::uint8_t* definedness) {
  if (place.region == nullptr)
    return;
  if (definedness != nullptr)
    std::memmove(global_.definednessOf(*place.region) + place.offset + at, definedness, size);
  else if (size == place.region->size)
    place.region->defined = nullptr;
  else if (std::uint8_t* defined = place.region->defined)
    std::memset(defined + place.offset + at, 0xff, size);
}

std::optional<std::string> Memory::copy(Pitched to, Pitched from, Extent extent) {
  if (isEmpty(extent))
    return std::nullopt;
  const Place target = locate(to, extent);
  const Place source = locate(from, extent);
  const std::uint8_t* defined = source.region != nullptr ? source.region->defined.load() : nullptr;
  std::optional<std::string> complaint;
  for (std::uint64_t row = 0; row < extent.height * extent.depth; ++row) {
    const std::uint64_t out = rowStart(to, extent, row);
    const std::uint64_t in = rowStart(from, extent, row);
    const std::uint8_t* definedness = defined != nullptr ? defined + source.offset + in : nullptr;
    std::memmove(target.bytes + out, source.bytes + in, extent.width);
    define(target, out, extent.width, definedness);
    if (definedness != nullptr && target.region == nullptr && !complaint)
      if (const std::optional<std::uint64_t> at = findUndefined({definedness, extent.width}))
        complaint = concat("the host reads back bytes that nothing has written, from offset ", source.offset + in + *at,
                           " of ", source.region->describe());
  }
  return complaint;
}

void Memory::set(Pitched to, std::span<const std::uint8_t> pattern, Extent extent) {
  if (isEmpty(extent))
    return;
  requireOnDevice(to.address);
  require(to.address % pattern.size() == 0 && (extent.height == 1 || to.pitch >= extent.width));
  const Place target = locate(to, extent);
  for (std::uint64_t row = 0; row < extent.height * extent.depth; ++row) {
    std::uint8_t* bytes = target.bytes + rowStart(to, extent, row);
    std::ranges::copy(pattern, bytes);
    for (std::uint64_t done = pattern.size(); done < extent.width; done *= 2)
      std::memcpy(bytes + done, bytes, std::min(done, extent.width - done));
    define(target, rowStart(to, extent, row), extent.width, nullptr);
  }
}

} // namespace ptxi::cuda

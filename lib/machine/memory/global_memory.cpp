#include "machine/memory/global_memory.h"

#include "support/diagnostic.h"
#include "support/text.h"

#include <algorithm>
#include <cstring>

namespace ptxi::machine {
namespace {

/// The unused addresses on each side of a region. Heap blocks are many, and const addresses few.
constexpr Address kBufferGap = Address{1} << 20;
constexpr Address kSmallGap = Address{1} << 14;

Address gapAround(const Region& region) {
  return region.kind == Region::Kind::Heap || region.space == ir::Space::Const ? kSmallGap : kBufferGap;
}

} // namespace

Region& GlobalMemory::enter(Allocation& allocation, Address base, std::uint64_t size) {
  Region& region = allocation.region;
  region.base = base;
  region.size = region.allocatedSize = size;
  region.id = allocations_.size() - 1;
  // The host reuses its addresses, so older regions may lie where this one does.
  byBase_.erase(byBase_.lower_bound(base), byBase_.lower_bound(base + std::max<std::uint64_t>(size, 1)));
  byBase_[base] = &region;
  return region;
}

Region& GlobalMemory::allocate(const Request& request) {
  if (request.size > limit_ - inUse_)
    throw Error(Status::Unsupported, concat(quote(request.name), " needs ", byteSize(request.size),
                                            ", which takes global memory past its limit of ", byteSize(limit_),
                                            "; --max-memory raises the limit"));
  ZeroedBytes bytes(request.size);
  ZeroedBytes defined = request.zeroed ? ZeroedBytes() : ZeroedBytes(request.size);

  Allocation& allocation = allocations_.emplace_back();
  allocation.bytes = std::move(bytes);
  allocation.defined = std::move(defined);
  Region& region = allocation.region;
  region.name = request.name;
  region.kind = request.kind;
  region.space = request.space;
  region.bytes = allocation.bytes.get();
  region.defined = allocation.defined.get();

  auto base = reinterpret_cast<Address>(region.bytes);
  if (!request.hostVisible) {
    Address& next = request.space == ir::Space::Const ? nextConst_ : nextGlobal_;
    base = alignUp(next + gapAround(region), std::max<Address>(request.alignment, gapAround(region)));
    next = base + request.size + gapAround(region);
  }
  enter(allocation, base, request.size);
  if (!request.zeroed && fill_ != arch::UndefinedFill::Zeros)
    fillUndefined(region.contents(), fill_, region.id);
  inUse_ += request.size;
  heapInUse_ += request.kind == Region::Kind::Heap ? request.size : 0;
  return region;
}

Region& GlobalMemory::adopt(std::string name, std::span<std::uint8_t> hostBytes) {
  Allocation& allocation = allocations_.emplace_back();
  allocation.region.name = std::move(name);
  allocation.region.bytes = hostBytes.data();
  return enter(allocation, reinterpret_cast<Address>(hostBytes.data()), hostBytes.size());
}

void GlobalMemory::free(Region& region) {
  Allocation& allocation = allocations_[region.id];
  inUse_ -= allocation.bytes.get() != nullptr ? region.size : 0;
  heapInUse_ -= region.kind == Region::Kind::Heap ? region.size : 0;
  region.freed = true;
  region.size = 0;
  region.bytes = nullptr;
  region.defined = nullptr;
  allocation.bytes = {};
  allocation.defined = {};
}

Region* GlobalMemory::find(Address address) const {
  const auto after = byBase_.upper_bound(address);
  if (after == byBase_.begin())
    return nullptr;
  Region* region = std::prev(after)->second;
  return address - region->base < std::max<std::uint64_t>(region->allocatedSize, 1) ? region : nullptr;
}

Region* GlobalMemory::nearest(Address address) const {
  const auto after = byBase_.upper_bound(address);
  if (after != byBase_.begin()) {
    Region* below = std::prev(after)->second;
    if (address - below->base < below->allocatedSize + gapAround(*below))
      return below;
  }
  return after != byBase_.end() && after->first - address <= gapAround(*after->second) ? after->second : nullptr;
}

void GlobalMemory::write(Region& region, std::uint64_t offset, std::span<const std::uint8_t> bytes) {
  if (bytes.empty())
    return;
  std::memmove(region.bytes + offset, bytes.data(), bytes.size());
  if (bytes.size() == region.size)
    region.defined = nullptr;
  else if (std::uint8_t* defined = region.defined)
    std::memset(defined + offset, 0xff, bytes.size());
}

std::uint8_t* GlobalMemory::definednessOf(Region& region) {
  const std::lock_guard lock(definednessLock_);
  if (region.defined == nullptr) {
    ZeroedBytes& defined = allocations_[region.id].defined;
    if (defined.get() == nullptr)
      defined = ZeroedBytes(region.size);
    std::memset(defined.get(), 0xff, region.size);
    region.defined = defined.get();
  }
  return region.defined;
}

} // namespace ptxi::machine

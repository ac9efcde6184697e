#include "machine/memory/global_memory.h"

#include "support/diagnostic.h"
#include "support/setting.h"
#include "support/text.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace ptxi::machine {
namespace {

/// The unused addresses on each side of a region. Heap blocks are many, and const addresses few.
constexpr Address kBufferGap = Address{1} << 20;
constexpr Address kSmallGap = Address{1} << 14;

constexpr std::size_t kFreedRegionsRemembered = 4096;

Address gapAround(Region::Kind kind, ir::Space space) {
  return kind == Region::Kind::Heap || space == ir::Space::Const ? kSmallGap : kBufferGap;
}

Address gapAround(const Region& region) { return gapAround(region.kind, region.space); }

Address endOfGap(const Region& region) { return region.base + region.allocatedSize + gapAround(region); }

} // namespace

/// Steps over live regions, which are in the way only once the range has been used up and started over.
Address GlobalMemory::findRoom(const Request& request) {
  AddressRange& range = request.space == ir::Space::Const ? constRange_
                        : request.borrowed != nullptr     ? borrowedRange_
                                                          : globalRange_;
  const Address gap = gapAround(request.kind, request.space);
  for (bool startedOver = false;;) {
    const Address base = alignUp(range.next + gap, std::max(request.alignment, gap));
    const Address end = base + request.size + gap;
    if (end > range.end) {
      if (std::exchange(startedOver, true))
        throw Error(Status::Unsupported, concat("there are no addresses left for ", quote(request.name)));
      range.next = range.begin;
      continue;
    }
    const auto last = byBase_.lower_bound(end);
    const auto obstacle =
        std::find_if(byBase_.lower_bound(range.next), last, [](const auto& other) { return !other.second->freed; });
    range.next = obstacle == last ? end : endOfGap(*obstacle->second);
    if (obstacle == last)
      return base;
  }
}

GlobalMemory::Entry& GlobalMemory::enter(std::string name, Address base, std::uint64_t size) {
  while (entries_.contains(nextId_)) // The numbers wrap.
    ++nextId_;
  Entry& entry = *entries_.emplace(nextId_, std::make_unique<Entry>()).first->second;
  entry.id = nextId_++;
  entry.name = std::move(name);
  entry.base = base;
  entry.size = entry.allocatedSize = size;
  // Freed regions may lie where this one does.
  byBase_.erase(byBase_.lower_bound(base), byBase_.lower_bound(base + std::max<std::uint64_t>(size, 1)));
  byBase_[base] = &entry;
  return entry;
}

Region& GlobalMemory::allocate(const Request& request) {
  const bool owned = request.borrowed == nullptr;
  if (owned && request.size > limit_ - inUse_)
    throw Error(Status::Unsupported,
                concat(quote(request.name), " needs ", byteSize(request.size),
                       ", which takes global memory past its limit of ", byteSize(limit_)),
                Setting::MaxMemory);
  ZeroedBytes storage = owned ? ZeroedBytes(request.size) : ZeroedBytes();
  ZeroedBytes definedness = request.zeroed ? ZeroedBytes() : ZeroedBytes(request.size);

  Entry& entry = enter(request.name, request.base ? *request.base : findRoom(request), request.size);
  // Later allocations go on beyond a region that the caller has placed.
  for (AddressRange* range : {&globalRange_, &constRange_})
    if (request.base && entry.base >= range->next && entry.base < range->end)
      range->next = entry.base + request.size + gapAround(request.kind, request.space);
  entry.kind = request.kind;
  entry.space = request.space;
  entry.bytes = owned ? storage.get() : request.borrowed;
  entry.defined = definedness.get();
  entry.storage = std::move(storage);
  entry.definedness = std::move(definedness);
  if (owned && !request.zeroed && fill_ != arch::UndefinedFill::Zeros)
    fillUndefined(entry.contents(), fill_, entry.id);
  borrowedRegions_ += owned ? 0 : 1;
  inUse_ += owned ? request.size : 0;
  heapInUse_ += request.kind == Region::Kind::Heap ? request.size : 0;
  return entry;
}

Region& GlobalMemory::adopt(std::string name, std::span<std::uint8_t> hostBytes, std::optional<Address> base) {
  Entry& entry = enter(std::move(name), base.value_or(reinterpret_cast<Address>(hostBytes.data())), hostBytes.size());
  entry.bytes = hostBytes.data();
  return entry;
}

void GlobalMemory::free(Region& region) {
  auto& entry = static_cast<Entry&>(region);
  inUse_ -= entry.storage.get() != nullptr ? entry.size : 0;
  heapInUse_ -= entry.kind == Region::Kind::Heap ? entry.size : 0;
  if (entry.base >= borrowedRange_.begin && entry.base < borrowedRange_.end && --borrowedRegions_ == 0)
    borrowedRange_.next = borrowedRange_.begin;
  entry.freed = true;
  entry.size = 0;
  entry.bytes = nullptr;
  entry.defined = nullptr;
  entry.storage = {};
  entry.definedness = {};
  freed_.push_back(&entry);
}

void GlobalMemory::forgetOldRegions() {
  for (; freed_.size() > kFreedRegionsRemembered; freed_.pop_front()) {
    const Region* oldest = freed_.front();
    if (const auto found = byBase_.find(oldest->base); found != byBase_.end() && found->second == oldest)
      byBase_.erase(found);
    entries_.erase(std::uint32_t{oldest->id});
  }
}

Region* GlobalMemory::region(std::uint32_t id) {
  const auto found = entries_.find(id);
  return found == entries_.end() ? nullptr : found->second.get();
}

std::vector<Region*> GlobalMemory::liveRegions() const {
  std::vector<Region*> live;
  for (const auto& [id, entry] : entries_)
    if (!entry->freed)
      live.push_back(entry.get());
  return live;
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
    if (address < endOfGap(*below))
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
    auto& entry = static_cast<Entry&>(region);
    if (entry.definedness.get() == nullptr)
      entry.definedness = ZeroedBytes(region.size);
    std::memset(entry.definedness.get(), 0xff, region.size);
    region.defined = entry.definedness.get();
    if (entry.storage.get() == nullptr)
      adoptedWithUndefinedBytes_.push_back(region.id);
  }
  return region.defined;
}

void GlobalMemory::defineAdoptedRegions() {
  for (const std::uint32_t id : std::exchange(adoptedWithUndefinedBytes_, {}))
    if (Region* adopted = region(id))
      adopted->defined = nullptr;
}

} // namespace ptxi::machine

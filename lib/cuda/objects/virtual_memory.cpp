#include "cuda/objects/virtual_memory.h"

#include "support/text.h"

#include <sys/mman.h>

#include <bit>
#include <set>

namespace ptxi::cuda {
namespace {

/// Takes up addresses of the host, in place of whatever was at `where`.
void* mapNothing(void* where, std::uint64_t size) {
  return mmap(where, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (where != nullptr ? MAP_FIXED : 0),
              -1, 0);
}

/// The entry whose range holds the address.
template <class Map>
auto entryHolding(Map& ranges, Address address) {
  auto found = ranges.upper_bound(address);
  return found == ranges.begin() || address - (--found)->first >= found->second.size ? ranges.end() : found;
}

template <class Map>
bool isVacant(Map& ranges, Address address, std::uint64_t size) {
  const auto next = ranges.lower_bound(address);
  return entryHolding(ranges, address) == ranges.end() && (next == ranges.end() || next->first - address >= size);
}

} // namespace

Address VirtualMemory::reserve(std::uint64_t size, std::uint64_t alignment, Address hint) {
  constexpr std::uint64_t kAllAddresses = machine::kGlobalEnd - machine::kReservationBase;
  require(size != 0 && size % runtime::kPageBytes == 0 && (alignment == 0 || std::has_single_bit(alignment)));
  require(size <= kAllAddresses && alignment <= kAllAddresses, Code::OutOfMemory);
  alignment = std::max(alignment, kGranularity);
  const auto take = [&](Address base) {
    const bool fits = mayBeReserved(base) && base % alignment == 0 && base + size <= machine::kGlobalEnd &&
                      isVacant(reservations_, base, size);
    if (fits)
      reservations_[base].size = size;
    return fits;
  };
  // A gap follows each, as it does other allocations.
  const auto takeAfter = [&](Address end) {
    const Address base = machine::alignUp(end + kGranularity, alignment);
    next_ = base + size;
    return take(base);
  };
  if (take(hint))
    return hint;
  require(takeAfter(next_) || takeAfter(machine::kReservationBase) ||
              std::ranges::any_of(reservations_,
                                  [&](const auto& other) { return takeAfter(other.first + other.second.size); }),
          Code::OutOfMemory);
  return next_ - size;
}

void VirtualMemory::unreserve(Address base, std::uint64_t size) {
  const auto found = reservations_.find(base);
  require(found != reservations_.end() && found->second.size == size && found->second.mappings.empty());
  reservations_.erase(found);
}

Handle VirtualMemory::create(std::uint64_t size, const PhysicalProperties& properties) {
  require(size != 0 && size % kGranularity == 0);
  const machine::GlobalMemory& memory = context_.memory();
  const std::uint64_t unused = memory.limit() - memory.bytesInUse();
  require(size <= unused && *bytesInUse_ <= unused - size, Code::OutOfMemory);
  const std::shared_ptr<Physical> physical(new Physical{runtime::SharedPages(size), properties, bytesInUse_});
  *bytesInUse_ += size;
  return physical->handle = held_.add({physical, 1});
}

void VirtualMemory::release(Handle memory) {
  if (--held_[memory].references == 0)
    held_.destroy(memory);
}

Handle VirtualMemory::retainMappedAt(Address address) {
  const std::shared_ptr<Physical>& memory = mappingAt(address).memory;
  ++held_.try_emplace(memory->handle, Held{memory}).first->second.references;
  return memory->handle;
}

std::pair<const Address, VirtualMemory::Reservation>& VirtualMemory::reservationAt(Address address) {
  const auto found = entryHolding(reservations_, address);
  require(found != reservations_.end());
  return *found;
}

VirtualMemory::Mapping& VirtualMemory::mappingAt(Address address) {
  std::map<Address, Mapping>& mappings = reservationAt(address).second.mappings;
  const auto found = entryHolding(mappings, address);
  require(found != mappings.end());
  return found->second;
}

void VirtualMemory::map(Address address, std::uint64_t size, Handle memory) {
  const std::shared_ptr<Physical> physical = held_[memory].memory;
  auto& [base, reservation] = reservationAt(address);
  require(address % kGranularity == 0 && size != 0 && size % kGranularity == 0);
  require(size == physical->pages.bytes().size(), Code::NotSupported);
  require(size <= base + reservation.size - address && isVacant(reservation.mappings, address, size));
  if (reservation.twin == nullptr) {
    void* twin = mapNothing(nullptr, reservation.size);
    require(twin != MAP_FAILED, Code::OutOfMemory); // NOLINT(performance-no-int-to-ptr)
    reservation.twin.reset(static_cast<std::uint8_t*>(twin), [all = reservation.size](void* at) { munmap(at, all); });
  }
  if (physical->pages.mapAgain(size, reservation.twin.get() + (address - base)) == nullptr)
    throw Error(Status::Unsupported, "this system cannot map memory twice, which ptxi needs for cuMemMap");
  reservation.mappings[address] = {size, physical};
}

void VirtualMemory::changeMappings(Address address, std::uint64_t size,
                                   llvm::function_ref<void(Reservation&, Address, std::uint8_t*)> change) {
  std::vector<Address> starts;
  std::uint64_t covered = 0;
  for (; covered < size; covered += mappingAt(starts.back()).size) {
    starts.push_back(address + covered);
    require(reservationAt(starts.back()).second.mappings.contains(starts.back()));
  }
  require(size != 0 && covered == size);
  std::set<Address> changed;
  for (const Address start : starts) {
    auto& [base, reservation] = reservationAt(start);
    change(reservation, start, reservation.twin.get() + (start - base));
    changed.insert(base);
  }
  for (const Address base : changed)
    makeRegions(base, reservations_[base]);
}

void VirtualMemory::unmap(Address address, std::uint64_t size) {
  changeMappings(address, size, [](Reservation& reservation, Address start, std::uint8_t* twin) {
    mapNothing(twin, reservation.mappings.extract(start).mapped().size);
  });
}

void VirtualMemory::setAccess(Address address, std::uint64_t size, unsigned access) {
  changeMappings(address, size, [&](Reservation& reservation, Address start, std::uint8_t* /*twin*/) {
    reservation.mappings[start].access = access;
  });
}

void VirtualMemory::makeRegions(Address base, Reservation& reservation) {
  reservation.regions.clear();
  for (auto at = reservation.mappings.begin(); at != reservation.mappings.end();) {
    const Address start = at->first;
    const unsigned access = at->second.access;
    Address end = start;
    for (; at != reservation.mappings.end() && at->first == end && at->second.access == access; ++at)
      end += at->second.size;
    if (access == 0)
      continue;
    reservation.regions.push_back(
        context_.adopt(concat("cuMemMap@", hex(start)), {reservation.twin.get() + (start - base), end - start}, start));
    reservation.regions.back()->readOnly = access == MemoryAccess::kRead;
  }
}

} // namespace ptxi::cuda

// Advice on where managed memory should be. It changes no result, and holds for the whole of an allocation.

#include "cuda/entry.h"

#include <bit>

namespace ptxi::cuda {
namespace {

constexpr int kHostId = -1;
constexpr int kNoId = -2;

/// Before CUDA 13, the runtime took a device's number, or -1 for the host, where it now takes a location.
MemoryLocation locationNumbered(int id) {
  return {id == kHostId ? MemoryLocation::kHost : MemoryLocation::kDevice, id};
}

int numberOf(MemoryLocation location) {
  return location.type == MemoryLocation::kNone ? kNoId : (location.type == MemoryLocation::kDevice ? 0 : kHostId);
}

Advice& adviceOn(Device& device, Address address, std::size_t size) {
  Allocated* allocated = device.memory().allocatedAt(address);
  require(allocated != nullptr && allocated->kind == MemoryKind::Managed);
  require(size <= allocated->region->base + allocated->region->size - address);
  return allocated->advice;
}

void prefetch(Device& device, Address address, std::size_t size, MemoryLocation location, unsigned flags,
              Handle stream) {
  require(size != 0 && flags == 0);
  location.requireValid();
  device.streams().resolve(stream);
  adviceOn(device, address, size).lastPrefetch = location;
}

void advise(Device& device, Address address, std::size_t size, int what, MemoryLocation location) {
  enum : std::uint8_t { kReadMostly = 1, kNotReadMostly, kPrefer, kPreferNothing, kAccessedBy, kNotAccessedBy };
  require(what >= kReadMostly && what <= kNotAccessedBy);
  Advice& advice = adviceOn(device, address, size);
  if (what == kPrefer || what >= kAccessedBy)
    location.requireValid();
  if (what <= kNotReadMostly)
    advice.readMostly = what == kReadMostly;
  else if (what <= kPreferNothing)
    advice.preferred = what == kPrefer ? location : MemoryLocation();
  else
    (location.type == MemoryLocation::kDevice ? advice.accessedByDevice : advice.accessedByHost) = what == kAccessedBy;
}

void answerAboutRange(const Advice& advice, int* answer, std::size_t room, int attribute) {
  constexpr int kAccessedBy = 3;
  // By their numbers in cudaMemRangeAttribute, from 1.
  const std::array<int, 8> answers = {advice.readMostly ? 1 : 0,     numberOf(advice.preferred), kNoId,
                                      numberOf(advice.lastPrefetch), advice.preferred.type,      advice.preferred.id,
                                      advice.lastPrefetch.type,      advice.lastPrefetch.id};
  require(answer != nullptr && attribute >= 1 && attribute <= std::ssize(answers));
  require(room != 0 && room % sizeof(int) == 0 && (room == sizeof(int) || attribute == kAccessedBy));
  std::vector<int> list;
  if (attribute == kAccessedBy && advice.accessedByDevice)
    list.push_back(0);
  if (attribute == kAccessedBy && advice.accessedByHost)
    list.push_back(kHostId);
  list.resize(room / sizeof(int), answers[attribute - 1]);
  std::ranges::copy(list, answer);
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are CUDA's.
PTXI_ENTRY Code cudaMemPrefetchAsync(Address address, std::size_t size, MemoryLocation location, Handle flagsOrStream,
                                     Handle stream) {
  return call([&](Device& device) {
    if (device.runtimeVersion() >= kCuda13)
      prefetch(device, address, size, location, static_cast<unsigned>(flagsOrStream), stream);
    else
      prefetch(device, address, size, locationNumbered(std::bit_cast<int>(location.type)), 0, flagsOrStream);
  });
}

PTXI_ENTRY Code cuMemPrefetchAsync(Address address, std::size_t size, int id, Handle stream) {
  return call([&](Device& device) { prefetch(device, address, size, locationNumbered(id), 0, stream); });
}

PTXI_TWINS(cudaMemPrefetchAsync_v2, cuMemPrefetchAsync_v2,
           (Address address, std::size_t size, MemoryLocation location, unsigned flags, Handle stream),
           call([&](Device& device) { prefetch(device, address, size, location, flags, stream); }))

PTXI_ENTRY Code cudaMemAdvise(Address address, std::size_t size, int what, MemoryLocation location) {
  return call([&](Device& device) {
    advise(device, address, size, what,
           device.runtimeVersion() >= kCuda13 ? location : locationNumbered(std::bit_cast<int>(location.type)));
  });
}

PTXI_ENTRY Code cuMemAdvise(Address address, std::size_t size, int what, int id) {
  return call([&](Device& device) { advise(device, address, size, what, locationNumbered(id)); });
}

PTXI_TWINS(cudaMemAdvise_v2, cuMemAdvise_v2, (Address address, std::size_t size, int what, MemoryLocation location),
           call([&](Device& device) { advise(device, address, size, what, location); }))

PTXI_TWINS(cudaMemRangeGetAttribute, cuMemRangeGetAttribute,
           (int* answer, std::size_t room, int attribute, Address address, std::size_t size),
           call([&](Device& device) { answerAboutRange(adviceOn(device, address, size), answer, room, attribute); }))

PTXI_TWINS(cudaMemRangeGetAttributes, cuMemRangeGetAttributes,
           (int** answers, const std::size_t* rooms, const int* attributes, std::size_t count, Address address,
            std::size_t size),
           call([&](Device& device) {
             require(answers != nullptr && rooms != nullptr && attributes != nullptr);
             for (std::size_t i = 0; i < count; ++i)
               answerAboutRange(adviceOn(device, address, size), answers[i], rooms[i], attributes[i]);
           }))

PTXI_TWINS(cudaStreamAttachMemAsync, cuStreamAttachMemAsync,
           (Handle stream, Address address, std::size_t size, unsigned flags), call([&](Device& device) {
             enum : std::uint8_t { kGlobal = 1, kHost = 2, kOneStream = 4 };
             const bool isLegacy = device.streams().resolve(stream) == Streams::kLegacy;
             require(flags == kGlobal || flags == kHost || (flags == kOneStream && !isLegacy));
             adviceOn(device, address, size);
           }))
// NOLINTEND(readability-identifier-naming)

} // namespace ptxi::cuda

#pragma once

#include "machine/memory/region.h"

#include <deque>
#include <map>
#include <mutex>

namespace ptxi::machine {

/// The device's memory that outlives a launch: buffers, .global and .const variables, and the heap. Addresses are never
/// reused, and a wide gap follows each region, so that a stray access cannot land in a neighbour.
class GlobalMemory {
public:
  struct Request {
    std::string name;
    std::uint64_t size = 0;
    /// Whether it starts as zeros; otherwise it is undefined.
    bool zeroed = false;
    Region::Kind kind = Region::Kind::Buffer;
    ir::Space space = ir::Space::Global; ///< Or Const.
    std::uint64_t alignment = 256;
    /// The host can use the device's address as a pointer, as with managed memory. Such an address varies between runs.
    bool hostVisible = false;
  };

  GlobalMemory(std::uint64_t limit, arch::UndefinedFill fill) : limit_(limit), fill_(fill) {}

  /// Throws Error when the limit is reached. A region stays where it is for good, even once freed.
  Region& allocate(const Request& request);
  /// Makes memory that the host owns a defined region, at its own address.
  Region& adopt(std::string name, std::span<std::uint8_t> hostBytes);
  void free(Region& region);

  /// The region that holds the generic address, or did until it was freed.
  Region* find(Address address) const;
  /// The region that the address is closest to, if it is in the gap around one.
  Region* nearest(Address address) const;

  /// Copies from the host, and marks the bytes as defined.
  static void write(Region& region, std::uint64_t offset, std::span<const std::uint8_t> bytes);
  /// The region's definedness, made now if all of it was defined. Safe while a kernel runs on other threads.
  std::uint8_t* definednessOf(Region& region);

  std::size_t regionCount() const { return allocations_.size(); }
  Region& region(std::uint32_t id) { return allocations_[id].region; }
  const Region& region(std::uint32_t id) const { return allocations_[id].region; }
  std::uint64_t bytesInUse() const { return inUse_; }
  std::uint64_t heapBytesInUse() const { return heapInUse_; }
  std::uint64_t limit() const { return limit_; }

private:
  struct Allocation {
    Region region;
    ZeroedBytes bytes;
    ZeroedBytes defined;
  };

  Region& enter(Allocation& allocation, Address base, std::uint64_t size);

  std::uint64_t limit_;
  arch::UndefinedFill fill_;
  std::uint64_t inUse_ = 0;
  std::uint64_t heapInUse_ = 0;
  Address nextGlobal_ = kGlobalBase;
  Address nextConst_ = kConstWindow;
  std::deque<Allocation> allocations_;
  std::map<Address, Region*> byBase_;
  std::mutex definednessLock_;
};

} // namespace ptxi::machine

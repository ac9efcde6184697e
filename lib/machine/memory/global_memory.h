#pragma once

#include "machine/memory/region.h"

#include <deque>
#include <map>
#include <mutex>

namespace ptxi::machine {

/// The device's memory that outlives a launch: buffers, .global and .const variables, and the heap. A wide gap follows
/// each region, so that a stray access cannot land in a neighbour. A freed region is remembered for a while, so that a
/// use of it can be explained, and its addresses are reused only after all the others have had their turn.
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
    /// An address among the reservations, which the caller has kept free.
    std::optional<Address> base;
    /// Bytes of the host that serve as its storage. They keep their values, and do not count towards the limit.
    std::uint8_t* borrowed = nullptr;
  };

  GlobalMemory(std::uint64_t limit, arch::UndefinedFill fill) : limit_(limit), fill_(fill) {}

  /// Throws Error when the limit is reached.
  Region& allocate(const Request& request);
  /// Makes memory that the host owns a defined region, at its own address unless `base` gives another.
  Region& adopt(std::string name, std::span<std::uint8_t> hostBytes, std::optional<Address> base = {});
  /// The Region object lasts until `forgetOldRegions`.
  void free(Region& region);
  /// Destroys all freed regions but the latest few thousand. No launch may be in progress.
  void forgetOldRegions();

  /// A copy with the same addresses and numbers, in which no region counts as written. It owns even what is adopted
  /// here.
  std::unique_ptr<GlobalMemory> clone() const;
  /// Undoes what kernels have written to a clone of `original`. Returns false if they have allocated or freed.
  bool revertTo(const GlobalMemory& original);

  /// The region that holds the generic address, or did until it was freed.
  Region* find(Address address) const;
  /// The region that the address is closest to, if it is in the gap around one.
  Region* nearest(Address address) const;

  /// Copies from the host, and marks the bytes as defined.
  static void write(Region& region, std::uint64_t offset, std::span<const std::uint8_t> bytes);
  /// The region's definedness, made now if all of it was defined. Safe while a kernel runs on other threads.
  std::uint8_t* definednessOf(Region& region);
  /// Marks all adopted memory as defined, because nobody sees what the host writes to it.
  void defineAdoptedRegions();

  /// Regions are numbered in the order of their allocation.
  std::uint32_t nextId() const { return nextId_; }
  /// Null if it has been forgotten.
  Region* region(std::uint32_t id);
  /// Those that have not been freed, oldest first.
  std::vector<Region*> liveRegions() const;
  /// Counts the freed ones that are remembered too.
  std::size_t regionCount() const { return entries_.size(); }
  std::uint64_t bytesInUse() const { return inUse_; }
  std::uint64_t heapBytesInUse() const { return heapInUse_; }
  std::uint64_t limit() const { return limit_; }

private:
  struct Entry : Region {
    ZeroedBytes storage; ///< Empty for an adopted region.
    ZeroedBytes definedness;
  };

  /// Addresses are handed out in ascending order, starting over at the end.
  struct AddressRange {
    Address begin;
    Address end;
    Address next = begin;
  };

  static void copyContents(const Entry& from, Entry& to);
  Address findRoom(const Request& request);
  Entry& enter(std::string name, Address base, std::uint64_t size);

  std::uint64_t limit_;
  arch::UndefinedFill fill_;
  std::uint64_t inUse_ = 0;
  std::uint64_t heapInUse_ = 0;
  static constexpr Address kBorrowedBase = kReservationBase - (Address{1} << 40);
  AddressRange globalRange_{kGlobalBase, kBorrowedBase};
  /// It starts over whenever it is empty, so that launches which borrow like arrays have like traces.
  AddressRange borrowedRange_{kBorrowedBase, kReservationBase};
  std::size_t borrowedRegions_ = 0;
  AddressRange constRange_{kConstWindow, kConstWindow + kWindowSize};
  std::uint32_t nextId_ = 0;
  std::map<std::uint32_t, std::unique_ptr<Entry>> entries_;
  std::map<Address, Region*> byBase_;
  std::deque<Region*> freed_; ///< Oldest first.
  std::vector<std::uint32_t> adoptedWithUndefinedBytes_;
  std::mutex definednessLock_;
};

} // namespace ptxi::machine

#pragma once

#include "check/race/history/bin.h"
#include "check/race/history/lease.h"
#include "check/race/history/paged_array.h"

#include <thread>

// The shadow of memory: for each line of 128 bytes, the earlier accesses that a later one could race with.
namespace ptxi::check {

/// The bins of a line, for a range-based for.
template <class MaybeConstBin>
struct BinChain {
  MaybeConstBin* bin;

  BinChain begin() const { return *this; }
  BinChain end() const { return {nullptr}; }
  MaybeConstBin& operator*() const { return *bin; }
  void operator++() { bin = bin->endsChain ? nullptr : bin->next.get(); }
  bool operator==(const BinChain&) const = default;
};

template <class MaybeConstBin>
MaybeConstBin& lastBinOf(MaybeConstBin& chain) {
  MaybeConstBin* bin = &chain;
  while (!bin->endsChain)
    bin = bin->next.get();
  return *bin;
}

struct Line {
  Bin first;
  /// The bytes at which any two blocks' stores race, whatever their values, because one of the blocks has a superseded
  /// access there that the other cannot come after.
  ByteMask rewritten = 0;
  /// The class and the Record::position of the last strong access.
  AccessClass lastStrongClass;
  std::uint32_t position = 0;
  /// In shared memory, the generation in which it was last touched.
  std::uint32_t generation = 0;
  /// Whether anything may have been released through one of its locations.
  bool published = false;
  /// Whether its records are in its Lease, and its bins empty.
  bool leased = false;
  /// Tenant counts them.
  std::uint8_t scatteredStores = 0;
  std::atomic<bool> locked = false;

  BinChain<Bin> bins() { return {&first}; }
  BinChain<const Bin> bins() const { return {&first}; }
  /// The last records whose place a store has taken. Only a store that repeats its value is held against them.
  BinChain<Bin> supersededBins() { return {lastBinOf(first).next.get()}; }
  BinChain<const Bin> supersededBins() const { return {lastBinOf(first).next.get()}; }

  void restart(std::uint32_t newGeneration) {
    for (Bin& bin : bins())
      bin.clear();
    for (Bin& bin : supersededBins())
      bin.clear();
    lastStrongClass = {};
    position = 0;
    generation = newGeneration;
    published = false;
  }
  Bin& binFor(const AccessClass& accessClass, Expenses& expenses) {
    for (Bin& bin : bins())
      if (bin.accessClass == accessClass)
        return bin;
    return newBin(first, accessClass, expenses);
  }
  Bin& supersededBinFor(const AccessClass& accessClass, Expenses& expenses);
  std::uint32_t positionFor(const AccessClass& accessClass) {
    if (!accessClass.isStrong())
      return 0;
    return std::exchange(lastStrongClass, accessClass) == accessClass ? position : ++position;
  }

private:
  static Bin& newBin(Bin& chain, const AccessClass& accessClass, Expenses& expenses);
};

static_assert(sizeof(Line) <= kLineBytes);

/// Holds something against other host threads, if there are any.
class SpinLock {
public:
  SpinLock(std::atomic<bool>& locked, bool needed) : locked_(needed ? &locked : nullptr) {
    while (needed && locked.exchange(true, std::memory_order_acquire))
      std::this_thread::yield();
  }
  ~SpinLock() {
    if (locked_ != nullptr)
      locked_->store(false, std::memory_order_release);
  }
  SpinLock(const SpinLock&) = delete;
  SpinLock& operator=(const SpinLock&) = delete;

private:
  std::atomic<bool>* locked_;
};

/// The lines of one region, or of a block's shared memory.
struct Shadow {
  using Leases = PagedArray<Lease, 512>;

  explicit Shadow(std::uint64_t bytes)
      : lines((bytes + kLineBytes - 1) / kLineBytes), leases((bytes + kLineBytes - 1) / kLineBytes) {}

  PagedArray<Line, 64> lines;
  Leases leases;
};

} // namespace ptxi::check

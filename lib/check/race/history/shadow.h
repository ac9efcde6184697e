#pragma once

#include "check/race/history/bin.h"
#include "check/race/history/budget.h"
#include "check/race/history/write_targets.h"

#include <mutex>
#include <thread>
#include <unordered_map>

// The shadow of memory: for each line of 128 bytes, the earlier accesses that a later one could race with.
namespace ptxi::check {

/// The bins of a line, for a range-based for.
template <class MaybeConstBin>
struct BinChain {
  MaybeConstBin* bin;

  BinChain begin() const { return *this; }
  BinChain end() const { return {nullptr}; }
  MaybeConstBin& operator*() const { return *bin; }
  void operator++() { bin = bin->next.get(); }
  bool operator==(const BinChain&) const = default;
};

struct Line {
  Bin first;
  /// The bytes at which a store has superseded a read, an atomic or a store of another value. Only global memory has
  /// this.
  ByteMask rewritten = 0;
  /// The class and the Record::position of the last strong access.
  AccessClass lastStrongClass;
  std::uint32_t position = 0;
  /// In shared memory, the generation in which it was last touched.
  std::uint32_t generation = 0;
  /// Whether anything may have been released through one of its locations.
  bool published = false;
  std::atomic<bool> locked = false;

  BinChain<Bin> bins() { return {&first}; }
  BinChain<const Bin> bins() const { return {&first}; }

  void restart(std::uint32_t newGeneration) {
    for (Bin& bin : bins())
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
    return newBin(accessClass, expenses);
  }
  std::uint32_t positionFor(const AccessClass& accessClass) {
    if (!accessClass.isStrong())
      return 0;
    return std::exchange(lastStrongClass, accessClass) == accessClass ? position : ++position;
  }

private:
  Bin& newBin(const AccessClass& accessClass, Expenses& expenses);
};

/// Holds a line against other host threads, if there are any.
class LineLock {
public:
  LineLock(Line& line, bool needed) : locked_(needed ? &line.locked : nullptr) {
    while (needed && line.locked.exchange(true, std::memory_order_acquire))
      std::this_thread::yield();
  }
  ~LineLock() {
    if (locked_ != nullptr)
      locked_->store(false, std::memory_order_release);
  }
  LineLock(const LineLock&) = delete;
  LineLock& operator=(const LineLock&) = delete;

private:
  std::atomic<bool>* locked_;
};

/// The lines of one region, or of a block's shared memory. They are made a page at a time, from any host thread.
class Shadow {
public:
  explicit Shadow(std::uint64_t bytes);
  ~Shadow();
  Shadow(const Shadow&) = delete;
  Shadow& operator=(const Shadow&) = delete;

  /// Whether reads are recorded. They are not in a region that nothing is expected to write, until something does.
  std::atomic<bool> writable = true;
  /// Whether a read has gone unrecorded for that reason.
  std::atomic<bool> skippedReads = false;

  Line& line(std::uint64_t index, Expenses& expenses) {
    Line* page = pages_[index / kPageLines].load(std::memory_order_acquire);
    // Indexing the result of a ?: instead is miscompiled by GCC 12 under UBSan.
    if (page == nullptr)
      page = makePage(index / kPageLines, expenses);
    return page[index % kPageLines];
  }

private:
  static constexpr std::uint64_t kPageLines = 64;

  Line* makePage(std::uint64_t page, Expenses& expenses);

  std::uint64_t lines_;
  std::vector<std::atomic<Line*>> pages_;
};

/// The shadows of the global regions that a launch touches.
class GlobalShadows {
public:
  void begin(const machine::Grid& grid) { targets_ = WriteTargets(grid); }
  Shadow& of(const machine::Region& region);

private:
  WriteTargets targets_;
  std::mutex mutex_;
  std::unordered_map<const machine::Region*, Shadow> shadows_;
};

} // namespace ptxi::check

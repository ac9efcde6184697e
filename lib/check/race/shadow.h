#pragma once

#include "check/race/clock.h"
#include "check/race/write_targets.h"

#include <llvm/ADT/SmallVector.h>

#include <mutex>
#include <thread>
#include <unordered_map>

// The shadow of memory: for each line of 128 bytes, the earlier accesses that a later one could race with.
namespace ptxi::check {

inline constexpr unsigned kLineBytes = 128;

/// A set of a line's bytes.
using ByteMask = __uint128_t;

/// `count` is at least 1.
constexpr ByteMask byteRange(unsigned first, unsigned count) { return ~ByteMask{0} >> (kLineBytes - count) << first; }

/// Lanes of one access that are evenly spaced within one line. A row of 32 words is one section, and so is a broadcast.
struct Section {
  LaneMask lanes = 0;
  std::uint8_t origin = 0; ///< Where lane 0 would be, modulo 256.
  std::uint8_t stride = 0;
  std::uint8_t size = 0;
  /// No lane has a byte outside [begin, end).
  std::uint8_t begin = 0;
  std::uint8_t end = 0;

  unsigned offsetOf(unsigned lane) const { return static_cast<std::uint8_t>(origin + lane * stride); }
  bool hasShapeOf(const Section& other) const {
    return origin == other.origin && stride == other.stride && size == other.size;
  }
  bool mayOverlap(const Section& other) const { return begin < other.end && other.begin < end; }

  ByteMask bytes() const {
    if (stride == 0)
      return byteRange(origin, size);
    const unsigned first = lowestLane(lanes);
    const LaneMask shifted = lanes >> first;
    const bool dense = stride == size && (shifted & (shifted + 1)) == 0;
    return dense ? byteRange(offsetOf(first), std::bit_width(shifted) * size) : bytesWithGaps();
  }
  /// The lanes that touch any of the bytes [first, first + count).
  LaneMask lanesTouching(unsigned first, unsigned count) const;
  /// The lanes that touch nothing but `bytes`.
  LaneMask lanesWithin(ByteMask bytes) const;

private:
  ByteMask bytesWithGaps() const;
};

/// An access that has happened.
struct Record {
  Record(const machine::Op* op, const Epoch& epoch, const Section& section, std::uint32_t position)
      : op(op), epoch(epoch), section(section), position(position) {}

  const machine::Op* op; ///< May be null once it is condensed.
  Epoch epoch;
  Section section;
  /// Its place among the accesses to the line, in the order in which they were carried out.
  std::uint32_t position;
};

constexpr machine::Scope scopeOf(const machine::Access& access) {
  return access.order == machine::Order::Volatile ? machine::Scope::System : access.scope;
}

/// All that decides whether two accesses to one byte must be ordered, apart from who makes them.
struct AccessClass {
  machine::AccessKind kind = machine::AccessKind::Load;
  /// The size of a strong access; 0 for a weak one.
  std::uint8_t strongSize = 0;
  /// A strong access's scope, as a level. It is the device's if it takes in all threads that can reach the memory.
  std::uint8_t level = 0;
  /// A volatile access that is no flag behind a fence: within a warp, it does not count as strong.
  bool bareVolatile = false;

  constexpr bool writes() const { return kind != machine::AccessKind::Load; }
  bool isStrong() const { return strongSize != 0; }
  bool operator==(const AccessClass&) const = default;
};

/// A line's records of one class, oldest first. Most accesses can pass over a whole bin.
struct Bin {
  ByteMask touched = 0; ///< At least the bytes of its records; none if the bin is free.
  llvm::SmallVector<Record, 1> records;
  AccessClass accessClass;
  /// Of the clusters that have added to it; see History::serial.
  std::uint32_t newestSerial = 0;

  void clear() {
    touched = 0;
    records.clear();
  }
  /// Drops what a later record of the same lanes implies. Of the other blocks than `current` that touched a byte,
  /// only the latest `blocksKept` stay.
  void compact(BlockId current, unsigned blocksKept);
  /// Keeps only which instruction touched which bytes, or for more than a few instructions only the bytes. The new
  /// records are of `standIn`, and their lanes merely number the parts of the line.
  void condense(const Epoch& standIn);
  void reallocate(std::size_t capacity);
};

struct Line {
  llvm::SmallVector<Bin, 1> bins;
  std::uint32_t accesses = 0;
  /// In shared memory, the generation in which it was last touched.
  std::uint32_t generation = 0;
  /// Whether anything may have been released through one of its locations.
  bool published = false;
  std::atomic<bool> locked = false;

  void restart(std::uint32_t newGeneration) {
    for (Bin& bin : bins)
      bin.clear();
    generation = newGeneration;
    published = false;
  }
  Bin& binFor(const AccessClass& accessClass) {
    for (Bin& bin : bins)
      if (bin.accessClass == accessClass)
        return bin;
    return newBin(accessClass);
  }
  void dropFreeBins();

private:
  Bin& newBin(const AccessClass& accessClass);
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

  Line& line(std::uint64_t index) {
    Line* page = pages_[index / kPageLines].load(std::memory_order_acquire);
    // Indexing the result of a ?: instead is miscompiled by GCC 12 under UBSan.
    if (page == nullptr)
      page = makePage(index / kPageLines);
    return page[index % kPageLines];
  }

private:
  static constexpr std::uint64_t kPageLines = 64;

  Line* makePage(std::uint64_t page);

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

#pragma once

#include "machine/sync/ordering.h"

#include <memory>

namespace ptxi::check {

/// Counts the synchronising steps of one block. For asynchronous work it is the number of a ticket instead.
using Time = std::uint32_t;
/// A block's position in the grid as one number.
using BlockId = std::uint32_t;

/// Stands in for threads that have ended without a release, so that nothing can be ordered after them.
inline constexpr BlockId kSomeEndedBlock = 0xffffffff;
/// Stands in for any threads of the clusters up to the one whose History::serial is the epoch's time. Those clusters
/// are taken to be ordered after them, and so is any block that has heard of another.
inline constexpr BlockId kSomeEarlierBlock = 0xfffffffe;

/// Accesses that are ordered lane by lane: those of a warp's own lanes, or of one of its asynchronous queues.
class Track {
public:
  Track() = default;
  explicit Track(unsigned warp) : bits_(warp) {}
  Track(unsigned warp, const machine::AsyncTicket& ticket);

  unsigned warp() const { return bits_ % kMaxWarps; }
  bool isAsync() const { return bits_ >= kMaxWarps; }
  /// Only if it is asynchronous.
  machine::AsyncQueue queue() const;
  std::uint16_t bits() const { return bits_; }

  bool operator==(const Track&) const = default;
  bool operator<(const Track& other) const { return bits_ < other.bits_; }

private:
  static constexpr unsigned kMaxWarps = 64;
  std::uint16_t bits_ = 0;
};

/// When an access happened: a track of a block, and the time on that block's clock.
struct Epoch {
  BlockId block = 0;
  Time time = 0;
  Track track;

  bool operator==(const Epoch&) const = default;
};

/// All that these lanes of a track did before a time.
struct Mark {
  Track track;
  LaneMask lanes = 0;
  Time before = 0;

  bool operator==(const Mark&) const = default;
};

/// A vector clock over all the threads of a grid. It is immutable, and shares what it can with the clocks that it was
/// joined from, so that copying costs nothing and joining costs as much as the two differ.
class Clock {
public:
  Clock() = default;
  /// Covers `marks`, and what any thread of the block did before `floor`.
  Clock(BlockId block, Time floor, std::span<const Mark> marks = {});

  /// The lanes for which it covers the epoch.
  LaneMask covers(const Epoch& epoch) const { return root_ ? lookUp(epoch) : 0; }
  bool empty() const { return !root_; }
  /// Whether it covers nothing of any other block.
  bool staysWithin(BlockId block) const;
  bool isSameAs(const Clock& other) const { return root_ == other.root_; }

  Clock& operator|=(const Clock& other);

  struct Node;

private:
  LaneMask lookUp(const Epoch& epoch) const;

  std::shared_ptr<const Node> root_;
};

} // namespace ptxi::check

#pragma once

#include "machine/sync/ordering.h"

#include <llvm/ADT/IntrusiveRefCntPtr.h>

#include <atomic>

namespace ptxi::check {

/// Counts the synchronising steps of one block. For asynchronous work it is the number of a ticket instead.
using Time = std::uint32_t;
/// A block's position in the grid as one number.
using BlockId = std::uint32_t;

/// Accesses that are ordered lane by lane: those of a warp's own lanes, or of one of its asynchronous queues.
class Track {
public:
  Track() = default;
  explicit Track(unsigned warp) : bits_(warp) {}
  Track(unsigned warp, const machine::AsyncTicket& ticket);

  unsigned warp() const { return bits_ % kMaxWarps; }
  bool isAsync() const { return bits_ >= kMaxWarps; }
  /// The track must be asynchronous.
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
  /// A node of a Patricia tree of blocks. A leaf says the same of a range of blocks, so the many blocks that
  /// have run alike take little room.
  struct Node {
    mutable std::atomic<std::uint32_t> references = 0;
    /// The bits above `bit` that all its blocks have in common.
    BlockId prefix = 0;
    BlockId bit = 0; ///< What tells its halves apart; 0 for a single block.
    bool isLeaf = true;

    // NOLINTBEGIN(readability-identifier-naming): IntrusiveRefCntPtr calls these.
    void Retain() const { references.fetch_add(1, std::memory_order_relaxed); }
    void Release() const {
      if (references.fetch_sub(1, std::memory_order_acq_rel) == 1)
        destroy();
    }
    // NOLINTEND(readability-identifier-naming)
    void destroy() const;

    bool spans(BlockId block) const { return (block & ~(bit != 0 ? 2 * bit - 1 : 0)) == prefix; }
    unsigned sideOf(BlockId block) const { return (block & bit) != 0 ? 1 : 0; }
  };

  /// The bytes of the nodes that this host thread has made, less those that it has destroyed, since the last call.
  static std::int64_t takeBytesOfThisThread();

  Clock() = default;
  /// Covers `marks`, and what any thread of the block did before `floor`.
  Clock(BlockId block, Time floor, std::span<const Mark> marks = {});

  /// The lanes for which it covers the epoch.
  LaneMask covers(const Epoch& epoch) const { return root_ ? lookUp(epoch) : 0; }
  bool empty() const { return !root_; }
  bool mentions(BlockId block) const;
  /// Whether it covers all that `other` does.
  bool includes(const Clock& other) const;
  bool isSameAs(const Clock& other) const { return root_ == other.root_; }

  Clock& operator|=(const Clock& other);

private:
  LaneMask lookUp(const Epoch& epoch) const;

  llvm::IntrusiveRefCntPtr<const Node> root_;
};

} // namespace ptxi::check

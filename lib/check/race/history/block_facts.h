#pragma once

#include "check/race/order/clock.h"
#include "machine/memory/region.h"

namespace ptxi::check {

/// What must be known of a block after it has ended: one byte for each block of the grid.
class BlockFacts {
public:
  enum Fact : std::uint8_t {
    /// It has ended without a release that anyone could acquire, so nothing will ever be ordered after its accesses.
    Abandoned = 1,
    /// After a volatile store it made another strong write, which may be a flag for that store.
    Signalled = 2,
  };

  explicit BlockFacts(std::uint64_t blocks) : count_(std::min(blocks, kMostBlocks)), facts_(count_) {}

  void note(BlockId block, Fact fact) const {
    if (block < count_)
      __atomic_fetch_or(facts_.get() + block, fact, __ATOMIC_RELAXED);
  }
  bool has(BlockId block, Fact fact) const {
    return block < count_ && (__atomic_load_n(facts_.get() + block, __ATOMIC_RELAXED) & fact) != 0;
  }

private:
  /// Later blocks are never taken for abandoned, so the history keeps all their records.
  static constexpr std::uint64_t kMostBlocks = std::uint64_t{1} << 28;

  std::uint64_t count_ = 0;
  machine::ZeroedBytes facts_;
};

} // namespace ptxi::check

#pragma once

#include "machine/memory/footprint.h"
#include "machine/warp/rows.h"

// What observers need to know about stores and asynchronous work in order to put accesses in order.
namespace ptxi::machine {

/// The registers that a store is about to write to memory.
struct StoredValues {
  const Rows& rows;
  std::span<const Slot> slots;
  unsigned elementBytes; ///< From each slot.

  void copy(unsigned lane, std::uint8_t* to) const {
    for (const Slot& slot : slots) {
      const std::uint64_t value = rows.read(slot, lane);
      std::memcpy(to, &value, elementBytes);
      to += elementBytes;
    }
  }

  /// The lanes that store the same as `lane`, among which may be some that store nothing.
  LaneMask lanesLike(unsigned lane) const {
    const std::uint64_t mask = ~std::uint64_t{0} >> (64 - 8 * elementBytes);
    LaneMask alike = kAllLanes;
    for (const Slot& slot : slots)
      alike &= slot.kind == RowKind::Word
                   ? lanesEqualTo<std::uint32_t>(rows.row<std::uint32_t>(slot), rows.read(slot, lane), mask)
                   : lanesEqualTo(rows.row<std::uint64_t>(slot), rows.read(slot, lane), mask);
    return alike;
  }
};

/// The shared address of an mbarrier, with its block's rank; or kClusterBarrier.
using PhasedBarrier = std::uint32_t;
inline constexpr PhasedBarrier kClusterBarrier = 0xffffffff;

/// An arrival or a wait at a phased barrier.
struct PhaseEvent {
  PhasedBarrier barrier = kClusterBarrier;
  /// Relaxed, or Release for an arrival and Acquire for a wait.
  Order order = Order::Relaxed;
  Scope scope = Scope::Cluster;
};

/// What a fence with .mbarrier_init or .sync_restrict orders. Its scope is the cluster.
enum class FenceRestriction : std::uint8_t { ReleaseMbarrierInits, ReleaseOwnShared, AcquireShared };

/// What has to be waited for to know that an asynchronous access is over.
enum class AsyncQueue : std::uint8_t {
  Copy,       ///< Both sides of cp.async.
  BulkRead,   ///< The source of a bulk copy in a bulk group.
  BulkWrite,  ///< Its destination.
  Wgmma,      ///< Shared by the four warps of a warpgroup, whichever lanes an event names.
  TensorCore, ///< What tcgen05.mma and tcgen05.cp read of shared memory, and the commits that follow them.
  Mbarrier,   ///< Both sides of whatever ends in complete_tx.
};

/// An asynchronous operation's place in its queue.
struct AsyncTicket {
  AsyncQueue queue = AsyncQueue::Copy;
  /// Grows with each operation of a cluster.
  std::uint32_t number = 0;
  Proxy proxy = Proxy::Generic;
  PhasedBarrier barrier = 0; ///< For AsyncQueue::Mbarrier.
};

} // namespace ptxi::machine

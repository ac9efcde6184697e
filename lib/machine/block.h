#pragma once

#include "findings/finding.h"
#include "machine/warp/warp.h"

#include <map>

namespace ptxi::machine {

struct Cluster;

inline constexpr unsigned kBarrierCount = 16;

/// One of a block's named barriers, in its current phase.
struct Barrier {
  std::uint32_t arrivedWarps = 0;
  /// The threads that it expects, or 0 for all that have not exited.
  std::uint32_t expectedThreads = 0;
  /// For bar.red: the threads that arrived, and those of them whose predicate held.
  std::uint32_t voters = 0;
  std::uint32_t votes = 0;
  /// The first arrival at an aligned barrier without a count, which all others must match.
  const Op* firstOp = nullptr;
  unsigned firstWarp = 0;
  LaneMask firstLanes = 0;
  /// A bit for each warp that has arrived, and the instruction of the last.
  std::uint64_t arrivers = 0;
  const Op* lastOp = nullptr;
};

struct Block {
  Cluster* cluster = nullptr;
  ir::Dim3 position;
  std::uint64_t index = 0; ///< Its position as one number.
  unsigned rank = 0;       ///< Within the cluster.

  std::vector<Warp> warps;
  unsigned liveWarps = 0;
  std::array<Barrier, kBarrierCount> barriers;
  std::uint32_t busyBarriers = 0; ///< A bit for each at which some warp has arrived.
  RowStorage blockBank;
  /// Its atomics that changed global memory and whose results are read, as when it takes an item from a queue.
  std::uint64_t tickets = 0;

  /// Indexed by shared address, less the rank.
  ZeroedBytes sharedBytes;
  ZeroedBytes sharedDefined;
  /// One for each of Kernel::shared.
  std::deque<Region> shared;

  std::vector<Site> sites; ///< By Op::site.
  /// The origins of undefined values that were stored, by the host address of their first byte.
  std::map<const std::uint8_t*, Origin> storedOrigins;
  Attachments attachments;

  /// What its shared addresses have above the offset.
  Address sharedBase() const { return Address{rank} << kClusterRankShift; }
  bool exited() const { return liveWarps == 0; }
};

/// Work that goes on beside the warps, such as asynchronous copies. It is done as late as is legal: when an instruction
/// waits for it, when nothing else in the cluster can go on, or when the cluster ends.
class Background {
public:
  virtual ~Background() = default;
  /// Forgets the last cluster.
  virtual void reset() = 0;
  /// Completes some pending work, and says whether there was any.
  virtual bool advance() = 0;
  /// Completes the work that writes the warp's registers, some of which are about to go away.
  virtual void finishRegisters(Warp& warp) = 0;
  /// Adds what it knows about why the cluster is deadlocked.
  virtual void explainDeadlock(std::vector<Note>& notes) = 0;
};

/// The blocks that run, and are suspended, together. Without clusters it is one block.
struct Cluster {
  Grid* grid = nullptr;
  Worker* worker = nullptr;
  ir::Dim3 position;
  std::uint64_t index = 0;
  std::deque<Block> blocks; ///< By rank.
  /// Set by the first instruction that needs it, usually to one of the attachments.
  Background* background = nullptr;
  Attachments attachments;
};

} // namespace ptxi::machine

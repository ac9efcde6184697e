#pragma once

#include "check/race/block_order.h"
#include "check/race/race.h"

#include <map>
#include <mutex>
#include <set>

namespace ptxi::check {

/// What has been released through each location: a strong write begins a release sequence, read-modify-writes add to
/// it, any other write ends it, and a strong read takes in what it holds.
class ReleaseSequences {
public:
  /// Takes in an access that has been checked.
  void update(BlockOrder& order, const CurrentAccess& current);
  /// Forgets what only the cluster's own threads could acquire.
  void endCluster(std::uint64_t cluster);
  void clear();

private:
  /// The threads that can acquire something: a block, a cluster or the device.
  struct Audience {
    unsigned level;
    unsigned rank;
    std::uint64_t cluster;

    bool operator==(const Audience&) const = default;
  };

  struct Sequence {
    /// The thread that wrote last, whose further strong writes do not end the sequence.
    std::pair<std::uint64_t, unsigned> writer;
    llvm::SmallVector<std::pair<Audience, View>, 2> released;
  };

  /// One access on its way through the sequences.
  struct Visit {
    BlockOrder& order;
    const machine::Warp& warp;
    const machine::Access& access;
    bool publishes;
    llvm::SmallVector<Audience, kScopeCount> audiences;
  };

  void read(const Visit& visit, LaneMask lanes, machine::Address address);
  void write(const Visit& visit, unsigned lane, machine::Address address);
  void pool();

  std::mutex mutex_;
  std::map<machine::Address, Sequence> sequences_;
  /// What the sequences held when there were too many to keep apart. Every strong read takes it in.
  View pooled_;
  /// By cluster, the places where it has released to less than the device.
  std::map<std::uint64_t, std::set<machine::Address>> narrow_;
};

} // namespace ptxi::check

#pragma once

#include "check/race/current_access.h"
#include "check/race/order/block_order.h"

#include <map>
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
  /// About how much memory it takes, without the clocks.
  std::int64_t bytes() const;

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
    std::vector<std::pair<Audience, View>> released;
    /// More for the device. Most sequences have only this once their cluster has ended, and it takes little room.
    Clock settled;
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

  std::map<machine::Address, Sequence> sequences_;
  /// By cluster, the places where it has released to less than the device.
  std::map<std::uint64_t, std::set<machine::Address>> narrow_;
  std::size_t views_ = 0; ///< In all sequences.
};

} // namespace ptxi::check

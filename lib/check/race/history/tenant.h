#pragma once

#include "check/race/history/history.h"

namespace ptxi::check {

/// Begins the leases of one cluster's blocks, and ends those that are left when the cluster ends.
class Tenant {
public:
  bool hasLeased() const { return !leased_.empty(); }

  /// Counts a store towards a lease. Returns whether one is worth trying. The line is locked.
  static bool noteStore(Line& line, const Section& section) {
    // A line of wider elements has fewer, and so is cheaper to lease.
    const unsigned weight = std::max(section.size / 2, 1);
    if (line.scatteredStores < kWorthALease)
      line.scatteredStores = std::min(line.scatteredStores + weight * laneCount(section.lanes), kWorthALease);
    return line.scatteredStores == kWorthALease;
  }
  /// Leases the line if all its records suit. A line gets one try, so that no pattern pays for many.
  void tryLease(const History& history, std::uint64_t index, BlockId block, unsigned elementSize);
  void endAll(History history);

private:
  static constexpr unsigned kWorthALease = 200;
  static constexpr unsigned kTried = kWorthALease + 1;

  std::vector<std::pair<Shadow*, std::uint64_t>> leased_;
  std::size_t bytes_ = 0;
};

} // namespace ptxi::check

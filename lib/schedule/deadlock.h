#pragma once

#include "machine/grid.h"

namespace ptxi::schedule {

/// Finds out that a cluster has come back to a state that it was in before, with nothing changed around it.
class CycleDetector {
public:
  /// Call between rounds in which every warp had its turn. This is Brent's method: it compares with one earlier state,
  /// which it replaces ever more rarely.
  bool repeats(machine::Cluster& cluster);
  void reset() { *this = {}; }

private:
  std::optional<std::size_t> sample_;
  std::size_t remembered_ = 0;
  std::uint64_t age_ = 0;
  std::uint64_t lifetime_ = 1;
};

/// Where each lane group of the cluster stands, with those at one place and for one reason in one note.
std::vector<Note> describeStanding(const machine::Cluster& cluster);

/// Reports who waits, where and for whom, and ends the launch. `blocksShutOut` never got a place on the device.
[[noreturn]] void faultDeadlock(machine::Cluster& cluster, std::uint64_t blocksShutOut);

} // namespace ptxi::schedule

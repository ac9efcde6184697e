#pragma once

#include "machine/memory/footprint.h"

#include <llvm/ADT/DenseMap.h>

namespace ptxi::machine {

struct Op;

/// Counts a block's atomics that changed global memory and whose results are read, as when it takes an item from a
/// queue.
class Tickets {
public:
  std::uint64_t count() const { return count_; }

  /// Those that went back to the counter of the one before. Instructions that mostly move on, as in a table, do
  /// not count.
  std::uint64_t repeats() const {
    std::uint64_t sum = 0;
    for (const auto& [op, site] : sites_)
      sum += site.scattered || 2 * site.repeats < site.draws ? 0 : site.repeats;
    return sum;
  }

  void draw(const Op& op, const Footprint& footprint) {
    ++count_;
    Site& site = sites_[&op];
    ++site.draws;
    const Address address = footprint.address(lowestLane(footprint.lanes));
    site.repeats += std::exchange(site.last, address) == address ? 1 : 0;
    site.scattered |= !footprint.uniform;
  }

  void clear() {
    if (std::exchange(count_, 0) != 0)
      sites_.clear();
  }

private:
  struct Site {
    Address last = 0;
    std::uint64_t draws = 0;
    std::uint64_t repeats = 0;
    bool scattered = false;
  };

  std::uint64_t count_ = 0;
  llvm::SmallDenseMap<const Op*, Site> sites_;
};

} // namespace ptxi::machine

#pragma once

#include "check/race/history/stamp_table.h"

#include <vector>

namespace ptxi::check {

/// The records of a line of global memory that one block uses as it would shared memory: over and over, with weak
/// accesses of one size. They take more room here than in bins, and far less time.
struct Lease {
  /// When the other accesses to an element were, as seen from its last store. Earlier ones have been superseded.
  enum class Others : std::uint8_t { LaterLoads, EarlierLoads, OverwrittenStore };

  /// A place that is free holds 0.
  struct Element {
    Stamp store = 0;
    /// Oldest first.
    std::array<Stamp, 5> others{};
    Others othersAre = Others::LaterLoads;

    /// Returns false if there is no room. See StampFormat::repeatBits.
    bool addLoad(Stamp stamp, Stamp repeatBits) {
      if (std::exchange(othersAre, Others::LaterLoads) != Others::LaterLoads) {
        others = {stamp};
        return true;
      }
      for (Stamp& load : others)
        if (load == 0 || ((load ^ stamp) & repeatBits) == 0) {
          load = stamp;
          return true;
        }
      return false;
    }
  };

  std::size_t heapBytes() const { return elements.size() * sizeof(Element); }

  BlockId block = 0;
  unsigned elementSize = 0;
  std::vector<Element> elements;
};

} // namespace ptxi::check

#pragma once

#include "check/race/history/stamp_table.h"

#include <vector>

namespace ptxi::check {

/// The records of a line of global memory that one block uses as it would shared memory: over and over, with weak
/// accesses of one size. They take more room here than in bins, and far less time.
struct Lease {
  /// A place that is free holds 0.
  struct Element {
    Stamp store = 0;
    /// Those since the store, oldest first.
    std::array<Stamp, 5> loads{};
    /// Its part of Line::rewritten.
    std::uint16_t rewritten = 0;

    /// Returns false if there is no room. See StampFormat::repeatBits.
    bool addLoad(Stamp stamp, Stamp repeatBits) {
      for (Stamp& load : loads)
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

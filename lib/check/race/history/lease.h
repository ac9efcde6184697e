#pragma once

#include "check/race/history/stamp_table.h"

#include <vector>

namespace ptxi::check {

/// The records of a line of global memory that one block uses as it would shared memory: over and over, with weak
/// accesses of one size. They take more room here than in bins, and far less time.
struct Lease {
  struct Element {
    /// Returns false if there is no room. See StampFormat::repeatBits.
    bool addLoad(Stamp stamp, Stamp repeatBits) {
      if (laterLoads == 0) [[likely]] {
        others.front() = stamp;
        laterLoads = 1;
        return true;
      }
      unsigned place = 0;
      while (place < laterLoads && ((others[place] ^ stamp) & repeatBits) != 0)
        ++place;
      if (place == others.size())
        return false;
      others[place] = stamp;
      laterLoads += place == laterLoads ? 1 : 0;
      return true;
    }

    Stamp store = 0; ///< 0 if there has been none.
    /// The loads since the store, oldest first. If there are none, it holds what the store has superseded.
    std::array<Stamp, 5> others{};
    std::uint16_t laterLoads = 0;
    std::uint16_t superseded = 0;
    machine::AccessKind supersededKind = machine::AccessKind::Load;
  };

  std::size_t heapBytes() const { return elements.size() * sizeof(Element); }

  BlockId block = 0;
  unsigned elementSize = 0;
  std::vector<Element> elements;
};

} // namespace ptxi::check

#pragma once

#include "machine/grid.h"

#include <set>

namespace ptxi::check {

/// The global regions that a launch may write, judging by where the addresses of its stores come from. Reads of the
/// others cannot race, and need no history.
class WriteTargets {
public:
  explicit WriteTargets(const machine::Grid& grid);

  bool contains(const machine::Region& region) const;

private:
  bool unknown_ = true;
  std::set<const machine::Region*> regions_;
  /// Whether some address is made from that of a variable.
  bool variables_ = false;
};

} // namespace ptxi::check

#pragma once

#include "check/race/current_access.h"
#include "check/race/history/history.h"

namespace ptxi::check {

/// Takes those lanes of a weak, synchronous load or store whose lines their block has leased, and returns the others.
/// A lane that may race, or that does not suit the lease, ends it.
LaneMask passLeases(const CurrentAccess& current, const BlockOrder& order, const History& history,
                    const Placement& placement);

} // namespace ptxi::check

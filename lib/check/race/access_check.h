#pragma once

#include "check/race/current_access.h"
#include "check/race/history/history.h"

namespace ptxi::check {

/// Reports the races of an access with earlier ones, and enters it in the history, where its region begins at `base`.
/// Returns whether it may take part in a release sequence.
bool checkAccess(const CurrentAccess& current, const BlockOrder& order, const History& history, std::uint64_t base);

} // namespace ptxi::check

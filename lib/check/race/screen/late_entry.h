#pragma once

#include "check/race/history/history.h"

namespace ptxi::check {

/// What a screen must remember of a store's values, which memory will have lost by the time that it enters the history.
struct StoreTraits {
  static constexpr Time kSparesNone = std::numeric_limits<Time>::max();

  /// At least the lanes that gave another value to bytes which a store of their size or wider had written last.
  LaneMask changed = 0;
  /// A store that has met others of the same values does not take the place of those from this time on.
  Time sparesFrom = kSparesNone;
};

/// Enters an access that a screen has found to race with no earlier one. No other host thread may use the shadow.
void enterLate(const History& history, const Placement& placement, AccessClass accessClass, const machine::Op& op,
               const Epoch& epoch, StoreTraits traits = {});

} // namespace ptxi::check

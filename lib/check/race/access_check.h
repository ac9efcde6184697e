#pragma once

#include "check/race/current_access.h"
#include "check/race/history/history.h"

namespace ptxi::check {

/// An asynchronous access has the time of its ticket, on the track of its queue.
[[gnu::always_inline]] inline Epoch epochOf(const CurrentAccess& current, const BlockOrder& order) {
  const Epoch now = order.now(current.warp.index);
  return current.ticket == nullptr
             ? now
             : Epoch{now.block, current.ticket->number, Track(current.warp.index, *current.ticket)};
}

/// Reports the races of an access with earlier ones, and enters it in the history, where its region begins at `base`.
/// Returns whether it may take part in a release sequence.
bool checkAccess(const CurrentAccess& current, const BlockOrder& order, const History& history, std::uint64_t base);

} // namespace ptxi::check

#pragma once

#include "schedule/threads/pacer.h"
#include "schedule/threads/team.h"

namespace ptxi::schedule {

/// Decides when a launch goes over to several host threads, and to how many.
class HostThreads {
public:
  HostThreads(machine::Grid& grid, const RunOptions& options, Collector& collector, Dispatcher& dispatcher);

  /// Call it after each quantum of the dispatcher. It may have a team run some of the clusters that are left, or all.
  Ending share();

private:
  machine::Grid& grid_;
  const RunOptions& options_;
  Collector& collector_;
  Dispatcher& dispatcher_;
  /// 0 until the launch has run long enough for it to matter.
  unsigned mostThreads_ = 0;
  std::optional<SharingPlan> plan_;
  Pacer pacer_;
};

} // namespace ptxi::schedule

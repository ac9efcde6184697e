#pragma once

#include "schedule/collector.h"
#include "schedule/dispatcher.h"
#include "schedule/threads/sharing_plan.h"

#include <chrono>

namespace ptxi::schedule {

/// What a team of host threads is to do.
struct TeamTask {
  machine::Grid& grid;
  const RunOptions& options;
  const SharingPlan& plan;
  Collector& collector;
  /// The launch's own dispatcher, which has a Dispatcher::rest. It is left with whatever the team has not done.
  Dispatcher& dispatcher;
  unsigned threads;
  /// The clusters that a thread takes on at a time.
  std::uint64_t batch;
  /// Asked between batches, never twice at once, with the time that all threads have waited for turns so far. After a
  /// yes, no more batches are begun.
  llvm::function_ref<bool(std::chrono::nanoseconds waited)> stops;
};

/// Runs clusters on several threads, and hands their logs to the collector in the order of one.
Ending runAsTeam(const TeamTask& task);

} // namespace ptxi::schedule

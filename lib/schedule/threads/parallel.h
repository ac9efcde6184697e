#pragma once

#include "schedule/collector.h"

namespace ptxi::schedule {

/// How many host threads the launch can use without its result depending on them.
unsigned usableThreads(const machine::Grid& grid, const RunOptions& options);

/// Runs the clusters from `first` on, in batches of `batch`, and hands their logs to the collector in order.
Ending runInParallel(machine::Grid& grid, const RunOptions& options, Collector& collector, std::uint64_t first,
                     std::uint64_t batch);

} // namespace ptxi::schedule

#pragma once

#include "gpu/device.h"
#include "lower/program.h"
#include "schedule/launch.h"
#include "trace/recorder.h"

namespace ptxi::gpu {

struct TraceOptions {
  trace::Sink* sink = nullptr;
  /// Only the blocks and warps that it keeps get a log.
  trace::Filter filter;
  trace::BufferTypes types;
  /// For the logs of all threads together.
  std::optional<std::uint64_t> logBytes;
};

struct RunOptions {
  const std::atomic<bool>* interrupt = nullptr;
  std::optional<TraceOptions> trace;
};

/// Runs a launch on a device instead of the interpreter. The program's memory goes there, and comes back if the kernel
/// completes. Without a trace, the module may have instructions that ptxi lacks. Throws Error if it cannot begin.
schedule::Outcome run(Card& device, lower::Program& program, const schedule::Launch& launch,
                      const RunOptions& options = {});

} // namespace ptxi::gpu

#pragma once

#include "workloads.h"

#include <optional>

// The CPU seconds that other tools take for a workload. Nothing if the tool is not installed, or cannot run the kernel.
namespace ptxi::bench {

/// PoCL compiles the kernel's source for the host, so it shows how fast an interpreter could ever be. Throws Error if
/// its result is not `expected`.
std::optional<double> timePocl(const Workload& workload, const std::vector<Words>& inputs, const Words& expected);

/// It runs under the `python3` that is first on the PATH.
std::optional<double> timeTritonInterpreter(const Workload& workload);

} // namespace ptxi::bench

#pragma once

#include "gpu/device.h"
#include "ptxi/job.h"
#include "ptxi/tracing.h"

namespace ptxi::cli {

/// `--device` and `--gpu-log`.
class DeviceOptions {
public:
  void declare(OptionTable& options);

  bool onGpu() const { return onGpu_; }

  /// Throws Error if the command line has an option that means nothing on the chosen device.
  void check(const Operands& operands) const;

  /// Runs on the GPU. Of `options`, it heeds where to print and when to stop. Throws Error.
  schedule::Outcome run(launch::Instance& instance, const schedule::RunOptions& options, Tracing& tracing,
                        trace::BufferTypes types) const;

private:
  bool onGpu_ = false;
  std::optional<std::uint64_t> logBytes_;
};

/// Says so if ptxas may fuse some of the kernel's arithmetic.
void noteFusableArithmetic(const launch::Plan& plan);

} // namespace ptxi::cli

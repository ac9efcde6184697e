#pragma once

#include "ptxi/terminal/signals.h"
#include "schedule/launch.h"

#include <chrono>
#include <csignal>

namespace ptxi::cli {

/// While one lives, Ctrl-C ends the launches that it watches instead of the process, and a launch that takes longer
/// than two seconds shows its progress on a terminal. A second Ctrl-C ends the process. The first watch also catches
/// the other requests to stop, for good.
class ProgressWatch {
public:
  ProgressWatch();
  ProgressWatch(const ProgressWatch&) = delete;
  ProgressWatch& operator=(const ProgressWatch&) = delete;
  ~ProgressWatch();

  /// `label` tells one launch of several from the others.
  void watch(schedule::RunOptions& options, std::string label = "");

  static bool interrupted();

private:
  using Clock = std::chrono::steady_clock;

  void update(const std::string& label, const schedule::Progress& progress);

  struct sigaction previous_ {};
  Clock::time_point start_ = Clock::now();
  Clock::time_point nextUpdate_ = start_ + std::chrono::seconds(2);
};

} // namespace ptxi::cli

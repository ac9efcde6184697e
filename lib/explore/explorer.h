#pragma once

#include "explore/certificate/phase_order.h"
#include "explore/sandbox.h"

namespace ptxi::explore {

/// Works out what a launch says about other schedules: it gives the certificate, tries the schedules that the options
/// ask for, and checks a work queue again if one block has emptied it.
class Explorer {
public:
  Explorer(lower::Program& program, const schedule::Launch& launch, schedule::RunOptions options, std::uint64_t id,
           MakeCheckers makeCheckers);

  /// The options that it was given, with what it needs to watch the launch.
  schedule::RunOptions launchOptions();
  /// Call it before the launch's first step.
  void begin(const machine::Grid& grid);
  /// The launch has waited for something outside it, so running it alone would not repeat it.
  void noteStall() { stalled_ = true; }
  /// Call it once the launch has ended, before anything else changes the memory.
  void finish(const machine::Grid& grid, schedule::Outcome& outcome);

private:
  void shareQueues(const machine::Grid& grid, schedule::Outcome& outcome) const;
  void explore(schedule::Outcome& outcome) const;

  Subject subject_;
  std::string printed_;
  bool stalled_ = false;
  std::unique_ptr<PhaseOrder> phases_;
};

} // namespace ptxi::explore

#pragma once

#include "schedule/launch.h"

#include <set>

namespace ptxi::cli {

/// Shows an exploration as a note, for a command whose standard output belongs to something else.
void showAsNote(const std::string& exploration);

/// Tells what the launches of a program say about other schedules, without repeating itself.
class ProgramCoverage {
public:
  /// It shows an exploration at once if that has found something or is incomplete.
  void add(std::string_view kernel, const schedule::Outcome& outcome);
  /// Sums up the rest. If `quiet`, it tells only of explorations.
  void finish(bool quiet) const;

private:
  std::uint64_t certified_ = 0;
  std::uint64_t uncertified_ = 0;
  std::string firstObstacles_;
  std::uint64_t alikeLaunches_ = 0; ///< Those whose exploration found nothing.
  std::uint64_t alikeExecutions_ = 0;
  std::set<std::string, std::less<>> kernelsShown_;
};

} // namespace ptxi::cli

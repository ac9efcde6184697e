#pragma once

#include <chrono>
#include <cstdint>

namespace ptxi::schedule {

/// Finds out by trial whether a team of host threads runs a launch faster than one thread. It need not, where blocks
/// spend their time on turns or on one lock. The clock decides only who runs a cluster, never what comes of it.
///
/// `steps` counts all of the launch so far.
class Pacer {
public:
  using Clock = std::chrono::steady_clock;

  explicit Pacer(Clock::time_point now) : since_(now) {}

  /// Asked on one thread. If it says yes, the team starts.
  bool callsTeam(Clock::time_point now, std::uint64_t steps);
  /// Asked between two batches of the team, whose `threads` have `waited` so long for turns in all.
  bool doubtsTeam(Clock::time_point now, std::uint64_t steps, unsigned threads, Clock::duration waited) const;
  void noteTeamGone(Clock::time_point now, std::uint64_t steps);

private:
  double rate(Clock::time_point now, std::uint64_t steps) const;

  Clock::time_point since_;
  std::uint64_t stepsBefore_ = 0;
  Clock::duration aloneFor_{};
  Clock::duration stint_{};
  double aloneRate_ = 0;
  /// Of the last stint; 0 once it has been judged.
  double teamRate_ = 0;
};

} // namespace ptxi::schedule

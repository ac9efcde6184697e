#include "schedule/threads/pacer.h"

#include <algorithm>
#include <utility>

namespace ptxi::schedule {
namespace {

constexpr std::chrono::milliseconds kShortestStint{4};
/// The way that has won a trial goes on for this many times as long as the other was tried.
constexpr int kWinnersShare = 16;
/// The team has costs that its stint does not show, such as cold caches afterwards.
constexpr double kLeastGain = 1.2;

} // namespace

double Pacer::rate(Clock::time_point now, std::uint64_t steps) const {
  return static_cast<double>(steps - stepsBefore_ + 1) / static_cast<double>((now - since_).count() + 1);
}

bool Pacer::callsTeam(Clock::time_point now, std::uint64_t steps) {
  if (now - since_ < aloneFor_)
    return false;
  // A short spell just after the team's runs with cold caches, so the best one counts.
  aloneRate_ = std::max(aloneRate_, rate(now, steps));
  if (const double teamRate = std::exchange(teamRate_, 0); teamRate != 0 && teamRate < kLeastGain * aloneRate_) {
    aloneFor_ = kWinnersShare * stint_;
    return false;
  }
  // One cluster may take long, and a stint must hold many.
  stint_ = stint_ != Clock::duration{} ? 2 * stint_
                                       : std::max<Clock::duration>(kShortestStint, kWinnersShare * (now - since_));
  since_ = now;
  stepsBefore_ = steps;
  return true;
}

bool Pacer::doubtsTeam(Clock::time_point now, std::uint64_t steps, unsigned threads, Clock::duration waited) const {
  // The first clusters ran with cold caches and fresh pages, so a gain over them proves little.
  constexpr int kClearGain = 3;
  const Clock::duration elapsed = now - since_;
  return elapsed >= stint_ &&
         (rate(now, steps) < kClearGain * aloneRate_ || threads * elapsed - waited < kClearGain * elapsed);
}

void Pacer::noteTeamGone(Clock::time_point now, std::uint64_t steps) {
  teamRate_ = rate(now, steps);
  aloneFor_ = stint_ / kWinnersShare;
  since_ = now;
  stepsBefore_ = steps;
}

} // namespace ptxi::schedule

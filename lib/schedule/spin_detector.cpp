#include "schedule/spin_detector.h"

#include "machine/warp/control.h"

namespace ptxi::schedule {
namespace {

constexpr unsigned kWatchedRounds = 16;
/// A loop that polls and also counts never repeats itself, yet whoever it waits for must get to run.
constexpr std::uint64_t kPatientRounds = 64;
constexpr std::uint64_t kIdleRoundsBeforeWaiting = 4;

/// Lets lanes of each warp leave a join without their siblings, and returns whether any did.
bool abandonJoins(std::span<machine::Warp* const> warps) {
  bool any = false;
  for (machine::Warp* warp : warps) {
    const bool onlyToExit = warp->grid->arch->scheduling == arch::Scheduling::Lockstep;
    // In lockstep not even lanes that would only exit get past a group that keeps running.
    if (warp->groups.size() > 1 && !(onlyToExit && warp->running().ready()))
      any |= abandonJoin(*warp, onlyToExit);
  }
  return any;
}

} // namespace

bool advanceBackground(machine::Cluster& cluster) {
  return cluster.background != nullptr && cluster.background->advance();
}

/// Tries what costs least and is least surprising first.
ClusterState SpinDetector::afterIdleRound(machine::Cluster& cluster, std::span<machine::Warp* const> warps,
                                          const Round& round) {
  if (advanceBackground(cluster) || (++idleRounds_ > 1 && abandonJoins(warps))) {
    idleRounds_ = 0;
    cycles_.reset();
    return ClusterState::Running;
  }
  if (idleRounds_ == 1)
    return ClusterState::Running;
  if (!round.spun)
    return ClusterState::Deadlocked;
  if (cycles_.repeats(cluster))
    return ClusterState::Stuck;
  return idleRounds_ % kIdleRoundsBeforeWaiting == 0 ? ClusterState::Waiting : ClusterState::Running;
}

ClusterState SpinDetector::review(machine::Cluster& cluster, std::span<machine::Warp* const> warps, const Round& round,
                                  std::uint64_t steps) {
  if (!round.worked)
    return afterIdleRound(cluster, warps, round);
  idleRounds_ = 0;
  if (steps >= nextWatch_) {
    nextWatch_ = 2 * steps;
    watchedRounds_ = kWatchedRounds;
    cycles_.reset();
  }
  if (watchedRounds_ != 0) {
    --watchedRounds_;
    if (!cycles_.repeats(cluster))
      return ClusterState::Running;
    watchedRounds_ = kWatchedRounds;
    if (!advanceBackground(cluster) && !abandonJoins(warps))
      return ClusterState::Stuck;
    cycles_.reset();
  } else if (round.polled && ++pollingRounds_ % kPatientRounds == 0 && !advanceBackground(cluster)) {
    abandonJoins(warps);
    return ClusterState::Waiting;
  }
  return ClusterState::Running;
}

} // namespace ptxi::schedule

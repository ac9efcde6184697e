#include "schedule/cluster_runner.h"

#include "machine/warp/control.h"
#include "schedule/cluster_setup.h"
#include "schedule/warp_turn.h"

namespace ptxi::schedule {
namespace {

/// The steps after which a warp in a loop lets the others run.
constexpr std::uint64_t kSlice = 4096;
/// The steps after which the caller gets to show progress and notice an interrupt.
constexpr std::uint64_t kQuantum = 1 << 17;
constexpr std::uint64_t kFirstWatch = 1 << 19;
constexpr unsigned kWatchedRounds = 16;
/// A loop that polls and also counts never repeats itself, yet whoever it waits for must get to run.
constexpr std::uint64_t kPatientRounds = 64;
constexpr std::uint64_t kIdleRoundsBeforeWaiting = 4;

} // namespace

ClusterRunner::ClusterRunner(machine::Grid& grid, machine::Worker& worker, Schedule schedule) {
  buildCluster(cluster_, grid, worker);
  for (machine::Block& block : cluster_.blocks)
    for (machine::Warp& warp : block.warps)
      warps_.push_back({&warp});
  if (schedule == Schedule::Reverse)
    std::reverse(warps_.begin(), warps_.end());
}

void ClusterRunner::begin(std::uint64_t index) {
  liveWarps_ = warps_.size();
  steps_ = idleRounds_ = pollingRounds_ = watchedRounds_ = 0;
  nextWatch_ = kFirstWatch;
  cycles_.reset();
  stuckAt_.reset();
  beginCluster(cluster_, index);
}

/// Makes any of the warps that have yet to play in this round the next, for any length of time.
[[gnu::noinline]] void ClusterRunner::drawNextWarp() {
  std::mt19937_64& random = *cluster_.worker->random;
  std::swap(warps_[round_.next], warps_[round_.next + random() % (warps_.size() - round_.next)]);
  const Member& member = warps_[round_.next];
  machine::Warp& warp = *member.warp;
  if (warp.live == 0)
    return;
  // Only whole rounds of a loop show whether it spins.
  warp.sliceEndsAnywhere = !member.spun && watchedRounds_ == 0;
  warp.sliceEnd = warp.steps + kSlice;
  if (warp.sliceEndsAnywhere) {
    const std::uint64_t longest = std::uint64_t{1} << random() % 10;
    warp.sliceEnd = warp.steps + 1 + random() % longest;
  }
}

/// Returns false if it was paused.
bool ClusterRunner::playRound() {
  const bool random = cluster_.worker->random.has_value();
  const std::span<Member> members = warps_;
  for (bool resuming = std::exchange(paused_, false); round_.next < members.size(); ++round_.next, resuming = false) {
    if (random && !resuming)
      drawNextWarp();
    Member& member = members[round_.next];
    machine::Warp& warp = *member.warp;
    if (warp.live == 0)
      continue;
    if (!warp.started)
      beginWarp(warp);
    const std::uint64_t stepsBefore = warp.steps;
    if (!random && !resuming)
      warp.sliceEnd = stepsBefore + kSlice;
    const Turn turn = takeTurn(warp, resuming);
    steps_ += warp.steps - stepsBefore;
    if (turn == Turn::Worked) {
      round_.worked = true;
    } else if (turn == Turn::Spun) {
      round_.spun = true;
    } else if (turn == Turn::Paused) {
      paused_ = true;
      return false;
    }
    member.spun = warp.yield == machine::Warp::Yield::Spinning;
    round_.polled |= warp.polled;
    if (warp.live == 0) {
      --liveWarps_;
      endWarp(warp);
    }
  }
  return true;
}

bool ClusterRunner::finishBackgroundWork() { return cluster_.background != nullptr && cluster_.background->advance(); }

bool ClusterRunner::abandonJoins() {
  const bool onlyToExit = cluster_.grid->arch->scheduling == arch::Scheduling::Lockstep;
  bool any = false;
  for (const Member& member : warps_)
    // In lockstep not even lanes that would only exit get past a group that keeps running.
    if (member.warp->groups.size() > 1 && !(onlyToExit && member.warp->running().ready()))
      any |= abandonJoin(*member.warp, onlyToExit);
  return any;
}

/// Tries what costs least and is least surprising first.
ClusterRunner::State ClusterRunner::afterIdleRound(const Round& round) {
  if (finishBackgroundWork() || (++idleRounds_ > 1 && abandonJoins())) {
    idleRounds_ = 0;
    cycles_.reset();
    return State::Running;
  }
  if (idleRounds_ == 1)
    return State::Running;
  if (!round.spun)
    return State::Deadlocked;
  if (cycles_.repeats(cluster_))
    return State::Stuck;
  return idleRounds_ % kIdleRoundsBeforeWaiting == 0 ? State::Waiting : State::Running;
}

ClusterRunner::State ClusterRunner::review(const Round& round) {
  if (!round.worked)
    return afterIdleRound(round);
  idleRounds_ = 0;
  if (steps_ >= nextWatch_) {
    nextWatch_ = 2 * steps_;
    watchedRounds_ = kWatchedRounds;
    cycles_.reset();
  }
  if (watchedRounds_ != 0) {
    --watchedRounds_;
    if (!cycles_.repeats(cluster_))
      return State::Running;
    watchedRounds_ = kWatchedRounds;
    if (!finishBackgroundWork() && !abandonJoins())
      return State::Stuck;
    cycles_.reset();
  } else if (round.polled && ++pollingRounds_ % kPatientRounds == 0 && !finishBackgroundWork()) {
    abandonJoins();
    return State::Waiting;
  }
  return State::Running;
}

ClusterRunner::State ClusterRunner::run() {
  const std::uint64_t quantumEnd = cluster_.worker->random ? steps_ : steps_ + kQuantum;
  State state = State::Running;
  do {
    if (!playRound())
      return State::Paused;
    const Round round = std::exchange(round_, {});
    if (liveWarps_ == 0) {
      endCluster(cluster_);
      return State::Done;
    }
    state = review(round);
  } while (state == State::Running && steps_ < quantumEnd);
  stuckAt_ = state == State::Stuck ? std::optional(cluster_.worker->changes) : std::nullopt;
  return state;
}

} // namespace ptxi::schedule

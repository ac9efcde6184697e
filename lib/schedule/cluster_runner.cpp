#include "schedule/cluster_runner.h"

#include "schedule/cluster_setup.h"
#include "schedule/warp_turn.h"

namespace ptxi::schedule {
namespace {

/// The steps after which a warp in a loop lets the others run.
constexpr std::uint64_t kSlice = 4096;
/// The steps after which the caller gets to show progress, notice an interrupt, and call in more host threads.
constexpr std::uint64_t kQuantum = 1 << 11;

} // namespace

ClusterRunner::ClusterRunner(machine::Grid& grid, machine::Worker& worker, Schedule schedule) {
  buildCluster(cluster_, grid, worker);
  for (machine::Block& block : cluster_.blocks)
    for (machine::Warp& warp : block.warps)
      warps_.push_back(&warp);
  if (schedule == Schedule::Reverse)
    std::reverse(warps_.begin(), warps_.end());
}

void ClusterRunner::begin(std::uint64_t index) {
  liveWarps_ = warps_.size();
  steps_ = 0;
  spins_ = {};
  stuckAt_.reset();
  beginCluster(cluster_, index);
}

/// Makes any of the warps that have yet to play in this round the next, for any length of time.
[[gnu::noinline]] void ClusterRunner::chooseNextWarp() {
  using machine::Freedom;
  constexpr std::size_t kSliceScales = 10;
  machine::Chooser& chooser = *cluster_.worker->chooser;
  std::swap(warps_[next_], warps_[next_ + chooser.choose({Freedom::Warp, warps_.size() - next_})]);
  machine::Warp& warp = *warps_[next_];
  if (warp.live == 0)
    return;
  // Only whole rounds of a loop show whether it spins.
  warp.sliceEndsAnywhere = warp.yield != machine::Warp::Yield::Spinning && !spins_.looksForCycle();
  warp.sliceEnd = warp.steps + kSlice;
  if (warp.sliceEndsAnywhere) {
    const std::size_t longest = std::size_t{1} << chooser.choose({Freedom::SliceScale, kSliceScales});
    warp.sliceEnd = warp.steps + 1 + chooser.choose({Freedom::Slice, longest});
  }
}

/// Returns false if it was paused.
bool ClusterRunner::playRound() {
  const bool chooses = cluster_.worker->chooser != nullptr;
  const std::span<machine::Warp* const> warps = warps_;
  for (bool resuming = std::exchange(paused_, false); next_ < warps.size(); ++next_, resuming = false) {
    if (chooses && !resuming)
      chooseNextWarp();
    machine::Warp& warp = *warps[next_];
    if (warp.live == 0)
      continue;
    if (!warp.started)
      beginWarp(warp);
    const std::uint64_t stepsBefore = warp.steps;
    if (!chooses && !resuming)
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
    round_.polled |= warp.polled;
    if (warp.live == 0) {
      --liveWarps_;
      endWarp(warp);
    }
  }
  next_ = 0;
  return true;
}

void ClusterRunner::moveTo(machine::Worker& worker) {
  cluster_.worker = &worker;
  for (machine::Warp* warp : warps_)
    warp->worker = &worker;
  stuckAt_.reset();
}

ClusterState ClusterRunner::run(bool oneRound) {
  const std::uint64_t quantumEnd = oneRound || cluster_.worker->chooser != nullptr ? steps_ : steps_ + kQuantum;
  ClusterState state = ClusterState::Running;
  do {
    if (!playRound())
      return ClusterState::Paused;
    const Round round = std::exchange(round_, {});
    if (liveWarps_ == 0) {
      endCluster(cluster_);
      return ClusterState::Done;
    }
    state = spins_.review(cluster_, warps_, round, steps_);
  } while (state == ClusterState::Running && steps_ < quantumEnd);
  stuckAt_ = state == ClusterState::Stuck ? std::optional(cluster_.worker->changes) : std::nullopt;
  return state;
}

} // namespace ptxi::schedule

#include "schedule/adversarial/interleaver.h"

#include "schedule/cluster_setup.h"
#include "schedule/warp_turn.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::schedule {
namespace {

using machine::Freedom;

/// The steps of a turn. A warp that polls nothing may run far ahead of the others.
constexpr std::uint64_t kPollingTurn = 1 << 12;
constexpr std::uint64_t kWorkingTurn = 1 << 18;
constexpr unsigned kTransitionsInQuantum = 1 << 10;
constexpr std::size_t kMostActiveClusters = 128;

std::uint64_t warpsInBlock(const machine::Grid& grid) { return (grid.blockSize.volume() + kWarpSize - 1) / kWarpSize; }

} // namespace

std::uint64_t idOf(const machine::Warp& warp) { return warp.block->index * warp.block->warps.size() + warp.index; }

Interleaver::Interleaver(machine::Grid& grid, machine::Chooser& chooser, WeakMemory& memory)
    : Scheduler(grid, &chooser), memory_(memory),
      width_(std::clamp<std::size_t>(kInterleavedWarps / (warpsInBlock(grid) * grid.clusterSize.volume()), 2,
                                     kMostActiveClusters)),
      unstarted_(grid.clusterCount().volume()) {
  worker_.interleaves = true;
  const auto& ops = grid.kernel->sensitiveOps;
  if (std::ranges::count(ops, machine::Sensitivity::Placement, &machine::SensitiveOp::why) != 0)
    worker_.placement = chooser.choose({Freedom::Placement, grid.arch->maxThreadsPerMultiprocessor / kWarpSize});
}

/// Clusters start in any order within a window that fits on the device, so one that waits for an earlier one never
/// keeps it out.
std::uint64_t Interleaver::takeClusterIndex() {
  const std::uint64_t total = grid_.clusterCount().volume();
  if (window_.empty()) {
    const std::uint64_t first = total - unstarted_;
    for (std::uint64_t index = std::min<std::uint64_t>(total, first + capacity_); index-- > first;)
      window_.push_back(index);
  }
  const auto place = [&](std::size_t option) { return window_.end() - 1 - static_cast<std::ptrdiff_t>(option); };
  const auto describe = [&](std::size_t option) {
    return concat(grid_.clusterSize.volume() == 1 ? "block " : "cluster ", *place(option), " started out of order");
  };
  const bool allStartAtOnce = total <= std::min(width_, capacity_);
  const auto chosen =
      place(allStartAtOnce ? 0
                           : worker_.chooser->choose(
                                 {.freedom = Freedom::NextCluster, .options = window_.size(), .describe = describe}));
  const std::uint64_t index = *chosen;
  window_.erase(chosen);
  --unstarted_;
  return index;
}

bool Interleaver::startCluster(std::size_t position) {
  if (unstarted_ == 0 || resident_.size() == capacity_)
    return false;
  if (spare_.empty()) {
    Resident& made = *spare_.emplace_back(std::make_unique<Resident>());
    buildCluster(made.cluster, grid_, worker_);
    for (machine::Block& block : made.cluster.blocks)
      for (machine::Warp& warp : block.warps)
        made.warps.push_back(&warp);
  }
  Resident& resident = **resident_.insert(resident_.begin() + position, std::move(spare_.back()));
  spare_.pop_back();
  resident.runners.clear();
  for (machine::Warp* warp : resident.warps) {
    resident.runners.push_back({warp, &resident});
    warp->sawChange = warp->polled = false;
  }
  resident.liveWarps = resident.warps.size();
  resident.steps = 0;
  resident.round = {};
  resident.spins = {};
  resident.stuckAt.reset();
  candidatesChanged_ = true;
  beginCluster(resident.cluster, takeClusterIndex());
  for (Runner& runner : resident.runners)
    runner.id = idOf(*runner.warp);
  return true;
}

void Interleaver::gatherCandidates() {
  candidates_.clear();
  runners_.clear();
  for (std::size_t i = 0; i < activeCount(); ++i)
    for (Runner& runner : resident_[i]->runners)
      if (runner.runnable) {
        candidates_.push_back({runner.warp, runner.id, runner.yielded, runner.spins});
        runners_.push_back(&runner);
      }
  const bool lastGoesOn = last_ != nullptr && !last_->yielded;
  auto usual = lastGoesOn ? std::ranges::find(runners_, last_) : runners_.end();
  if (usual == runners_.end())
    usual = std::ranges::find(runners_, false, &Runner::yielded);
  usual_ = usual - runners_.begin();
  candidatesChanged_ = false;
}

void Interleaver::chooseRunner() {
  machine::Warp* previous = last_ != nullptr ? last_->warp : nullptr;
  const machine::Op* next = last_ == runners_[usual_] && previous->started ? previous->running().op : nullptr;
  usual_ = worker_.chooser->choose({Freedom::Warp, candidates_.size(), usual_, previous, next, candidates_});
  last_ = runners_[usual_];
  if (std::exchange(last_->yielded, false)) {
    last_->lanesSpun = 0;
    last_->turnBegan = last_->warp->steps;
    candidatesChanged_ = true;
  }
}

void Interleaver::endTurnIfOver(Runner& runner, bool spun) {
  machine::Warp& warp = *runner.warp;
  Round& round = runner.resident->round;
  round.polled |= warp.polled;
  if (spun) {
    ++runner.spins;
    runner.lanesSpun |= warp.active;
    runner.yielded = (schedulableLanes(warp) & ~runner.lanesSpun) == 0;
    round.spun = true;
  } else if (warp.steps >= warp.sliceEnd) {
    runner.yielded = round.worked = true;
  }
  if (std::exchange(warp.sawChange, false)) {
    runner.spins = 0;
    round.worked = true;
  }
  candidatesChanged_ |= runner.yielded;
}

/// Finds out which of the cluster's warps have stopped, or can go on again.
void Interleaver::refresh(Resident& resident) {
  for (Runner& runner : resident.runners) {
    if (runner.runnable && &runner != last_)
      continue;
    const bool runnable = runner.warp->live != 0 && (!runner.warp->started || canRun(*runner.warp));
    if (std::exchange(runner.runnable, runnable) != runnable)
      candidatesChanged_ = resident.round.worked = true;
  }
}

void Interleaver::retire(Resident& resident) {
  endCluster(resident.cluster);
  noteClusterDone();
  const auto place = std::ranges::find(resident_, &resident, &std::unique_ptr<Resident>::get);
  spare_.push_back(std::move(*place));
  last_ = nullptr;
  resident_.erase(place);
  candidatesChanged_ = true;
}

/// Returns false if it was paused.
bool Interleaver::runTransition() {
  Runner& runner = *last_;
  Resident& resident = *runner.resident;
  machine::Warp& warp = *runner.warp;
  if (!warp.started)
    beginWarp(warp);
  const std::uint64_t stepsBefore = warp.steps;
  if (!paused_)
    warp.sliceEnd = runner.turnBegan + (warp.polled || resident.spins.looksForCycle() ? kPollingTurn : kWorkingTurn);
  const Turn turn = runToNextEvent(warp, paused_);
  resident.steps += warp.steps - stepsBefore;
  paused_ = turn == Turn::Paused;
  if (paused_)
    return false;
  if (warp.live == 0) {
    endWarp(warp);
    if (--resident.liveWarps == 0) {
      retire(resident);
      return true;
    }
  }
  endTurnIfOver(runner, turn == Turn::Spun);
  if (resident.cluster.background != nullptr &&
      worker_.chooser->choose({.freedom = Freedom::Completion, .options = 2, .warp = &warp}) != 0)
    advanceBackground(resident.cluster);
  refresh(resident);
  return true;
}

/// Clusters that wait give way to new ones, or to those that have waited longest.
Stall Interleaver::endRound() {
  // A loop that has read stale values is not stuck yet.
  const bool hadStaleReads = memory_.catchUp();
  std::vector<Resident*> waiting;
  for (std::size_t i = 0; i < activeCount(); ++i) {
    Resident& resident = *resident_[i];
    resident.round.worked |= hadStaleReads;
    const ClusterState state = resident.spins.review(resident.cluster, resident.warps, resident.round, resident.steps);
    if (state == ClusterState::Deadlocked)
      faultDeadlock(resident.cluster, 0);
    resident.stuckAt = state == ClusterState::Stuck ? std::optional(worker_.changes) : std::nullopt;
    if (state != ClusterState::Running)
      waiting.push_back(&resident);
    for (Runner& runner : resident.runners) {
      runner = {runner.warp, &resident, runner.runnable, false, runner.spins, 0, runner.warp->steps, runner.id};
      runner.warp->polled = false;
    }
    refresh(resident);
    resident.round = {};
  }
  candidatesChanged_ = true;
  std::stable_partition(resident_.begin(), resident_.end(), [&](const std::unique_ptr<Resident>& resident) {
    return std::ranges::find(waiting, resident.get()) == waiting.end();
  });
  Stall stall = Stall::None;
  for (std::size_t i = 0; i < waiting.size(); ++i)
    stall = startCluster(0) ? Stall::None : noteWait(resident_.size());
  if (std::ranges::any_of(resident_, [&](const auto& resident) { return resident->stuckAt != worker_.changes; }))
    return stall;
  if (pausesAtStalls())
    return Stall::Stuck;
  faultDeadlock(resident_.front()->cluster, unstarted_ * grid_.clusterSize.volume());
}

Scheduler::State Interleaver::advance() {
  endStall();
  for (unsigned count = 0; count < kTransitionsInQuantum; ++count) {
    if (!paused_) {
      while (resident_.size() < width_ && startCluster(resident_.size())) {
      }
      if (resident_.empty())
        return State::Done;
      if (candidatesChanged_)
        gatherCandidates();
      if (usual_ == candidates_.size()) {
        if (const Stall stall = endRound(); stall != Stall::None)
          return pauseIf(stall);
        continue;
      }
      chooseRunner();
    }
    if (!runTransition())
      return State::Paused;
    if (last_ != nullptr && last_->yielded && !last_->warp->polled)
      break; // It has run for long.
  }
  return State::Running;
}

std::vector<machine::Cluster*> Interleaver::residentClusters() const {
  std::vector<machine::Cluster*> clusters;
  for (const auto& resident : resident_)
    clusters.push_back(&resident->cluster);
  return clusters;
}

} // namespace ptxi::schedule

#include "schedule/dispatcher.h"

namespace ptxi::schedule {
namespace {

/// A random schedule starts clusters in any order within a window, and interleaves a few of them.
constexpr std::uint64_t kShuffleWindow = 64;
constexpr std::size_t kInterleavedClusters = 4;

} // namespace

Dispatcher::Dispatcher(machine::Grid& grid, Schedule schedule, machine::Chooser* chooser)
    : Scheduler(grid, chooser), schedule_(schedule), end_(grid.clusterCount().volume()) {}

void Dispatcher::assign(std::uint64_t first, std::uint64_t end) {
  next_ = first;
  end_ = end;
}

void Dispatcher::adopt(std::unique_ptr<Dispatcher> other) {
  resident_.push_back(std::move(other->resident_.front()));
  resident_.back()->moveTo(worker_);
  donors_.push_back(std::move(other));
  current_ = resident_.size() - 1;
  held_ = true;
}

std::optional<Dispatcher::Rest> Dispatcher::rest() const {
  if (resident_.empty())
    return Rest{next_};
  if (resident_.size() == 1 && !held_ && currentCluster().index + 1 == next_)
    return Rest{next_ - 1, resident_.front()->steps()};
  return std::nullopt;
}

void Dispatcher::takeOver(Dispatcher& other) {
  resident_ = std::exchange(other.resident_, {});
  resident_.front()->moveTo(worker_);
  worker_.changes = other.worker_.changes;
}

void Dispatcher::noteDoneElsewhere() {
  ++worker_.changes;
  current_ = 0;
  held_ = false;
}

std::uint64_t Dispatcher::takeIndex() {
  const std::uint64_t position = next_++;
  if (worker_.chooser == nullptr)
    return schedule_ == Schedule::Reverse ? grid_.clusterCount().volume() - 1 - position : position;
  if (shuffled_.empty())
    for (std::uint64_t index = position; index < std::min(end_, position + kShuffleWindow); ++index)
      shuffled_.push_back(index);
  std::swap(shuffled_[worker_.chooser->choose({machine::Freedom::NextCluster, shuffled_.size()})], shuffled_.back());
  const std::uint64_t index = shuffled_.back();
  shuffled_.pop_back();
  return index;
}

bool Dispatcher::startCluster() {
  if (next_ == end_ || resident_.size() == capacity_)
    return false;
  if (spare_.empty())
    spare_.push_back(std::make_unique<ClusterRunner>(grid_, worker_, schedule_));
  resident_.push_back(std::move(spare_.back()));
  spare_.pop_back();
  current_ = resident_.size() - 1;
  resident_.back()->begin(takeIndex());
  return true;
}

void Dispatcher::chooseCluster() {
  while (resident_.size() < kInterleavedClusters && startCluster()) {
  }
  current_ = worker_.chooser->choose({machine::Freedom::Cluster, resident_.size()});
}

/// The current cluster waits: starts another, or turns to the next that might get further.
Stall Dispatcher::moveOn() {
  if (startCluster())
    return Stall::None;
  const Stall stall = noteWait(resident_.size());
  for (std::size_t tried = 0; tried < resident_.size(); ++tried) {
    current_ = (current_ + 1) % resident_.size();
    if (!resident_[current_]->stillStuck())
      return stall;
  }
  if (pausesAtStalls())
    return Stall::Stuck;
  faultDeadlock(resident_.front()->cluster(), (end_ - next_) * grid_.clusterSize.volume());
}

Dispatcher::State Dispatcher::advance() {
  endStall();
  if (std::exchange(held_, false))
    return pauseIf(moveOn());
  if (resident_.empty() && !startCluster())
    return State::Done;
  if (worker_.chooser != nullptr && pausedWarp() == nullptr)
    chooseCluster();
  switch (resident_[current_]->run(holdsAtWaits_)) {
  case ClusterState::Running: break;
  case ClusterState::Paused: return State::Paused;
  case ClusterState::Deadlocked: faultDeadlock(resident_[current_]->cluster(), 0);
  case ClusterState::Waiting:
  case ClusterState::Stuck: held_ = holdsAtWaits_; return held_ ? State::Paused : pauseIf(moveOn());
  case ClusterState::Done:
    noteClusterDone();
    spare_.push_back(std::move(resident_[current_]));
    resident_.erase(resident_.begin() + current_);
    current_ = current_ < resident_.size() ? current_ : 0;
  }
  return State::Running;
}

std::vector<machine::Cluster*> Dispatcher::residentClusters() const {
  std::vector<machine::Cluster*> clusters;
  for (const auto& runner : resident_)
    clusters.push_back(&runner->cluster());
  return clusters;
}

} // namespace ptxi::schedule

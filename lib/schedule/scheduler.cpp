#include "schedule/scheduler.h"

#include "arch/occupancy.h"

namespace ptxi::schedule {

Scheduler::Scheduler(machine::Grid& grid, machine::Chooser* chooser)
    : grid_(grid), worker_(grid), capacity_(clustersThatFit(grid)) {
  worker_.chooser = chooser;
  worker_.cancelCluster = [this] {
    const std::optional<std::uint64_t> index = takeUnstartedCluster();
    done_ += index ? 1 : 0;
    worker_.changes += index ? 1 : 0;
    return index;
  };
}

void Scheduler::endStall() {
  if (std::exchange(stall_, Stall::None) != Stall::None) {
    changesAtResume_ = ++worker_.changes; // Others have had their turn.
    waits_ = 0;
  }
}

Stall Scheduler::noteWait(std::size_t residentClusters) {
  constexpr std::uint64_t kWaitsBeforeStall = 64;
  return ++waits_ >= kWaitsBeforeStall * residentClusters && pausesAtStalls_ ? Stall::Polling : Stall::None;
}

void Scheduler::noteClusterDone() {
  ++done_;
  waits_ = 0;
}

Scheduler::State Scheduler::pauseIf(Stall stall) {
  // What it has written since its last pause may be just what another launch waits for.
  stall_ = stall != Stall::None && worker_.changes != changesAtResume_ ? Stall::Busy : stall;
  return stall == Stall::None ? State::Running : State::Paused;
}

std::size_t clustersThatFit(const machine::Grid& grid) {
  const std::uint64_t sharedBytes = std::uint64_t{grid.kernel->staticSharedBytes} + grid.kernel->dynamicSharedBytes;
  const std::uint64_t blocks = arch::residentBlocks(*grid.arch, {grid.blockSize.volume(), sharedBytes});
  return std::max<std::uint64_t>(blocks / grid.clusterSize.volume(), 1);
}

} // namespace ptxi::schedule

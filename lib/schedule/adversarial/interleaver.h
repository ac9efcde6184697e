#pragma once

#include "schedule/adversarial/weak_memory.h"
#include "schedule/scheduler.h"
#include "schedule/spin_detector.h"

namespace ptxi::schedule {

/// The most warps among which an Interleaver lets its chooser pick, unless two clusters have more.
inline constexpr std::size_t kInterleavedWarps = 256;

/// The warp's number in the grid.
std::uint64_t idOf(const machine::Warp& warp);

/// Interleaves the warps of several clusters, and asks the chooser before every event which of them goes on.
///
/// A warp's turn is thus cut into transitions. As under the other schedules, the turn ends when the warp spins or has
/// looped for long, and a round ends when every warp's turn has. So a chooser that mostly avoids the warps that have
/// yielded is fair.
class Interleaver final : public Scheduler {
public:
  Interleaver(machine::Grid& grid, machine::Chooser& chooser, WeakMemory& memory);

  State advance() override;
  machine::Warp* pausedWarp() const override { return paused_ ? last_->warp : nullptr; }
  std::vector<machine::Cluster*> residentClusters() const override;

private:
  struct Resident;
  struct Runner {
    machine::Warp* warp = nullptr;
    Resident* resident = nullptr;
    bool runnable = true;
    bool yielded = false;
    unsigned spins = 0;
    LaneMask lanesSpun = 0;      ///< In this turn.
    std::uint64_t turnBegan = 0; ///< As a count of the warp's steps.
    std::uint64_t id = 0;
  };
  struct Resident {
    machine::Cluster cluster;
    std::vector<machine::Warp*> warps;
    std::vector<Runner> runners;
    std::size_t liveWarps = 0;
    std::uint64_t steps = 0;
    Round round;
    SpinDetector spins;
    std::optional<std::uint64_t> stuckAt;
  };

  std::size_t activeCount() const { return std::min(width_, resident_.size()); }
  std::uint64_t takeClusterIndex();
  std::optional<std::uint64_t> takeUnstartedCluster() override {
    return unstarted_ != 0 ? std::optional(takeClusterIndex()) : std::nullopt;
  }
  bool startCluster(std::size_t position);
  void gatherCandidates();
  void chooseRunner();
  bool runTransition();
  void endTurnIfOver(Runner& runner, bool spun);
  void refresh(Resident& resident);
  void retire(Resident& resident);
  Stall endRound();

  WeakMemory& memory_;
  std::size_t width_; ///< The first so many of `resident_` are active. The others wait for them.
  std::uint64_t unstarted_;
  std::vector<std::uint64_t> window_; ///< The clusters that may start next, in descending order.
  std::vector<std::unique_ptr<Resident>> resident_;
  std::vector<std::unique_ptr<Resident>> spare_;

  std::vector<machine::Candidate> candidates_;
  std::vector<Runner*> runners_; ///< For each candidate.
  bool candidatesChanged_ = true;
  std::size_t usual_ = 0; ///< Past the end if all candidates have yielded.
  Runner* last_ = nullptr;
  bool paused_ = false;
};

} // namespace ptxi::schedule

#pragma once

#include "check/race/history/sections.h"
#include "check/race/screen/same_values.h"

namespace ptxi::check {

/// Who has touched each part of a block's shared memory since the block's last barrier: a thread, several lanes of a
/// warp, or several warps. That is too little to report a race, but enough to see at once that an access has none.
///
/// The time between two barriers of the whole block is a phase. A warp's own barriers cut its phase into intervals.
class Claims {
public:
  /// A warp in one of its intervals.
  using Claimant = std::uint32_t;

  enum class Use : std::uint8_t {
    Read,
    Write,
    /// An atomic operation. All of a phase must have one size.
    Update,
    /// A write that goes on until FinishCopy, whatever barriers come between.
    StartCopy,
    FinishCopy,
    /// A read that leaves no claim.
    Peek,
  };

  struct Outcome {
    /// If so, the claims on all its bytes mean nothing until the phase ends.
    bool mayRace = false;
    /// For a Write, at least the lanes that were not the first on their bytes in this phase.
    LaneMask latecomers = 0;
  };

  void resize(std::uint64_t sharedBytes, unsigned warps);
  /// In this phase, an interval orders only the lanes of each aligned tile of so many.
  void beginPhase(unsigned tileLanes);
  void beginInterval(unsigned warp);
  /// Drops the claims of copies that were never finished, too.
  void clear();

  Claimant claimantOf(unsigned warp) const { return claimants_[warp]; }
  /// The lanes are scalars or vectors.
  Outcome claim(const Placement& placement, Claimant claimant, Use use);
  /// Repairs the claims of a Write that has met only stores of the same values.
  void share(const Placement& placement, Claimant claimant, SharedPlaces places);

  /// No access so far has been smaller than 2 to this power.
  unsigned granuleShift() const { return shift_; }
  std::size_t granuleCount() const { return tags_.size(); }

private:
  void refine(unsigned shift);

  std::uint64_t bytes_ = 0;
  unsigned shift_ = 0;
  /// One for each granule. They are made at the first claim.
  std::vector<std::uint32_t> tags_;
  std::vector<Claimant> claimants_;
  /// Lower tags are from earlier phases.
  std::uint32_t phaseStart_ = 0;
  unsigned tileLanes_ = kWarpSize;
};

} // namespace ptxi::check

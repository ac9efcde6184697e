#pragma once

#include "check/race/race.h"
#include "check/race/uses/access_sites.h"
#include "machine/block.h"

#include <llvm/ADT/MapVector.h>

#include <tuple>

namespace ptxi::check {

/// The races within one block that are errors only if the loading lanes pass their value to a store or an atomic.
/// Triton's spare warps, for one, load what only warp 0 goes on to store. Such a race waits here until one of those
/// sinks has been executed, or the block has ended.
class PendingRaces {
public:
  static PendingRaces& of(machine::Block& block) { return block.attachments.get<PendingRaces>(); }

  void begin(const machine::Block& block, const AccessSites& sites);

  /// The lanes have executed a store or an atomic.
  void noteWrite(unsigned warp, const machine::Op& op, LaneMask lanes) {
    LaneMask& executed = executed_[warp * sites_->count() + op.site];
    if ((lanes & ~std::exchange(executed, executed | lanes)) != 0 && !races_.empty()) [[unlikely]]
      reportUsed();
  }

  /// One side of the race is a load. Returns whether it is an error already.
  bool reportOrHold(const Race& race);
  /// Reports the races that are left as warnings.
  void endBlock();

private:
  struct Pending {
    Race race;
    std::uint64_t count = 0;
  };

  bool isUsed(const Race& race) const;
  void reportUsed();

  const AccessSites* sites_ = nullptr;
  /// By warp and then by site, the lanes that have written through that instruction.
  std::vector<LaneMask> executed_;
  /// By the later op and its warp, and the earlier op and its track.
  llvm::MapVector<std::tuple<const machine::Op*, unsigned, const machine::Op*, unsigned>, Pending> races_;
};

} // namespace ptxi::check

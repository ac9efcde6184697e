#include "check/race/screen/sequels.h"

namespace ptxi::check {

LaneMask Sequels::pass(const LoggedAccess& access) {
  // An access that never made claims may be finer than the granules.
  const unsigned count = access.size >> shift_;
  if (count == 0 || sequels_.empty())
    return access.lanes;
  if (access.lanes == kAllLanes && isSuperseded(access))
    return 0;
  const bool stores = access.kind == machine::AccessKind::Store;
  const bool supersedes = access.traits.sparesFrom == StoreTraits::kSparesNone;
  const bool standsForOthers = access.kind == machine::AccessKind::Load && sites_.standsForOthers(*access.op);
  LaneMask needed = 0;
  for (const unsigned lane : Lanes(access.lanes))
    for (Sequel& sequel : std::span(sequels_).subspan((access.start + access.offsets[lane]) >> shift_, count))
      if (stores ? passStore(sequel, hasLane(access.traits.changed, lane), supersedes)
                 : passLoad(sequel, standsForOthers))
        needed |= laneBit(lane);
  return needed;
}

bool Sequels::passStore(Sequel& sequel, bool changes, bool supersedes) {
  using enum Sequel;
  const Sequel later = sequel;
  if (supersedes)
    sequel = later >= Changed ? Superseded : changes ? Changed : Stored;
  return later == Nothing || later == Changed || (later == Stored && changes);
}

bool Sequels::passLoad(Sequel& sequel, bool standsForOthers) {
  using enum Sequel;
  if (standsForOthers && (sequel == Stored || sequel == Changed))
    sequel = LoadedAndStored;
  return sequel != Superseded;
}

/// Most of a long log is, so this is quicker than passing each lane.
bool Sequels::isSuperseded(const LoggedAccess& wholeWarp) const {
  const unsigned count = wholeWarp.size >> shift_;
  if (wholeWarp.contiguous) {
    const auto row = std::span(sequels_).subspan((wholeWarp.start + wholeWarp.offsets[0]) >> shift_, kWarpSize * count);
    return std::ranges::count(row, Sequel::Superseded) == std::ssize(row);
  }
  auto common = static_cast<unsigned>(Sequel::Superseded);
  for (unsigned granule = 0; granule < count; ++granule)
#pragma GCC unroll 8
    for (const std::uint32_t offset : wholeWarp.offsets)
      common &= static_cast<unsigned>(sequels_[((wholeWarp.start + offset) >> shift_) + granule]);
  return common != 0;
}

} // namespace ptxi::check

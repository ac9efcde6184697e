#include "check/race/screen/same_values.h"

#include "support/vectorised.h"

namespace ptxi::check {

std::optional<SharedPlaces> findSharedPlaces(const CurrentAccess& store, LaneMask lanes, LaneMask latecomers) {
  return vectorised([&]() -> std::optional<SharedPlaces> {
    const ByteChanges changes(store);
    SharedPlaces places;
    for (LaneMask rest = lanes; rest != 0;) {
      const unsigned first = lowestLane(rest);
      const LaneMask together = rest & machine::lanesLike(store.footprint.offsets.data(), first);
      const bool isLate = hasLane(latecomers, first);
      if ((isLate && changes.ofLane(first) != 0) || (!isOneLane(together) && !store.values->areAlike(together)))
        return std::nullopt;
      (isLate ? places.withEarlier : places.amongLanes) |= isLate || !isOneLane(together) ? laneBit(first) : 0;
      rest &= ~together;
    }
    return places;
  });
}

} // namespace ptxi::check

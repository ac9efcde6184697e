#include "check/race/screen/same_values.h"

#include "support/vectorised.h"

namespace ptxi::check {

std::optional<SharedPlaces> findSharedPlaces(const CurrentAccess& store, LaneMask lanes, LaneMask latecomers) {
  return vectorised([&]() -> std::optional<SharedPlaces> {
    const ByteChanges changes(store);
    const auto& offsets = store.footprint.offsets;
    SharedPlaces places;
    for (LaneMask rest = lanes; rest != 0;) {
      const unsigned first = lowestLane(rest);
      const LaneMask together = rest & machine::lanesEqualTo(offsets.data(), offsets[first]);
      const bool isLate = hasLane(latecomers, first);
      if ((isLate && changes.inLane(first)) ||
          (!isOneLane(together) && (together & ~store.values->lanesLike(first)) != 0))
        return std::nullopt;
      (isLate ? places.withEarlier : places.amongLanes) |= isLate || !isOneLane(together) ? laneBit(first) : 0;
      rest &= ~together;
    }
    return places;
  });
}

} // namespace ptxi::check

#pragma once

#include "check/race/current_access.h"

#include <optional>

namespace ptxi::check {

/// Where several threads store one value. Each place is named by the lowest of the store's lanes there.
struct SharedPlaces {
  /// An earlier store has left the value there.
  LaneMask withEarlier = 0;
  /// Only lanes of this store meet there.
  LaneMask amongLanes = 0;
};

/// For `lanes` of a store that has its values, of which `latecomers` are not the first to store to their bytes.
/// Nothing if two values meet.
std::optional<SharedPlaces> findSharedPlaces(const CurrentAccess& store, LaneMask lanes, LaneMask latecomers);

} // namespace ptxi::check

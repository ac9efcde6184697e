#include "check/race/screen/same_values.h"

#include "machine/warp/definedness.h"
#include "support/vectorised.h"

namespace ptxi::check {
namespace {

/// The lanes of a row that equal `lane` in the bits of `mask`.
template <class Word>
LaneMask lanesLike(const Word* row, unsigned lane, Word mask = ~Word{0}) {
  const Word value = row[lane];
  Word lanes = 0;
  for (unsigned other = 0; other < kWarpSize; ++other)
    lanes |= machine::kLaneBitsAs<Word>[other] & -static_cast<Word>(((row[other] ^ value) & mask) == 0);
  return lanes;
}

bool storeOneValue(const machine::StoredValues& values, LaneMask lanes) {
  const std::uint64_t mask = machine::lowBits(8 * values.elementBytes);
  LaneMask alike = lanes;
  for (const machine::Slot& slot : values.slots)
    alike &= slot.kind == machine::RowKind::Word
                 ? lanesLike<std::uint32_t>(values.rows.row<std::uint32_t>(slot), lowestLane(lanes), mask)
                 : lanesLike(values.rows.row<std::uint64_t>(slot), lowestLane(lanes), mask);
  return alike == lanes;
}

} // namespace

std::optional<SharedPlaces> findSharedPlaces(const CurrentAccess& store, LaneMask lanes, LaneMask latecomers) {
  return vectorised([&]() -> std::optional<SharedPlaces> {
    const ByteChanges changes(store);
    SharedPlaces places;
    for (LaneMask rest = lanes; rest != 0;) {
      const unsigned first = lowestLane(rest);
      const LaneMask together = rest & lanesLike(store.footprint.offsets.data(), first);
      const bool isLate = hasLane(latecomers, first);
      if ((isLate && changes.ofLane(first) != 0) || (!isOneLane(together) && !storeOneValue(*store.values, together)))
        return std::nullopt;
      (isLate ? places.withEarlier : places.amongLanes) |= isLate || !isOneLane(together) ? laneBit(first) : 0;
      rest &= ~together;
    }
    return places;
  });
}

} // namespace ptxi::check

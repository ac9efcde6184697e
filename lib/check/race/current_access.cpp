#include "check/race/current_access.h"

namespace ptxi::check {

void landEarly(const CurrentAccess& current, LaneMask lanes) {
  constexpr std::size_t kWord = sizeof(std::uint32_t);
  const machine::StoredValues& values = *current.values;
  const machine::Footprint& footprint = current.footprint;
  const auto isWord = [](const machine::Slot& slot) { return slot.kind == machine::RowKind::Word; };
  if (values.elementBytes != kWord || !std::ranges::all_of(values.slots, isWord)) {
    for (const unsigned lane : Lanes(lanes))
      values.copy(lane, footprint.bytesOf(lane));
  } else if (values.slots.size() == 1 && footprint.contiguous && lanes == kAllLanes) {
    std::memcpy(footprint.bytesOf(0), values.rows.row<std::uint32_t>(values.slots.front()), kWord * kWarpSize);
  } else {
    for (std::size_t i = 0; i < values.slots.size(); ++i) {
      const std::uint32_t* row = values.rows.row<std::uint32_t>(values.slots[i]);
      std::uint8_t* const bytes = footprint.bytes + i * kWord;
      for (const unsigned lane : Lanes(lanes))
        std::memcpy(bytes + footprint.offsets[lane], &row[lane], kWord);
    }
  }
}

} // namespace ptxi::check

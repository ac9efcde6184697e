#include "isa/memory/reduce_slots.h"

namespace ptxi::isa {

void reduceSlots(machine::Warp& warp, const machine::Op& op, LaneMask lanes, const machine::Access& access,
                 const machine::LaneAddresses& addresses, std::span<const machine::Slot> slots, Reduction reduction) {
  constexpr std::string_view kUse = "in an atomic operation on global memory";
  for (const machine::Slot& slot : slots)
    machine::requireDefined(warp, op, lanes, slot, kUse);
  const unsigned width = access.size / slots.size();
  machine::forEachFootprint(warp, op, access, addresses, lanes, [&](const machine::Footprint& footprint) {
    for (const unsigned lane : Lanes(footprint.lanes))
      for (unsigned i = 0; i < slots.size(); ++i) {
        if (const machine::Undefined old = machine::undefinedAt(warp, op, footprint, lane, i * width, width))
          machine::reportUse(warp, op, laneBit(lane), old.origin, kUse);
        std::uint64_t value = 0;
        std::memcpy(&value, footprint.bytesOf(lane) + i * width, width);
        value = reduce(reduction, value, warp.read(slots[i], lane), true);
        std::memcpy(footprint.bytesOf(lane) + i * width, &value, width);
      }
    machine::noteWritten(warp, *footprint.region);
    machine::announce(warp, op, access, footprint);
  });
}

} // namespace ptxi::isa

#pragma once

#include "machine/grid.h"
#include "machine/warp/definedness.h"

#include <llvm/ADT/STLFunctionalExtras.h>

namespace ptxi::machine {

/// The lanes of a mask in descending order. Where several store to one place, the lowest wins, as on Hopper.
class StoringOrder {
public:
  constexpr explicit StoringOrder(LaneMask mask) : rest_(mask) {}

  constexpr StoringOrder begin() const { return *this; }
  static constexpr StoringOrder end() { return StoringOrder(0); }
  constexpr unsigned operator*() const { return std::bit_width(rest_) - 1; }
  constexpr void operator++() { rest_ ^= laneBit(**this); }
  constexpr bool operator==(const StoringOrder&) const = default;

private:
  LaneMask rest_;
};

/// The bits of an address that count.
constexpr Address addressMaskOf(ir::Space space) { return hasShortAddresses(space) ? kWindowSize - 1 : ~Address{0}; }

using LaneAddresses = std::array<Address, kWarpSize>;

/// Each lane's `[base+offset]` in `space`. Reports a base that is undefined.
LaneAddresses addressesOf(Warp& warp, const Party& party, const Slot& base, std::int64_t offset, ir::Space space);

/// Checks bounds and alignment, and hands `visit` the lanes of each region in turn. `alignment` 0 means the access's
/// size. A misaligned or wild address ends the launch. Lanes that just miss a region are reported and left out, as a
/// GPU would go on; they are returned. Observers are not told: see `announce`.
LaneMask forEachFootprint(Warp& warp, const Op& op, const Access& access, const LaneAddresses& addresses,
                          LaneMask lanes, llvm::function_ref<void(const Footprint&)> visit,
                          std::uint32_t alignment = 0);

/// The same for one lane. Nothing if it was out of bounds.
std::optional<Footprint> footprintOf(Warp& warp, const Op& op, const Access& access, Address address, unsigned lane,
                                     std::uint32_t alignment = 0);

/// Ends the launch if a generic address lies outside `space`, the only one that the instruction can reach.
void requireSpace(Warp& warp, const Op& op, LaneMask lanes, Address generic, ir::Space space);

/// Tells the observers of an access that has happened.
inline void announce(Warp& warp, const Op& op, const Access& access, const Footprint& footprint) {
  if (!warp.observed)
    return;
  const ir::Space space = footprint.region->space;
  const bool isPrivate = space != ir::Space::Global && space != ir::Space::Shared;
  for (Observer* observer : isPrivate ? warp.grid->privateAccessObservers : warp.grid->observers)
    observer->onAccess(warp, op, access, footprint);
}

/// Tells them of a store that is about to.
inline void announceStore(Warp& warp, const Op& op, const Access& access, const Footprint& footprint,
                          const StoredValues& values) {
  if (warp.observed && footprint.laneStride == 0)
    warp.grid->notify(&Observer::beforeStore, warp, op, access, footprint, values);
}

/// Whoever changes a region's bytes says so, which tells a working loop from a spinning one.
inline void noteWritten(Warp& warp, Region& region) {
  if (region.space != ir::Space::Global)
    return;
  ++warp.worker->changes;
  if (!region.written.load(std::memory_order_relaxed))
    region.written.store(true, std::memory_order_relaxed);
}

/// The undefined bits of up to eight bytes, from `offset` within a lane's access. `op` is what reads them.
Undefined undefinedAt(const Warp& warp, const Op& op, const Footprint& footprint, unsigned lane, unsigned offset,
                      unsigned size);

/// Moves the `access.size` bytes of each lane into `slots`, `elementBytes` into each, with their definedness; or out of
/// them. These check, announce and complain as ld and st do.
void loadSlots(Warp& warp, const Party& party, const Access& access, const LaneAddresses& addresses,
               std::span<const Slot> slots, unsigned elementBytes, bool signExtend = false);
void storeSlots(Warp& warp, const Party& party, const Access& access, const LaneAddresses& addresses,
                std::span<const Slot> slots, unsigned elementBytes);

} // namespace ptxi::machine

#include "machine/memory/access.h"

#include "findings/rules/memory.h"
#include "machine/memory/extent.h"
#include "machine/report.h"
#include "machine/warp/definedness.h"
#include "support/text.h"
#include "support/vectorised.h"

#include <algorithm>

namespace ptxi::machine {
namespace {

/// A footprint's offsets have 32 bits, so it covers one such part of a larger region.
constexpr std::uint64_t kPartSize = std::uint64_t{1} << 31;

template <class Predicate>
LaneMask lanesWhere(LaneMask lanes, Predicate predicate) {
  LaneMask chosen = 0;
  for (const unsigned lane : Lanes(lanes))
    chosen |= predicate(lane) ? laneBit(lane) : 0;
  return chosen;
}

Footprint makeFootprint(const Extent& extent, const LaneAddresses& addresses, LaneMask lanes, std::uint32_t size) {
  const unsigned first = lowestLane(lanes);
  const std::uint64_t origin = (addresses[first] - extent.base) / kPartSize * kPartSize;
  Footprint footprint{.lanes = lanes,
                      .region = extent.region,
                      .bytes = extent.bytes + origin,
                      .defined = extent.defined != nullptr ? extent.defined + origin : nullptr,
                      .origin = origin,
                      .laneStride = extent.laneStride,
                      .base = extent.genericBase};
  const auto offsetOf = [&](unsigned lane) -> std::uint32_t { return addresses[lane] - extent.base - origin; };
  const std::uint32_t start = offsetOf(first);
  std::uint32_t notUniform = extent.laneStride;
  std::uint32_t notContiguous = extent.laneStride;
  if (std::has_single_bit(lanes) && extent.laneStride == 0) {
    footprint.offsets.fill(start);
  } else {
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      const auto selected = laneSelector<std::uint32_t>(lanes, lane);
      const std::uint32_t distance = (offsetOf(lane) - start) & selected;
      footprint.offsets[lane] = start + distance + lane * extent.laneStride;
      notUniform |= distance;
      notContiguous |= distance ^ ((lane - first) * size & selected);
    }
  }
  footprint.uniform = notUniform == 0;
  footprint.contiguous = notContiguous == 0;
  return footprint;
}

/// The lanes that one footprint could take.
struct Neighbours {
  LaneMask all;
  LaneMask aligned;
};

/// Whether all the lanes are aligned and within the first part of the extent, which holds at least one.
bool allFit(const Extent& extent, const LaneAddresses& addresses, LaneMask lanes, std::uint32_t size,
            std::uint32_t alignment) {
  const std::uint64_t last = extent.region->size - size;
  std::uint64_t offsets = 0;
  std::uint64_t slack = 0;
  std::uint64_t addressBits = 0;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    const auto selected = laneSelector<std::uint64_t>(lanes, lane);
    offsets |= (addresses[lane] - extent.base) & selected;
    slack |= (last - (addresses[lane] - extent.base)) & selected;
    addressBits |= addresses[lane] & selected;
  }
  return offsets < kPartSize && slack >> 63 == 0 && (addressBits & (alignment - 1)) == 0;
}

/// The lanes that are in the same part of the extent as the lowest. Ends the launch if any of those is misaligned.
Neighbours alignedLanesBeside(Warp& warp, const Op& op, const Access& access, const Extent& extent,
                              const LaneAddresses& addresses, LaneMask lanes, std::uint32_t alignment) {
  const std::uint64_t first = addresses[lowestLane(lanes)] - extent.base;
  const LaneMask these = lanesWhere(lanes, [&](unsigned lane) {
    return extent.holds(addresses[lane], access.size) && ((addresses[lane] - extent.base) ^ first) < kPartSize;
  });
  const LaneMask odd = lanesWhere(these, [&](unsigned lane) { return (addresses[lane] & (alignment - 1)) != 0; });
  if (odd != 0)
    reportMisaligned(warp, op, access, extent, addresses[lowestLane(odd)], odd, alignment);
  return {these, these & ~odd};
}

/// Lets the op's next execution take the quick path. Another block's memory may be gone by then.
void remember(Warp& warp, const Op& op, const Extent& extent) {
  Site& site = warp.sites[op.site];
  if (extent.own != nullptr)
    site = {extent.region, extent.base - warp.frame->localBase, extent.own->storage};
  else if (extent.laneStride == 0 && (extent.region->block == nullptr || extent.region->block == warp.block))
    site = {extent.region, extent.base};
}

std::uint64_t readBytes(const std::uint8_t* bytes, unsigned size) {
  std::uint64_t value = 0;
  std::memcpy(&value, bytes, size);
  return value;
}

std::uint64_t signExtended(std::uint64_t value, unsigned size) {
  const unsigned shift = 64 - 8 * size;
  return static_cast<std::int64_t>(value << shift) >> shift;
}

void loadDefinedness(Warp& warp, const Party& party, const Footprint& footprint, unsigned lane,
                     std::span<const Slot> slots, unsigned elementBytes, bool signExtend) {
  const std::uint8_t* defined = footprint.defined + footprint.offsets[lane];
  const bool partly = std::any_of(defined, defined + slots.size() * elementBytes, [](auto bits) { return bits != 0; });
  for (std::size_t i = 0; i < slots.size(); ++i) {
    Undefined undefined = undefinedAt(warp, *party.op, footprint, lane, i * elementBytes, elementBytes);
    if (signExtend)
      undefined.bits = signExtended(undefined.bits, elementBytes);
    // Bits that arithmetic spoiled before they were stored do not become padding by a round trip.
    undefined.origin.padding |= partly && undefined.origin.op == party.op;
    setUndefined(*party.rows.frame, slots[i], lane, undefined);
  }
}

/// A store to global memory uses its value, unless what is undefined is only a struct's padding.
void reportUndefinedStore(Warp& warp, const Party& party, LaneMask lanes, std::span<const Slot> slots) {
  std::optional<Origin> culprit;
  const LaneMask users = lanesWhere(lanes, [&](unsigned lane) {
    const auto undefinedOf = [&](const Slot& slot) { return undefinedIn(*party.rows.frame, slot, lane, party.op); };
    const bool anyDefined = !std::all_of(slots.begin(), slots.end(), undefinedOf);
    return std::any_of(slots.begin(), slots.end(), [&](const Slot& slot) {
      const auto [bits, origin] = undefinedOf(slot);
      const bool filler = anyDefined && origin.kind == Origin::Kind::Register && origin.op == party.op;
      if (bits == 0 || origin.padding || filler)
        return false;
      culprit = culprit.value_or(origin);
      return true;
    });
  });
  if (culprit)
    reportUse(warp, *party.op, users, *culprit, "in a store to global memory");
}

void storeDefinedness(Warp& warp, const Party& party, const Footprint& footprint, std::span<const Slot> slots,
                      unsigned elementBytes) {
  LaneMask tainted = 0;
  for (const Slot& slot : slots)
    tainted |= undefinedLanes(*party.rows.frame, slot) & footprint.lanes;
  std::uint8_t* defined = footprint.defined;
  if (tainted != 0 && footprint.region->space == ir::Space::Global) {
    reportUndefinedStore(warp, party, tainted, slots);
    defined = warp.grid->memory->definednessOf(*footprint.region) + footprint.origin;
  }
  for (const unsigned lane : StoringOrder(defined != nullptr ? footprint.lanes : 0)) {
    for (std::size_t i = 0; i < slots.size(); ++i) {
      const std::size_t offset = footprint.offsets[lane] + i * elementBytes;
      const Undefined undefined = undefinedIn(*party.rows.frame, slots[i], lane, party.op);
      const std::uint64_t definedBits = ~undefined.bits;
      std::memcpy(defined + offset, &definedBits, elementBytes);
      if (undefined)
        warp.block->storedOrigins[footprint.bytes + offset] = undefined.origin;
    }
  }
}

} // namespace

LaneAddresses addressesOf(Warp& warp, const Party& party, const Slot& base, std::int64_t offset, ir::Space space) {
  requireDefined(warp, party, base, "as an address");
  const Address wrap = addressMaskOf(space);
  const auto from = [offset, wrap](const auto* row) {
    return vectorised([=] {
      LaneAddresses addresses;
      for (unsigned lane = 0; lane < kWarpSize; ++lane)
        addresses[lane] = (Address{row[lane]} + offset) & wrap;
      return addresses;
    });
  };
  return base.kind == RowKind::Word ? from(party.rows.row<std::uint32_t>(base)) : from(party.rows.row<Address>(base));
}

LaneMask forEachFootprint(Warp& warp, const Op& op, const Access& access, const LaneAddresses& addresses,
                          LaneMask lanes, llvm::function_ref<void(const Footprint&)> visit, std::uint32_t alignment) {
  alignment = alignment != 0 ? alignment : std::max(access.size, 1U);
  LaneMask missed = 0;
  while (lanes != 0) {
    const Address address = addresses[lowestLane(lanes)];
    const auto near = [&](unsigned lane) { return extentNear(warp, *warp.frame, access.space, addresses[lane], lane); };
    const Extent extent = near(lowestLane(lanes));
    LaneMask these = 0;
    if (extent.holds(address, access.size)) {
      const Neighbours neighbours = vectorised([&] { return allFit(extent, addresses, lanes, access.size, alignment); })
                                        ? Neighbours{lanes, lanes}
                                        : alignedLanesBeside(warp, op, access, extent, addresses, lanes, alignment);
      these = neighbours.all;
      const bool made = neighbours.aligned != 0 && checkPermitted(warp, op, access, extent, neighbours.aligned);
      missed |= made ? these & ~neighbours.aligned : these;
      if (made) {
        remember(warp, op, extent);
        visit(vectorised([&] { return makeFootprint(extent, addresses, neighbours.aligned, access.size); }));
      }
    } else {
      these = lanesWhere(lanes, [&](unsigned lane) {
        return near(lane).region == extent.region && !extent.holds(addresses[lane], access.size);
      });
      reportOutOfBounds(warp, op, access, extent, address, these);
      missed |= these;
    }
    lanes &= ~these;
  }
  return missed;
}

std::optional<Footprint> footprintOf(Warp& warp, const Op& op, const Access& access, Address address, unsigned lane,
                                     std::uint32_t alignment) {
  LaneAddresses addresses;
  addresses.fill(address);
  std::optional<Footprint> found;
  forEachFootprint(
      warp, op, access, addresses, laneBit(lane), [&](const Footprint& each) { found = each; }, alignment);
  return found;
}

void requireSpace(Warp& warp, const Op& op, LaneMask lanes, Address generic, ir::Space space) {
  if (spaceOf(generic) != space)
    fault(warp, {findings::kMemoryRules["wrong-address-space"], op, lanes}, [&](findings::Finding& finding) {
      finding.message = concat("the generic address ", hex(generic), " is not one of ", ir::nameOf(space), " memory");
      finding.notes = {remark(concat("write .", ir::nameOf(space), " on the instruction if it is an offset there"))};
    });
}

Undefined undefinedAt(const Warp& warp, const Op& op, const Footprint& footprint, unsigned lane, unsigned offset,
                      unsigned size) {
  if (footprint.defined == nullptr)
    return {};
  const std::uint64_t bits = ~readBytes(footprint.defined + footprint.offsets[lane] + offset, size) & lowBits(8 * size);
  if (bits == 0)
    return {};
  const auto& stored = warp.block->storedOrigins;
  const std::uint8_t* first = footprint.bytesOf(lane) + offset;
  if (const auto found = stored.lower_bound(first); found != stored.end() && std::less()(found->first, first + size))
    return {bits, found->second};
  // An alloca's region may be gone by the time that the value is used.
  const bool transient = footprint.laneStride != 0 && footprint.region->name.empty();
  return {bits,
          {.kind = Origin::Kind::Memory,
           .op = &op,
           .region = transient ? nullptr : footprint.region,
           .offset = footprint.offsetInRegion(lane) + offset + std::countr_zero(bits) / 8}};
}

void loadSlots(Warp& warp, const Party& party, const Access& access, const LaneAddresses& addresses,
               std::span<const Slot> slots, unsigned elementBytes, bool signExtend) {
  for (const Slot& slot : slots)
    markDefined(*party.rows.frame, slot, party.lanes);
  const auto load = [&](const Footprint& footprint) {
    for (const unsigned lane : Lanes(footprint.lanes)) {
      for (std::size_t i = 0; i < slots.size(); ++i) {
        const std::uint64_t value = readBytes(footprint.bytesOf(lane) + i * elementBytes, elementBytes);
        party.rows.write(slots[i], lane, signExtend ? signExtended(value, elementBytes) : value);
      }
      if (footprint.defined != nullptr)
        loadDefinedness(warp, party, footprint, lane, slots, elementBytes, signExtend);
    }
    announce(warp, *party.op, access, footprint);
  };
  const LaneMask missed = forEachFootprint(warp, *party.op, access, addresses, party.lanes, load);
  for (const Slot& slot : slots)
    party.rows.fill(slot, missed, 0);
}

void storeSlots(Warp& warp, const Party& party, const Access& access, const LaneAddresses& addresses,
                std::span<const Slot> slots, unsigned elementBytes) {
  forEachFootprint(warp, *party.op, access, addresses, party.lanes, [&](const Footprint& footprint) {
    announceStore(warp, *party.op, access, footprint, {party.rows, slots, elementBytes});
    for (const unsigned lane : StoringOrder(footprint.lanes))
      for (std::size_t i = 0; i < slots.size(); ++i) {
        const std::uint64_t value = party.rows.read(slots[i], lane);
        std::memcpy(footprint.bytesOf(lane) + i * elementBytes, &value, elementBytes);
      }
    if (warp.tracksDefinedness)
      storeDefinedness(warp, party, footprint, slots, elementBytes);
    noteWritten(warp, *footprint.region);
    announce(warp, *party.op, access, footprint);
  });
}

} // namespace ptxi::machine

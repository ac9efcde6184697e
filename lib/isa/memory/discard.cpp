#include "isa/memory/discard.h"

#include "machine/memory/access.h"

namespace ptxi::isa {
namespace {

constexpr std::uint32_t kDiscardedBytes = 128;

void undefineLines(machine::Warp& warp, const machine::Op& op, const machine::Footprint& footprint) {
  // A load looks for an origin among its own bytes. Those narrower than a word may find none, and blame no one.
  constexpr std::uint32_t kBytesForOrigin = 4;
  std::uint8_t* defined = warp.grid->memory->definednessOf(*footprint.region) + footprint.origin;
  for (const unsigned lane : Lanes(footprint.lanes)) {
    std::memset(defined + footprint.offsets[lane], 0, kDiscardedBytes);
    for (std::uint32_t byte = 0; byte < kDiscardedBytes; byte += kBytesForOrigin)
      warp.block->storedOrigins[footprint.bytesOf(lane) + byte] = {.kind = machine::Origin::Kind::Unspecified,
                                                                   .op = &op};
  }
}

const machine::Op* discardLines(machine::Warp& warp, const machine::Op& op, LaneMask lanes) {
  const auto access = machine::unpackFlags<machine::Access>(op.flags);
  const machine::LaneAddresses addresses = addressesOf(warp, {&op, warp, lanes}, op.src[0], op.offset, access.space);
  for (const unsigned lane : Lanes(access.space == ir::Space::Generic ? lanes : 0))
    machine::requireSpace(warp, op, laneBit(lane), addresses[lane], ir::Space::Global);
  forEachFootprint(warp, op, access, addresses, lanes, [&](const machine::Footprint& footprint) {
    if (warp.tracksDefinedness)
      undefineLines(warp, op, footprint);
    announce(warp, op, access, footprint);
  });
  return op.next();
}

} // namespace

machine::Semantics selectDiscard(const ir::Instruction& instruction) {
  const machine::Access access = {kDiscardedBytes, machine::AccessKind::Store, instruction.space()};
  return {.handler = discardLines, .flags = machine::packFlags(access), .flow = machine::Flow::Custom};
}

} // namespace ptxi::isa

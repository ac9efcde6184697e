#pragma once

#include "isa/table/lanewise.h"
#include "machine/sync/collective.h"

// What the instructions through which the lanes of a warp exchange values have in common.
namespace ptxi::isa {

using machine::Party;
using Parties = std::span<const Party>;

/// The handler of a `.sync` instruction, whose last source is its member mask.
template <machine::Completion Complete>
const Op* synchronised(Warp& warp, const Op& op, LaneMask lanes) {
  return arrive(warp, op, lanes, op.sources().back(), Complete);
}

/// The handler of the old forms, which act on whichever lanes are there.
template <machine::Completion Complete>
const Op* unsynchronised(Warp& warp, const Op& op, LaneMask lanes) {
  const Party party{&op, warp, lanes};
  Complete(warp, {&party, 1});
  return op.next();
}

inline LaneMask lanesOf(Parties parties) {
  LaneMask lanes = 0;
  for (const Party& party : parties)
    lanes |= party.lanes;
  return lanes;
}

/// Each lane's first source, from whichever party it is in.
inline std::array<std::uint64_t, kWarpSize> contributions(Parties parties) {
  std::array<std::uint64_t, kWarpSize> values{};
  for (const Party& party : parties)
    for (const unsigned lane : Lanes(party.lanes))
      values[lane] = party.rows.read(party.op->src[0], lane);
  return values;
}

/// The forms without .sync went with independent thread scheduling.
constexpr Gate untilVolta(ir::Version version, std::uint16_t sm) {
  return {.version = version, .sm = sm, .removedInVersion = 64, .removedOnSm = 70};
}

} // namespace ptxi::isa

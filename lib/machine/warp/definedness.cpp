#include "machine/warp/definedness.h"

#include "findings/rules/memory.h"
#include "machine/grid.h"
#include "machine/memory/tensor_tile.h"
#include "machine/report.h"
#include "machine/warp/undefined_rows.h"
#include "support/text.h"

namespace ptxi::machine {
namespace {

findings::UndefinedUse::Origin kindOf(const Origin& origin) {
  using Kind = findings::UndefinedUse::Origin;
  if (origin.op == nullptr)
    return Kind::EarlierLaunch;
  switch (origin.kind) {
  case Origin::Kind::Memory: return Kind::Memory;
  case Origin::Kind::Shuffle: return Kind::Shuffle;
  case Origin::Kind::Unspecified: return Kind::Instruction;
  case Origin::Kind::Register: break;
  }
  return Kind::Register;
}

Note describeOrigin(const Grid& grid, const Origin& origin) {
  if (origin.op == nullptr)
    return remark("the value was already undefined when the launch began");
  const Op& op = *origin.op;
  switch (origin.kind) {
  case Origin::Kind::Memory:
    if (const auto cell = TensorAddress::decode(origin.offset);
        origin.region != nullptr && origin.region->space == ir::Space::Tensor)
      return noteAt(grid, op,
                    concat("it was read here from lane ", cell.lane, ", column ", cell.column,
                           " of tensor memory, which nothing had written"));
    return noteAt(grid, op,
                  concat("it was loaded here from offset ", origin.offset, " of ",
                         origin.region != nullptr ? origin.region->describe() : "memory from alloca",
                         ", which nothing had written"));
  case Origin::Kind::Shuffle:
    return noteAt(grid, op, concat("it was shuffled here from lane ", origin.offset, ", which did not take part"));
  case Origin::Kind::Unspecified: return noteAt(grid, op, "PTX leaves this result undefined");
  case Origin::Kind::Register: break;
  }
  const ir::Function& function = *op.detail->function;
  const Routine& routine = *grid.kernel->routines[&function - grid.module().functions.data()];
  const std::uint32_t index = routine.registerOfRow[origin.offset];
  return noteAt(grid, op,
                index == Routine::kNoRegister
                    ? "it comes from the carry flag, which no .cc instruction had set before this one"
                    : concat("it comes from register ", quote(function.registers[index].name),
                             ", which had not been written when this read it"));
}

} // namespace

Undefined undefinedIn(const Frame& frame, const Slot& slot, unsigned lane, const Op* reader) {
  if (!hasLane(undefinedLanes(frame, slot), lane))
    return {};
  Undefined found;
  UndefinedReader(frame, slot, reader).forEachPart(laneBit(lane), [&](LaneMask, const Undefined& part) {
    found = part;
  });
  return found;
}

void setUndefinedLanes(Frame& frame, const Slot& slot, LaneMask lanes, const Undefined& undefined) {
  frame.tainted = true;
  frame.undefinedRows.resize(frame.undefined.size());
  std::unique_ptr<UndefinedRow>& row = frame.undefinedRows[slot.row];
  if (!row)
    row = std::make_unique<UndefinedRow>();
  row->alike &= row->lanes & frame.undefined[slot.row] & ~lanes;
  if (row->alike == 0) {
    row->alike = lanes;
    row->common = undefined;
  } else {
    for (const unsigned lane : Lanes(lanes))
      row->ofLanes[lane] = undefined;
  }
  frame.undefined[slot.row] |= lanes;
  row->lanes |= lanes;
}

void setUndefined(Frame& frame, const Slot& slot, unsigned lane, const Undefined& undefined) {
  if (undefined)
    setUndefinedLanes(frame, slot, laneBit(lane), undefined);
  else
    markDefined(frame, slot, laneBit(lane));
}

void reportUse(Warp& warp, const Party& party, const Slot& slot, std::string_view use) {
  LaneMask lanes = 0;
  for (const unsigned lane : Lanes(party.lanes))
    lanes |= undefinedIn(*party.rows.frame, slot, lane, party.op) ? laneBit(lane) : 0;
  if (lanes != 0)
    reportUse(warp, *party.op, lanes, undefinedIn(*party.rows.frame, slot, lowestLane(lanes), party.op).origin, use);
}

void reportUse(Warp& warp, const Op& op, LaneMask lanes, const Origin& origin, std::string_view use) {
  report(warp, {findings::kMemoryRules["undefined-value"], op, lanes, origin.op, origin.region},
         [&](findings::Finding& finding) {
           finding.message = concat("an undefined value is used ", use);
           finding.payload = findings::UndefinedUse{kindOf(origin)};
           finding.notes = {describeOrigin(*warp.grid, origin)};
           if (origin.region != nullptr && origin.region->space == ir::Space::Shared)
             finding.notes.push_back(
                 remark("shared memory starts with whatever was there before, and no constructor runs for "
                        "it; write it first, then synchronise"));
         });
}

} // namespace ptxi::machine

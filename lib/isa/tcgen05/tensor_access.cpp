#include "isa/tcgen05/tensor_access.h"

#include "findings/rules/tensor_memory.h"
#include "machine/report.h"
#include "support/text.h"

namespace ptxi::isa {

using findings::kTensorMemoryRules;

TensorAddress readTensorAddress(LaneOperands& operands) {
  return TensorAddress::decode(operands.address(ir::Space::Tensor));
}

llvm::SmallVector<machine::Block*, 2> blocksOfGroup(const machine::Actor& actor, bool pair) {
  machine::Block& own = *actor.warp.block;
  if (!pair)
    return {&own};
  auto& blocks = own.cluster->blocks;
  const unsigned peer = own.rank ^ 1;
  if (peer >= blocks.size() || blocks[peer].exited())
    machine::fault(actor.warp, {kTensorMemoryRules["block-has-no-peer"], actor.op, actor.lanes},
                   [&](findings::Finding& finding) {
                     finding.message = concat(".cta_group::2 needs the block of rank ", peer,
                                              peer < blocks.size()
                                                  ? ", which has exited"
                                                  : concat(", but the cluster has ", counted(blocks.size(), "block")));
                   });
  return {&blocks[own.rank & ~1U], &blocks[own.rank | 1U]};
}

void touchTile(const machine::Actor& actor, const TensorTile& tile, TensorUse use) {
  const auto describe = [&] {
    return concat(tile.columns == 1 ? concat("column ", tile.column)
                                    : concat("columns ", tile.column, '-', tile.column + tile.columns - 1),
                  " of tensor memory", tile.block != actor.warp.block ? " in the other block of the pair" : "");
  };
  if (tile.column + tile.columns > machine::kTensorColumns)
    machine::fault(actor.warp, {kTensorMemoryRules["tensor-memory-out-of-range"], actor.op, actor.lanes},
                   [&](findings::Finding& finding) {
                     finding.message = concat("an access to ", describe(), ", which has ", machine::kTensorColumns);
                   });
  if (const std::optional<unsigned> column = TensorMemory::of(*tile.block).firstFree(tile.column, tile.columns))
    machine::report(actor.warp, {kTensorMemoryRules["tensor-memory-not-allocated"], actor.op, actor.lanes},
                    [&](findings::Finding& finding) {
                      finding.message =
                          concat("an access to ", describe(), ", but column ", *column, " is not allocated");
                    });
  actor.warp.grid->notify(&machine::Observer::onTensorAccess, actor.warp, actor.op, actor.lanes, tile, use);
}

void faultAtLane(const machine::Actor& actor, unsigned lane, std::string_view allowed) {
  machine::fault(actor.warp, {kTensorMemoryRules["tensor-memory-out-of-range"], actor.op, actor.lanes},
                 [&](findings::Finding& finding) {
                   finding.message = concat("the address names lane ", lane,
                                            " of tensor memory, but this access starts at ", allowed);
                   finding.notes = {machine::remark("the lane is in the upper 16 bits, and the column in the lower")};
                 });
}

std::uint32_t uniformSource(machine::Warp& warp, const machine::Party& party, const machine::Slot& slot,
                            std::string_view what) {
  machine::requireDefined(warp, party, slot, concat("as ", what));
  const unsigned first = lowestLane(party.lanes);
  const auto valueIn = [&](unsigned lane) { return static_cast<std::uint32_t>(party.rows.read(slot, lane)); };
  LaneMask strays = 0;
  for (const unsigned lane : Lanes(party.lanes))
    strays |= valueIn(lane) != valueIn(first) ? laneBit(lane) : 0;
  if (strays != 0)
    machine::report(warp, {kTensorMemoryRules["tensor-operands-differ"], *party.op, strays},
                    [&](findings::Finding& finding) {
                      finding.message = concat(what, " is ", hex(valueIn(first)), " in lane ", first, ", but ",
                                               hex(valueIn(lowestLane(strays))), " in lane ", lowestLane(strays));
                    });
  return valueIn(first);
}

void startInPipeline(const LaneOperands& operands,
                     llvm::function_ref<std::unique_ptr<machine::Computation>(const machine::AsyncTicket&)> plan) {
  machine::AsyncState& state = machine::AsyncState::of(operands.warp);
  const machine::AsyncTicket ticket = state.newTicket(machine::AsyncQueue::TensorCore, machine::Proxy::Async);
  state.issue({.warp = &operands.warp,
               .op = &operands.op,
               .lanes = laneBit(operands.lane),
               .ticket = ticket,
               .computation = plan(ticket)});
}

void shiftLanes(TensorMemory& memory, unsigned column, const machine::Op& op) {
  for (unsigned lane = 0; lane < machine::kTensorLanes; ++lane)
    for (unsigned at = column; at < column + kShiftedColumns && (lane + 1) % kWarpSize != 0; ++at)
      memory.write({lane, at}, memory.value({lane + 1, at}), memory.undefined({lane + 1, at}, op));
}

} // namespace ptxi::isa

// tcgen05.alloc, dealloc and relinquish_alloc_permit: one warp manages its block's columns of tensor memory.

#include "findings/rules/tensor_memory.h"
#include "isa/matrix/matrix.h"
#include "isa/table/families.h"
#include "isa/tcgen05/tensor_access.h"
#include "machine/report.h"
#include "machine/warp/control.h"
#include "support/text.h"

namespace ptxi::isa {
namespace {

bool isAllocationSize(std::uint32_t columns) {
  return std::has_single_bit(columns) && columns >= TensorMemory::kAllocationUnit && columns <= machine::kTensorColumns;
}

std::uint32_t columnsNamed(machine::Warp& warp, const machine::Party& party) {
  return uniformSource(warp, party, party.op->src[1], "the number of columns");
}

void checkMayAllocate(machine::Warp& warp, const machine::Party& party, std::uint32_t columns) {
  const machine::Op* relinquished = TensorMemory::of(*warp.block).relinquishedAt;
  if (isAllocationSize(columns) && relinquished == nullptr)
    return;
  machine::fault(warp, {findings::kTensorMemoryRules["bad-tensor-allocation"], *party.op, party.lanes, relinquished},
                 [&](findings::Finding& finding) {
                   if (relinquished == nullptr) {
                     finding.message = concat("an allocation of ", counted(columns, "column"),
                                              ", which is not a power of two from 32 to 512");
                     return;
                   }
                   finding.message = "the block allocates tensor memory after it has given up the right to";
                   finding.notes = {machine::noteAt(*warp.grid, *relinquished, "it gave that up here")};
                 });
}

/// The first block of a pair to come allocates for both, so that neither has to wait.
unsigned takeColumns(machine::Warp& warp, const machine::Party& party, std::uint32_t columns) {
  TensorMemory& memory = TensorMemory::of(*warp.block);
  if (!memory.allocatedByPeer.empty()) {
    const unsigned column = memory.allocatedByPeer.front();
    memory.allocatedByPeer.pop_front();
    return column;
  }
  const std::optional<unsigned> column = memory.findRoom(columns);
  if (!column)
    machine::fault(warp, {findings::kTensorMemoryRules["tensor-memory-exhausted"], *party.op, party.lanes},
                   [&](findings::Finding& finding) {
                     finding.message = concat("the warp waits for ", columns,
                                              " columns of tensor memory, but its block "
                                              "holds ",
                                              memory.allocatedColumns(), " of ", warp.grid->arch->tensorMemoryColumns);
                   });
  for (machine::Block* block : blocksOfGroup({warp, *party.op, party.lanes}, party.op->flags != 0)) {
    TensorMemory::of(*block).allocate(*column, columns, {&block->warps[warp.index], party.op});
    if (block != warp.block)
      TensorMemory::of(*block).allocatedByPeer.push_back(*column);
  }
  return *column;
}

void allocateColumns(machine::Warp& warp, const machine::Party& party) {
  const machine::Op& op = *party.op;
  const std::uint32_t columns = columnsNamed(warp, party);
  checkMayAllocate(warp, party, columns);
  Matrix address;
  address.reset(1, 32);
  address.set(0, TensorAddress{0, takeColumns(warp, party, columns)}.encode());
  const Chunks chunk = {laneBit(lowestLane(party.lanes)),
                        machine::addressesOf(warp, party, op.src[0], op.offset, ir::Space::Shared)};
  // The store is that of the whole warp.
  warp.grid->notify(&machine::Observer::onWarpBarrier, warp, op, party.lanes);
  writeChunks(warp, op, {sizeof(std::uint32_t), machine::AccessKind::Store, ir::Space::Shared}, chunk, address);
  warp.grid->notify(&machine::Observer::onWarpBarrier, warp, op, party.lanes);
}

/// A request that can never be met goes ahead, to be reported.
bool allocationMayGoAhead(machine::Warp& warp, const machine::Party& party) {
  const TensorMemory& memory = TensorMemory::of(*warp.block);
  const std::uint32_t columns = columnsNamed(warp, party);
  return !isAllocationSize(columns) || !memory.allocatedByPeer.empty() || memory.findRoom(columns) ||
         warp.block->liveWarps == 1;
}

constexpr machine::Condition kRoomInTensorMemory = {"another warp of the block to free tensor memory",
                                                    allocationMayGoAhead, allocateColumns};

const machine::Op* allocateWhenThereIsRoom(machine::Warp& warp, const machine::Op& op, LaneMask lanes) {
  return lanes == kAllLanes ? machine::waitUntil(warp, op, lanes, kRoomInTensorMemory)
                            : byWholeWarp<allocateColumns>(warp, op, lanes);
}

void freeColumns(machine::Warp& warp, const machine::Party& party) {
  const machine::Actor actor = {warp, *party.op, party.lanes};
  const auto address = TensorAddress::decode(uniformSource(warp, party, party.op->src[0], "the address"));
  const std::uint32_t columns = columnsNamed(warp, party);
  TensorMemory& memory = TensorMemory::of(*warp.block);
  const bool whole = address.lane == 0 && (address.column | columns) % TensorMemory::kAllocationUnit == 0 &&
                     columns != 0 && columns <= machine::kTensorColumns;
  if (!whole || memory.firstFree(address.column, columns))
    return machine::report(warp, {findings::kTensorMemoryRules["bad-tensor-deallocation"], actor.op, actor.lanes},
                           [&](findings::Finding& finding) {
                             finding.message =
                                 concat("the block frees ", counted(columns, "column"), " at ", hex(address.encode()),
                                        " of tensor memory, which it does not hold");
                           });
  touchTile(actor, {warp.block, TensorTile::kEveryLane, address.column, columns}, TensorUse::Free);
  memory.free(address.column, columns);
}

void relinquishPermit(machine::Warp& warp, const machine::Party& party) {
  TensorMemory::of(*warp.block).relinquishedAt = party.op;
}

template <machine::Handler Handler>
Semantics managesColumns(const Instruction& instruction) {
  return {.handler = Handler, .flags = instruction.has("cta_group::2") ? 1U : 0U, .flow = Flow::Custom};
}

std::string checkAllocationSize(const Instruction& instruction) {
  const ir::Operand& columns = instruction.operands[1];
  return !columns.is(ir::Operand::Kind::Immediate) || isAllocationSize(columns.value)
             ? ""
             : "the number of columns must be a power of two from 32 to 512";
}

std::string checkFreedSize(const Instruction& instruction) {
  const ir::Operand& columns = instruction.operands[1];
  return !columns.is(ir::Operand::Kind::Immediate) || columns.value % TensorMemory::kAllocationUnit == 0
             ? ""
             : "the number of columns must be a multiple of 32";
}

constexpr Effects kManagesColumns = {.collective = Collective::Warp, .async = AsyncClass::TensorMemory};

// clang-format off
constexpr Form kAllocationForms[] = {
    {"tcgen05.alloc .cta_group::1|cta_group::2 .sync .aligned ?shared::cta .b32", "[a:shared], n#32..512", kWithTensorMemory,
     kManagesColumns.with(0, writes(Role::Data)).with(1, Role::ColumnCount), managesColumns<allocateWhenThereIsRoom>, checkAllocationSize},
    {"tcgen05.dealloc .cta_group::1|cta_group::2 .sync .aligned .b32", "t, n#32..512", kWithTensorMemory,
     kManagesColumns.with(0, Role::TensorAddress).with(1, Role::ColumnCount), managesColumns<byWholeWarp<freeColumns>>, checkFreedSize},
    {"tcgen05.relinquish_alloc_permit .cta_group::1|cta_group::2 .sync .aligned", "", kWithTensorMemory,
     kManagesColumns, managesColumns<byWholeWarp<relinquishPermit>>},
};
// clang-format on

} // namespace

std::span<const Form> tensorAllocationForms() { return kAllocationForms; }

} // namespace ptxi::isa

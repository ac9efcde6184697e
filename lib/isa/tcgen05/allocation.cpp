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

struct Request {
  bool pair;
  bool exclusive; ///< The block holds no other columns meanwhile, and their number need not be a power of two.
};

Request requestOf(const Instruction& instruction) {
  return {instruction.has("cta_group::2"), instruction.has("exclusive")};
}
Request requestOf(const machine::Party& party) { return machine::unpackFlags<Request>(party.op->flags); }

bool isAllocationSize(Request request, std::uint32_t columns) {
  return (request.exclusive ? columns % TensorMemory::kAllocationUnit == 0 : std::has_single_bit(columns)) &&
         columns >= TensorMemory::kAllocationUnit && columns <= machine::kTensorColumns;
}

std::string allocationSizes(Request request) {
  return concat(request.exclusive ? "a multiple of 32" : "a power of two", " from 32 to 512");
}

bool isHeldExclusively(const TensorMemory& memory) { return memory.isExclusive && memory.allocatedColumns() != 0; }

std::optional<unsigned> roomFor(const TensorMemory& memory, Request request, std::uint32_t columns) {
  const bool waits = request.exclusive ? memory.allocatedColumns() != 0 : isHeldExclusively(memory);
  return waits ? std::nullopt : memory.findRoom(columns);
}

std::uint32_t columnsNamed(machine::Warp& warp, const machine::Party& party) {
  return uniformSource(warp, party, party.op->src[1], "the number of columns");
}

void checkMayAllocate(machine::Warp& warp, const machine::Party& party, std::uint32_t columns) {
  const machine::Op* relinquished = TensorMemory::of(*warp.block).relinquishedAt;
  if (isAllocationSize(requestOf(party), columns) && relinquished == nullptr)
    return;
  machine::fault(warp, {findings::kTensorMemoryRules["bad-tensor-allocation"], *party.op, party.lanes, relinquished},
                 [&](findings::Finding& finding) {
                   if (relinquished == nullptr) {
                     finding.message = concat("an allocation of ", counted(columns, "column"), ", which is not ",
                                              allocationSizes(requestOf(party)));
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
    const std::pair<unsigned, unsigned> allocated = memory.allocatedByPeer.front();
    memory.allocatedByPeer.pop_front();
    if (allocated.second != columns)
      machine::fault(warp, {findings::kTensorMemoryRules["bad-tensor-allocation"], *party.op, party.lanes},
                     [&](findings::Finding& finding) {
                       finding.message =
                           concat("the block allocates ", columns, " columns, and its peer ", allocated.second);
                     });
    return allocated.first;
  }
  const std::optional<unsigned> column = roomFor(memory, requestOf(party), columns);
  if (!column)
    machine::fault(warp, {findings::kTensorMemoryRules["tensor-memory-exhausted"], *party.op, party.lanes},
                   [&](findings::Finding& finding) {
                     finding.message = concat("the warp waits for ", columns,
                                              " columns of tensor memory, but its block "
                                              "holds ",
                                              memory.allocatedColumns(), " of ", warp.grid->arch->tensorMemoryColumns);
                     if (requestOf(party).exclusive || isHeldExclusively(memory))
                       finding.notes = {machine::remark("an exclusive allocation must be the block's only one")};
                   });
  for (machine::Block* block : blocksOfGroup({warp, *party.op, party.lanes}, requestOf(party).pair)) {
    TensorMemory::of(*block).allocate(*column, columns, {&block->warps[warp.index], party.op});
    TensorMemory::of(*block).isExclusive = requestOf(party).exclusive;
    if (block != warp.block)
      TensorMemory::of(*block).allocatedByPeer.emplace_back(*column, columns);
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
  return !isAllocationSize(requestOf(party), columns) || !memory.allocatedByPeer.empty() ||
         roomFor(memory, requestOf(party), columns) || warp.block->liveWarps == 1;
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
  const bool exclusive = isHeldExclusively(memory);
  if (requestOf(party).exclusive != exclusive || (exclusive && columns != memory.allocatedColumns()))
    machine::report(warp, {findings::kTensorMemoryRules["bad-tensor-deallocation"], actor.op, actor.lanes},
                    [&](findings::Finding& finding) {
                      finding.message = exclusive ? "an exclusive allocation must be freed whole, with .exclusive"
                                                  : "these columns were not allocated with .exclusive";
                    });
  touchTile(actor, {warp.block, TensorTile::kEveryLane, address.column, columns}, TensorUse::Free);
  memory.free(address.column, columns);
}

void relinquishPermit(machine::Warp& warp, const machine::Party& party) {
  TensorMemory::of(*warp.block).relinquishedAt = party.op;
}

template <machine::Handler Handler>
Semantics managesColumns(const Instruction& instruction) {
  return {.handler = Handler, .flags = machine::packFlags(requestOf(instruction)), .flow = Flow::Custom};
}

std::string checkAllocationSize(const Instruction& instruction) {
  const ir::Operand& columns = instruction.operands[1];
  return !columns.is(ir::Operand::Kind::Immediate) || isAllocationSize(requestOf(instruction), columns.value)
             ? ""
             : concat("the number of columns must be ", allocationSizes(requestOf(instruction)));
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
    {"tcgen05.alloc ?exclusive@94/100f+110f .cta_group::1|cta_group::2 .sync .aligned ?shared::cta .b32", "[a:shared], n#32..512", kWithTensorMemory,
     kManagesColumns.with(0, writes(Role::Data)).with(1, Role::ColumnCount), managesColumns<allocateWhenThereIsRoom>, checkAllocationSize},
    {"tcgen05.dealloc ?exclusive@94/100f+110f .cta_group::1|cta_group::2 .sync .aligned .b32", "t, n#32..512", kWithTensorMemory,
     kManagesColumns.with(0, Role::TensorAddress).with(1, Role::ColumnCount), managesColumns<byWholeWarp<freeColumns>>, checkFreedSize},
    {"tcgen05.relinquish_alloc_permit .cta_group::1|cta_group::2 .sync .aligned", "", kWithTensorMemory,
     kManagesColumns, managesColumns<byWholeWarp<relinquishPermit>>},
};
// clang-format on

} // namespace

std::span<const Form> tensorAllocationForms() { return kAllocationForms; }

} // namespace ptxi::isa

// tcgen05.ld and tcgen05.st: a warp moves cells between its registers and its quarter of tensor memory.

#include "findings/rules/tensor_memory.h"
#include "isa/alu/float_mode.h"
#include "isa/matrix/matrix.h"
#include "isa/table/families.h"
#include "isa/tcgen05/tensor_access.h"
#include "machine/report.h"
#include "support/text.h"

#include <llvm/ADT/SmallVector.h>

namespace ptxi::isa {
namespace {

using machine::TensorOrdering;

/// Which cell each register of each thread goes with, in the notation of FragmentLayout. Rows are lanes.
struct MoveShape {
  unsigned lanes;
  unsigned columns; ///< Of one repetition.
  FragmentLayout::Pattern pattern;
};

/// In the order of the modifiers in `moveOf`. The upper threads of 16x32bx2 repeat the lower ones in other columns.
constexpr MoveShape kMoveShapes[] = {
    {32, 1, {"r1 r2 r4 r8 r16", "c1 c2 c4 c8 c16 c32 c64"}},  {16, 2, {"r8 c1 r1 r2 r4", "c2 c4 c8 c16 c32 c64 c128"}},
    {16, 4, {"c1 c2 r1 r2 r4", "r8 c4 c8 c16 c32 c64 c128"}}, {16, 8, {"c2 c4 r1 r2 r4", "c1 r8 c8 c16 c32 c64 c128"}},
    {16, 1, {"r1 r2 r4 r8", "c1 c2 c4 c8 c16 c32 c64"}},
};

struct TensorMove {
  FragmentLayout layout;
  /// Two if each register holds the low halves of two neighbouring cells.
  unsigned cellsPerRegister = 1;
  unsigned upperThreadsOffset = 0;
  /// From each thread's first cell to that of each register.
  std::vector<Cell> steps;
  /// For tcgen05.ld.red.
  std::optional<Reduction> reduction;
  numeric::FloatMode mode;
  bool absolute = false;

  unsigned registers() const { return layout.elements; }
  bool isSplit() const { return layout.threads < kWarpSize; }
};

TensorMove moveOf(const Instruction& instruction) {
  const MoveShape& shape = kMoveShapes[instruction.choice({"32x32b", "16x64b", "16x128b", "16x256b"})];
  const unsigned repeats = 1U << instruction.choice({"x1", "x2", "x4", "x8", "x16", "x32", "x64"});
  TensorMove move = {FragmentLayout::of(shape.pattern, shape.lanes, shape.columns * repeats, 32),
                     instruction.has("pack::16b") || instruction.has("unpack::16b") ? 2U : 1U};
  for (unsigned index = 0; index < move.registers(); ++index)
    move.steps.push_back(move.layout.cellOf(0, index));
  if (move.isSplit())
    move.upperThreadsOffset =
        (instruction.has("st") ? instruction.operands[1] : instruction.operands.back()).value & 0xffff;
  if (instruction.has("red"))
    move.reduction = reductionOf(instruction);
  move.mode = floatModeOf(instruction);
  move.absolute = instruction.has("abs");
  return move;
}

void checkOwnQuarter(const machine::Actor& actor, unsigned lane) {
  const unsigned own = actor.warp.index % machine::kTensorQuarters * kWarpSize;
  if (lane - lane % kWarpSize == own)
    return;
  const findings::Rule& rule = lane < kWarpSize ? findings::kTensorMemoryRules["tensor-lanes-implied"]
                                                : findings::kTensorMemoryRules["tensor-lanes-of-other-warp"];
  machine::report(actor.warp, {rule, actor.op, actor.lanes}, [&](findings::Finding& finding) {
    finding.message = concat("the address names lane ", lane, " of tensor memory, but warp ", actor.warp.index,
                             " reaches only lanes ", own, '-', own + kWarpSize - 1);
    finding.notes = {machine::remark(
        concat("it got lane ", own + lane % kWarpSize, " instead; the lane is in the upper 16 bits of the address"))};
  });
}

/// Checks and announces the cells of a move, and returns where each thread's begin.
std::array<TensorAddress, kWarpSize> locateMove(machine::Warp& warp, const machine::Party& party, TensorUse use) {
  const machine::Op& op = *party.op;
  const auto& move = op.data<TensorMove>();
  const machine::Actor actor = {warp, op, party.lanes};
  const auto start = TensorAddress::decode(uniformSource(warp, party, op.src[0], "the address") + op.offset);
  if (start.lane % move.layout.rows != 0 || start.lane >= machine::kTensorLanes)
    faultAtLane(actor, start.lane, concat("a multiple of ", move.layout.rows, " below ", machine::kTensorLanes));
  checkOwnQuarter(actor, start.lane);

  const unsigned quarter = warp.index % machine::kTensorQuarters;
  TensorTile tile = {warp.block, {}, start.column, move.layout.columns * move.cellsPerRegister};
  tile.lanes[quarter] = firstLanes(move.layout.rows) << start.lane % kWarpSize;
  touchTile(actor, tile, use);
  tile.column += move.upperThreadsOffset;
  if (move.upperThreadsOffset != 0)
    touchTile(actor, tile, use);

  std::array<TensorAddress, kWarpSize> starts;
  for (unsigned thread = 0; thread < kWarpSize; ++thread) {
    const Cell cell = move.layout.cellOf(thread, 0);
    starts[thread] = {quarter * kWarpSize + start.lane % kWarpSize + cell.row,
                      (thread < move.layout.threads ? start.column : tile.column) +
                          cell.column * move.cellsPerRegister};
  }
  return starts;
}

/// Calls `visit(register, thread, part, address)` for each cell.
template <class Visit>
void forEachMovedCell(const machine::Party& party, const std::array<TensorAddress, kWarpSize>& starts, Visit visit) {
  const auto& move = party.op->data<TensorMove>();
  for (unsigned index = 0; index < move.registers(); ++index) {
    const Cell step = move.steps[index];
    for (const unsigned thread : Lanes(party.lanes))
      for (unsigned part = 0; part < move.cellsPerRegister; ++part)
        visit(index, thread, part,
              {starts[thread].lane + step.row, starts[thread].column + step.column * move.cellsPerRegister + part});
  }
}

void reduceLoadedRegisters(const machine::Party& party, const TensorMove& move, Reduction reduction) {
  const std::span<const machine::Slot> slots = party.op->destinations();
  const auto extreme = reduction.op == Reduction::Operator::Min ? numeric::gpu::minimum : numeric::gpu::maximum;
  machine::markDefined(*party.rows.frame, slots.back(), party.lanes);
  for (const unsigned thread : Lanes(party.lanes)) {
    std::uint64_t result = 0;
    for (unsigned index = 0; index < move.registers(); ++index) {
      std::uint64_t value = party.rows.read(slots[index], thread);
      value = move.absolute ? numeric::kF32.magnitude(value) : value;
      if (index != 0)
        value = reduction.type == ir::Type::F32 ? extreme(numeric::kF32, result, value, move.mode)
                                                : reduce(reduction, result, value);
      result = value;
      if (const machine::Undefined part = machine::undefinedIn(*party.rows.frame, slots[index], thread, party.op))
        machine::setUndefined(*party.rows.frame, slots.back(), thread, {~0U, part.origin});
    }
    party.rows.write(slots.back(), thread, result);
  }
}

/// The common move, in which each register of the whole warp goes with one cell. They make one rectangle, or two if the
/// move is split.
bool movesWholeCells(const machine::Party& party) {
  const auto& move = party.op->data<TensorMove>();
  return party.lanes == kAllLanes && move.cellsPerRegister == 1 &&
         (!move.isSplit() || move.upperThreadsOffset >= move.layout.columns);
}

/// Calls `visit(word of a register, cell)` for the rectangle whose threads begin with `first`. `corner` is its first
/// cell, and its lanes are `pitch` apart. It goes thread by thread, since the cells of one column would all fall into
/// the same sets of the host's cache.
template <class Visit>
void forEachWholeCell(const machine::Party& party, std::span<const machine::Slot> slots,
                      const std::array<TensorAddress, kWarpSize>& starts, unsigned first, std::uint32_t* corner,
                      std::size_t pitch, Visit visit) {
  const auto& move = party.op->data<TensorMove>();
  llvm::SmallVector<std::pair<std::uint32_t*, std::size_t>, 128> registers;
  for (unsigned index = 0; index < move.registers(); ++index)
    registers.emplace_back(party.rows.row<std::uint32_t>(slots[index]),
                           move.steps[index].row * pitch + move.steps[index].column);
  for (unsigned thread = first; thread < first + move.layout.threads; ++thread) {
    std::uint32_t* own =
        corner + (starts[thread].lane - starts[first].lane) * pitch + (starts[thread].column - starts[first].column);
    for (const auto& [row, step] : registers)
      visit(row[thread], own[step]);
  }
}

/// False, having done nothing, unless the load is of whole cells that are all defined.
bool loadWholeCells(const machine::Party& party, const std::array<TensorAddress, kWarpSize>& starts,
                    TensorMemory& memory) {
  const auto& move = party.op->data<TensorMove>();
  const auto isDefined = [&](TensorAddress corner) {
    return memory.allDefined(corner, move.layout.rows, move.layout.columns);
  };
  if (!movesWholeCells(party) || !isDefined(starts[0]) || (move.isSplit() && !isDefined(starts[move.layout.threads])))
    return false;
  const std::span<const machine::Slot> slots = party.op->destinations().first(move.registers());
  for (unsigned first = 0; first < kWarpSize; first += move.layout.threads)
    forEachWholeCell(party, slots, starts, first, memory.cellsFrom(starts[first]), machine::kTensorColumns,
                     [](std::uint32_t& word, std::uint32_t cell) { word = cell; });
  for (const machine::Slot& slot : slots)
    machine::markDefined(*party.rows.frame, slot, kAllLanes);
  return true;
}

void loadEachCell(const machine::Party& party, const std::array<TensorAddress, kWarpSize>& starts,
                  const TensorMemory& memory) {
  const auto& move = party.op->data<TensorMove>();
  const std::span<const machine::Slot> slots = party.op->destinations();
  const unsigned bits = 32 / move.cellsPerRegister;
  const std::uint64_t mask = machine::lowBits(bits);
  std::uint64_t value = 0;
  machine::Undefined undefined;
  forEachMovedCell(party, starts, [&](unsigned index, unsigned thread, unsigned part, TensorAddress at) {
    value |= (memory.value(at) & mask) << part * bits;
    if (const machine::Undefined cell = memory.undefined(at, *party.op); (cell.bits & mask) != 0)
      undefined = {undefined.bits | (cell.bits & mask) << part * bits, cell.origin};
    if (part + 1 < move.cellsPerRegister)
      return;
    party.rows.write(slots[index], thread, std::exchange(value, 0));
    machine::markDefined(*party.rows.frame, slots[index], laneBit(thread));
    if (undefined)
      machine::setUndefined(*party.rows.frame, slots[index], thread, std::exchange(undefined, {}));
  });
}

/// The registers are written at once, because PTX orders their use after the load even without a wait.
void loadCells(machine::Warp& warp, const machine::Party& party) {
  const auto& move = party.op->data<TensorMove>();
  TensorMemory& memory = TensorMemory::of(*warp.block);
  // PTX asks for a wait here, and the checker for one too, but CUTLASS's stream-K kernels count on the order.
  memory.finishStores(warp);
  const std::array<TensorAddress, kWarpSize> starts = locateMove(warp, party, TensorUse::Load);
  if (!loadWholeCells(party, starts, memory))
    loadEachCell(party, starts, memory);
  if (move.reduction)
    reduceLoadedRegisters(party, move, *move.reduction);
}

void storeCells(machine::Warp& warp, const machine::Party& party) {
  const auto& move = party.op->data<TensorMove>();
  const std::span<const machine::Slot> slots = party.op->sources().last(move.registers());
  const std::array<TensorAddress, kWarpSize> starts = locateMove(warp, party, TensorUse::Store);
  const auto isDefined = [&](const machine::Slot& slot) {
    return machine::undefinedLanes(*party.rows.frame, slot) == 0;
  };
  if (movesWholeCells(party) && std::ranges::all_of(slots, isDefined)) {
    TensorMemory::Store store = {&warp};
    for (unsigned first = 0; first < kWarpSize; first += move.layout.threads) {
      std::vector<std::uint32_t> values(slots.size() * move.layout.threads);
      forEachWholeCell(party, slots, starts, first, values.data(), move.layout.columns,
                       [](std::uint32_t word, std::uint32_t& cell) { cell = word; });
      store.rectangles.push_back({starts[first], move.layout.columns, std::move(values)});
    }
    return TensorMemory::of(*warp.block).startStore(std::move(store));
  }
  const unsigned bits = 32 / move.cellsPerRegister;
  std::vector<TensorMemory::Cell> cells;
  cells.reserve(std::size_t{kWarpSize} * move.registers() * move.cellsPerRegister);
  forEachMovedCell(party, starts, [&](unsigned index, unsigned thread, unsigned part, TensorAddress at) {
    const auto field = [&](std::uint64_t word) -> std::uint32_t {
      return word >> part * bits & machine::lowBits(bits);
    };
    const machine::Undefined undefined = machine::undefinedIn(*party.rows.frame, slots[index], thread, party.op);
    cells.push_back({at, field(party.rows.read(slots[index], thread)), {field(undefined.bits), undefined.origin}});
  });
  TensorMemory::of(*warp.block).startStore({&warp, std::move(cells)});
}

template <void (*Body)(machine::Warp&, const machine::Party&)>
Semantics tensorMove(const Instruction& instruction) {
  return {
      .handler = byWholeWarp<Body>, .flow = Flow::Custom, .data = std::make_shared<TensorMove>(moveOf(instruction))};
}

std::string checkMovedRegisters(const Instruction& instruction) {
  const std::size_t given =
      (instruction.has("st") ? instruction.operands.back() : instruction.operands[0]).elements.size();
  const unsigned needed = moveOf(instruction).registers();
  return given == needed ? "" : concat("the vector needs ", counted(needed, "register"), " here, not ", given);
}

void announceOrdering(machine::Warp& warp, const machine::Party& party) {
  const auto ordering = machine::unpackFlags<TensorOrdering>(party.op->flags);
  if (ordering == TensorOrdering::WaitForStores)
    TensorMemory::of(*warp.block).finishStores(warp);
  warp.grid->notify(&machine::Observer::onTensorOrdering, warp, ordering);
}

Semantics waitForMoves(const Instruction& instruction) {
  const auto ordering = instruction.has("wait::ld") ? TensorOrdering::WaitForLoads : TensorOrdering::WaitForStores;
  return {.handler = byWholeWarp<announceOrdering>, .flags = machine::packFlags(ordering), .flow = Flow::Custom};
}

Semantics fenceAroundSynchronisation(const Instruction& instruction) {
  const machine::Handler handler = [](machine::Warp& warp, const machine::Op& op, LaneMask lanes) {
    announceOrdering(warp, {&op, warp, lanes});
    return op.next();
  };
  const bool before = instruction.has("fence::before_thread_sync");
  return {.handler = handler,
          .flags = machine::packFlags(before ? TensorOrdering::FenceBefore : TensorOrdering::FenceAfter),
          .flow = Flow::Custom};
}

constexpr Effects kMovesCells = orders(AsyncClass::TensorMemory, AsyncStep::Issue, Collective::Warp);

constexpr Form cellLoadRow(std::string_view syntax, std::string_view operands, bool reduces = false) {
  Effects effects = kMovesCells.with(reduces ? 2 : 1, Role::TensorAddress);
  effects.flow = ValueFlow::Loaded;
  const Gate gate = reduces ? onlyOn(88, ir::kSm103f | ir::kSm110f) : kWithTensorMemory;
  return {syntax, operands, gate, effects, tensorMove<loadCells>, checkMovedRegisters};
}

constexpr Form cellStoreRow(std::string_view syntax, std::string_view operands, std::size_t values = 1) {
  const Effects effects = kMovesCells.with(0, Role::TensorAddress).with(values, Role::Sent);
  return {syntax, operands, kWithTensorMemory, effects, tensorMove<storeCells>, checkMovedRegisters};
}

#define PTXI_X2_TO_32 "x2|x4|x8|x16|x32"
#define PTXI_LD "tcgen05.ld .sync ?aligned ?pack::16b .b32 "
#define PTXI_ST "tcgen05.st .sync ?aligned ?unpack::16b .b32 "
#define PTXI_LD_RED "tcgen05.ld.red .sync ?aligned ." PTXI_X2_TO_32 "|x64|x128 .min|max "

// clang-format off
constexpr Form kTensorMoveForms[] = {
    cellLoadRow(PTXI_LD ".32x32b|16x64b .x1|" PTXI_X2_TO_32 "|x64|x128", "d_{*}, [t:tensor]"),
    cellLoadRow(PTXI_LD ".16x128b .x1|" PTXI_X2_TO_32 "|x64", "d_{*}, [t:tensor]"),
    cellLoadRow(PTXI_LD ".16x256b .x1|" PTXI_X2_TO_32, "d_{*}, [t:tensor]"),
    cellLoadRow(PTXI_LD ".16x32bx2 .x1|" PTXI_X2_TO_32 "|x64|x128", "d_{*}, [t:tensor], offset:s32#"),
    cellLoadRow(PTXI_LD_RED ".32x32b ?abs ?NaN .f32", "d{*}, dr, [t:tensor]", true),
    cellLoadRow(PTXI_LD_RED ".32x32b .u32|s32", "d{*}, dr, [t:tensor]", true),
    cellLoadRow(PTXI_LD_RED ".16x32bx2 ?abs ?NaN .f32", "d{*}, dr, [t:tensor], offset:s32#", true),
    cellLoadRow(PTXI_LD_RED ".16x32bx2 .u32|s32", "d{*}, dr, [t:tensor], offset:s32#", true),
    cellStoreRow(PTXI_ST ".32x32b|16x64b .x1|" PTXI_X2_TO_32 "|x64|x128", "[t:tensor], b{*}"),
    cellStoreRow(PTXI_ST ".16x128b .x1|" PTXI_X2_TO_32 "|x64", "[t:tensor], b{*}"),
    cellStoreRow(PTXI_ST ".16x256b .x1|" PTXI_X2_TO_32, "[t:tensor], b{*}"),
    cellStoreRow(PTXI_ST ".16x32bx2 .x1|" PTXI_X2_TO_32 "|x64|x128", "[t:tensor], offset:s32#, b{*}", 2),
    {"tcgen05.wait::ld|wait::st .sync .aligned", "", kWithTensorMemory,
     orders(AsyncClass::TensorMemory, AsyncStep::Wait, Collective::Warp), waitForMoves},
    {"tcgen05.fence::before_thread_sync|fence::after_thread_sync", "", kWithTensorMemory,
     orders(AsyncClass::TensorMemory, AsyncStep::Fence), fenceAroundSynchronisation},
};
// clang-format on

#undef PTXI_X2_TO_32
#undef PTXI_LD
#undef PTXI_ST
#undef PTXI_LD_RED

} // namespace

std::span<const Form> tensorMoveForms() { return kTensorMoveForms; }

} // namespace ptxi::isa

// ldmatrix, stmatrix, movmatrix, wmma.load and wmma.store: fragments move between registers and memory.

#include "findings/rules/collectives.h"
#include "isa/matrix/matrix.h"
#include "isa/matrix/matrix_operands.h"
#include "isa/matrix/narrow_elements.h"
#include "isa/matrix/packed_factor.h"
#include "isa/matrix/packed_mma.h"
#include "isa/table/families.h"
#include "machine/memory/quick_access.h"
#include "machine/report.h"
#include "support/text.h"

namespace ptxi::isa {
namespace {

/// The matrix is held as memory holds it: line after line, where a line is a row or, under `.col`, a column.
struct MatrixMove {
  Fragment fragment;
  ir::Space space = ir::Space::Generic;
  unsigned lines = 0;
  unsigned lineElements = 0;
  bool hasStride = false;
  unsigned packedBits = 8;   ///< Less if a row holds its sixteen elements in fewer bytes.
  bool extendsSigns = false; ///< Such a row is of .s4, and has no padding.
  std::optional<Fragment::Cores> cores;

  unsigned lineBytes() const { return lineElements * fragment.elementBits() / 8; }
};

using ChunkMover = llvm::function_ref<void(std::uint32_t size, const Chunks& chunks)>;

/// In ldmatrix and stmatrix, each of the first lanes names one row.
void moveNamedRows(machine::Warp& warp, const machine::Party& party, ChunkMover move) {
  const auto& plan = party.op->data<MatrixMove>();
  Chunks chunks = {party.lanes & firstLanes(plan.lines)};
  chunks.addresses =
      machine::addressesOf(warp, {party.op, party.rows, chunks.lanes}, party.op->src[0], party.op->offset, plan.space);
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    chunks.indices[lane] = lane * plan.lineElements;
  for (const unsigned lane : Lanes(plan.space == ir::Space::Generic ? chunks.lanes : 0))
    machine::requireSpace(warp, *party.op, laneBit(lane), chunks.addresses[lane], ir::Space::Shared);
  move(plan.extendsSigns ? Chunks::kMaxBytes / 2 : Chunks::kMaxBytes, chunks);
}

void warnOfLooseTile(machine::Warp& warp, const machine::Party& party, machine::Address start, std::uint64_t stride) {
  const machine::Incident incident = {findings::kCollectiveRules["wmma-tile-misaligned"], *party.op, party.lanes};
  machine::report(warp, incident, [&](findings::Finding& finding) {
    finding.message = concat("the matrix starts at ", hex(start), " and has a stride of ", counted(stride, "byte"));
    finding.notes.push_back(machine::remark("wmma needs multiples of 16 bytes; whether less will do depends on ptxas"));
  });
}

void requireOneTile(machine::Warp& warp, const machine::Party& party, const machine::LaneAddresses& addresses) {
  LaneMask strays = 0;
  for (const unsigned lane : Lanes(party.lanes))
    strays |= addresses[lane] != addresses[lowestLane(party.lanes)] ? laneBit(lane) : 0;
  if (strays != 0)
    machine::report(warp, {findings::kCollectiveRules["wmma-addresses-differ"], *party.op, strays},
                    [&](findings::Finding& finding) {
                      finding.message = concat("the address of the matrix differs between lane ",
                                               lowestLane(party.lanes), " and ", describeLanes(strays));
                      finding.notes.push_back(
                          machine::remark("all lanes of a wmma must give the same address and stride"));
                    });
}

/// In wmma, the warp names a whole tile by its start and its stride.
void moveStridedTile(machine::Warp& warp, const machine::Party& party, ChunkMover move) {
  const machine::Op& op = *party.op;
  const auto& plan = op.data<MatrixMove>();
  const unsigned bits = plan.fragment.elementBits();
  const machine::LaneAddresses starts = machine::addressesOf(warp, party, op.src[0], op.offset, plan.space);
  requireOneTile(warp, party, starts);
  const machine::Address start = starts[lowestLane(party.lanes)];
  std::uint64_t stride = plan.lineBytes();
  if (plan.hasStride) {
    machine::requireDefined(warp, party, op.sources().back(), "as a stride");
    stride = party.rows.read(op.sources().back(), lowestLane(party.lanes)) * bits / 8;
  }

  const unsigned widest = std::min(Chunks::kMaxBytes, plan.lineBytes());
  const unsigned size = std::max(1U << std::countr_zero(start | stride | widest), bits / 8);
  if (size < widest)
    warnOfLooseTile(warp, party, start, stride);
  const unsigned perLine = plan.lineBytes() / size; // A power of two.
  const unsigned lineShift = std::countr_zero(perLine);
  const unsigned perChunk = size * 8 / bits;
  for (unsigned first = 0; first < plan.lines * perLine; first += kWarpSize) {
    Chunks chunks = {firstLanes(plan.lines * perLine - first) & party.lanes};
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      chunks.addresses[lane] = start + ((first + lane) >> lineShift) * stride + ((first + lane) & (perLine - 1)) * size;
      chunks.indices[lane] = (first + lane) * perChunk;
    }
    move(size, chunks);
  }
}

/// Gives each element of four or six bits a byte. Going backwards, it overwrites only bytes that it is done with.
void widenPackedRows(Matrix& matrix, unsigned bits, bool extendsSigns) {
  for (std::size_t index = matrix.size(); index-- > 0;) {
    const unsigned bit = index % 16 * bits;
    const std::size_t low = index - index % 16 + bit / 8;
    const std::size_t high = bit % 8 + bits > 8 ? low + 1 : low;
    const auto field = [&](std::uint64_t first, std::uint64_t second) {
      const std::uint64_t value = (first | second << 8) >> bit % 8 & machine::lowBits(bits);
      return extendsSigns && value >> (bits - 1) != 0 ? value | (0xff & ~machine::lowBits(bits)) : value;
    };
    const machine::Undefined first = matrix.undefined(low);
    const machine::Undefined second = matrix.undefined(high);
    matrix.set(index, field(matrix.get(low), matrix.get(high)));
    matrix.setUndefined(index, {field(first.bits, second.bits), first ? first.origin : second.origin});
  }
}

template <auto MoveChunks>
void loadFragment(machine::Warp& warp, const machine::Party& party) {
  const auto& plan = party.op->data<MatrixMove>();
  Matrix& matrix = Workspace::of(warp).a;
  matrix.reset(plan.fragment.size(), plan.fragment.elementBits());
  if (party.lanes != kAllLanes)
    matrix.zero();
  MoveChunks(warp, party, [&](std::uint32_t size, const Chunks& chunks) {
    readChunks(warp, *party.op, {size, machine::AccessKind::Load, plan.space}, chunks, matrix);
  });
  if (plan.packedBits != 8)
    widenPackedRows(matrix, plan.packedBits, plan.extendsSigns);
  plan.fragment.scatter(party, party.op->destinations(), matrix);
}

/// The quick way to a wmma.load whose registers are core matrices: the elements stay packed.
void loadTileOfCores(machine::Warp& warp, const machine::Party& party) {
  if (party.lanes != kAllLanes)
    return loadFragment<moveStridedTile>(warp, party);
  const machine::Op& op = *party.op;
  const auto& plan = op.data<MatrixMove>();
  const unsigned bits = plan.fragment.elementBits();
  std::array<std::uint8_t, Fragment::Cores::kMost * numeric::kCoreBytes> tile;
  Matrix& matrix = Workspace::of(warp).a;
  matrix.reset(plan.fragment.size(), bits);
  moveStridedTile(warp, party, [&](std::uint32_t size, const Chunks& chunks) {
    const machine::Access access = {size, machine::AccessKind::Load, plan.space};
    const bool inPieces = size == numeric::kCorePieceBytes;
    const auto read = [&](const machine::Footprint& part) {
      for (const unsigned lane : Lanes(part.lanes)) {
        std::uint8_t* to = &tile[chunks.indices[lane] * bits / 8];
        inPieces ? std::memcpy(to, part.bytesOf(lane), numeric::kCorePieceBytes)
                 : std::memcpy(to, part.bytesOf(lane), size);
      }
      if (!inPieces || !piecesAreDefined(part.defined, part.offsets))
        readChunksIn(part, warp, op, access, chunks, matrix);
      machine::announce(warp, op, access, part);
    };
    for (const unsigned lane : Lanes(machine::forEachFootprint(warp, op, access, chunks.addresses, chunks.lanes, read)))
      std::memset(&tile[chunks.indices[lane] * bits / 8], 0, size);
  });

  const std::span<const machine::Slot> slots = op.destinations();
  if (!matrix.allDefined()) {
    for (std::size_t i = 0; i < matrix.size(); ++i)
      matrix.set(i,
                 machine::loadValue<std::uint32_t>(&tile[i * bits / 32 * 4]) >> i * bits % 32 & matrix.elementMask());
    return plan.fragment.scatter(party, slots, matrix);
  }
  std::array<void*, Fragment::Cores::kMost> rows;
  if (!findDefinedRows(party.rows, slots, rows.data()))
    markRowsDefined(party.rows, slots);
  numeric::gatherCores(tile.data(), plan.cores->offsets.data(), plan.cores->transposed,
                       std::span(rows).first(slots.size()));
}

template <auto MoveChunks>
void storeFragment(machine::Warp& warp, const machine::Party& party) {
  const auto& plan = party.op->data<MatrixMove>();
  Matrix& matrix = Workspace::of(warp).a;
  plan.fragment.gather(party, party.op->sources().subspan(1), matrix);
  MoveChunks(warp, party, [&](std::uint32_t size, const Chunks& chunks) {
    writeChunks(warp, *party.op, {size, machine::AccessKind::Store, plan.space}, chunks, matrix);
  });
}

template <void (*Body)(machine::Warp&, const machine::Party&)>
Semantics fragmentMove(const Instruction& instruction) {
  const FragmentLayout layout = matrixOperandsOf(instruction).front().layout;
  const bool byColumn = instruction.has("col");
  const bool hasStride = instruction.operands.size() > 2 && !instruction.operands[2].is(ir::Operand::Kind::Absent);
  const bool extendsSigns = instruction.opcode() == "ldmatrix" && instruction.has("s4");
  const Fragment fragment(layout, byColumn);
  const unsigned lineElements = byColumn ? layout.rows : layout.columns;
  return {.handler = byWholeWarp<Body>,
          .flow = Flow::Custom,
          .data = std::make_shared<MatrixMove>(MatrixMove{
              fragment, instruction.space(), byColumn ? layout.columns : layout.rows, lineElements, hasStride,
              extendsSigns ? 4 : packedElementBits(instruction), extendsSigns, fragment.asCores(lineElements)})};
}

Semantics tileLoad(const Instruction& instruction) {
  Semantics semantics = fragmentMove<loadFragment<moveStridedTile>>(instruction);
  if (static_cast<const MatrixMove*>(semantics.data.get())->cores)
    semantics.reference = std::exchange(semantics.handler, byWholeWarp<loadTileOfCores>);
  return semantics;
}

// In ldmatrix and stmatrix of .m8n8, each register is a core matrix. The common case is that the whole warp is there,
// and that all rows are defined and in the variable that the instruction touched last.

constexpr unsigned kMostMovedCores = 4;

bool findNamedRows(machine::Warp& warp, const machine::Op& op, LaneMask lanes, unsigned cores,
                   machine::Footprint& footprint) {
  return lanes == kAllLanes && machine::quickFootprint(warp, op, firstLanes(cores * numeric::kCoreLines), footprint) &&
         footprint.region->space == ir::Space::Shared;
}

template <bool Transposed>
const machine::Op* loadCores(machine::Warp& warp, const machine::Op& op, LaneMask lanes) {
  const std::span<const machine::Slot> slots = op.destinations();
  machine::Footprint footprint;
  if (!findNamedRows(warp, op, lanes, slots.size(), footprint) ||
      !piecesAreDefined(footprint.defined, std::span(footprint.offsets).first(slots.size() * numeric::kCoreLines)))
    return byWholeWarp<loadFragment<moveNamedRows>>(warp, op, lanes);
  machine::announce(warp, op, machine::unpackFlags<machine::Access>(op.flags), footprint);
  std::array<void*, kMostMovedCores> rows;
  if (!findDefinedRows(warp, slots, rows.data()))
    markRowsDefined(warp, slots);
  numeric::gatherCores(footprint.bytes, footprint.offsets.data(), Transposed, std::span(rows).first(slots.size()));
  return op.next();
}

template <bool Transposed>
const machine::Op* storeCores(machine::Warp& warp, const machine::Op& op, LaneMask lanes) {
  static constexpr std::array<std::uint32_t, numeric::kCoreLines> kPiecesInRow = {0, 16, 32, 48, 64, 80, 96, 112};
  const std::span<const machine::Slot> slots = op.sources().subspan(1);
  machine::Footprint footprint;
  std::array<void*, kMostMovedCores> rows;
  if (!findNamedRows(warp, op, lanes, slots.size(), footprint) || !findDefinedRows(warp, slots, rows.data()))
    return byWholeWarp<storeFragment<moveNamedRows>>(warp, op, lanes);
  std::array<std::uint8_t, std::size_t{kMostMovedCores} * numeric::kCoreBytes> pieces{};
  for (std::size_t i = 0; i < slots.size(); ++i) {
    void* core = &pieces[i * numeric::kCoreBytes];
    numeric::gatherCores(static_cast<const std::uint8_t*>(rows[i]), kPiecesInRow.data(), Transposed, {&core, 1});
  }
  const auto access = machine::unpackFlags<machine::Access>(op.flags);
  if (warp.observed)
    announceChunks(warp, op, access, footprint, pieces.data(), numeric::kCorePieceBytes);
  for (const unsigned lane : Lanes(footprint.lanes))
    std::memcpy(footprint.bytesOf(lane), &pieces[lane * numeric::kCorePieceBytes], numeric::kCorePieceBytes);
  machine::defineAll<numeric::kCorePieceBytes>(footprint);
  machine::announce(warp, op, access, footprint);
  return op.next();
}

template <machine::AccessKind Kind>
Semantics coreMove(const Instruction& instruction) {
  const bool transposed = instruction.has("trans");
  Semantics semantics;
  if constexpr (Kind == machine::AccessKind::Load) {
    semantics = fragmentMove<loadFragment<moveNamedRows>>(instruction);
    semantics.reference = std::exchange(semantics.handler, transposed ? loadCores<true> : loadCores<false>);
  } else {
    semantics = fragmentMove<storeFragment<moveNamedRows>>(instruction);
    semantics.reference = std::exchange(semantics.handler, transposed ? storeCores<true> : storeCores<false>);
  }
  semantics.flags = machine::packFlags(machine::Access{numeric::kCorePieceBytes, Kind, instruction.space()});
  return semantics;
}

void transposeInWarp(machine::Warp& warp, const machine::Party& party) {
  const auto& [to, from] = party.op->data<std::pair<Fragment, Fragment>>();
  Matrix& matrix = Workspace::of(warp).a;
  from.gather(party, party.op->sources(), matrix);
  to.scatter(party, party.op->destinations(), matrix);
}

Semantics fragmentTranspose(const Instruction& instruction) {
  const std::vector<MatrixOperand> operands = matrixOperandsOf(instruction);
  return {.handler = byWholeWarp<transposeInWarp>,
          .flow = Flow::Custom,
          .data = std::make_shared<std::pair<Fragment, Fragment>>(operands[0].layout, operands[1].layout)};
}

std::string checkByteRows(const Instruction& instruction) {
  const std::string problem = checkPackedFormats(instruction);
  return problem.empty() ? checkFragmentSizes(instruction) : problem;
}

constexpr Effects kLoadsRows = {ValueFlow::Loaded, {Role::Value, reads(Role::MatrixRow)}, Collective::Warp};
constexpr Effects kStoresRows = {.operands = {writes(Role::MatrixRow), Role::Sent}, .collective = Collective::Warp};
constexpr Effects kLoadsTile = kLoadsRows.with(1, reads(Role::MatrixTile)).with(2, Role::MatrixStride);
constexpr Effects kStoresTile = kStoresRows.with(0, writes(Role::MatrixTile)).with(2, Role::MatrixStride);
constexpr Effects kTransposes = {.collective = Collective::Warp};

constexpr Form byteLoadRow(std::string_view syntax, Gate gate = onlyOn(86, kBlackwellFamilies)) {
  return {syntax, "d:b32_{*}, [a]", gate, kLoadsRows, fragmentMove<loadFragment<moveNamedRows>>, checkByteRows};
}

constexpr Form tileLoadRow(std::string_view syntax, std::string_view operands, Gate gate) {
  return {syntax, operands, gate, kLoadsTile, tileLoad, checkFragmentSizes};
}

constexpr Form tileStoreRow(std::string_view syntax, std::string_view operands, Gate gate) {
  return {syntax, operands, gate, kStoresTile, fragmentMove<storeFragment<moveStridedTile>>, checkFragmentSizes};
}

#define PTXI_WMMA_MOVE " .sync .aligned ?global|shared|shared::cta@78/70 "

// clang-format off
constexpr Form kMatrixMoveForms[] = {
    {"ldmatrix .sync .aligned .m8n8 .x1|x2|x4 ?trans ?shared|shared::cta@78/75 .b16", "d:b32_{*}, [a]", since(65, 75), kLoadsRows,
     coreMove<machine::AccessKind::Load>, checkFragmentSizes},
    {"stmatrix .sync .aligned .m8n8 .x1|x2|x4 ?trans ?shared|shared::cta .b16", "[a], b:b32{*}", since(78, 90), kStoresRows,
     coreMove<machine::AccessKind::Store>, checkFragmentSizes},
    byteLoadRow("ldmatrix .sync .aligned .m16n16 .x1|x2 .trans ?shared|shared::cta .b8"),
    byteLoadRow("ldmatrix .sync .aligned .m16n16 .x1|x2 .trans ?shared|shared::cta .b8x16 .b6x16_p32|b4x16_p64"),
    byteLoadRow("ldmatrix .sync .aligned .m8n16 .x1|x2|x4 ?shared|shared::cta .b8x16 .b6x16_p32|b4x16_p64"),
    byteLoadRow("ldmatrix .sync .aligned .m8n16 .x1|x2|x4 ?shared|shared::cta .s8 .s4", onlyOn(94, ir::kSm90a | kBlackwellFamilies)),
    {"stmatrix .sync .aligned .m16n8 .x1|x2|x4 .trans ?shared|shared::cta .b8", "[a], b:b32{*}", onlyOn(86, kBlackwellFamilies), kStoresRows,
     fragmentMove<storeFragment<moveNamedRows>>, checkFragmentSizes},
    {"movmatrix .sync .aligned .m8n8 .trans .b16", "d:b32, a:b32=", since(78, 75), kTransposes, fragmentTranspose},

    tileLoadRow("wmma.load.a|b|c" PTXI_WMMA_MOVE ".row|col .m16n16k16|m32n8k16|m8n32k16 .f16", "d:f16x2_{*}, [a], s:u32?", since(63, 70)),
    tileLoadRow("wmma.load.a|b" PTXI_WMMA_MOVE ".row|col .m16n16k16|m32n8k16|m8n32k16 .bf16", "d:bf16x2_{*}, [a], s:u32?", since(70, 80)),
    tileLoadRow("wmma.load.a|b" PTXI_WMMA_MOVE ".row|col .m16n16k16|m32n8k16|m8n32k16 .s8|u8", "d:b32_{*}, [a], s:u32?", since(63, 72)),
    tileLoadRow("wmma.load.a|b" PTXI_WMMA_MOVE ".row|col .m16n16k8 .tf32", "d_{*}, [a], s:u32?", since(70, 80)),
    tileLoadRow("wmma.load.a|b|c" PTXI_WMMA_MOVE ".row|col .m8n8k4 .f64", "d_{*}, [a], s:u32?", since(70, 80)),
    tileLoadRow("wmma.load.a" PTXI_WMMA_MOVE ".row .m8n8k32 .s4|u4", "d:b32_{*}, [a], s:u32?", since(63, 75)),
    tileLoadRow("wmma.load.b" PTXI_WMMA_MOVE ".col .m8n8k32 .s4|u4", "d:b32_{*}, [a], s:u32?", since(63, 75)),
    tileLoadRow("wmma.load.a" PTXI_WMMA_MOVE ".row .m8n8k128 .b1", "d:b32_{*}, [a], s:u32?", since(63, 75)),
    tileLoadRow("wmma.load.b" PTXI_WMMA_MOVE ".col .m8n8k128 .b1", "d:b32_{*}, [a], s:u32?", since(63, 75)),
    tileLoadRow("wmma.load.c" PTXI_WMMA_MOVE ".row|col .m16n16k16|m32n8k16|m8n32k16|m16n16k8@70/80 .f32", "d_{*}, [a], s:u32?", since(63, 70)),
    tileLoadRow("wmma.load.c" PTXI_WMMA_MOVE ".row|col .m16n16k16|m32n8k16|m8n32k16|m8n8k32@63/75|m8n8k128@63/75 .s32",
                "d_{*}, [a], s:u32?", since(63, 72)),

    tileStoreRow("wmma.store.d" PTXI_WMMA_MOVE ".row|col .m16n16k16|m32n8k16|m8n32k16 .f16", "[a], b:f16x2{*}, s:u32?", since(63, 70)),
    tileStoreRow("wmma.store.d" PTXI_WMMA_MOVE ".row|col .m16n16k16|m32n8k16|m8n32k16|m16n16k8@70/80 .f32", "[a], b{*}, s:u32?", since(63, 70)),
    tileStoreRow("wmma.store.d" PTXI_WMMA_MOVE ".row|col .m16n16k16|m32n8k16|m8n32k16|m8n8k32@63/75|m8n8k128@63/75 .s32",
                 "[a], b{*}, s:u32?", since(63, 72)),
    tileStoreRow("wmma.store.d" PTXI_WMMA_MOVE ".row|col .m8n8k4 .f64", "[a], b{*}, s:u32?", since(70, 80)),
};
// clang-format on

#undef PTXI_WMMA_MOVE

} // namespace

std::span<const Form> matrixMoveForms() { return kMatrixMoveForms; }

} // namespace ptxi::isa

// wgmma: the four warps of a warpgroup each compute 16 rows of a product whose B, and maybe A, is in shared memory.
#include "isa/matrix/wgmma.h"

#include "isa/async/async_issue.h"
#include "isa/matrix/matrix_descriptor.h"
#include "isa/matrix/matrix_product.h"
#include "isa/sync/register_limit.h"
#include "isa/table/families.h"
#include "machine/warp/control.h"

#include <llvm/ADT/STLExtras.h>

namespace ptxi::isa {
namespace {

constexpr unsigned kWarpsInGroup = 4;
constexpr unsigned kRowsOfWarp = 16;

/// How A or B enters the product.
struct Factor {
  bool isB = false;
  bool negated = false;
  bool transposed = false;
  unsigned lines = 0; ///< The warp's rows of A, or the columns of B.
};

struct GroupProduct {
  Fragment sum;
  std::optional<Fragment> heldA; ///< If A is in registers.
  Factor a;
  Factor b;
  unsigned depth = 0;
  unsigned factorBits = 0;
  MatrixProduct product;
};

/// Where the piece numbered `index` lies in memory and in the matrix.
void placePiece(const GroupProduct& plan, const Factor& factor, const MatrixDescriptor& descriptor, unsigned firstLine,
                unsigned index, Chunks& chunks) {
  const unsigned perPiece = MatrixDescriptor::kPieceBytes * 8 / plan.factorBits;
  const unsigned line = factor.transposed ? index / plan.depth * perPiece : index / 2;
  const unsigned k = factor.transposed ? index % plan.depth : index % 2 * perPiece;
  const unsigned lineStep = factor.isB ? 1 : plan.depth;
  const unsigned depthStep = factor.isB ? factor.lines : 1;
  const unsigned lane = index % kWarpSize;
  chunks.lanes |= laneBit(lane);
  chunks.addresses[lane] = factor.transposed ? descriptor.acrossK((firstLine + line) / perPiece, k)
                                             : descriptor.alongK(firstLine + line, index % 2);
  chunks.indices[lane] = line * lineStep + k * depthStep;
  chunks.step = factor.transposed ? lineStep : depthStep;
}

void negateFactor(Matrix& matrix) {
  for (std::uint32_t& word : std::span(matrix.words(), matrix.size()))
    word ^= 1U << (matrix.elementBits() - 1);
}

/// One warp's share of a wgmma. Its registers of A are read at issue; shared memory and the accumulator only later.
class ProductInFlight final : public machine::Computation {
public:
  ProductInFlight(machine::Warp& warp, const machine::Party& party, const machine::AsyncTicket& ticket)
      : warp_(warp), party_(party), plan_(party.op->data<GroupProduct>()) {
    std::span<const machine::Slot> sources = party.op->sources().subspan(plan_.sum.registers());
    if (plan_.heldA)
      plan_.heldA->gather(party, sources, matrices_.a);
    else
      locate(plan_.a, sources[0], ticket, matrices_.a);
    sources = sources.subspan(plan_.heldA ? plan_.heldA->registers() : 1);
    locate(plan_.b, sources[0], ticket, matrices_.b);

    machine::requireDefined(warp, party, sources[1], "as the scale of an accumulator");
    accumulates_ = party.rows.read(sources[1], lowestLane(party.lanes)) != 0;
    // Reading a sum too early is one mistake, even if nothing was in its register before.
    if (!accumulates_)
      for (const machine::Slot& slot : party.op->destinations())
        machine::markDefined(*party.rows.frame, slot, party.lanes);
  }

  void fetch() override {
    for (const Part& part : std::exchange(unread_, {}))
      readChunksIn(part.footprint, warp_, *party_.op, kPieceAccess, part.chunks, *part.matrix);
  }

  void deliver() override {
    fetch();
    if (plan_.a.negated)
      negateFactor(matrices_.a);
    if (plan_.b.negated)
      negateFactor(matrices_.b);
    if (accumulates_)
      plan_.sum.gather(party_, party_.op->sources(), matrices_.sum);
    else
      matrices_.sum.reset(plan_.sum.size(), plan_.sum.elementBits());
    plan_.product.accumulate(warp_.grid->arch->tensorCore, matrices_);
    plan_.sum.scatter(party_, party_.op->destinations(), matrices_.sum);
    for (machine::Observer* observer : warp_.grid->stepObservers)
      observer->onResume(warp_, party_);
  }

private:
  static constexpr machine::Access kPieceAccess = {MatrixDescriptor::kPieceBytes, machine::AccessKind::Load,
                                                   ir::Space::Shared};

  struct Part {
    machine::Footprint footprint;
    Chunks chunks;
    Matrix* matrix;
  };

  void locate(const Factor& factor, const machine::Slot& slot, const machine::AsyncTicket& ticket, Matrix& matrix) {
    machine::requireDefined(warp_, party_, slot, "as a matrix descriptor");
    const auto descriptor = MatrixDescriptor::decode(party_.rows.read(slot, lowestLane(party_.lanes)));
    const unsigned firstLine = factor.isB ? 0 : warp_.index % kWarpsInGroup * kRowsOfWarp;
    matrix.reset(factor.lines * plan_.depth, plan_.factorBits);
    const unsigned pieces = 2 * factor.lines;
    for (unsigned first = 0; first < pieces; first += kWarpSize) {
      Chunks chunks;
      for (unsigned index = first; index < std::min(pieces, first + kWarpSize); ++index)
        placePiece(plan_, factor, descriptor, firstLine, index, chunks);
      const auto note = [&](const machine::Footprint& footprint) {
        unread_.push_back({footprint, chunks, &matrix});
        warp_.grid->notify(&machine::Observer::onAsyncAccess, warp_, *party_.op, kPieceAccess, footprint, ticket);
      };
      machine::forEachFootprint(warp_, *party_.op, kPieceAccess, chunks.addresses, chunks.lanes, note);
    }
  }

  machine::Warp& warp_;
  machine::Party party_;
  const GroupProduct& plan_;
  Workspace matrices_; ///< Its own, so they start as zeros.
  std::vector<Part> unread_;
  bool accumulates_ = false;
};

machine::GroupQueue& productsOf(machine::Warp& warp) {
  return machine::AsyncState::of(warp).groupsOf(warp, machine::AsyncQueue::Wgmma);
}

void multiplyInGroup(machine::Warp& warp, const machine::Party& party) {
  machine::GroupQueue& products = productsOf(warp);
  // The four warps count alike, so that they give one product one number.
  const machine::AsyncTicket ticket = {machine::AsyncQueue::Wgmma, products.lastNumber() + 1, machine::Proxy::Async};
  products.add({.warp = &warp,
                .op = party.op,
                .lanes = party.lanes,
                .ticket = ticket,
                .computation = std::make_unique<ProductInFlight>(warp, party, ticket)});
}

Semantics groupProduct(const Instruction& instruction) {
  const std::vector<MatrixOperand> held = matrixOperandsOf(instruction);
  const MatrixShape shape = shapeOf(instruction);
  const bool holdsA = held.size() > 1;
  const auto immediate = [&](std::size_t index) {
    return index < instruction.operands.size() ? static_cast<std::int32_t>(instruction.operands[index].value) : 0;
  };
  const ir::Type sum = instruction.type(0);
  GroupProduct plan = {Fragment(held[0].layout),
                       holdsA ? std::optional(Fragment(held[1].layout)) : std::nullopt,
                       {false, immediate(4) < 0, !holdsA && immediate(6) != 0, kRowsOfWarp},
                       {true, immediate(5) < 0, immediate(holdsA ? 6 : 7) != 0, shape.n},
                       shape.k,
                       ir::bitsOf(instruction.type(1)),
                       MatrixProduct(instruction, {kRowsOfWarp, shape.n, shape.k},
                                     {instruction.type(1), instruction.type(2), sum, sum})};
  return {.handler = byWholeWarp<multiplyInGroup>,
          .flow = Flow::Custom,
          .completesLater = true,
          .data = std::make_shared<GroupProduct>(std::move(plan))};
}

std::string checkGroupProduct(const Instruction& instruction) {
  for (std::size_t index = 4; index < std::min<std::size_t>(instruction.operands.size(), 6); ++index)
    if (const auto scale = static_cast<std::int32_t>(instruction.operands[index].value); scale != 1 && scale != -1)
      return "the scale of a factor is 1 or -1";
  return checkFragmentSizes(instruction);
}

/// The number of the last product that a wait covers, or 0.
std::uint32_t lastAwaited(machine::Warp& warp, const machine::Party& party) {
  const auto awaited = productsOf(warp).olderGroups(party.lanes, party.rows.read(party.op->src[0], 0));
  return awaited.empty() ? 0 : awaited.front().number;
}

auto warpgroupOf(const machine::Warp& warp) {
  std::vector<machine::Warp>& warps = warp.block->warps;
  const std::size_t first = warp.index - warp.index % kWarpsInGroup;
  return llvm::make_range(warps.begin() + first, warps.begin() + std::min(first + kWarpsInGroup, warps.size()));
}

/// One warp's wait tells that the whole warpgroup is done with shared memory, so the others must have got that far.
bool groupHasIssued(machine::Warp& warp, const machine::Party& party) {
  const std::uint32_t awaited = lastAwaited(warp, party);
  const auto warps = warpgroupOf(warp);
  // A snippet may show what one warp does.
  const bool whole = llvm::size(warps) == kWarpsInGroup || warp.grid->module().isSnippet;
  return awaited == 0 ||
         (whole && llvm::all_of(warps, [&](machine::Warp& each) { return productsOf(each).lastNumber() >= awaited; }));
}

void finishGroupProducts(machine::Warp& warp, const machine::Party& party) {
  const std::uint32_t awaited = lastAwaited(warp, party);
  for (machine::Warp& each : warpgroupOf(warp))
    productsOf(each).fetch({kAllLanes, awaited});
  machine::AsyncState::of(warp).waitForGroups(warp, party.lanes, machine::AsyncQueue::Wgmma,
                                              party.rows.read(party.op->src[0], 0));
}

constexpr machine::Condition kGroupHasIssued = {"all four warps of the warpgroup to issue the same wgmma.mma_async",
                                                groupHasIssued, finishGroupProducts};

Semantics waitForProducts(const Instruction& /*instruction*/) {
  return {.handler = [](machine::Warp& warp, const machine::Op& op,
                        LaneMask lanes) { return machine::waitUntil(warp, op, lanes, kGroupHasIssued); },
          .flow = Flow::Custom};
}

/// Registers are not reordered here, so all that is left is that the warp meets.
Semantics warpMeets(const Instruction& /*instruction*/) {
  const machine::Handler handler = [](machine::Warp& warp, const machine::Op& op, LaneMask lanes) {
    return machine::arriveAligned(warp, op, lanes, [](machine::Warp&, std::span<const machine::Party>) {});
  };
  return {.handler = handler, .flow = Flow::Custom};
}

/// Completes the products that write the op's sources, which come after the address if there is one.
const machine::Op* awaitAccumulators(machine::Warp& warp, const machine::Op& op, LaneMask lanes) {
  const bool addressed = !op.detail->offsets.empty();
  if (addressed && machine::spaceOf(warp.read(op.src[0], lowestLane(lanes)) + op.offset) != ir::Space::Local)
    return op.next();
  const auto isCopied = [&](const machine::Slot& sum) {
    return llvm::any_of(op.sources().subspan(addressed ? 1 : 0), [&](const auto& slot) { return slot.row == sum.row; });
  };
  machine::GroupQueue& products = productsOf(warp);
  products.complete({kAllLanes, products.newestWhere([&](const machine::Op& product) {
                       return llvm::any_of(product.destinations(), isCopied);
                     })});
  return op.next();
}

std::string checkRegisterCount(const Instruction& instruction) {
  return instruction.operands[0].value % 8 == 0 ? "" : "the number of registers must be a multiple of 8";
}

constexpr Effects kGroupMultiplies = {ValueFlow::MatrixProduct,
                                      {Role::Value, reads(Role::MatrixDescriptor), reads(Role::MatrixDescriptor)},
                                      Collective::Warpgroup,
                                      AsyncClass::GroupProduct,
                                      AsyncStep::Issue};

constexpr Effects ordersProducts(AsyncStep step) {
  return orders(AsyncClass::GroupProduct, step, Collective::Warpgroup);
}

constexpr Form groupRow(std::string_view syntax, std::string_view operands) {
  return {syntax, operands, onlyOn(80, ir::kSm90a), kGroupMultiplies, groupProduct, checkGroupProduct};
}

// clang-format off
#define PTXI_WGMMA_INTEGER(k)                                                                                          \
  "wgmma.mma_async .sync ?aligned .m64n8" k "|m64n16" k "|m64n24" k "|m64n32" k "|m64n48" k "|m64n64" k "|m64n80" k    \
  "|m64n96" k "|m64n112" k "|m64n128" k "|m64n144" k "|m64n160" k "|m64n176" k "|m64n192" k "|m64n208" k "|m64n224" k  \
  "|m64n240" k "|m64n256" k
#define PTXI_WGMMA(k)                                                                                                  \
  PTXI_WGMMA_INTEGER(k) "|m64n40" k "|m64n56" k "|m64n72" k "|m64n88" k "|m64n104" k "|m64n120" k "|m64n136" k         \
  "|m64n152" k "|m64n168" k "|m64n184" k "|m64n200" k "|m64n216" k "|m64n232" k "|m64n248" k
#define PTXI_SCALES "b:b64, !s:pred#0..1, i:s32#, j:s32#"

constexpr Form kWgmmaForms[] = {
    groupRow(PTXI_WGMMA("k16") " .f32 .f16 .f16", "+d{*}, a:b64, " PTXI_SCALES ", t:u32##0..1, u:u32##0..1"),
    groupRow(PTXI_WGMMA("k16") " .f32 .f16 .f16", "+d{*}, a:f16x2{*}, " PTXI_SCALES ", u:u32##0..1"),
    groupRow(PTXI_WGMMA("k16") " .f16 .f16 .f16", "+d:f16x2{*}, a:b64, " PTXI_SCALES ", t:u32##0..1, u:u32##0..1"),
    groupRow(PTXI_WGMMA("k16") " .f16 .f16 .f16", "+d:f16x2{*}, a:f16x2{*}, " PTXI_SCALES ", u:u32##0..1"),
    groupRow(PTXI_WGMMA("k16") " .f32 .bf16 .bf16", "+d{*}, a:b64, " PTXI_SCALES ", t:u32##0..1, u:u32##0..1"),
    groupRow(PTXI_WGMMA("k16") " .f32 .bf16 .bf16", "+d{*}, a:bf16x2{*}, " PTXI_SCALES ", u:u32##0..1"),
    groupRow(PTXI_WGMMA("k8") " .f32 .tf32 .tf32", "+d{*}, a:b64, " PTXI_SCALES),
    groupRow(PTXI_WGMMA("k8") " .f32 .tf32 .tf32", "+d{*}, a:tf32{*}, " PTXI_SCALES),
    groupRow(PTXI_WGMMA("k32") " .f32 .e4m3|e5m2 .e4m3|e5m2", "+d{*}, a:b64, " PTXI_SCALES),
    groupRow(PTXI_WGMMA("k32") " .f32 .e4m3|e5m2 .e4m3|e5m2", "+d{*}, a:b32{*}, " PTXI_SCALES),
    groupRow(PTXI_WGMMA("k32") " .f16 .e4m3|e5m2 .e4m3|e5m2", "+d:f16x2{*}, a:b64, " PTXI_SCALES),
    groupRow(PTXI_WGMMA("k32") " .f16 .e4m3|e5m2 .e4m3|e5m2", "+d:f16x2{*}, a:b32{*}, " PTXI_SCALES),
    groupRow(PTXI_WGMMA_INTEGER("k32") " ?satfinite .s32 .s8 .s8|u8@84/90a", "+d{*}, a:b64, b:b64, !s:pred#0..1"),
    groupRow(PTXI_WGMMA_INTEGER("k32") " ?satfinite .s32 .s8 .s8|u8@84/90a", "+d{*}, a:b32{*}, b:b64, !s:pred#0..1"),
    groupRow(PTXI_WGMMA_INTEGER("k32") " ?satfinite .s32 .u8 .u8|s8@84/90a", "+d{*}, a:b64, b:b64, !s:pred#0..1"),
    groupRow(PTXI_WGMMA_INTEGER("k32") " ?satfinite .s32 .u8 .u8|s8@84/90a", "+d{*}, a:b32{*}, b:b64, !s:pred#0..1"),
    groupRow(PTXI_WGMMA_INTEGER("k256") " .s32 .b1 .b1 .and .popc", "+d{*}, a:b64, b:b64, !s:pred#0..1"),
    groupRow(PTXI_WGMMA_INTEGER("k256") " .s32 .b1 .b1 .and .popc", "+d{*}, a:b32{*}, b:b64, !s:pred#0..1"),

    {"wgmma.fence .sync ?aligned", "", onlyOn(80, ir::kSm90a), ordersProducts(AsyncStep::Fence), warpMeets},
    {"wgmma.commit_group .sync ?aligned", "", onlyOn(80, ir::kSm90a), ordersProducts(AsyncStep::Commit),
     [](const Instruction&) { return commitGroup(machine::AsyncQueue::Wgmma); }},
    {"wgmma.wait_group .sync ?aligned", "n:u32##0..2147483647", onlyOn(80, ir::kSm90a), ordersProducts(AsyncStep::Wait), waitForProducts},
    {"setmaxnreg.inc|dec .sync .aligned .u32", "n##24..256", onlyOn(80, ir::kSm90a | kBlackwellFamilies), {.collective = Collective::Warpgroup},
     selectRegisterLimit, checkRegisterCount},
};
// clang-format on

#undef PTXI_WGMMA_INTEGER
#undef PTXI_WGMMA
#undef PTXI_SCALES

} // namespace

bool mayCopyRegisters(const Instruction& instruction) {
  const Effects& effects = *instruction.effects;
  const ir::Space space = instruction.space();
  const bool mayBePrivate = space == ir::Space::Local || space == ir::Space::Param || space == ir::Space::Generic;
  return effects.flow == ValueFlow::Moved || effects.isCall() || (effects.isPlainAccess() && mayBePrivate);
}

Semantics awaitingAccumulators() { return {.handler = awaitAccumulators, .flow = Flow::Custom}; }

std::span<const Form> wgmmaForms() { return kWgmmaForms; }

} // namespace ptxi::isa

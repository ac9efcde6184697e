// wgmma: the four warps of a warpgroup each compute 16 rows of a product whose B, and maybe A, is in shared memory.
#include "isa/matrix/wgmma.h"

#include "isa/async/async_issue.h"
#include "isa/matrix/matrix_descriptor.h"
#include "isa/matrix/matrix_product.h"
#include "isa/matrix/sparsity.h"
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
  unsigned depth = 0; ///< Of what is stored: a sparse A has half the depth of B.
};

struct GroupProduct {
  Fragment sum;
  std::optional<Fragment> heldA; ///< If A is in registers.
  Factor a;
  Factor b;
  unsigned factorBits = 0;
  MatrixProduct product;
  std::optional<Sparsity> sparsity;
  unsigned selector = 0;

  unsigned elementsInPiece() const { return MatrixDescriptor::kPieceBytes * 8 / factorBits; }
};

/// Where the piece numbered `index` lies in memory and in the matrix.
void placePiece(const GroupProduct& plan, const Factor& factor, const MatrixDescriptor& descriptor, unsigned firstLine,
                unsigned index, Chunks& chunks) {
  const unsigned perPiece = plan.elementsInPiece();
  const unsigned piecesInLine = factor.depth / perPiece;
  const unsigned line = factor.transposed ? index / factor.depth * perPiece : index / piecesInLine;
  const unsigned k = factor.transposed ? index % factor.depth : index % piecesInLine * perPiece;
  const unsigned lineStep = factor.isB ? 1 : factor.depth;
  const unsigned depthStep = factor.isB ? factor.lines : 1;
  const unsigned lane = index % kWarpSize;
  chunks.lanes |= laneBit(lane);
  chunks.addresses[lane] = factor.transposed ? descriptor.acrossK((firstLine + line) / perPiece, k)
                                             : descriptor.alongK(firstLine + line, index % piecesInLine);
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
    if (plan_.sparsity)
      plan_.sparsity->gather(party, sources[1], plan_.selector, codes_);

    const machine::Slot& scale = sources[plan_.sparsity ? 3 : 1];
    machine::requireDefined(warp, party, scale, "as the scale of an accumulator");
    accumulates_ = party.rows.read(scale, lowestLane(party.lanes)) != 0;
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
    if (plan_.sparsity) {
      plan_.sparsity->check(warp_, party_, codes_, matrices_.a);
      plan_.sparsity->select(codes_, matrices_);
    }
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
    matrix.reset(factor.lines * factor.depth, plan_.factorBits);
    const unsigned pieces = factor.lines * factor.depth / plan_.elementsInPiece();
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
  Matrix codes_;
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

} // namespace

std::span<const ir::Operand> factorOptionsOf(const Instruction& product) {
  return std::span(product.operands).subspan(isSparse(product) ? 6 : 4);
}

Semantics groupProduct(const Instruction& instruction) {
  const std::vector<MatrixOperand> held = matrixOperandsOf(instruction);
  const MatrixShape shape = shapeOf(instruction);
  const bool holdsA = held.size() > 1;
  const std::span<const ir::Operand> options = factorOptionsOf(instruction);
  const auto option = [&](std::size_t index) {
    return index < options.size() ? static_cast<std::int32_t>(options[index].value) : 0;
  };
  const unsigned bits = ir::bitsOf(instruction.type(1));
  const auto sparsity = isSparse(instruction) ? std::optional(sparsityOf(instruction, bits)) : std::nullopt;
  const MatrixShape part = sparsity ? sparsity->rowShape() : MatrixShape{kRowsOfWarp, shape.n, shape.k};
  const ir::Type sum = instruction.type(0);
  GroupProduct plan = {
      Fragment(held[0].layout),
      holdsA ? std::optional(Fragment(held[1].layout)) : std::nullopt,
      {false, option(0) < 0, !holdsA && option(2) != 0, kRowsOfWarp, part.k},
      {true, option(1) < 0, option(holdsA ? 2 : 3) != 0, shape.n, shape.k},
      bits,
      MatrixProduct(instruction, part, {instruction.type(1), instruction.type(2), sum, sum}, kRowsOfWarp / part.m),
      sparsity,
      sparsity ? sparsitySelectorOf(instruction) : 0};
  return {.handler = byWholeWarp<multiplyInGroup>,
          .flow = Flow::Custom,
          .completesLater = true,
          .data = std::make_shared<GroupProduct>(std::move(plan))};
}

Semantics waitForProducts(const Instruction& /*instruction*/) {
  return {.handler = [](machine::Warp& warp, const machine::Op& op,
                        LaneMask lanes) { return machine::waitUntil(warp, op, lanes, kGroupHasIssued); },
          .flow = Flow::Custom};
}

bool mayCopyRegisters(const Instruction& instruction) {
  const Effects& effects = *instruction.effects;
  const ir::Space space = instruction.space();
  const bool mayBePrivate = space == ir::Space::Local || space == ir::Space::Param || space == ir::Space::Generic;
  return effects.flow == ValueFlow::Moved || effects.isCall() || (effects.isPlainAccess() && mayBePrivate);
}

Semantics awaitingAccumulators() { return {.handler = awaitAccumulators, .flow = Flow::Custom}; }

} // namespace ptxi::isa

// wgmma: the four warps of a warpgroup each compute 16 rows of a product whose B, and maybe A, is in shared memory.
#include "isa/matrix/wgmma.h"

#include "isa/async/async_issue.h"
#include "isa/matrix/group_product.h"
#include "machine/warp/control.h"

#include <llvm/ADT/STLExtras.h>

namespace ptxi::isa {
namespace {

constexpr unsigned kWarpsInGroup = GroupProduct::kWarps;
constexpr unsigned kRowsOfWarp = GroupProduct::kRowsOfWarp;

machine::GroupQueue& productsOf(machine::Warp& warp) {
  return machine::AsyncState::of(warp).groupsOf(warp, machine::AsyncQueue::Wgmma);
}

template <bool Quickly>
void multiplyInGroup(machine::Warp& warp, const machine::Party& party) {
  machine::GroupQueue& products = productsOf(warp);
  // The four warps count alike, so that they give one product one number.
  const machine::AsyncTicket ticket = {machine::AsyncQueue::Wgmma, products.lastNumber() + 1, machine::Proxy::Async};
  std::unique_ptr<machine::Computation> product = startGroupProduct(warp, party, ticket, Quickly);
  products.add(warp, *party.op, party.lanes, ticket).computation = std::move(product);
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
  plan.packed = plan.product.packed();
  if (plan.packed)
    plan.packed->negated = plan.a.negated != plan.b.negated;
  return {.handler = byWholeWarp<multiplyInGroup<true>>,
          .reference = byWholeWarp<multiplyInGroup<false>>,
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

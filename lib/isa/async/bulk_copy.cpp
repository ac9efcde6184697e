// cp.async.bulk and cp.reduce.async.bulk: one lane moves a whole range through the async proxy.

#include "findings/rules/copies.h"
#include "isa/async/async_issue.h"
#include "isa/table/families.h"
#include "machine/report.h"
#include "machine/warp/definedness.h"
#include "support/text.h"

namespace ptxi::isa {
namespace {

constexpr std::uint32_t kBulkAlignment = 16;

struct BulkCopy {
  ir::Space to;
  ir::Space from;
  bool reduces;
  Reduction reduction;
  bool masked; ///< .cp_mask says which bytes of each 16 are copied.
};

std::uint32_t bulkSize(LaneOperands& operands) {
  const std::uint32_t size = operands.value("as the size of a copy");
  if (size % kBulkAlignment != 0)
    machine::fault(operands.warp, {findings::kCopyRules["bulk-size-misaligned"], operands.op, laneBit(operands.lane)},
                   [&](findings::Finding& finding) {
                     finding.message =
                         concat("a bulk copy of ", counted(size, "byte"), ", which is not a multiple of 16");
                   });
  return size;
}

void copyMaskedBytes(const LaneOperands& operands, machine::Place to, machine::Place from, std::uint32_t size,
                     machine::Transfer& transfer) {
  const machine::Slot& slot = operands.op.sources().back();
  machine::requireDefined(operands.warp, operands.op, laneBit(operands.lane), slot, "as a mask of bytes");
  const std::uint64_t mask = operands.warp.read(slot, operands.lane);
  for (std::uint32_t byte = 0; byte < size; ++byte)
    if ((mask >> byte % kBulkAlignment & 1) != 0)
      transfer.copy(operands.lane, to + byte, from + byte, 1);
}

/// st.bulk
void clearBulk(LaneOperands& operands) {
  machine::Warp& warp = operands.warp;
  const ir::Space space = operands.op.instruction().space();
  const machine::Address address = operands.address(space);
  const std::uint64_t size = operands.value("as the size of a store");
  if (space == ir::Space::Generic)
    machine::requireSpace(warp, operands.op, laneBit(operands.lane), address, ir::Space::Shared);
  if (size % sizeof(std::uint64_t) != 0)
    machine::fault(warp, {findings::kCopyRules["bulk-size-misaligned"], operands.op, laneBit(operands.lane)},
                   [&](findings::Finding& finding) {
                     finding.message =
                         concat("a bulk store of ", counted(size, "byte"), ", which is not a multiple of 8");
                   });
  const machine::Access access = {static_cast<std::uint32_t>(std::min(size, machine::kSharedOffsetMask)),
                                  machine::AccessKind::Store, space};
  const auto footprint =
      size == 0 ? std::nullopt
                : machine::footprintOf(warp, operands.op, access, address, operands.lane, sizeof(std::uint64_t));
  if (!footprint)
    return;
  machine::Transfer zeros;
  zeros.fill(operands.lane, machine::Place::of(*footprint, operands.lane), access.size);
  zeros.deliver(warp, operands.op, laneBit(operands.lane));
  machine::announce(warp, operands.op, access, *footprint);
}

Semantics bulkStore(const Instruction& /*instruction*/) {
  return {.handler = laneByLane<clearBulk>, .flow = Flow::Custom};
}

std::string checkBulkStore(const Instruction& instruction) {
  const ir::Operand& size = instruction.operands[1];
  return size.is(ir::Operand::Kind::Immediate) && size.value % 8 != 0 ? "the size of st.bulk is a multiple of 8" : "";
}

void copyBulk(LaneOperands& operands) {
  const auto copy = machine::unpackFlags<BulkCopy>(operands.op.flags);
  const machine::Address to = operands.address(copy.to);
  const machine::Address from = operands.address(copy.from);
  const std::uint32_t size = bulkSize(operands);
  const auto plan = [&](machine::Address destination) {
    machine::Transfer transfer;
    if (size == 0)
      return transfer;
    const machine::Place source = operands.locate(from, {size, machine::AccessKind::Load, copy.from}, kBulkAlignment);
    const machine::Place target =
        operands.locate(destination, {size, machine::AccessKind::Store, copy.to}, kBulkAlignment);
    if (source && target && copy.masked)
      copyMaskedBytes(operands, target, source, size, transfer);
    else if (source && target)
      transfer.copy(operands.lane, target, source, size);
    else if (target && !copy.reduces)
      transfer.fill(operands.lane, target, size);
    if (copy.reduces)
      reduceInto(transfer, copy.reduction);
    return transfer;
  };
  if (copy.to == ir::Space::Global)
    startInBulkGroup(operands, plan(to));
  else
    startDelivery(operands, {to, operands.address(copy.to), copy.to, size}, plan);
}

Semantics bulkCopy(const Instruction& instruction) {
  const BulkCopy copy = {instruction.space(0), instruction.space(1), instruction.has("reduce"),
                         reductionOf(instruction), instruction.has("cp_mask")};
  return {.handler = laneByLane<copyBulk>,
          .flags = machine::packFlags(copy),
          .flow = Flow::Custom,
          .ordersBlocks = copy.reduces && copy.to == ir::Space::Global};
}

std::string checkBulkSize(const ir::Operand& size) {
  if (size.is(ir::Operand::Kind::Immediate) && (size.value % kBulkAlignment != 0 || size.value >> 20 != 0))
    return "the size of a bulk copy is a multiple of 16 below 2^20";
  return {};
}

std::string checkBulkCopy(const Instruction& instruction) {
  const std::string problem = checkBulkSpaces(instruction);
  return problem.empty() ? checkBulkSize(instruction.operands[2]) : problem;
}

std::string checkBulkPrefetch(const Instruction& instruction) { return checkBulkSize(instruction.operands[1]); }

Semantics waitForBulkGroups(const Instruction& instruction) {
  return waitForGroups(instruction.has("read") ? machine::AsyncQueue::BulkRead : machine::AsyncQueue::BulkWrite);
}

const machine::Op* fenceAsyncProxy(machine::Warp& warp, const machine::Op& op, LaneMask lanes) {
  warp.grid->notify(&machine::Observer::onProxyFence, warp, op, lanes);
  return op.next();
}

Semantics asyncProxyFence(const Instruction& instruction) {
  const bool restricted = instruction.has("async::generic");
  return {.handler = fenceAsyncProxy,
          .flags = machine::packFlags(restricted ? ir::Space::Shared : instruction.space())};
}

constexpr Effects kBulkToGlobal = {.operands = {writes(Role::BulkData), reads(Role::BulkData), Role::ByteCount},
                                   .async = AsyncClass::Bulk,
                                   .step = AsyncStep::Issue};
constexpr Effects kBulkToShared = kBulkToGlobal.with(3, updates(Role::Mbarrier));
constexpr Effects kReducesInGlobal = kBulkToGlobal.with(0, updates(Role::BulkData));
constexpr Effects kReducesInPeer = kBulkToShared.with(0, updates(Role::BulkData));
constexpr Effects kPrefetchesBulk = {.operands = {Role::BulkData, Role::ByteCount}};
constexpr Effects kClearsBulk = {.operands = {writes(Role::BulkData), Role::ByteCount}};
constexpr Effects kFencesProxy = orders(AsyncClass::Bulk, AsyncStep::Fence);

constexpr Form bulkRow(std::string_view syntax, std::string_view operands, const Effects& effects) {
  return {syntax, operands, since(80, 90), effects, bulkCopy, checkBulkCopy};
}

#define PTXI_TO_SHARED " .mbarrier::complete_tx::bytes"
#define PTXI_REDUCE_TO_PEER "cp.reduce.async.bulk .shared::cluster .shared::cta" PTXI_TO_SHARED
#define PTXI_REDUCE_TO_GLOBAL "cp.reduce.async.bulk .global .shared::cta .bulk_group"
#define PTXI_WITH_AND_WITHOUT_HINT(syntax, operands, effects)                                                          \
  bulkRow(syntax, operands, effects), bulkRow(syntax " .L2::cache_hint", operands ", c:b64", effects)

// clang-format off
constexpr Form kBulkCopyForms[] = {
    PTXI_WITH_AND_WITHOUT_HINT("cp.async.bulk .shared::cluster|shared::cta@86/90 .global" PTXI_TO_SHARED, "[a], [b:1], n:u32, [m]", kBulkToShared),
    PTXI_WITH_AND_WITHOUT_HINT("cp.async.bulk .shared::cluster .global" PTXI_TO_SHARED " .multicast::cluster",
                               "[a], [b:1], n:u32, [m], r:b16", kBulkToShared.with(4, Role::BlockMask)),
    PTXI_WITH_AND_WITHOUT_HINT("cp.async.bulk .global .shared::cta .bulk_group", "[a], [b:1], n:u32", kBulkToGlobal),
    bulkRow("cp.async.bulk .global .shared::cta .bulk_group .cp_mask@86/100", "[a], [b:1], n:u32, mask:b16", kBulkToGlobal),
    bulkRow("cp.async.bulk .global .shared::cta .bulk_group .L2::cache_hint .cp_mask@86/100", "[a], [b:1], n:u32, c:b64, mask:b16", kBulkToGlobal),
    {"st.bulk ?weak ?shared::cta", "[a], n:u64#0..16777216, zero:u32##0..0", since(86, 100), kClearsBulk, bulkStore, checkBulkStore},
    {"st.bulk ?weak ?shared::cta", "[a], n:u32=, zero:u32##0..0", since(90, 100), kClearsBulk, bulkStore},
    bulkRow("cp.async.bulk .shared::cluster .shared::cta" PTXI_TO_SHARED, "[a], [b:1], n:u32, [m]", kBulkToShared),

    bulkRow(PTXI_REDUCE_TO_PEER " .add .u32|s32|u64", "[a], [b:1], n:u32, [m]", kReducesInPeer),
    bulkRow(PTXI_REDUCE_TO_PEER " .min|max .u32|s32", "[a], [b:1], n:u32, [m]", kReducesInPeer),
    bulkRow(PTXI_REDUCE_TO_PEER " .inc|dec .u32", "[a], [b:1], n:u32, [m]", kReducesInPeer),
    bulkRow(PTXI_REDUCE_TO_PEER " .and|or|xor .b32", "[a], [b:1], n:u32, [m]", kReducesInPeer),
    PTXI_WITH_AND_WITHOUT_HINT(PTXI_REDUCE_TO_GLOBAL " .add .u32|s32|u64|f32|f64", "[a], [b:1], n:u32", kReducesInGlobal),
    PTXI_WITH_AND_WITHOUT_HINT(PTXI_REDUCE_TO_GLOBAL " .add .noftz .f16|bf16", "[a], [b:1], n:u32", kReducesInGlobal),
    PTXI_WITH_AND_WITHOUT_HINT(PTXI_REDUCE_TO_GLOBAL " .min|max .u32|s32|u64|s64|f16|bf16", "[a], [b:1], n:u32", kReducesInGlobal),
    PTXI_WITH_AND_WITHOUT_HINT(PTXI_REDUCE_TO_GLOBAL " .inc|dec .u32", "[a], [b:1], n:u32", kReducesInGlobal),
    PTXI_WITH_AND_WITHOUT_HINT(PTXI_REDUCE_TO_GLOBAL " .and|or|xor .b32|b64", "[a], [b:1], n:u32", kReducesInGlobal),

    {"cp.async.bulk.prefetch .L2 .global", "[a], n:u32", since(80, 90), kPrefetchesBulk, withoutEffect, checkBulkPrefetch},
    {"cp.async.bulk.prefetch .L2 .global .L2::cache_hint", "[a], n:u32, c:b64", since(80, 90), kPrefetchesBulk, withoutEffect, checkBulkPrefetch},
    {"cp.async.bulk.commit_group", "", since(80, 90), orders(AsyncClass::Bulk, AsyncStep::Commit),
     [](const Instruction&) { return commitGroup(machine::AsyncQueue::BulkWrite); }},
    {"cp.async.bulk.wait_group ?read", "n:u32#", since(80, 90), orders(AsyncClass::Bulk, AsyncStep::Wait), waitForBulkGroups},

    {"fence.proxy .async ?global|shared::cta|shared::cluster", "", since(80, 90), kFencesProxy, asyncProxyFence},
    {"fence.proxy .async::generic .release .sync_restrict::shared::cta .cluster ?global|shared::cta|shared::cluster", "",
     since(86, 90), kFencesProxy, asyncProxyFence},
    {"fence.proxy .async::generic .acquire .sync_restrict::shared::cluster .cluster ?global|shared::cta|shared::cluster", "",
     since(86, 90), kFencesProxy, asyncProxyFence},
    {"fence.proxy .alias", "", since(75, 70), kNoData, withoutEffect},
    {"membar.proxy .alias", "", since(75, 60), kNoData, withoutEffect},
};
// clang-format on

#undef PTXI_TO_SHARED
#undef PTXI_REDUCE_TO_PEER
#undef PTXI_REDUCE_TO_GLOBAL
#undef PTXI_WITH_AND_WITHOUT_HINT

} // namespace

std::span<const Form> bulkCopyForms() { return kBulkCopyForms; }

} // namespace ptxi::isa

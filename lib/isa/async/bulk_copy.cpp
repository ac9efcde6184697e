// cp.async.bulk and cp.reduce.async.bulk: one lane moves a whole range through the async proxy.

#include "findings/rules/copies.h"
#include "isa/async/async_issue.h"
#include "isa/table/families.h"
#include "machine/report.h"
#include "support/text.h"

namespace ptxi::isa {
namespace {

constexpr std::uint32_t kBulkAlignment = 16;

struct BulkCopy {
  ir::Space to;
  ir::Space from;
  bool reduces;
  Reduction reduction;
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
    if (source && target)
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
                         reductionOf(instruction)};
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

Semantics asyncProxyFence(const Instruction& /*instruction*/) { return {.handler = fenceAsyncProxy}; }

constexpr Effects kBulkToGlobal = {.operands = {writes(Role::BulkData), reads(Role::BulkData), Role::ByteCount},
                                   .async = AsyncClass::Bulk,
                                   .step = AsyncStep::Issue};
constexpr Effects kBulkToShared = kBulkToGlobal.with(3, updates(Role::Mbarrier));
constexpr Effects kReducesInGlobal = kBulkToGlobal.with(0, updates(Role::BulkData));
constexpr Effects kReducesInPeer = kBulkToShared.with(0, updates(Role::BulkData));
constexpr Effects kPrefetchesBulk = {.operands = {Role::BulkData, Role::ByteCount}};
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

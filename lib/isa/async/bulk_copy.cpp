// cp.async.bulk, cp.reduce.async.bulk and their multimem forms: one lane moves a whole range through the async proxy.

#include "findings/rules/copies.h"
#include "isa/async/async_issue.h"
#include "isa/memory/replicas.h"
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

machine::Transfer planBulkCopy(const LaneOperands& operands, machine::Address to, machine::Address from,
                               std::uint32_t size) {
  const auto copy = machine::unpackFlags<BulkCopy>(operands.op.flags);
  machine::Transfer transfer;
  if (size == 0)
    return transfer;
  const machine::Place source = operands.locate(from, {size, machine::AccessKind::Load, copy.from}, kBulkAlignment);
  const machine::Place target = operands.locate(to, {size, machine::AccessKind::Store, copy.to}, kBulkAlignment);
  if (source && target && copy.masked)
    copyMaskedBytes(operands, target, source, size, transfer);
  else if (source && target)
    transfer.copy(operands.lane, target, source, size);
  else if (target && !copy.reduces)
    transfer.fill(operands.lane, target, size);
  if (copy.reduces)
    reduceInto(transfer, copy.reduction);
  return transfer;
}

void copyBulk(LaneOperands& operands) {
  const auto copy = machine::unpackFlags<BulkCopy>(operands.op.flags);
  const machine::Address to = operands.address(copy.to);
  const machine::Address from = operands.address(copy.from);
  const std::uint32_t size = bulkSize(operands);
  const auto plan = [&](machine::Address destination) { return planBulkCopy(operands, destination, from, size); };
  if (copy.to == ir::Space::Global)
    startInBulkGroup(operands, plan(to));
  else
    startDelivery(operands, {to, operands.address(copy.to), copy.to, size}, plan);
}

void copyBulkToReplicas(LaneOperands& operands) {
  const machine::Address to = operands.address(ir::Space::Global);
  const machine::Address from = operands.address(ir::Space::Shared);
  const std::uint32_t size = bulkSize(operands);
  const ReplicaSet replicas = replicasFor(operands.warp, operands.op, operands.lane, to, size);
  for (unsigned replica = 0; replica < replicas.count; ++replica)
    startInBulkGroup(operands,
                     planBulkCopy(operands, machine::inFirstReplica(to) + replica * replicas.stride, from, size));
}

std::uint32_t ignoredBytes(LaneOperands& operands) {
  const std::uint32_t count = operands.value("as a count of bytes to ignore");
  if (count >= kBulkAlignment)
    machine::fault(operands.warp, {findings::kCopyRules["bulk-size-misaligned"], operands.op, laneBit(operands.lane)},
                   [&](findings::Finding& finding) {
                     finding.message = concat("a bulk copy ignores ", count, " bytes at one end, but 15 is the most");
                   });
  return count;
}

/// Under .ignore_oob the bytes at either end are not read, and their places in the destination become undefined.
void copyBulkWithoutEnds(LaneOperands& operands) {
  const machine::Address to = operands.address(ir::Space::Shared);
  const machine::Address from = operands.address(ir::Space::Global);
  const std::uint32_t size = bulkSize(operands);
  const std::uint32_t begin = std::min(size, ignoredBytes(operands));
  const std::uint32_t end = size - std::min(size - begin, ignoredBytes(operands));
  const auto locate = [&](machine::Address address, const machine::Access& access) {
    return access.size != 0 ? operands.locate(address, access, kBulkAlignment) : machine::Place();
  };
  const machine::Place source = locate(from, {end, machine::AccessKind::Load, ir::Space::Global});
  machine::Transfer transfer;
  if (const machine::Place target = locate(to, {size, machine::AccessKind::Store, ir::Space::Shared})) {
    const auto undefine = [&](std::uint32_t first, std::uint32_t last) {
      for (std::uint32_t byte = first; byte < last; ++byte)
        transfer.put(operands.lane, target + byte, 1, 0, 0xff);
    };
    undefine(0, begin);
    if (source && begin != end)
      transfer.copy(operands.lane, target + begin, source + begin, end - begin);
    undefine(end, size);
  }
  startDeliveryTo(operands, {to, operands.address(ir::Space::Shared), ir::Space::Shared, size}, std::move(transfer));
}

template <void (*Body)(LaneOperands&)>
Semantics bulkCopy(const Instruction& instruction) {
  const BulkCopy copy = {instruction.space(0), instruction.space(1), instruction.has("reduce"),
                         reductionOf(instruction), instruction.has("cp_mask")};
  return {.handler = laneByLane<Body>,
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
  if (instruction.has("relaxed") != (instruction.choice({"cta", "cluster", "gpu", "sys"}) < 4))
    return "a bulk reduction names both .relaxed and a scope, or neither";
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
  return {syntax, operands, since(80, 90), effects, bulkCopy<copyBulk>, checkBulkCopy};
}

constexpr Form bulkRowWithoutEnds(std::string_view syntax, std::string_view operands) {
  return {syntax,
          operands,
          since(92, 90),
          kBulkToGlobal.with(5, updates(Role::Mbarrier)),
          bulkCopy<copyBulkWithoutEnds>,
          checkBulkCopy};
}

constexpr Form bulkRowToReplicas(std::string_view syntax, std::string_view operands, ir::OperandUse target) {
  return {syntax, operands, since(91, 90), kBulkToGlobal.with(0, target), bulkCopy<copyBulkToReplicas>, checkBulkCopy};
}

#define PTXI_TO_SHARED " .mbarrier::complete_tx::bytes"
#define PTXI_COPY "cp.async.bulk ?weak@93/90"
#define PTXI_REDUCE_TO_PEER                                                                                            \
  "cp.reduce.async.bulk ?relaxed@93/90 ?cta|cluster .shared::cluster .shared::cta" PTXI_TO_SHARED
#define PTXI_REDUCE_TO_GLOBAL                                                                                          \
  "cp.reduce.async.bulk ?relaxed@93/90 ?cta|cluster|gpu|sys .global .shared::cta .bulk_group"
#define PTXI_WITH_AND_WITHOUT_HINT(syntax, operands, effects)                                                          \
  bulkRow(syntax, operands, effects), bulkRow(syntax " .L2::cache_hint", operands ", c:b64", effects)
#define PTXI_REDUCE_IN_GLOBAL(modifiers)                                                                               \
  PTXI_WITH_AND_WITHOUT_HINT(PTXI_REDUCE_TO_GLOBAL modifiers, "[a], [b:1], n:u32", kReducesInGlobal),                  \
      bulkRowToReplicas("multimem." PTXI_REDUCE_TO_GLOBAL modifiers, "[a], [b:1], n:u32", updates(Role::Replicated))

// clang-format off
constexpr Form kBulkCopyForms[] = {
    PTXI_WITH_AND_WITHOUT_HINT(PTXI_COPY " .shared::cluster|shared::cta@86/90 .global" PTXI_TO_SHARED, "[a], [b:1], n:u32, [m]", kBulkToShared),
    PTXI_WITH_AND_WITHOUT_HINT(PTXI_COPY " .shared::cluster .global" PTXI_TO_SHARED " .multicast::cluster|multicast::cluster::16b@94/90",
                               "[a], [b:1], n:u32, [m], r:b16", kBulkToShared.with(4, Role::BlockMask)),
    PTXI_WITH_AND_WITHOUT_HINT(PTXI_COPY " .global .shared::cta .bulk_group", "[a], [b:1], n:u32", kBulkToGlobal),
    bulkRow(PTXI_COPY " .global .shared::cta .bulk_group .cp_mask@86/100", "[a], [b:1], n:u32, mask:b16", kBulkToGlobal),
    bulkRow(PTXI_COPY " .global .shared::cta .bulk_group .L2::cache_hint .cp_mask@86/100", "[a], [b:1], n:u32, c:b64, mask:b16", kBulkToGlobal),
    bulkRowWithoutEnds(PTXI_COPY " .shared::cta .global" PTXI_TO_SHARED " .ignore_oob",
                       "[a], [b:1], n:u32, left:u32#0..15, right:u32#0..15, [m]"),
    bulkRowWithoutEnds(PTXI_COPY " .shared::cta .global" PTXI_TO_SHARED " .L2::cache_hint .ignore_oob",
                       "[a], [b:1], n:u32, left:u32#0..15, right:u32#0..15, [m], c:b64"),
    bulkRowToReplicas("multimem." PTXI_COPY " .global .shared::cta .bulk_group", "[a], [b:1], n:u32", writes(Role::Replicated)),
    bulkRowToReplicas("multimem." PTXI_COPY " .global .shared::cta .bulk_group .cp_mask@91/100", "[a], [b:1], n:u32, mask:b16",
                      writes(Role::Replicated)),
    {"st.bulk ?weak ?shared::cta", "[a], n:u64#0..16777216, zero:u32##0..0", since(86, 100), kClearsBulk, bulkStore, checkBulkStore},
    {"st.bulk ?weak ?shared::cta", "[a], n:u32=, zero:u32##0..0", since(90, 100), kClearsBulk, bulkStore},
    bulkRow(PTXI_COPY " .shared::cluster .shared::cta" PTXI_TO_SHARED, "[a], [b:1], n:u32, [m]", kBulkToShared),

    bulkRow(PTXI_REDUCE_TO_PEER " .add .u32|s32|u64", "[a], [b:1], n:u32, [m]", kReducesInPeer),
    bulkRow(PTXI_REDUCE_TO_PEER " .min|max .u32|s32", "[a], [b:1], n:u32, [m]", kReducesInPeer),
    bulkRow(PTXI_REDUCE_TO_PEER " .inc|dec .u32", "[a], [b:1], n:u32, [m]", kReducesInPeer),
    bulkRow(PTXI_REDUCE_TO_PEER " .and|or|xor .b32", "[a], [b:1], n:u32, [m]", kReducesInPeer),
    PTXI_REDUCE_IN_GLOBAL(" .add .u32|s32|u64|f32|f64"),
    PTXI_REDUCE_IN_GLOBAL(" .add .noftz .f16|bf16|f32@94/90"),
    PTXI_REDUCE_IN_GLOBAL(" .min|max .u32|s32|u64|s64|f16|bf16"),
    PTXI_REDUCE_IN_GLOBAL(" .inc|dec .u32"),
    PTXI_REDUCE_IN_GLOBAL(" .and|or|xor .b32|b64"),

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
    {"fence.proxy .async::generic .release .sync_restrict::shared::cluster::read .cluster", "", since(94, 90), kFencesProxy,
     asyncProxyFence},
    {"fence.proxy .alias", "", since(75, 70), kNoData, withoutEffect},
    {"fence.proxy .alias .acquire|release .sys", "", since(94, 90), kNoData, withoutEffect},
    {"membar.proxy .alias", "", since(75, 60), kNoData, withoutEffect},
};
// clang-format on

#undef PTXI_TO_SHARED
#undef PTXI_COPY
#undef PTXI_REDUCE_IN_GLOBAL
#undef PTXI_REDUCE_TO_PEER
#undef PTXI_REDUCE_TO_GLOBAL
#undef PTXI_WITH_AND_WITHOUT_HINT

} // namespace

std::span<const Form> bulkCopyForms() { return kBulkCopyForms; }

} // namespace ptxi::isa

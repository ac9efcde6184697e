// The blocks of a cluster: addresses in each other's shared memory, stores that signal, and their barrier.

#include "findings/rules/copies.h"
#include "isa/async/async_issue.h"
#include "isa/memory/memory_order.h"
#include "isa/table/families.h"
#include "isa/table/lanewise.h"
#include "machine/report.h"
#include "machine/sync/collective.h"
#include "machine/warp/control.h"
#include "machine/warp/definedness.h"
#include "support/setting.h"

namespace ptxi::isa {
namespace {

template <class T>
constexpr T mapToRank(T address, std::uint32_t rank) {
  return machine::inBlockOfRank(address, rank);
}

template <class T>
constexpr std::uint32_t rankOfAddress(T address) {
  return static_cast<std::uint32_t>(address) >> machine::kClusterRankShift;
}

Semantics mapAddress(const Instruction& instruction) {
  return instruction.type() == ir::Type::U32 ? scalar<mapToRank<std::uint32_t>>() : scalar<mapToRank<std::uint64_t>>();
}

Semantics rankOfBlock(const Instruction& instruction) {
  return instruction.type() == ir::Type::U32 ? scalar<rankOfAddress<std::uint32_t>>()
                                             : scalar<rankOfAddress<std::uint64_t>>();
}

struct SignallingStore {
  ir::Space space;
  std::uint8_t elements;
  bool reduces;
  Reduction reduction;
};

void requireClusterLaunch(const LaneOperands& operands) {
  const machine::Grid& grid = *operands.warp.grid;
  if (!grid.explicitCluster && !grid.module().isSnippet)
    machine::fault(operands.warp, {findings::kCopyRules["needs-cluster-launch"], operands.op, laneBit(operands.lane)},
                   [](findings::Finding& finding) {
                     finding.message = "this instruction faults unless the kernel is launched in clusters";
                     finding.notes = {machine::remark("give the kernel .reqnctapercluster", Setting::ClusterSize)};
                   });
}

void storeAndSignal(LaneOperands& operands) {
  const auto store = machine::unpackFlags<SignallingStore>(operands.op.flags);
  Warp& warp = operands.warp;
  requireClusterLaunch(operands);
  const unsigned elementBytes = ir::bytesOf(store.reduction.type);
  const machine::Access access = {store.elements * elementBytes, machine::AccessKind::Store, store.space};
  const machine::Address to = operands.address(store.space);
  if (store.space == ir::Space::Generic)
    machine::requireSpace(warp, operands.op, laneBit(operands.lane), to, ir::Space::Shared);
  const machine::Place place = operands.locate(to, access, access.size);
  machine::Transfer transfer;
  for (unsigned i = 0; i < store.elements; ++i) {
    const Slot& slot = operands.slot();
    if (place)
      transfer.put(operands.lane, place + i * elementBytes, elementBytes, warp.read(slot, operands.lane),
                   machine::undefinedIn(*warp.frame, slot, operands.lane, &operands.op).bits);
  }
  if (store.reduces)
    reduceInto(transfer, store.reduction);
  const Delivery delivery = {to, operands.address(store.space), store.space, access.size, machine::Proxy::Generic};
  startDelivery(operands, delivery, [&](machine::Address /*to*/) { return std::move(transfer); });
}

Semantics signallingStore(const Instruction& instruction) {
  SignallingStore store = {instruction.space(), static_cast<std::uint8_t>(instruction.vectorLength()),
                           instruction.opcode() == "red", reductionOf(instruction)};
  if (instruction.type() == ir::Type::B128) { // It comes as two slots.
    store.elements = 2;
    store.reduction.type = ir::Type::B64;
  }
  return {.handler = laneByLane<storeAndSignal>, .flags = machine::packFlags(store), .flow = Flow::Custom};
}

machine::ClusterBarrier& clusterBarrierOf(Warp& warp) { return machine::AsyncState::of(warp).clusterBarrier; }

void arriveInCluster(Warp& warp, std::span<const machine::Party> parties) {
  for (const machine::Party& party : parties)
    clusterBarrierOf(warp).arrive(warp, party, machine::unpackFlags<machine::Order>(party.op->flags));
}

Semantics clusterArrival(const Instruction& instruction) {
  const Handler together = [](Warp& warp, const Op& op, LaneMask lanes) {
    return machine::arriveAligned(warp, op, lanes, arriveInCluster);
  };
  const Handler apart = [](Warp& warp, const Op& op, LaneMask lanes) {
    const machine::Party party = {&op, warp, lanes};
    arriveInCluster(warp, {&party, 1});
    return op.next();
  };
  return {.handler = instruction.has("aligned") ? together : apart,
          .flags = machine::packFlags(orderOf(instruction, machine::Order::Release)),
          .flow = Flow::Custom};
}

constexpr machine::Condition kClusterHasArrived = {
    "every thread of the cluster, themselves included, to reach barrier.cluster.arrive",
    [](Warp& warp, const machine::Party& party) { return clusterBarrierOf(warp).hasReleased(warp, party.lanes); },
    [](Warp& warp, const machine::Party& party) { clusterBarrierOf(warp).leave(warp, party.lanes); }};

Semantics clusterWait(const Instruction& instruction) {
  const Handler together = [](Warp& warp, const Op& op, LaneMask lanes) {
    clusterBarrierOf(warp).requireAlignedWait(warp, op, lanes);
    return machine::waitUntil(warp, op, lanes, kClusterHasArrived);
  };
  const Handler apart = [](Warp& warp, const Op& op, LaneMask lanes) {
    return machine::waitUntil(warp, op, lanes, kClusterHasArrived);
  };
  return {.handler = instruction.has("aligned") ? together : apart, .flow = Flow::Custom};
}

Semantics restrictedFence(const Instruction& instruction) {
  using enum machine::FenceRestriction;
  const Handler handler = [](Warp& warp, const Op& op, LaneMask lanes) {
    warp.grid->notify(&machine::Observer::onRestrictedFence, warp, lanes,
                      machine::unpackFlags<machine::FenceRestriction>(op.flags));
    return op.next();
  };
  const auto ofSpace = instruction.has("acquire") ? AcquireShared : ReleaseOwnShared;
  return {.handler = handler,
          .flags = machine::packFlags(instruction.has("mbarrier_init") ? ReleaseMbarrierInits : ofSpace)};
}

std::string checkAsyncStore(const Instruction& instruction) {
  return instruction.has("cluster") && instruction.has("shared::cta") ? "the scope .cluster needs .shared::cluster"
                                                                      : "";
}

constexpr Effects kMapsToPeer = {
    .flow = ValueFlow::Converted, .operands = {Role::Value, Role::Carried, Role::BlockRank}, .opaque = true};
constexpr Effects kClusterMeets = {.collective = Collective::Cluster};

constexpr Effects signalling(ir::OperandUse target) {
  return {.operands = {target, Role::Sent, updates(Role::Mbarrier)},
          .async = AsyncClass::SignallingStore,
          .step = AsyncStep::Issue};
}

#define PTXI_ST_ASYNC "st.async ?weak|cluster ?shared::cluster|shared::cta .mbarrier::complete_tx::bytes "
#define PTXI_RED_ASYNC "red.async .relaxed .cluster ?shared::cluster .mbarrier::complete_tx::bytes "

// clang-format off
constexpr Form kClusterForms[] = {
    {"mapa ?shared::cluster .u32|u64", "d, a&, r:u32", since(78, 90), kMapsToPeer, mapAddress},
    {"getctarank ?shared::cluster .u32|u64", "d:u32, a&", since(78, 90), kCompares, rankOfBlock},
    {"barrier.cluster.arrive ?release@80/90|relaxed@80/90 ?aligned", "", since(78, 90), kClusterMeets, clusterArrival},
    {"barrier.cluster.wait ?acquire@80/90 ?aligned", "", since(78, 90), kClusterMeets, clusterWait},
    {"fence .mbarrier_init .release .cluster", "", since(80, 90), kNoData, restrictedFence},
    {"fence .release .sync_restrict::shared::cta .cluster", "", since(86, 90), kNoData, restrictedFence},
    {"fence .acquire .sync_restrict::shared::cluster .cluster", "", since(86, 90), kNoData, restrictedFence},

    {PTXI_ST_ASYNC "?v2|v4 .b32|u32|s32|f32", "[a], b{v}, [m]", since(81, 90), signalling(writes(Role::Data)),
     signallingStore, checkAsyncStore},
    {PTXI_ST_ASYNC "?v2 .b64|u64|s64|f64", "[a], b{v}, [m]", since(81, 90), signalling(writes(Role::Data)),
     signallingStore, checkAsyncStore},
    {PTXI_ST_ASYNC ".b128", "[a], b, [m]", since(92, 90), signalling(writes(Role::Data)), signallingStore, checkAsyncStore},
    {PTXI_RED_ASYNC ".add .u32|s32|u64|s64", "[a], b, [m]", since(81, 90), signalling(updates(Role::Data)), signallingStore},
    {PTXI_RED_ASYNC ".min|max .u32|s32", "[a], b, [m]", since(81, 90), signalling(updates(Role::Data)), signallingStore},
    {PTXI_RED_ASYNC ".inc|dec .u32", "[a], b, [m]", since(81, 90), signalling(updates(Role::Data)), signallingStore},
    {PTXI_RED_ASYNC ".and|or|xor .b32", "[a], b, [m]", since(81, 90), signalling(updates(Role::Data)), signallingStore},
};
// clang-format on

#undef PTXI_ST_ASYNC
#undef PTXI_RED_ASYNC

} // namespace

std::span<const Form> clusterForms() { return kClusterForms; }

} // namespace ptxi::isa

// clusterlaunchcontrol: a running cluster takes over the work of one that has not started, which then never does.

#include "isa/async/async_issue.h"
#include "isa/table/families.h"
#include "machine/warp/definedness.h"

namespace ptxi::isa {
namespace {

/// The response is opaque. Here it is the place of the cluster's first block, and then 1; or zeros.
using CancelResponse = std::array<std::uint32_t, 4>;

CancelResponse cancelCluster(const machine::Warp& warp) {
  const std::optional<std::uint64_t> index = warp.worker->cancelCluster();
  if (!index)
    return {};
  const ir::Dim3 cluster = warp.grid->clusterCount().positionOf(*index);
  const ir::Dim3 size = warp.grid->clusterSize;
  return {cluster.x * size.x, cluster.y * size.y, cluster.z * size.z, 1};
}

void tryToCancel(LaneOperands& operands) {
  const machine::Block& own = *operands.warp.block;
  const ir::Space space = operands.op.instruction().space();
  const machine::Address to = operands.address(space);
  const machine::Address barrier = operands.address(space);
  if (space == ir::Space::Generic)
    machine::requireSpace(operands.warp, operands.op, laneBit(operands.lane), to, ir::Space::Shared);
  const CancelResponse response = cancelCluster(operands.warp);
  for (const machine::Block& block : own.cluster->blocks) {
    if (&block != &own && operands.op.flags == 0)
      continue;
    const Delivery delivery = {machine::inBlockOfRank(to, block.rank), machine::inBlockOfRank(barrier, block.rank),
                               space == ir::Space::Generic ? space : ir::Space::SharedCluster, sizeof response};
    const machine::Place place =
        operands.locate(delivery.to, {delivery.bytes, machine::AccessKind::Store, delivery.space}, delivery.bytes);
    machine::Transfer transfer;
    for (std::size_t word = 0; place && word < response.size(); ++word)
      transfer.put(operands.lane, place + word * sizeof(std::uint32_t), sizeof(std::uint32_t), response[word], 0);
    startDeliveryTo(operands, delivery, std::move(transfer));
  }
}

Semantics cancellation(const Instruction& instruction) {
  return {.handler = laneByLane<tryToCancel>,
          .flags = instruction.has("multicast::cluster::all") ? 1U : 0U,
          .flow = Flow::Custom,
          .ordersBlocks = true};
}

/// The destinations get the response's words from the one in the op's flags on. A place is undefined after a failure.
void queryResponse(LaneOperands& operands) {
  machine::Warp& warp = operands.warp;
  const std::array halves = {operands.value("as a response"), operands.value("as a response")};
  const auto response = std::bit_cast<CancelResponse>(halves);
  const std::size_t first = operands.op.flags;
  const bool asksForPlace = first + 1 < response.size();
  for (std::size_t word = first; const machine::Slot& slot : operands.op.destinations()) {
    warp.write(slot, operands.lane, response[word]);
    machine::markDefined(*warp.frame, slot, laneBit(operands.lane));
    if (++word == response.size() ? asksForPlace : response.back() == 0)
      if (warp.tracksDefinedness)
        machine::setUndefined(*warp.frame, slot, operands.lane,
                              {~0U, {.kind = machine::Origin::Kind::Unspecified, .op = &operands.op}});
  }
}

Semantics cancellationQuery(const Instruction& instruction) {
  const unsigned word =
      instruction.choice({"get_first_ctaid::x", "get_first_ctaid::y", "get_first_ctaid::z", "is_canceled"});
  return {.handler = laneByLane<queryResponse>, .flags = word % 4, .flow = Flow::Custom};
}

constexpr Effects kCancels = {
    .operands = {writes(Role::BulkData), updates(Role::Mbarrier)}, .async = AsyncClass::Bulk, .step = AsyncStep::Issue};

// clang-format off
constexpr Form kLaunchControlForms[] = {
    {"clusterlaunchcontrol.try_cancel.async ?shared::cta .mbarrier::complete_tx::bytes ?multicast::cluster::all@86/100f+110f+120f .b128",
     "[a], [m]", since(86, 100), kCancels, cancellation},
    {"clusterlaunchcontrol.query_cancel .is_canceled .pred .b128", "p, r:1=", since(86, 100), kComputes, cancellationQuery},
    {"clusterlaunchcontrol.query_cancel .get_first_ctaid .v4 .b32 .b128", "d_{4}, r:1=", since(86, 100), kComputes, cancellationQuery},
    {"clusterlaunchcontrol.query_cancel .get_first_ctaid::x|get_first_ctaid::y|get_first_ctaid::z .b32 .b128", "d, r:1=", since(86, 100), kComputes, cancellationQuery},
};
// clang-format on

} // namespace

std::span<const Form> launchControlForms() { return kLaunchControlForms; }

} // namespace ptxi::isa

#include "isa/async/async_issue.h"

#include "findings/rules/copies.h"
#include "findings/rules/mbarriers.h"
#include "isa/memory/memory_order.h"
#include "machine/report.h"
#include "machine/warp/definedness.h"
#include "support/text.h"

namespace ptxi::isa {
namespace {

/// Tells the observers that one lane's work will touch a range of memory.
void announceRange(const LaneOperands& operands, machine::Place place, const machine::Access& access,
                   const machine::AsyncTicket& ticket) {
  if (const auto footprint = operands.footprintOf(place, access))
    operands.warp.grid->notify(&machine::Observer::onAsyncAccess, operands.warp, operands.op, access, *footprint,
                               ticket);
}

void announceReads(const LaneOperands& operands, const machine::Transfer& transfer, machine::AsyncTicket reading) {
  if (reading.queue == machine::AsyncQueue::BulkWrite)
    reading.queue = machine::AsyncQueue::BulkRead;
  transfer.forEachRange(
      false, [&](machine::Place place, std::uint32_t size) { announceRange(operands, place, {size}, reading); });
}

void announceTransfer(const LaneOperands& operands, const machine::AsyncWork& work) {
  announceReads(operands, work.transfer, work.ticket);
  work.transfer.forEachRange(true, [&](machine::Place place, std::uint32_t size) {
    machine::Access access = {size, machine::AccessKind::Store};
    if (work.transfer.reduces())
      access = {size, machine::AccessKind::Atomic, ir::Space::Generic, machine::Order::Relaxed,
                scopeOf(operands.op.instruction())};
    announceRange(operands, place, access, work.ticket);
  });
  if (work.barrier) {
    machine::AsyncTicket signalling = work.ticket;
    signalling.proxy = machine::Proxy::Generic;
    announceRange(operands, work.barrier, kMbarrierUpdate, signalling);
  }
}

void startWork(const LaneOperands& operands, machine::AsyncWork work) {
  work.warp = &operands.warp;
  work.op = &operands.op;
  work.lanes = laneBit(operands.lane);
  if (operands.warp.observed)
    announceTransfer(operands, work);
  machine::AsyncState::of(operands.warp).issue(std::move(work));
}

void requireRankInCluster(const machine::Actor& actor, unsigned rank) {
  const std::size_t blocks = actor.warp.block->cluster->blocks.size();
  if (rank >= blocks)
    machine::fault(actor.warp, {findings::kCopyRules["multicast-outside-cluster"], actor.op, actor.lanes},
                   [&](findings::Finding& finding) {
                     finding.message = concat("the mask names the block of rank ", rank, ", but the cluster has ",
                                              counted(blocks, "block"));
                   });
}

const machine::Op* commitGroupOfLanes(machine::Warp& warp, const machine::Op& op, LaneMask lanes) {
  machine::AsyncState::of(warp).groupsOf(warp, machine::unpackFlags<machine::AsyncQueue>(op.flags)).commit(lanes);
  return op.next();
}

const machine::Op* waitForGroupsOfLanes(machine::Warp& warp, const machine::Op& op, LaneMask lanes) {
  machine::AsyncState::of(warp).waitForGroups(warp, lanes, machine::unpackFlags<machine::AsyncQueue>(op.flags),
                                              warp.read(op.src[0], 0));
  return op.next();
}

} // namespace

machine::Address LaneOperands::address(ir::Space space) {
  const machine::Address address = value("as an address") + op.detail->offsets[addresses_++];
  return machine::hasShortAddresses(space) ? address % machine::kWindowSize : address;
}

std::uint64_t LaneOperands::value(std::string_view use) {
  const machine::Slot& source = slot();
  machine::requireDefined(warp, op, laneBit(lane), source, use);
  return warp.read(source, lane);
}

bool LaneOperands::repeatsEarlierLane() const {
  for (const unsigned earlier : Lanes(lanes_ & firstLanes(lane)))
    if (std::ranges::all_of(
            op.sources(), [&](const machine::Slot& each) { return warp.read(each, earlier) == warp.read(each, lane); }))
      return true;
  return false;
}

machine::Place LaneOperands::locate(machine::Address address, const machine::Access& access,
                                    std::uint32_t alignment) const {
  const auto footprint = machine::footprintOf(warp, op, access, address, lane, alignment);
  return footprint ? machine::Place::of(*footprint, lane) : machine::Place();
}

std::optional<machine::Footprint> LaneOperands::footprintOf(machine::Place place, const machine::Access& access) const {
  return machine::footprintOf(warp, op, access, place.region->base + place.offset, lane, 1);
}

machine::Place locateMbarrier(const machine::Actor& actor, machine::Address address, ir::Space space) {
  const unsigned lane = lowestLane(actor.lanes);
  if (space == ir::Space::Generic)
    machine::requireSpace(actor.warp, actor.op, actor.lanes, address, ir::Space::Shared);
  const machine::Access access = {sizeof(std::uint64_t), machine::AccessKind::Atomic, space};
  const machine::Place place = LaneOperands(actor.warp, actor.op, lane).locate(address, access, access.size);
  if (!place)
    throw machine::Halt();
  return place;
}

void startDeliveryTo(const LaneOperands& operands, const Delivery& delivery, machine::Transfer transfer) {
  const machine::Actor actor = {operands.warp, operands.op, laneBit(operands.lane)};
  machine::AsyncState& state = machine::AsyncState::of(operands.warp);
  const machine::Place barrier = locateMbarrier(actor, delivery.barrier, delivery.space);
  const machine::Mbarrier& counter = state.mbarriers.at(actor, barrier);
  if ((delivery.to ^ delivery.barrier) >> machine::kClusterRankShift > (delivery.pair ? 1U : 0U))
    machine::fault(actor.warp, {findings::kMbarrierRules["mbarrier-in-another-block"], actor.op, actor.lanes},
                   [&](findings::Finding& finding) {
                     finding.message = concat(counter.describe(), " is not in the block that receives the data");
                     finding.notes.push_back(machine::remark("pass both addresses through mapa, with the same rank"));
                   });
  machine::AsyncTicket ticket = state.newTicket(machine::AsyncQueue::Mbarrier, delivery.proxy);
  ticket.barrier = counter.name();
  startWork(operands, {.ticket = ticket, .transfer = std::move(transfer), .barrier = barrier, .bytes = delivery.bytes});
}

std::uint32_t readBlockMask(LaneOperands& operands) {
  const std::uint32_t ranks = operands.value("as a mask of blocks") & 0xffff;
  for (const unsigned rank : Lanes(ranks))
    requireRankInCluster({operands.warp, operands.op, laneBit(operands.lane)}, rank);
  return ranks;
}

void startArrival(const LaneOperands& operands, machine::Address barrier, machine::AsyncTicket ticket) {
  const machine::Actor actor = {operands.warp, operands.op, laneBit(operands.lane)};
  const machine::Place place = locateMbarrier(actor, barrier, ir::Space::SharedCluster);
  ticket.barrier = machine::AsyncState::of(operands.warp).mbarriers.at(actor, place).name();
  // Whoever sees the arrival also comes after what the thread has done, and seen, by now.
  actor.warp.grid->notify(&machine::Observer::onPhaseArrive, actor.warp, actor.lanes,
                          machine::PhaseEvent{ticket.barrier, machine::Order::Release});
  startWork(operands, {.ticket = ticket, .barrier = place});
}

void startInBulkGroup(const LaneOperands& operands, machine::Transfer transfer) {
  machine::AsyncState& state = machine::AsyncState::of(operands.warp);
  const machine::AsyncTicket ticket = state.newTicket(machine::AsyncQueue::BulkWrite, machine::Proxy::Async);
  // Stores of the same value do not race, so a repeat writes nothing. It still reads until its own lane has waited.
  if (!transfer.reduces() && operands.repeatsEarlierLane()) {
    if (operands.warp.observed)
      announceReads(operands, transfer, ticket);
    transfer = {};
  }
  startWork(operands, {.ticket = ticket, .transfer = std::move(transfer)});
}

void startDelivery(LaneOperands& operands, const Delivery& delivery,
                   llvm::function_ref<machine::Transfer(machine::Address)> plan) {
  if (operands.op.instruction().operandIn(Role::BlockMask) == nullptr)
    return startDeliveryTo(operands, delivery, plan(delivery.to));
  const unsigned parity = delivery.barrier >> machine::kClusterRankShift & 1;
  for (const unsigned rank : Lanes(readBlockMask(operands))) {
    Delivery one = delivery;
    one.to = machine::inBlockOfRank(delivery.to, rank);
    one.barrier = machine::inBlockOfRank(delivery.barrier, delivery.pair ? (rank & ~1U) | parity : rank);
    startDeliveryTo(operands, one, plan(one.to));
  }
}

void reduceInto(machine::Transfer& transfer, Reduction reduction, bool flushes) {
  // Bulk reductions pass a NaN of f64 on as atomics in global memory do, but flush an f32 only if asked to.
  const bool asInGlobalMemory = flushes || reduction.type == ir::Type::F64;
  transfer.reduceWith(ir::bytesOf(reduction.type), [=](std::uint64_t old, std::uint64_t value) {
    return reduce(reduction, old, value, asInGlobalMemory);
  });
}

Semantics commitGroup(machine::AsyncQueue queue) {
  return {.handler = commitGroupOfLanes, .flags = machine::packFlags(queue), .flow = Flow::Custom};
}

Semantics waitForGroups(machine::AsyncQueue queue) {
  return {.handler = waitForGroupsOfLanes, .flags = machine::packFlags(queue), .flow = Flow::Custom};
}

std::string checkBulkSpaces(const Instruction& instruction) {
  const bool toGlobal = instruction.space(0) == ir::Space::Global;
  const bool fromPeer = instruction.space(1) == ir::Space::SharedCluster;
  if (toGlobal != instruction.has("bulk_group") || fromPeer)
    return "the destination's state space comes first; a copy to global memory completes by .bulk_group, and one to "
           "shared memory at an mbarrier";
  return {};
}

} // namespace ptxi::isa

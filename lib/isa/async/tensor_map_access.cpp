// How kernels read tensor maps, change them, and fence the changes.
#include "isa/async/tensor_map_access.h"

#include "isa/memory/memory_order.h"
#include "isa/table/families.h"
#include "machine/report.h"
#include "machine/sync/collective.h"
#include "machine/warp/definedness.h"
#include "support/text.h"

namespace ptxi::isa {
namespace {

using machine::TensorMap;
using MapState = machine::AsyncState::MapState;

constexpr std::uint32_t kMapSize = sizeof(machine::TensorMapBytes);

struct MapReplacement {
  ir::Space space;
  machine::TensorMapField field;
};

/// Checks and announces an access to a whole map.
machine::Footprint touchMap(const LaneOperands& operands, machine::Address address, ir::Space space,
                            machine::AccessKind kind) {
  const machine::Access access = {kMapSize, kind, space};
  const auto footprint =
      machine::footprintOf(operands.warp, operands.op, access, address, operands.lane, TensorMap::kAlignment);
  if (!footprint)
    throw machine::Halt();
  if (footprint->laneStride != 0)
    refuseBox(operands, "the tensor map is in local memory; declare the kernel's parameter const __grid_constant__");
  machine::announce(operands.warp, operands.op, access, *footprint);
  if (kind == machine::AccessKind::Store)
    machine::noteWritten(operands.warp, *footprint->region);
  return *footprint;
}

void checkMapFenced(const LaneOperands& operands, machine::Address address) {
  machine::Warp& warp = operands.warp;
  const auto& unfenced = machine::AsyncState::of(warp).unfencedMaps;
  const auto found = unfenced.find(address);
  if (found == unfenced.end())
    return;
  machine::report(
      warp, {findings::kCopyRules["tensor-map-not-fenced"], operands.op, laneBit(operands.lane), found->second.second},
      [&](findings::Finding& finding) {
        const bool released = found->second.first == MapState::Released;
        finding.message = "the tensor map has been changed, and the copy may still see the old one";
        finding.notes = {machine::noteAt(*warp.grid, *found->second.second, "it was changed here"),
                         machine::remark(concat(released ? "" : "fence.proxy.tensormap::generic.release and then ",
                                                "fence.proxy.tensormap::generic.acquire must come between"))};
      });
}

void replaceInMap(LaneOperands& operands) {
  const auto [space, field] = machine::unpackFlags<MapReplacement>(operands.op.flags);
  const machine::Address address = operands.address(space);
  const unsigned dimension = operands.op.sources().size() > 2 ? operands.value("in a tensor map") : 0;
  const machine::Footprint footprint = touchMap(operands, address, space, machine::AccessKind::Store);
  machine::TensorMapBytes bytes;
  std::memcpy(bytes.data(), footprint.bytesOf(operands.lane), bytes.size());
  machine::replaceField(bytes, field, dimension, operands.value("in a tensor map"));
  std::memcpy(footprint.bytesOf(operands.lane), bytes.data(), bytes.size());
  if (footprint.region->space == ir::Space::Global)
    machine::AsyncState::of(operands.warp).unfencedMaps[footprint.address(operands.lane)] = {MapState::Changed,
                                                                                             &operands.op};
}

Semantics mapReplacement(const Instruction& instruction) {
  const unsigned field =
      instruction.choice({"global_address", "rank", "box_dim", "global_dim", "global_stride", "element_stride",
                          "elemtype", "interleave_layout", "swizzle_mode", "swizzle_atomicity"});
  return {.handler = laneByLane<replaceInMap>,
          .flags = machine::packFlags(MapReplacement{instruction.space(), static_cast<machine::TensorMapField>(field)}),
          .flow = Flow::Custom};
}

/// The warp copies together, so what any lane wrote before is in the copy, and every lane has it afterwards.
void publishMap(machine::Warp& warp, std::span<const machine::Party> parties) {
  const machine::Party& party = parties.front();
  LaneOperands operands(warp, *party.op, lowestLane(party.lanes));
  const machine::Address to = operands.address(ir::Space::Global);
  const machine::Address from = operands.address(ir::Space::Shared);
  warp.grid->notify(&machine::Observer::onWarpBarrier, warp, *party.op, party.lanes);
  const machine::Footprint source = touchMap(operands, from, ir::Space::Shared, machine::AccessKind::Load);
  const machine::Footprint target = touchMap(operands, to, ir::Space::Global, machine::AccessKind::Store);
  machine::Transfer transfer;
  transfer.copy(operands.lane, machine::Place::of(target, operands.lane), machine::Place::of(source, operands.lane),
                kMapSize);
  transfer.deliver(warp, *party.op, party.lanes);
  warp.grid->notify(&machine::Observer::onWarpBarrier, warp, *party.op, party.lanes);
  warp.grid->notify(&machine::Observer::onFence, warp, *party.op, party.lanes, machine::Order::Release,
                    scopeOf(party.op->instruction()));
  machine::AsyncState::of(warp).unfencedMaps[to] = {MapState::Released, party.op};
}

const machine::Op* publishMapByWarp(machine::Warp& warp, const machine::Op& op, LaneMask lanes) {
  return machine::arriveAligned(warp, op, lanes, publishMap);
}

void releaseMaps(LaneOperands& operands) {
  for (auto& [address, state] : machine::AsyncState::of(operands.warp).unfencedMaps)
    state.first = MapState::Released;
}

void acquireMap(LaneOperands& operands) {
  auto& unfenced = machine::AsyncState::of(operands.warp).unfencedMaps;
  const auto found = unfenced.find(operands.address(ir::Space::Generic));
  if (found != unfenced.end() && found->second.first == MapState::Released)
    unfenced.erase(found);
}

template <machine::Handler Handler>
Semantics mapFence(const Instruction& /*instruction*/) {
  return {.handler = Handler, .flow = Flow::Custom};
}

constexpr Form replacementRow(std::string_view syntax, std::string_view operands,
                              Gate gate = onlyOn(83, ir::kSm90a | kBlackwellFamilies)) {
  return {syntax, operands, gate, kNoData.with(0, updates(Role::TensorMap)), mapReplacement};
}

const machine::Op* refuseSwizzleOf96(machine::Warp& warp, const machine::Op& op, LaneMask /*lanes*/) {
  machine::giveUp(warp, op, "the swizzle of 96 bytes is outside the subset");
}

constexpr Effects kPublishesMap = {.operands = {writes(Role::TensorMap), reads(Role::TensorMap), Role::ByteCount},
                                   .collective = Collective::Warp};

#define PTXI_REPLACE "tensormap.replace .tile ?global|shared::cta .b1024 "

// clang-format off
constexpr Form kTensorMapForms[] = {
    replacementRow(PTXI_REPLACE ".global_address .b64", "[a], v"),
    replacementRow(PTXI_REPLACE ".rank .b32", "[a], v#0..4"),
    replacementRow(PTXI_REPLACE ".box_dim|global_dim|element_stride .b32", "[a], i:u32##0..4, v"),
    replacementRow(PTXI_REPLACE ".global_stride .b64", "[a], i:u32##0..4, v"),
    replacementRow(PTXI_REPLACE ".elemtype .b32", "[a], v##0..12"),
    replacementRow(PTXI_REPLACE ".elemtype .b32", "[a], v##13..15", onlyOn(87, kBlackwellFamilies)),
    replacementRow(PTXI_REPLACE ".interleave_layout .b32", "[a], v##0..2"),
    replacementRow(PTXI_REPLACE ".swizzle_mode .b32", "[a], v##0..3"),
    {PTXI_REPLACE ".swizzle_mode .b32", "[a], v##4..4", onlyOn(88, ir::kSm103a), kNoData.with(0, updates(Role::TensorMap)), mapFence<refuseSwizzleOf96>},
    replacementRow(PTXI_REPLACE ".swizzle_atomicity .b32", "[a], v##0..3", onlyOn(86, kBlackwellFamilies)),
    replacementRow(PTXI_REPLACE ".fill_mode .b32", "[a], v##0..1"),
    {"tensormap.cp_fenceproxy .global .shared::cta .tensormap::generic .release .cta|cluster|gpu|sys .sync .aligned",
     "[a], [b:1], n:u32##128..128", since(83, 90), kPublishesMap, mapFence<publishMapByWarp>},
    {"fence.proxy .tensormap::generic .release .cta|cluster|gpu|sys", "", since(83, 90), kNoData, mapFence<laneByLane<releaseMaps>>},
    {"fence.proxy .tensormap::generic .acquire .cta|cluster|gpu|sys", "[a], n:u32##128..128", since(83, 90), kNoData.with(0, Role::TensorMap),
     mapFence<laneByLane<acquireMap>>},
};
// clang-format on

#undef PTXI_REPLACE

} // namespace

void refuseBox(const LaneOperands& operands, const std::string& message, const findings::Rule& rule) {
  machine::fault(operands.warp, {rule, operands.op, laneBit(operands.lane)},
                 [&](findings::Finding& finding) { finding.message = message; });
}

TensorMap readMap(const LaneOperands& operands, machine::Address address) {
  const machine::Footprint footprint = touchMap(operands, address, ir::Space::Generic, machine::AccessKind::Load);
  if (footprint.region->space == ir::Space::Shared)
    refuseBox(operands, "the tensor map is in shared memory; it must be in param, const or global memory");
  // The second half holds no field.
  for (unsigned offset = 0; offset < kMapSize / 2; offset += sizeof(std::uint64_t))
    if (const machine::Undefined part =
            machine::undefinedAt(operands.warp, operands.op, footprint, operands.lane, offset, 8))
      machine::reportUse(operands.warp, operands.op, laneBit(operands.lane), part.origin, "as a tensor map");
  checkMapFenced(operands, address);
  machine::TensorMapBytes bytes;
  std::memcpy(bytes.data(), footprint.bytesOf(operands.lane), bytes.size());
  const TensorMap map = TensorMap::decode(bytes);
  if (map.address == 0)
    refuseBox(operands, concat(footprint.region->describe(), " holds no tensor map here; a launch file gives one as "
                                                             "{\"type\": \"tensor-map\", ...}"));
  if (const std::string problem = map.problem(); !problem.empty())
    refuseBox(operands, concat("the tensor map is invalid: ", problem));
  return map;
}

std::span<const Form> tensorMapForms() { return kTensorMapForms; }

} // namespace ptxi::isa

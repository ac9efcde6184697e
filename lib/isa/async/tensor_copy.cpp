// cp.async.bulk.tensor and its kin: one lane moves a box of a tensor that a tensor map describes.

#include "findings/rules/copies.h"
#include "isa/async/async_issue.h"
#include "isa/memory/memory_order.h"
#include "isa/table/families.h"
#include "machine/async/tensor_map.h"
#include "machine/report.h"
#include "machine/sync/collective.h"
#include "machine/warp/definedness.h"
#include "numeric/gpu_float.h"
#include "numeric/soft_float.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::isa {
namespace {

using machine::TensorMap;
using MapState = machine::AsyncState::MapState;

constexpr std::uint32_t kMapSize = sizeof(machine::TensorMapBytes);
constexpr std::uint32_t kBoxAlignment = 128;
constexpr std::uint32_t kSwizzledPiece = 16;

struct TensorCopy {
  ir::Space shared;
  std::uint8_t rank;
  bool reduces;
  Reduction::Operator operation;
  bool picksRows; ///< .tile::gather4 and .tile::scatter4
  bool pair;
};

struct MapReplacement {
  ir::Space space;
  machine::TensorMapField field;
};

constexpr unsigned kPickedRows = 4;

/// A tensor map with the coordinates of a box, or of several that follow each other in shared memory.
struct Box {
  TensorMap map;
  llvm::SmallVector<std::array<std::int32_t, TensorMap::kMaxRank>, kPickedRows> corners = {{}};

  std::uint64_t bytes() const { return map.boxBytes() * corners.size(); }
};

/// What a GPU answers with "illegal instruction".
[[noreturn]] void refuseBox(const LaneOperands& operands, const std::string& message,
                            const findings::Rule& rule = findings::kCopyRules["invalid-tensor-map"]) {
  machine::fault(operands.warp, {rule, operands.op, laneBit(operands.lane)},
                 [&](findings::Finding& finding) { finding.message = message; });
}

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

Box readBox(LaneOperands& operands, const TensorCopy& copy) {
  const unsigned rank = copy.rank;
  Box box = {readMap(operands, operands.address(ir::Space::Generic))};
  for (unsigned dimension = 0; dimension < rank; ++dimension)
    box.corners[0][dimension] = static_cast<std::int32_t>(operands.value("as a coordinate"));
  while (copy.picksRows && box.corners.size() < kPickedRows)
    box.corners.push_back({box.corners[0][0], static_cast<std::int32_t>(operands.value("as a coordinate"))});
  if (copy.picksRows && box.map.box[1] != 1)
    refuseBox(operands, concat("a copy of four chosen rows needs a box of one row, not ", box.map.box[1]));
  if (box.map.atom == machine::SwizzleAtom::Bytes32Flipped)
    machine::giveUp(operands.warp, operands.op, "a swizzle that flips 8 bytes is outside the subset");
  if (const std::int32_t step = box.map.unitElements(); box.corners[0][0] % step != 0)
    refuseBox(operands, concat("the box starts within a group of ", step, " elements"),
              findings::kCopyRules["box-misaligned"]);
  if (box.map.rank != rank)
    refuseBox(operands, concat("the copy has ", counted(rank, "coordinate"), ", but the tensor has ",
                               counted(box.map.rank, "dimension")));
  if (const std::int64_t offset = std::int64_t{box.corners[0][0]} / box.map.unitElements() * box.map.unitBytes();
      offset % 16 != 0)
    refuseBox(operands, concat("the box starts ", offset, " bytes into a row, which is not a multiple of 16"),
              findings::kCopyRules["box-misaligned"]);
  if (box.map.boxBytes() > operands.warp.grid->arch->maxSharedBytes)
    refuseBox(operands, concat("the box has ", box.map.boxBytes(), " bytes, more than shared memory"),
              findings::kCopyRules["box-out-of-range"]);
  return box;
}

/// The transfer between a box and the shared memory at `address`.
machine::Transfer planBox(const LaneOperands& operands, const Box& box, machine::Address address, ir::Space space,
                          bool isStore) {
  using machine::AccessKind;
  const TensorMap& map = box.map;
  const std::uint32_t rows = map.boxBytes() / (map.visitedAlong(0) * map.unitBytes());
  const auto extent = static_cast<std::uint32_t>(
      machine::alignUp(box.corners.size() * rows * map.rowPitch(), std::max(map.swizzle, 1U)));
  const machine::Place tile =
      operands.locate(address, {extent, isStore ? AccessKind::Load : AccessKind::Store, space}, kBoxAlignment);
  machine::Transfer transfer;
  if (!tile)
    return transfer;
  std::uint32_t start = address;
  const auto plan = [&](const machine::BoxRun& run) {
    const machine::Access access = {run.size, isStore ? AccessKind::Store : AccessKind::Load, ir::Space::Global};
    const machine::Place global = run.inside ? operands.locate(run.address, access, 1) : machine::Place();
    for (std::uint32_t done = 0, size = 0; done < run.size; done += size) {
      const std::uint32_t plain = start + run.offset + done;
      size = std::min(run.size - done, map.swizzle != 0 ? kSwizzledPiece - plain % kSwizzledPiece : run.size);
      const machine::Place shared = tile + (machine::swizzled(plain, map.swizzle, 0, map.atomBytes()) - address);
      if (global)
        transfer.copy(operands.lane, isStore ? global + done : shared, isStore ? shared : global + done, size);
      else if (!isStore)
        transfer.fill(operands.lane, shared, size, map.fillsWithNan ? numeric::kOutOfBoundsNan : 0);
    }
  };
  for (const auto& corner : box.corners) {
    machine::forEachBoxRun(map, corner, isStore, plan);
    start += rows * map.rowPitch();
  }
  return transfer;
}

std::uint64_t roundedToTf32(std::uint64_t /*old*/, std::uint64_t value) {
  return numeric::convert(numeric::kTf32, numeric::kF32, value) << numeric::kTf32Shift;
}

void loadBox(LaneOperands& operands) {
  const auto copy = machine::unpackFlags<TensorCopy>(operands.op.flags);
  const machine::Address to = operands.address(copy.shared);
  const Box box = readBox(operands, copy);
  const Delivery delivery = {to,
                             operands.address(copy.shared),
                             copy.shared,
                             static_cast<std::uint32_t>(box.bytes()),
                             machine::Proxy::Async,
                             copy.pair};
  startDelivery(operands, delivery, [&](machine::Address destination) {
    machine::Transfer transfer = planBox(operands, box, destination, copy.shared, false);
    if (box.map.element == machine::TensorElement::Tf32 || box.map.element == machine::TensorElement::Tf32Ftz)
      transfer.convertWith(sizeof(float), roundedToTf32);
    return transfer;
  });
}

bool tensorCanBeReduced(Reduction reduction) {
  using enum ir::Type;
  const auto among = [&](std::initializer_list<ir::Type> types) {
    return std::ranges::find(types, reduction.type) != types.end();
  };
  switch (reduction.op) {
  case Reduction::Operator::Add: return among({U32, S32, U64, F16, BF16, F32, F64});
  case Reduction::Operator::Min:
  case Reduction::Operator::Max: return among({U32, S32, U64, S64, F16, BF16});
  case Reduction::Operator::Increment:
  case Reduction::Operator::Decrement: return among({U32});
  default: return among({U32, S32, U64});
  }
}

void storeBox(LaneOperands& operands) {
  const auto copy = machine::unpackFlags<TensorCopy>(operands.op.flags);
  const Box box = readBox(operands, copy);
  if (box.map.unitPitch() != box.map.unitBytes())
    machine::giveUp(operands.warp, operands.op,
                    "a store to a tensor of padded 4- or 6-bit elements is outside the subset");
  for (const auto& corner : box.corners)
    if (const std::int32_t least = std::ranges::min(corner); least < 0)
      refuseBox(operands,
                concat("a box is stored at the coordinate ", least, "; only a load may start before the tensor"),
                findings::kCopyRules["box-out-of-range"]);
  machine::Transfer transfer = planBox(operands, box, operands.address(copy.shared), copy.shared, true);
  if (copy.reduces) {
    const machine::TensorElement element = box.map.element;
    const Reduction reduction = {copy.operation, machine::storageTypeOf(element)};
    if (!tensorCanBeReduced(reduction))
      refuseBox(operands, concat("this reduction does not exist for a tensor of ", ir::nameOf(reduction.type)));
    reduceInto(transfer, reduction,
               element == machine::TensorElement::F32Ftz || element == machine::TensorElement::Tf32Ftz);
  }
  startInBulkGroup(operands, std::move(transfer));
}

unsigned tensorRankOf(const Instruction& instruction) { return instruction.choice({"1d", "2d", "3d", "4d", "5d"}) + 1; }

bool picksRows(const Instruction& instruction) {
  return instruction.has("tile::gather4") || instruction.has("tile::scatter4");
}

Semantics tensorCopy(const Instruction& instruction) {
  const bool stores = instruction.has("bulk_group");
  const TensorCopy copy = {instruction.space(stores ? 1 : 0),
                           static_cast<std::uint8_t>(tensorRankOf(instruction)),
                           instruction.has("reduce"),
                           reductionOf(instruction).op,
                           picksRows(instruction),
                           instruction.has("cta_group::2")};
  return {.handler = stores ? laneByLane<storeBox> : laneByLane<loadBox>,
          .flags = machine::packFlags(copy),
          .flow = Flow::Custom,
          .ordersBlocks = copy.reduces};
}

std::string checkCoordinates(const Instruction& instruction) {
  const bool second = instruction.has("mbarrier::complete_tx::bytes");
  const std::size_t given = instruction.operands[second ? 1 : 0].elements.back().elements.size();
  if (const unsigned needed = picksRows(instruction) ? 1 + kPickedRows : tensorRankOf(instruction); given != needed)
    return concat("the box needs ", counted(needed, "coordinate"), ", not ", given);
  return instruction.has("prefetch") ? std::string() : checkBulkSpaces(instruction);
}

constexpr Effects kLoadsBox = {.operands = {writes(Role::BulkData), reads(Role::Tensor), updates(Role::Mbarrier)},
                               .async = AsyncClass::Bulk,
                               .step = AsyncStep::Issue};
constexpr Effects kStoresBox = {
    .operands = {writes(Role::Tensor), reads(Role::BulkData)}, .async = AsyncClass::Bulk, .step = AsyncStep::Issue};
constexpr Effects kPublishesMap = {.operands = {writes(Role::TensorMap), reads(Role::TensorMap), Role::ByteCount},
                                   .collective = Collective::Warp};

constexpr Form tensorRow(std::string_view syntax, std::string_view operands, const Effects& effects) {
  return {syntax, operands, since(80, 90), effects, tensorCopy, checkCoordinates};
}

constexpr Form tensorPrefetchRow(std::string_view syntax, std::string_view operands, const Effects& effects) {
  return {syntax, operands, since(80, 90), effects, withoutEffect, checkCoordinates};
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

#define PTXI_OF_TCGEN05 "@86/100f+110f"
#define PTXI_GROUP " ?cta_group::1" PTXI_OF_TCGEN05 "|cta_group::2" PTXI_OF_TCGEN05
#define PTXI_RANKS " .1d|2d|3d|4d|5d ?tile "
#define PTXI_WITH_AND_WITHOUT_HINT(row, syntax, operands, effects)                                                     \
  row(syntax, operands, effects), row(syntax " .L2::cache_hint", operands ", h:b64", effects)
#define PTXI_REPLACE "tensormap.replace .tile ?global|shared::cta .b1024 "

// clang-format off
constexpr Form kTensorCopyForms[] = {
    PTXI_WITH_AND_WITHOUT_HINT(tensorRow, "cp.async.bulk.tensor" PTXI_RANKS ".shared::cluster|shared::cta@86/90 .global "
                               ".mbarrier::complete_tx::bytes" PTXI_GROUP, "[a], [t:1, {c:s32}], [m]", kLoadsBox),
    PTXI_WITH_AND_WITHOUT_HINT(tensorRow, "cp.async.bulk.tensor" PTXI_RANKS ".shared::cluster .global "
                               ".mbarrier::complete_tx::bytes .multicast::cluster" PTXI_GROUP, "[a], [t:1, {c:s32}], [m], r:b16",
                               kLoadsBox.with(3, Role::BlockMask)),
    PTXI_WITH_AND_WITHOUT_HINT(tensorRow, "cp.async.bulk.tensor" PTXI_RANKS ".global .shared::cta .bulk_group",
                               "[t, {c:s32}], [a:1]", kStoresBox),
    PTXI_WITH_AND_WITHOUT_HINT(tensorRow, "cp.reduce.async.bulk.tensor" PTXI_RANKS ".global .shared::cta "
                               ".add|min|max|inc|dec|and|or|xor .bulk_group", "[t, {c:s32}], [a:1]",
                               kStoresBox.with(0, updates(Role::Tensor))),
    PTXI_WITH_AND_WITHOUT_HINT(tensorPrefetchRow, "cp.async.bulk.prefetch.tensor" PTXI_RANKS ".L2 .global", "[t, {c:s32}]",
                               kNoData.with(0, Role::Tensor)),

    PTXI_WITH_AND_WITHOUT_HINT(tensorRow, "cp.async.bulk.tensor .2d .tile::gather4@86/100 .shared::cluster" PTXI_OF_TCGEN05 "|shared::cta "
                               ".global .mbarrier::complete_tx::bytes" PTXI_GROUP, "[a], [t:1, {c:s32}], [m]", kLoadsBox),
    PTXI_WITH_AND_WITHOUT_HINT(tensorRow, "cp.async.bulk.tensor .2d .tile::gather4" PTXI_OF_TCGEN05 " .shared::cluster .global "
                               ".mbarrier::complete_tx::bytes .multicast::cluster" PTXI_GROUP, "[a], [t:1, {c:s32}], [m], r:b16",
                               kLoadsBox.with(3, Role::BlockMask)),
    PTXI_WITH_AND_WITHOUT_HINT(tensorRow, "cp.async.bulk.tensor .2d .tile::scatter4" PTXI_OF_TCGEN05 " .global .shared::cta .bulk_group",
                               "[t, {c:s32}], [a:1]", kStoresBox),
    PTXI_WITH_AND_WITHOUT_HINT(tensorRow, "cp.reduce.async.bulk.tensor .2d .tile::scatter4" PTXI_OF_TCGEN05 " .global .shared::cta "
                               ".add|min|max|inc|dec|and|or|xor .bulk_group", "[t, {c:s32}], [a:1]",
                               kStoresBox.with(0, updates(Role::Tensor))),
    PTXI_WITH_AND_WITHOUT_HINT(tensorPrefetchRow, "cp.async.bulk.prefetch.tensor .2d .tile::gather4" PTXI_OF_TCGEN05 " .L2 .global",
                               "[t, {c:s32}]", kNoData.with(0, Role::Tensor)),
};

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

#undef PTXI_OF_TCGEN05
#undef PTXI_GROUP
#undef PTXI_RANKS
#undef PTXI_WITH_AND_WITHOUT_HINT
#undef PTXI_REPLACE

} // namespace

std::span<const Form> tensorCopyForms() { return kTensorCopyForms; }
std::span<const Form> tensorMapForms() { return kTensorMapForms; }

} // namespace ptxi::isa

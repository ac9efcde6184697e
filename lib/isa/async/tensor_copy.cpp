// cp.async.bulk.tensor and its kin: one lane moves a box of a tensor that a tensor map describes.

#include "isa/async/tensor_map_access.h"
#include "isa/table/families.h"
#include "machine/report.h"
#include "numeric/gpu_float.h"
#include "numeric/soft_float.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::isa {
namespace {

using machine::TensorMap;

constexpr std::uint32_t kBoxAlignment = 128;
constexpr std::uint32_t kSwizzledPiece = 16;

struct TensorCopy {
  ir::Space shared;
  std::uint8_t rank;
  bool reduces;
  Reduction::Operator operation;
  bool picksRows; ///< .tile::gather4 and .tile::scatter4
  bool pair;
  bool im2col;
};

constexpr unsigned kPickedRows = 4;

/// A tensor map with the coordinates of a box, or of several that follow each other in shared memory.
struct Box {
  TensorMap map;
  llvm::SmallVector<std::array<std::int32_t, TensorMap::kMaxRank>, kPickedRows> corners = {{}};
  std::uint16_t offsets = 0; ///< In im2col mode.

  std::uint64_t bytes() const { return map.boxBytes() * corners.size(); }
};

/// The first pixel of a column must lie in the window, and the window of a store in the image.
void checkWindow(const LaneOperands& operands, const Box& box, bool isStore) {
  const TensorMap& map = box.map;
  for (unsigned axis = 0; axis < map.imageRank(); ++axis) {
    const unsigned dimension = map.firstImageDimension() + axis;
    const std::int32_t at = box.corners[0][dimension];
    const std::string window = concat("the window runs from ", map.im2col->lower[axis], " to ", map.windowEnd(axis),
                                      " along dimension ", dimension);
    if (at < map.im2col->lower[axis] || at > map.windowEnd(axis))
      refuseBox(operands, concat("the column starts at ", at, ", but ", window),
                findings::kCopyRules["box-out-of-range"]);
    if (isStore && (map.im2col->lower[axis] < 0 || map.im2col->upper[axis] > 0))
      refuseBox(operands, concat(window, "; that of a store must lie within the image"),
                findings::kCopyRules["box-out-of-range"]);
  }
}

Box readBox(LaneOperands& operands, const TensorCopy& copy) {
  const unsigned rank = copy.rank;
  Box box = {readMap(operands, operands.address(ir::Space::Generic))};
  for (unsigned dimension = 0; dimension < rank; ++dimension)
    box.corners[0][dimension] = static_cast<std::int32_t>(operands.value("as a coordinate"));
  while (copy.picksRows && box.corners.size() < kPickedRows)
    box.corners.push_back({box.corners[0][0], static_cast<std::int32_t>(operands.value("as a coordinate"))});
  if (copy.im2col != box.map.im2col.has_value())
    refuseBox(operands, copy.im2col ? "the copy is in im2col mode, but the tensor map is tiled"
                                    : "the copy is tiled, but the tensor map is in im2col mode");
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
  machine::Region* last = nullptr;
  const auto locate = [&](const machine::BoxRun& run) -> machine::Place {
    if (last != nullptr && run.address - last->base < last->size && last->base + last->size - run.address >= run.size)
      return {last, run.address - last->base};
    const machine::Access access = {run.size, isStore ? AccessKind::Store : AccessKind::Load, ir::Space::Global};
    const machine::Place place = operands.locate(run.address, access, 1);
    last = place.region;
    return place;
  };
  const auto plan = [&](const machine::BoxRun& run) {
    const machine::Place global = run.inside ? locate(run) : machine::Place();
    if (const std::uint32_t plain = start + run.offset; global && run.size == map.swizzle && plain % run.size == 0) {
      const machine::Place shared = tile + (plain - static_cast<std::uint32_t>(address));
      return transfer.copySwizzled(operands.lane, isStore ? global : shared, isStore ? shared : global, run.size,
                                   machine::swizzled(plain, map.swizzle, 0, map.atomBytes()) ^ plain);
    }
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
    machine::forEachBoxRun(map, corner, box.offsets, isStore, plan);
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
  Box box = readBox(operands, copy);
  const Delivery delivery = {to,
                             operands.address(copy.shared),
                             copy.shared,
                             static_cast<std::uint32_t>(box.bytes()),
                             machine::Proxy::Async,
                             copy.pair};
  if (copy.im2col) {
    checkWindow(operands, box, false);
    // ptxas packs two offsets as bytes, but adds three up, so that one which is too large spills into the next.
    const std::uint64_t kept = box.map.imageRank() == 2 ? 0xff : 0xffff;
    for (unsigned axis = 0; axis < box.map.imageRank(); ++axis)
      box.offsets += (operands.value("as an im2col offset") & kept) << axis * box.map.cornerBits();
  }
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
  if (copy.im2col)
    checkWindow(operands, box, true);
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
                           instruction.has("cta_group::2"),
                           instruction.has("im2col") || instruction.has("im2col_no_offs")};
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
  if (const std::size_t needed = tensorRankOf(instruction) - 2;
      instruction.has("im2col") && instruction.operands[second ? 3 : 1].elements.size() != needed)
    return concat("the column needs ", counted(needed, "offset"));
  return instruction.has("prefetch") ? std::string() : checkBulkSpaces(instruction);
}

constexpr Effects kLoadsBox = {.operands = {writes(Role::BulkData), reads(Role::Tensor), updates(Role::Mbarrier)},
                               .async = AsyncClass::Bulk,
                               .step = AsyncStep::Issue};
constexpr Effects kStoresBox = {
    .operands = {writes(Role::Tensor), reads(Role::BulkData)}, .async = AsyncClass::Bulk, .step = AsyncStep::Issue};

constexpr Form tensorRow(std::string_view syntax, std::string_view operands, const Effects& effects) {
  return {syntax, operands, since(80, 90), effects, tensorCopy, checkCoordinates};
}

constexpr Form tensorPrefetchRow(std::string_view syntax, std::string_view operands, const Effects& effects) {
  return {syntax, operands, since(80, 90), effects, withoutEffect, checkCoordinates};
}

#define PTXI_OF_TCGEN05 "@86/100f+110f"
#define PTXI_GROUP " ?cta_group::1" PTXI_OF_TCGEN05 "|cta_group::2" PTXI_OF_TCGEN05
#define PTXI_RANKS " .1d|2d|3d|4d|5d ?tile "
#define PTXI_WITH_AND_WITHOUT_HINT(row, syntax, operands, effects)                                                     \
  row(syntax, operands, effects), row(syntax " .L2::cache_hint", operands ", h:b64", effects)

// clang-format off
constexpr Form kTensorCopyForms[] = {
    PTXI_WITH_AND_WITHOUT_HINT(tensorRow, "cp.async.bulk.tensor" PTXI_RANKS ".shared::cluster|shared::cta@86/90 .global "
                               ".mbarrier::complete_tx::bytes" PTXI_GROUP, "[a], [t:1, {c:s32}], [m]", kLoadsBox),
    PTXI_WITH_AND_WITHOUT_HINT(tensorRow, "cp.async.bulk.tensor" PTXI_RANKS ".shared::cluster .global "
                               ".mbarrier::complete_tx::bytes .multicast::cluster|multicast::cluster::16b@94/90" PTXI_GROUP, "[a], [t:1, {c:s32}], [m], r:b16",
                               kLoadsBox.with(3, Role::BlockMask)),
    PTXI_WITH_AND_WITHOUT_HINT(tensorRow, "cp.async.bulk.tensor" PTXI_RANKS ".global .shared::cta .bulk_group",
                               "[t, {c:s32}], [a:1]", kStoresBox),
    PTXI_WITH_AND_WITHOUT_HINT(tensorRow, "cp.reduce.async.bulk.tensor" PTXI_RANKS ".global .shared::cta "
                               ".add|min|max|inc|dec|and|or|xor .bulk_group", "[t, {c:s32}], [a:1]",
                               kStoresBox.with(0, updates(Role::Tensor))),
    PTXI_WITH_AND_WITHOUT_HINT(tensorPrefetchRow, "cp.async.bulk.prefetch.tensor" PTXI_RANKS ".L2 .global", "[t, {c:s32}]",
                               kNoData.with(0, Role::Tensor)),

    PTXI_WITH_AND_WITHOUT_HINT(tensorRow, "cp.async.bulk.tensor .3d|4d|5d .im2col .shared::cluster|shared::cta@86/90 .global "
                               ".mbarrier::complete_tx::bytes" PTXI_GROUP, "[a], [t:1, {c:s32}], [m], o:b16{*}", kLoadsBox),
    PTXI_WITH_AND_WITHOUT_HINT(tensorRow, "cp.async.bulk.tensor .3d|4d|5d .im2col .shared::cluster .global "
                               ".mbarrier::complete_tx::bytes .multicast::cluster|multicast::cluster::16b@94/90" PTXI_GROUP,
                               "[a], [t:1, {c:s32}], [m], o:b16{*}, r:b16", kLoadsBox.with(4, Role::BlockMask)),
    PTXI_WITH_AND_WITHOUT_HINT(tensorRow, "cp.async.bulk.tensor .3d|4d|5d .im2col_no_offs .global .shared::cta .bulk_group",
                               "[t, {c:s32}], [a:1]", kStoresBox),
    PTXI_WITH_AND_WITHOUT_HINT(tensorRow, "cp.reduce.async.bulk.tensor .3d|4d|5d .im2col_no_offs .global .shared::cta "
                               ".add|min|max|inc|dec|and|or|xor .bulk_group", "[t, {c:s32}], [a:1]",
                               kStoresBox.with(0, updates(Role::Tensor))),
    PTXI_WITH_AND_WITHOUT_HINT(tensorPrefetchRow, "cp.async.bulk.prefetch.tensor .3d|4d|5d .im2col .L2 .global",
                               "[t, {c:s32}], o:b16{*}", kNoData.with(0, Role::Tensor)),

    PTXI_WITH_AND_WITHOUT_HINT(tensorRow, "cp.async.bulk.tensor .2d .tile::gather4@86/100 .shared::cluster" PTXI_OF_TCGEN05 "|shared::cta "
                               ".global .mbarrier::complete_tx::bytes" PTXI_GROUP, "[a], [t:1, {c:s32}], [m]", kLoadsBox),
    PTXI_WITH_AND_WITHOUT_HINT(tensorRow, "cp.async.bulk.tensor .2d .tile::gather4" PTXI_OF_TCGEN05 " .shared::cluster .global "
                               ".mbarrier::complete_tx::bytes .multicast::cluster|multicast::cluster::16b@94/90" PTXI_GROUP, "[a], [t:1, {c:s32}], [m], r:b16",
                               kLoadsBox.with(3, Role::BlockMask)),
    PTXI_WITH_AND_WITHOUT_HINT(tensorRow, "cp.async.bulk.tensor .2d .tile::scatter4" PTXI_OF_TCGEN05 " .global .shared::cta .bulk_group",
                               "[t, {c:s32}], [a:1]", kStoresBox),
    PTXI_WITH_AND_WITHOUT_HINT(tensorRow, "cp.reduce.async.bulk.tensor .2d .tile::scatter4" PTXI_OF_TCGEN05 " .global .shared::cta "
                               ".add|min|max|inc|dec|and|or|xor .bulk_group", "[t, {c:s32}], [a:1]",
                               kStoresBox.with(0, updates(Role::Tensor))),
    PTXI_WITH_AND_WITHOUT_HINT(tensorPrefetchRow, "cp.async.bulk.prefetch.tensor .2d .tile::gather4" PTXI_OF_TCGEN05 " .L2 .global",
                               "[t, {c:s32}]", kNoData.with(0, Role::Tensor)),
};
// clang-format on

#undef PTXI_OF_TCGEN05
#undef PTXI_GROUP
#undef PTXI_RANKS
#undef PTXI_WITH_AND_WITHOUT_HINT

} // namespace

std::span<const Form> tensorCopyForms() { return kTensorCopyForms; }

} // namespace ptxi::isa

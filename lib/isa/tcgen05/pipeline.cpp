// tcgen05.cp and tcgen05.shift, which share the tensor core's pipeline with the products, and tcgen05.commit, which
// tells an mbarrier when that has got so far.

#include "isa/matrix/narrow_elements.h"
#include "isa/table/families.h"
#include "isa/tcgen05/shared_matrix.h"
#include "machine/report.h"

namespace ptxi::isa {
namespace {

/// The shape of a tcgen05.cp, with the row of its source that each quarter's lanes begin with.
struct CopyShape {
  unsigned rows;
  unsigned bytes;
  unsigned lanes; ///< Of each quarter.
  std::array<unsigned, machine::kTensorQuarters> firstRows;
};

/// In the order of the modifiers in `copyToTensorMemory`.
constexpr CopyShape kCopyShapes[] = {
    {128, 32, 32, {0, 32, 64, 96}}, {128, 16, 32, {0, 32, 64, 96}}, {4, 32, 1, {0, 1, 2, 3}},
    {64, 16, 32, {0, 32, 0, 32}},   {64, 16, 32, {0, 0, 32, 32}},   {32, 16, 32, {0, 0, 0, 0}},
};

struct PipelineStep {
  bool pair;
  std::uint8_t shape;       ///< Indexes kCopyShapes.
  std::uint8_t elementBits; ///< In shared memory. Each element gets a byte of tensor memory.
};

class CopyInFlight final : public machine::Computation {
public:
  CopyInFlight(LaneOperands& operands, const machine::AsyncTicket& ticket)
      : warp_(operands.warp), op_(operands.op), step_(machine::unpackFlags<PipelineStep>(op_.flags)),
        shape_(kCopyShapes[step_.shape]), to_(readTensorAddress(operands)) {
    const machine::Actor actor = actorOf(operands);
    const std::uint64_t descriptor = operands.value("as a matrix descriptor");
    if (to_.lane + shape_.lanes > kWarpSize)
      faultAtLane(actor, to_.lane, shape_.lanes == 1 ? "a lane below 32" : "lane 0");
    for (machine::Block* block : blocksOfGroup(actor, step_.pair)) {
      TensorTile tile = {block, {}, to_.column, shape_.bytes / 4};
      tile.lanes.fill(firstLanes(shape_.lanes) << to_.lane);
      touchTile(actor, tile, TensorUse::CoreWrite);
      const SharedMatrix::Shape source = {shape_.rows, shape_.bytes, step_.elementBits, 16};
      sources_.emplace_back(block, SharedMatrix(operands, *block, descriptor, source, ticket));
    }
  }

  void fetch() override {}

  void deliver() override {
    Matrix bytes;
    for (const auto& [block, source] : sources_) {
      bytes.reset(std::size_t{shape_.rows} * shape_.bytes, step_.elementBits);
      source.read(warp_, op_, {0, shape_.bytes, 1}, bytes);
      for (unsigned quarter = 0; quarter < machine::kTensorQuarters; ++quarter)
        for (unsigned lane = 0; lane < shape_.lanes; ++lane)
          writeRow(TensorMemory::of(*block), quarter * kWarpSize + to_.lane + lane, bytes,
                   shape_.firstRows[quarter] + lane);
    }
  }

private:
  void writeRow(TensorMemory& memory, unsigned lane, const Matrix& bytes, unsigned row) const {
    const unsigned inset = step_.elementBits == 4 ? kE2m1Inset : 0;
    for (unsigned column = 0; column < shape_.bytes / 4; ++column) {
      std::uint32_t value = 0;
      machine::Undefined undefined;
      for (unsigned byte = 0; byte < 4; ++byte) {
        const unsigned index = row * shape_.bytes + column * 4 + byte;
        value |= bytes.get(index) << (8 * byte + inset);
        if (const machine::Undefined part = bytes.undefined(index))
          undefined = {undefined.bits | part.bits << (8 * byte + inset), part.origin};
      }
      memory.write({lane, to_.column + column}, value, undefined);
    }
  }

  machine::Warp& warp_;
  const machine::Op& op_;
  PipelineStep step_;
  const CopyShape& shape_;
  TensorAddress to_;
  std::vector<std::pair<machine::Block*, SharedMatrix>> sources_;
};

class ShiftInFlight final : public machine::Computation {
public:
  ShiftInFlight(LaneOperands& operands, const machine::AsyncTicket& /*ticket*/)
      : op_(operands.op), at_(readTensorAddress(operands)),
        blocks_(blocksOfGroup(actorOf(operands), machine::unpackFlags<PipelineStep>(op_.flags).pair)) {
    if (at_.lane % kWarpSize != 0)
      faultAtLane(actorOf(operands), at_.lane, "a multiple of 32");
    if (at_.lane != 0)
      machine::giveUp(operands.warp, op_,
                      "tcgen05.shift at a lane other than 0 is outside the subset: what it moves is not documented");
    for (machine::Block* block : blocks_)
      touchTile(actorOf(operands), {block, TensorTile::kEveryLane, at_.column, kShiftedColumns}, TensorUse::CoreWrite);
  }

  void fetch() override {}

  void deliver() override {
    for (machine::Block* block : blocks_)
      shiftLanes(TensorMemory::of(*block), at_.column, op_);
  }

private:
  const machine::Op& op_;
  TensorAddress at_;
  llvm::SmallVector<machine::Block*, 2> blocks_;
};

template <class Work>
void issueToPipeline(LaneOperands& operands) {
  startInPipeline(operands,
                  [&](const machine::AsyncTicket& ticket) { return std::make_unique<Work>(operands, ticket); });
}

Semantics copyToTensorMemory(const Instruction& instruction) {
  const unsigned shape = instruction.choice({"128x256b", "128x128b", "4x256b", "warpx2::02_13", "warpx2::01_23"});
  const PipelineStep step = {instruction.has("cta_group::2"), static_cast<std::uint8_t>(shape),
                             static_cast<std::uint8_t>(packedElementBits(instruction))};
  return {
      .handler = laneByLane<issueToPipeline<CopyInFlight>>, .flags = machine::packFlags(step), .flow = Flow::Custom};
}

Semantics shiftInTensorMemory(const Instruction& instruction) {
  return {.handler = laneByLane<issueToPipeline<ShiftInFlight>>,
          .flags = machine::packFlags(PipelineStep{instruction.has("cta_group::2"), 0, 0}),
          .flow = Flow::Custom};
}

/// ptxas keeps only the low half of a generic address, and Triton passes a shared one in its place.
void commitToMbarrier(LaneOperands& operands) {
  const machine::Address barrier = operands.address(ir::Space::SharedCluster);
  const auto ticket =
      machine::AsyncState::of(operands.warp).newTicket(machine::AsyncQueue::TensorCore, machine::Proxy::Generic);
  if (operands.op.sources().size() == 1)
    return startArrival(operands, barrier, ticket);
  for (const unsigned rank : Lanes(readBlockMask(operands)))
    startArrival(operands, machine::inBlockOfRank(barrier, rank), ticket);
}

Semantics commitPipeline(const Instruction& /*instruction*/) {
  return {.handler = laneByLane<commitToMbarrier>, .flow = Flow::Custom};
}

constexpr Effects kShiftsCells = orders(AsyncClass::TensorMemory, AsyncStep::Issue).with(0, Role::TensorAddress);
constexpr Effects kCommitsPipeline =
    orders(AsyncClass::TensorMemory, AsyncStep::Commit).with(0, updates(Role::Mbarrier));

constexpr Form tensorMemoryCopyRow(std::string_view syntax) {
  return {syntax,
          "[t:tensor], s:b64",
          kWithTensorMemory,
          kShiftsCells.with(1, reads(Role::MatrixDescriptor)),
          copyToTensorMemory,
          checkPackedFormats};
}

#define PTXI_CP(shape)                                                                                                 \
  tensorMemoryCopyRow("tcgen05.cp .cta_group::1|cta_group::2 " shape),                                                 \
      tensorMemoryCopyRow("tcgen05.cp .cta_group::1|cta_group::2 " shape " .b8x16 .b6x16_p32|b4x16_p64")
#define PTXI_COMMIT "tcgen05.commit .cta_group::1|cta_group::2 .mbarrier::arrive::one ?shared::cluster .b64"

// clang-format off
constexpr Form kPipelineForms[] = {
    PTXI_CP(".128x256b|128x128b|4x256b"),
    PTXI_CP(".64x128b .warpx2::02_13|warpx2::01_23"),
    PTXI_CP(".32x128b .warpx4"),
    {"tcgen05.shift .cta_group::1|cta_group::2 .down", "[t:tensor]", onlyOn(86, ir::kSm100a | ir::kSm103a | ir::kSm110a),
     kShiftsCells, shiftInTensorMemory},
    {PTXI_COMMIT, "[m:shared::cluster]", kWithTensorMemory, kCommitsPipeline, commitPipeline},
    {PTXI_COMMIT " .multicast::cluster|multicast::cluster::16b@94/90", "[m:shared::cluster], r:b16=", kWithTensorMemory,
     kCommitsPipeline.with(1, Role::BlockMask), commitPipeline},
};
// clang-format on

#undef PTXI_CP
#undef PTXI_COMMIT

} // namespace

std::span<const Form> tensorPipelineForms() { return kPipelineForms; }

} // namespace ptxi::isa

// multimem.ld_reduce, multimem.st and multimem.red: one access to the same place in every replica of a buffer.
#include "isa/alu/float_mode.h"
#include "isa/memory/memory_order.h"
#include "isa/memory/reduce_slots.h"
#include "isa/memory/replicas.h"
#include "isa/table/families.h"
#include "numeric/soft_float.h"

namespace ptxi::isa {
namespace {

struct MultimemAccess {
  machine::Access access;
  Reduction reduction;
  bool sumsInF32 = false;
};

/// One replica's share of an instruction.
struct Replica {
  unsigned number;
  LaneMask lanes; ///< Those whose buffers have it.
  machine::LaneAddresses addresses;
};

void forEachReplica(Warp& warp, const Op& op, LaneMask lanes, llvm::function_ref<void(const Replica&)> visit) {
  Replica replica = {0, lanes, addressesOf(warp, {&op, warp, lanes}, op.src[0], op.offset, ir::Space::Global)};
  std::array<ReplicaSet, kWarpSize> sets;
  for (const unsigned lane : Lanes(lanes)) {
    sets[lane] = replicasFor(warp, op, lane, replica.addresses[lane], op.data<MultimemAccess>().access.size);
    replica.addresses[lane] = machine::inFirstReplica(replica.addresses[lane]);
  }
  for (;; ++replica.number) {
    for (const unsigned lane : Lanes(replica.lanes))
      replica.lanes &= replica.number < sets[lane].count ? kAllLanes : ~laneBit(lane);
    if (replica.lanes == 0)
      return;
    visit(replica);
    for (const unsigned lane : Lanes(replica.lanes))
      replica.addresses[lane] += sets[lane].stride;
  }
}

/// One element of a result, which takes in one replica's value after another.
class ReplicaSum {
public:
  void add(const MultimemAccess& how, bool isFirst, std::uint64_t value, const machine::Undefined& undefined) {
    const numeric::Format format = formatOf(how.reduction.type);
    for (unsigned half = 0; half < (how.sumsInF32 ? 2 : 1); ++half) {
      const std::uint64_t term = how.sumsInF32 ? convert(numeric::kF32, format, elementOf(format, value, half)) : value;
      const Reduction reduction = how.sumsInF32 ? Reduction{how.reduction.op, ir::Type::F32} : how.reduction;
      parts_[half] = isFirst ? term : reduce(reduction, parts_[half], term);
    }
    if (undefined && !undefined_)
      undefined_ = {~std::uint64_t{0}, undefined.origin};
  }

  std::uint64_t value(const MultimemAccess& how) const {
    const numeric::Format format = formatOf(how.reduction.type);
    return how.sumsInF32 ? convert(format, numeric::kF32, parts_[0]) | convert(format, numeric::kF32, parts_[1]) << 16
                         : parts_[0];
  }
  const machine::Undefined& undefined() const { return undefined_; }

private:
  std::array<std::uint64_t, 2> parts_{};
  machine::Undefined undefined_;
};

const Op* loadAndReduce(Warp& warp, const Op& op, LaneMask lanes) {
  const auto& how = op.data<MultimemAccess>();
  const std::span<const Slot> results = op.destinations();
  const unsigned width = how.access.size / results.size();
  std::vector<ReplicaSum> sums(kWarpSize * results.size());
  forEachReplica(warp, op, lanes, [&](const Replica& replica) {
    forEachFootprint(warp, op, how.access, replica.addresses, replica.lanes, [&](const machine::Footprint& footprint) {
      for (const unsigned lane : Lanes(footprint.lanes))
        for (unsigned i = 0; i < results.size(); ++i) {
          std::uint64_t value = 0;
          std::memcpy(&value, footprint.bytesOf(lane) + i * width, width);
          sums[i * kWarpSize + lane].add(how, replica.number == 0, value,
                                         undefinedAt(warp, op, footprint, lane, i * width, width));
        }
      announce(warp, op, how.access, footprint);
    });
  });
  std::uint64_t seen = warp.read(op.src[0], lowestLane(lanes));
  for (unsigned i = 0; i < results.size(); ++i)
    for (const unsigned lane : Lanes(lanes)) {
      const ReplicaSum& sum = sums[i * kWarpSize + lane];
      warp.write(results[i], lane, sum.value(how));
      markDefined(*warp.frame, results[i], laneBit(lane));
      if (sum.undefined())
        setUndefined(*warp.frame, results[i], lane, sum.undefined());
      seen = seen * 31 + sum.value(how);
    }
  // A strong load may be how a loop waits for other threads.
  if (how.access.order != machine::Order::Weak)
    warp.notePoll(seen);
  return op.next();
}

const Op* storeToReplicas(Warp& warp, const Op& op, LaneMask lanes) {
  const machine::Access& access = op.data<MultimemAccess>().access;
  const std::span<const Slot> values = op.sources().subspan(1);
  forEachReplica(warp, op, lanes, [&](const Replica& replica) {
    storeSlots(warp, {&op, warp, replica.lanes}, access, replica.addresses, values, access.size / values.size());
  });
  return op.next();
}

const Op* reduceInReplicas(Warp& warp, const Op& op, LaneMask lanes) {
  const auto& how = op.data<MultimemAccess>();
  forEachReplica(warp, op, lanes, [&](const Replica& replica) {
    reduceSlots(warp, op, replica.lanes, how.access, replica.addresses, op.sources().subspan(1), how.reduction);
  });
  return op.next();
}

template <Handler Execute, machine::AccessKind Kind>
Semantics selectMultimem(const Instruction& instruction) {
  const machine::Order order =
      orderOf(instruction, Kind == machine::AccessKind::Atomic ? machine::Order::Relaxed : machine::Order::Weak);
  const machine::Access access = {ir::bytesOf(instruction.type()) * instruction.vectorLength(), Kind, ir::Space::Global,
                                  order, scopeOf(instruction, machine::Scope::System)};
  return {.handler = Execute,
          .flow = Flow::Custom,
          .ordersBlocks = order != machine::Order::Weak,
          .data = std::make_shared<MultimemAccess>(
              MultimemAccess{access, reductionOf(instruction), instruction.has("acc::f32")})};
}

std::string checkMultimem(const Instruction& instruction) {
  const unsigned bits = ir::bitsOf(instruction.type()) * instruction.vectorLength();
  if (bits < 32 || bits > 128)
    return "a multimem access has 32, 64 or 128 bits";
  const bool hasOrder = instruction.choice({"relaxed", "acquire", "release"}) < 3;
  const bool hasScope = instruction.choice({"cta", "cluster", "gpu", "sys"}) < 4;
  return hasOrder == hasScope ? "" : "a scope and .relaxed, .acquire or .release must come together";
}

constexpr Effects kStoresToReplicas = {.operands = {writes(Role::Replicated), Role::Sent}};
constexpr Effects kReducesInReplicas = {.operands = {updates(Role::Replicated), Role::Sent}};

constexpr Form multimemLoadRow(std::string_view syntax) {
  return {syntax,
          "d_{v}, [a]",
          since(81, 90),
          {ValueFlow::Loaded, {Role::Value, reads(Role::Replicated)}},
          selectMultimem<loadAndReduce, machine::AccessKind::Load>,
          checkMultimem};
}

constexpr Form multimemStoreRow(std::string_view syntax) {
  return {syntax,
          "[a], b{v}",
          since(81, 90),
          kStoresToReplicas,
          selectMultimem<storeToReplicas, machine::AccessKind::Store>,
          checkMultimem};
}

constexpr Form multimemReductionRow(std::string_view syntax) {
  return {syntax,
          "[a], b{v}",
          since(81, 90),
          kReducesInReplicas,
          selectMultimem<reduceInReplicas, machine::AccessKind::Atomic>,
          checkMultimem};
}

#define PTXI_SCOPE " ?cta|cluster|gpu|sys ?global "
#define PTXI_LOAD "multimem.ld_reduce ?weak|relaxed|acquire" PTXI_SCOPE
#define PTXI_STORE "multimem.st ?weak|relaxed|release" PTXI_SCOPE
#define PTXI_REDUCE "multimem.red ?relaxed|release" PTXI_SCOPE

constexpr Form kMultimemForms[] = {
    multimemLoadRow(PTXI_LOAD ".add .u32|s32|u64|f64"),
    multimemLoadRow(PTXI_LOAD ".min|max .u32|s32|u64|s64"),
    multimemLoadRow(PTXI_LOAD ".and|or|xor .b32|b64"),
    multimemLoadRow(PTXI_LOAD ".add ?v2|v4 .f32"),
    multimemLoadRow(PTXI_LOAD ".add ?acc::f32@82/90 ?v2|v4|v8 .f16|bf16|f16x2|bf16x2"),
    multimemLoadRow(PTXI_LOAD ".min|max ?v2|v4|v8 .f16|bf16|f16x2|bf16x2"),
    multimemStoreRow(PTXI_STORE ".b32|b64|u32|u64|s32|s64|f64"),
    multimemStoreRow(PTXI_STORE "?v2|v4|v8 .f16|bf16|f16x2|bf16x2|f32"),
    multimemReductionRow(PTXI_REDUCE ".add .u32|s32|u64|f64"),
    multimemReductionRow(PTXI_REDUCE ".min|max .u32|s32|u64|s64"),
    multimemReductionRow(PTXI_REDUCE ".and|or|xor .b32|b64"),
    multimemReductionRow(PTXI_REDUCE ".add ?v2|v4|v8 .f16|bf16|f16x2|bf16x2|f32"),
    multimemReductionRow(PTXI_REDUCE ".min|max .v2|v4|v8 .f16|bf16|f16x2|bf16x2"),
    // Nothing can wait for these, so they may as well be done at once.
    {"multimem.st.async .release .gpu|sys ?global .b8|b16|b32|b64|u8|u16|u32|u64|s8|s16|s32|s64|f32|f64", "[a], b",
     since(93, 100), kStoresToReplicas, selectMultimem<storeToReplicas, machine::AccessKind::Store>},
    {"multimem.red.async .release .gpu|sys ?global .add .u32|s32|u64", "[a], b", since(93, 100), kReducesInReplicas,
     selectMultimem<reduceInReplicas, machine::AccessKind::Atomic>},
};

#undef PTXI_SCOPE
#undef PTXI_LOAD
#undef PTXI_STORE
#undef PTXI_REDUCE

} // namespace

std::span<const Form> multimemForms() { return kMultimemForms; }

} // namespace ptxi::isa

// Block barriers and memory fences.
#include "isa/memory/memory_order.h"
#include "isa/table/families.h"
#include "isa/table/lanewise.h"
#include "machine/grid.h"
#include "machine/sync/barrier.h"

namespace ptxi::isa {
namespace {

bool hasThreadCount(const Instruction& instruction) {
  return !instruction.operands[instruction.has("red") ? 2 : 1].is(ir::Operand::Kind::Absent);
}

Handler refineBarrier(const Op& op, bool /*watched*/) {
  const auto mode = machine::unpackFlags<machine::BarrierMode>(op.flags);
  const bool plain = mode.action == machine::BarrierMode::Action::Sync && !mode.counted && isUniform(op.src[0]);
  return plain ? machine::syncWholeWarp : machine::arriveAtBarrier;
}

Semantics selectBarrier(const Instruction& instruction) {
  const machine::BarrierMode mode{
      .action = static_cast<machine::BarrierMode::Action>(instruction.choice({"sync", "arrive", "popc", "and", "or"})),
      .aligned = instruction.opcode() == "bar" || instruction.has("aligned"),
      .counted = hasThreadCount(instruction)};
  return {.handler = machine::arriveAtBarrier,
          .refine = refineBarrier,
          .flags = machine::packFlags(mode),
          .flow = Flow::Custom};
}

std::string checkBarrier(const Instruction& instruction) {
  const std::vector<std::string>& words = instruction.mnemonic->modifiers;
  const std::string_view action = words[instruction.has("cta") ? 1 : 0];
  if ((instruction.has("cta") && words[0] != "cta") ||
      (!instruction.has("sync") && action != "red" && action != "arrive"))
    return "the name comes first, as in bar.cta.red or barrier.arrive";
  const ir::Operand& count = instruction.operands[instruction.has("red") ? 2 : 1];
  if (!count.is(ir::Operand::Kind::Immediate))
    return "";
  if (count.value % kWarpSize != 0)
    return "a barrier's thread count must be a multiple of 32";
  return count.value == 0 && instruction.has("arrive") ? "an arrival needs a thread count other than 0" : "";
}

struct FenceMode {
  machine::Order order;
  machine::Scope scope;
};

/// Memory always holds the latest values, so a fence matters only to observers: the checkers, and weak memory.
const Op* fenceMemory(Warp& warp, const Op& op, LaneMask lanes) {
  const auto [order, scope] = machine::unpackFlags<FenceMode>(op.flags);
  warp.grid->notify(&machine::Observer::onFence, warp, op, lanes, order, scope);
  return op.next();
}

Semantics selectFence(const Instruction& instruction) {
  const auto unnamed =
      instruction.opcode() == "membar" ? machine::Order::SequentiallyConsistent : machine::Order::AcquireRelease;
  const FenceMode mode{orderOf(instruction, unnamed), scopeOf(instruction)};
  const bool totallyOrdered = mode.order == machine::Order::SequentiallyConsistent;
  return {.handler = fenceMemory,
          .flags = machine::packFlags(mode),
          .exposure = totallyOrdered ? machine::Exposure::Fence : machine::Exposure::None};
}

constexpr Effects kBlockMeets = {.operands = {Role::BarrierNumber, Role::BarrierThreads},
                                 .collective = Collective::Block};
constexpr Effects kBlockReduces = {.operands = {Role::Value, Role::BarrierNumber, Role::BarrierThreads},
                                   .collective = Collective::Block};

} // namespace

std::span<const Form> synchroniseForms() {
  constexpr std::string_view kSync = "id:u32#0..15, count:u32?";
  constexpr std::string_view kArrive = "id:u32#0..15, count:u32";
  constexpr std::string_view kReduce = "d, id:u32#0..15, count:u32?, !vote:pred";
  static constexpr Form kForms[] = {
      {"bar ?cta@78/10 .sync", kSync, kAlways, kBlockMeets, selectBarrier, checkBarrier},
      {"bar ?cta@78/20 .arrive", kArrive, since(20, 20), kBlockMeets, selectBarrier, checkBarrier},
      {"bar ?cta@78/20 .red .popc .u32", kReduce, since(20, 20), kBlockReduces, selectBarrier, checkBarrier},
      {"bar ?cta@78/20 .red .and|or .pred", kReduce, since(20, 20), kBlockReduces, selectBarrier, checkBarrier},
      {"barrier ?cta@78/30 .sync ?aligned", kSync, since(60, 30), kBlockMeets, selectBarrier, checkBarrier},
      {"barrier ?cta@78/30 .arrive ?aligned", kArrive, since(60, 30), kBlockMeets, selectBarrier, checkBarrier},
      {"barrier ?cta@78/30 .red .popc ?aligned .u32", kReduce, since(60, 30), kBlockReduces, selectBarrier,
       checkBarrier},
      {"barrier ?cta@78/30 .red .and|or ?aligned .pred", kReduce, since(60, 30), kBlockReduces, selectBarrier,
       checkBarrier},
      {"membar .cta|gl|sys@20/20", "", since(14, 10), kNoData, selectFence},
      {"fence ?sc|acq_rel|acquire|release .cta|cluster@78/90|gpu|sys", "", since(60, 70), kNoData, selectFence},
  };
  return kForms;
}

} // namespace ptxi::isa

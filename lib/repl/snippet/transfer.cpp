#include "repl/snippet/transfer.h"

#include "launch/data/buffer.h"
#include "machine/memory/tensor_memory.h"
#include "repl/display/display.h"
#include "repl/snippet/roles.h"
#include "repl/snippet/workspace.h"
#include "repl/state/history.h"
#include "support/text.h"

#include <llvm/ADT/Hashing.h>

#include <algorithm>
#include <utility>

namespace ptxi::repl {
namespace {

/// Copies `size` bytes of `contents` from `offset` on. `defined` may be null.
void copyInto(std::uint8_t* bytes, std::uint8_t* defined, const Contents& contents, std::uint64_t offset,
              std::uint64_t size) {
  if (offset + size > contents.bytes.size())
    return;
  contents.bytes.copyTo({bytes, size}, offset);
  if (defined != nullptr && contents.defined.empty())
    std::fill_n(defined, size, 0xff);
  else if (defined != nullptr)
    contents.defined.copyTo({defined, size}, offset);
}

bool isPeer(const machine::Warp& warp) { return warp.block->rank != 0; }

} // namespace

Transfer::Transfer(const State& state, const Fitted& fitted, const Seeds& seeds, const Transfer* usual)
    : state_(state), fitted_(fitted), seeds_(seeds), usual_(usual), warps_(warpsFor(state.threads)),
      executed_(fitted.function->body.size() * warps_), usesTensorMemory_(usesTensorMemory(*fitted.function)) {
  // Unsized arrays are all one allocation, which comes last.
  for (const ir::Variable& variable : fitted.module->variables)
    if (variable.space == ir::Space::Shared)
      sharedVariables_.push_back(&variable);
  std::stable_partition(sharedVariables_.begin(), sharedVariables_.end(),
                        [](const ir::Variable* variable) { return variable->size != 0; });
}

const machine::Slot& Transfer::slotOf(const machine::Routine& routine, std::uint32_t index) {
  return index == History::kCarry ? routine.carry : routine.registers[index];
}

void Transfer::onBlockBegin(machine::Block& block) {
  for (std::size_t i = 0; i < std::min(block.shared.size(), sharedVariables_.size()); ++i)
    if (const Buffer* buffer = fitted_.bufferOf(*sharedVariables_[i], state_))
      copyInto(block.shared[i].bytes, block.shared[i].defined, *buffer->contents, 0, block.shared[i].size);
}

void Transfer::onWarpBegin(machine::Warp& warp) {
  if (!std::exchange(hasBegun_, true) && usesTensorMemory_ && state_.tensorMemory)
    for (machine::Block& block : warp.block->cluster->blocks)
      state_.tensorMemory->giveTo(block, warp);
  if (isPeer(warp))
    return;
  const machine::Routine& routine = *warp.frame->routine;
  const auto prepare = [&](std::uint32_t index, ir::Type type) {
    const auto seed = seeds_.find(index);
    Value& value = values_.try_emplace(index, Value::ofType(type, state_.threads)).first->second;
    for (unsigned lane = 0; lane < kWarpSize && seed != seeds_.end(); ++lane) {
      value.threads[warp.firstThread() + lane] = seed->second.at(warp.firstThread() + lane);
      writeRegister(warp, warp, slotOf(routine, index), type, lane, seed->second.at(warp.firstThread() + lane));
    }
  };
  for (std::uint32_t index = 0; index < routine.registers.size(); ++index)
    prepare(index, routine.function->registers[index].type);
  if (routine.carry.row != 0)
    prepare(History::kCarry, ir::Type::Pred);

  machine::LaneBytes& locals = warp.frame->locals;
  for (const machine::LocalVariable& local : routine.locals)
    if (const Buffer* buffer = fitted_.bufferOf(fitted_.module->variables[local.variable], state_))
      for (const unsigned lane : Lanes(warp.present)) {
        const std::size_t at = local.storageOf(lane);
        copyInto(locals.bytes.data() + at, locals.defined.empty() ? nullptr : locals.defined.data() + at,
                 *buffer->contents, (warp.firstThread() + lane) * buffer->size, buffer->size);
      }
}

void Transfer::onStep(machine::Warp& warp, const machine::Step& step) {
  if (step.op.detail->function == fitted_.function && !isPeer(warp))
    executed_[(&step.op.instruction() - fitted_.function->body.data()) * warps_ + warp.index] |= step.executed;
}

void Transfer::onExit(machine::Warp& warp, LaneMask lanes) {
  if (isPeer(warp))
    return;
  machine::Frame* frame = warp.frame;
  while (frame->caller != nullptr)
    frame = frame->caller;
  const machine::Rows rows = warp.rowsOf(*frame);
  for (auto& [index, value] : values_)
    for (const unsigned lane : Lanes(lanes))
      value.threads[warp.firstThread() + lane] = readRegister(rows, slotOf(*frame->routine, index), value.type, lane);

  for (const machine::LocalVariable& local : frame->routine->locals) {
    const ir::Variable& variable = fitted_.module->variables[local.variable];
    if (variable.space != ir::Space::Local || variable.size == 0)
      continue;
    Memory& memory = memory_[&variable];
    memory.address = frame->localBase + local.region.base;
    memory.size = variable.size;
    memory.bytes.resize(state_.threads * variable.size);
    memory.defined.resize(frame->locals.defined.empty() ? 0 : memory.bytes.size());
    for (const unsigned lane : Lanes(lanes)) {
      const std::size_t to = (warp.firstThread() + lane) * variable.size;
      const std::size_t from = local.storageOf(lane);
      std::copy_n(frame->locals.bytes.data() + from, variable.size, &memory.bytes[to]);
      if (!memory.defined.empty())
        std::copy_n(frame->locals.defined.data() + from, variable.size, &memory.defined[to]);
    }
  }
}

void Transfer::onClusterEnd(machine::Cluster& cluster) {
  if (usesTensorMemory_) {
    for (const machine::Warp& warp : cluster.blocks[0].warps)
      machine::TensorMemory::of(cluster.blocks[0]).finishStores(warp);
    tensorMemory_ = std::make_shared<TensorCells>(TensorCells::takenFrom(cluster.blocks[0]));
  }
  const std::deque<machine::Region>& shared = cluster.blocks[0].shared;
  for (std::size_t i = 0; i < std::min(shared.size(), sharedVariables_.size()); ++i) {
    const machine::Region& region = shared[i];
    const std::uint8_t* defined = region.defined;
    memory_[sharedVariables_[i]] = {region.base - machine::kSharedWindow,
                                    region.size,
                                    {region.bytes, region.bytes + region.size},
                                    {defined, defined + (defined != nullptr ? region.size : 0)}};
  }
}

std::optional<std::string> Transfer::resultNamed(std::uint32_t index) const {
  const std::vector<paste::OperandRegister>& operands = fitted_.snippet->registers;
  if (index < operands.size())
    return operands[index].isFinal ? std::optional(operands[index].operand.name) : std::nullopt;
  const bool isNamed = fitted_.isBare && index != History::kCarry && index >= fitted_.firstNamed;
  return isNamed ? std::optional(fitted_.function->registers[index].name) : std::nullopt;
}

std::vector<Transfer::Difference> Transfer::differences() const {
  const auto digestOf = [](const Held& held) {
    return llvm::hash_combine(held.bits & ~held.undefined, held.high, held.undefined);
  };
  std::vector<Difference> found;
  for (const auto& [index, value] : values_) {
    const std::vector<Held>& usual = usual_->values_.at(index).threads;
    const auto [own, other] = std::ranges::mismatch(value.threads, usual, {}, digestOf, digestOf);
    const std::optional<std::string> name = own != value.threads.end() ? resultNamed(index) : std::nullopt;
    if (!name)
      continue;
    std::uint64_t digest = index;
    for (const Held& held : value.threads)
      digest = llvm::hash_combine(digest, digestOf(held));
    const View view = {value.type};
    found.push_back({concat(*name, " is ", formatHeld(*own, view), " in thread ", own - value.threads.begin(), ", not ",
                            formatHeld(*other, view)),
                     digest});
  }
  for (const ir::Variable* variable : sharedVariables_)
    if (const auto memory = memory_.find(variable);
        memory != memory_.end() && memory->second.bytes != usual_->memory_.at(variable).bytes)
      found.push_back({concat("the shared variable ", quote(variable->name), " differs"),
                       llvm::hash_combine_range(memory->second.bytes.begin(), memory->second.bytes.end())});
  return found;
}

std::map<std::uint32_t, std::vector<LaneMask>> Transfer::writers() const {
  std::map<std::uint32_t, std::vector<LaneMask>> lanes;
  const std::vector<ir::Instruction>& body = fitted_.function->body;
  for (std::size_t i = 0; i < body.size(); ++i) {
    const auto add = [&](std::uint32_t index) {
      lanes[index].resize(warps_);
      for (unsigned warp = 0; warp < warps_; ++warp)
        lanes[index][warp] |= executed_[i * warps_ + warp];
    };
    for (const ir::Operand* operand : body[i].registersWritten())
      add(operand->index);
    if (body[i].effects->writesCarry)
      add(History::kCarry);
  }
  return lanes;
}

std::vector<std::string> Transfer::storeMemory(State& state) const {
  if (tensorMemory_) {
    tensorMemory_->isDefault = state.tensorMemory && state.tensorMemory->isDefault;
    state.tensorMemory = tensorMemory_;
  }
  std::vector<std::string> moved;
  for (const auto& [variable, memory] : memory_) {
    const Buffer* inherited = fitted_.bufferOf(*variable, state);
    const auto contents =
        Contents::of(memory.bytes, memory.defined, inherited != nullptr ? inherited->contents.get() : nullptr);
    if (inherited != nullptr) {
      Buffer& buffer = state.buffers.edit(*inherited);
      if (std::exchange(buffer.address, memory.address) != memory.address && !buffer.name.empty())
        moved.push_back(buffer.name);
      buffer.contents = contents;
      continue;
    }
    // Two scopes of the snippet may each declare the name; the earlier one keeps its place, unnamed.
    for (const Buffer& each : state.buffers)
      if (each.name == variable->name && !each.isOnDevice()) {
        Buffer& earlier = state.buffers.edit(each);
        earlier.name.clear();
        earlier.symbol += concat('$', earlier.address);
      }
    state.buffers.append({.name = variable->name,
                          .symbol = variable->name,
                          .space = variable->space,
                          .kind = machine::Region::Kind::Variable,
                          .type = launch::elementTypeOf(*variable),
                          .size = memory.size,
                          .alignment = variable->alignment,
                          .address = memory.address,
                          .contents = contents});
  }
  return moved;
}

} // namespace ptxi::repl

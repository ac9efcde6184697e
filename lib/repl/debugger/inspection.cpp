// What the user can see and change of a paused kernel.

#include "launch/data/buffer.h"
#include "machine/report.h"
#include "repl/debugger/debugger.h"
#include "repl/display/why.h"
#include "repl/lane_values.h"
#include "support/text.h"

#include <algorithm>
#include <cstring>

namespace ptxi::repl {

std::string Debugger::describeWarp(const machine::Warp& warp) {
  const bool isAlone = warp.grid->size.volume() == 1;
  return concat("warp ", warp.index, isAlone ? "" : concat(" of block ", warp.block->index));
}

Values Debugger::registersOf(const machine::Warp& warp) const {
  machine::Frame& frame = *warp.groups.back().frame;
  const ir::Function& function = *frame.routine->function;
  std::map<std::uint32_t, ir::Type> views;
  for (const ir::Instruction& instruction : function.body)
    for (const ir::Operand* operand : instruction.registersWritten())
      views[operand->index] = viewOf(*operand, function.registers[operand->index].type);
  Values registers;
  for (std::uint32_t index = 0; index < function.registers.size(); ++index) {
    const ir::Register& declared = function.registers[index];
    Value value = Value::ofType(declared.type, kWarpSize);
    value.view = views.contains(index) ? views[index] : declared.type;
    value.writer = {history_, index};
    for (const unsigned lane : Lanes(frame.caller == nullptr ? warp.present : frame.lanes))
      value.threads[lane] = readRegister(warp.rowsOf(frame), frame.routine->registers[index], declared.type, lane);
    // Of the registers that share a name, a later one counts once it has been written.
    if (!registers.contains(declared.name) || std::ranges::any_of(value.threads, &Held::isDefined))
      registers[declared.name] = std::move(value);
  }
  return registers;
}

/// Compilers declare arrays as bytes, so the accesses so far tell more.
ir::Type Debugger::elementTypeIn(const machine::Region& region) const {
  const std::vector<ir::Variable>& variables = state_.module->variables;
  const auto declared = std::ranges::find(variables, demangle(region.name),
                                          [](const ir::Variable& variable) { return demangle(variable.name); });
  const ir::Type type = declared != variables.end() ? launch::elementTypeOf(*declared) : ir::Type::B8;
  for (const History::Step& step : environment_.histories[history_]->steps) {
    const ir::Type used = step.instruction->type();
    if (type == ir::Type::B8 && std::ranges::count(step.touches, region.base, &History::Touch::base) != 0 &&
        step.instruction->effects->isPlainAccess() && ir::bitsOf(used) <= 64 && region.size % ir::bytesOf(used) == 0)
      return used;
  }
  return type;
}

/// Only block 0 is recorded, so what other blocks may have stored to has no writer.
void Debugger::markRecorded(State& state) const {
  if (!recorder_ || block_ != 0)
    return;
  markWriters(state, *environment_.histories[history_], history_);
  for (const Buffer& buffer : state.buffers)
    if (buffer.isOnDevice() && buffer.writer == history_ && run_->execution().grid().size.volume() > 1)
      state.buffers.edit(buffer).writer.reset();
}

machine::Warp* Debugger::findWarp(unsigned warp, std::uint64_t block) const {
  for (machine::Cluster* cluster : run_->execution().residentClusters())
    for (machine::Block& resident : cluster->blocks)
      if (resident.index == block && warp < resident.warps.size())
        return &resident.warps[warp];
  return nullptr;
}

machine::Warp& Debugger::chosenWarp() const {
  machine::Warp* warp = findWarp(warp_, block_);
  if (warp == nullptr || warp->groups.empty())
    throw Error(Status::Invalid,
                concat("warp ", warp_, " of block ", block_, " has not begun; :step runs until it does"));
  return *warp;
}

void Debugger::chooseWarp(unsigned warp, std::optional<std::uint64_t> block) {
  const machine::Grid& grid = run_->execution().grid();
  const unsigned warps = warpsFor(grid.blockSize.volume());
  const std::uint64_t index = block.value_or(block_);
  if (warp >= warps || index >= grid.size.volume())
    throw Error(Status::Invalid, concat("the launch has ", counted(grid.size.volume(), "block"), " of ",
                                        counted(warps, "warp"), ", numbered from 0"));
  if (const machine::Warp* found = findWarp(warp, index); found != nullptr && found->live == 0)
    throw Error(Status::Invalid, concat(describeWarp(*found), " has ended"));
  warp_ = warp;
  block_ = index;
  environment_.console.text(describeGroups(false));
}

State Debugger::view() {
  State seen = state_;
  workspace_.store(seen);
  const machine::Warp& warp = chosenWarp();
  seen.threads = laneCount(warp.present);
  seen.variables.clear();
  seen.temporaries.clear();
  seen.carry.reset();
  seen.lastRun.reset();
  seen.lastHistory = block_ == 0 ? std::optional(history_) : std::nullopt;
  seen.firstWarp = warp_;
  seen.scopes = {{{}, registersOf(warp)}};
  seen.buffers.eraseIf(std::not_fn(&Buffer::isOnDevice));
  for (const machine::Region& region : warp.block->shared) {
    Buffer buffer = {.name = demangle(region.name),
                     .space = ir::Space::Shared,
                     .type = elementTypeIn(region),
                     .size = region.size,
                     .address = region.base - machine::kSharedWindow,
                     .contents = Contents::copyOf(region)};
    // A variable of a function has that function's signature in its name.
    if (const std::string own = buffer.name.substr(buffer.name.rfind(':') + 1); seen.findBuffer(own) == nullptr)
      buffer.name = own;
    seen.buffers.append(std::move(buffer));
  }
  seen.tensorMemory = warp.grid->kernel->needs.tensorMemory
                          ? std::make_shared<TensorCells>(TensorCells::takenFrom(*warp.block))
                          : nullptr;
  markRecorded(seen);
  return seen;
}

std::string Debugger::why(std::string_view name, unsigned lane) const {
  const machine::Warp& warp = chosenWarp();
  if (block_ != 0)
    throw Error(Status::Unsupported, "steps are recorded in block 0 only");
  const Values registers = registersOf(warp);
  const auto found = registers.find(name);
  if (found == registers.end())
    throw Error(Status::Invalid, concat("this function has no register ", quote(name)));
  return explain(environment_.histories, found->second.writer.value_or(Writer()),
                 warp.groups.back().frame->routine->function, warp.firstThread() + lane, environment_.console.width());
}

std::string Debugger::describeGroups(bool allWarps) const {
  std::string text;
  for (const machine::Cluster* cluster : run_->execution().residentClusters())
    for (const machine::Block& block : cluster->blocks)
      for (const machine::Warp& warp : block.warps) {
        if (!allWarps && !isChosen(warp))
          continue;
        text += concat(describeWarp(warp), !warp.started ? " has not begun" : warp.live == 0 ? " has ended" : "", '\n');
        for (auto group = warp.groups.rbegin(); group != warp.groups.rend(); ++group)
          text += concat("  ", describePlace(*state_.module, group->op->instruction()), "\n    ",
                         machine::describeGroup(warp, *group), '\n');
        if (warp.live != 0 && warp.live != warp.present)
          text += concat("  ", describeLanes(warp.present & ~warp.live), " exited\n");
      }
  return text.empty() ? concat("block ", block_, " is not running\n") : text;
}

const ir::Instruction& Debugger::nextInstruction() const { return chosenWarp().groups.back().op->instruction(); }

std::string Debugger::describeStack() const {
  const ir::Module& module = *state_.module;
  std::string text;
  const machine::Op* op = chosenWarp().groups.back().op;
  for (const machine::Frame* frame = chosenWarp().groups.back().frame; frame != nullptr && op != nullptr;
       op = frame->call, frame = frame->caller) {
    const ir::Function& function = *frame->routine->function;
    text += concat("in ", demangle(function.name), ", ", describePlace(module, op->instruction()), '\n');
    for (std::uint32_t site = op->instruction().debug.inlinedAt; site != 0;
         site = function.inlinedAt[site - 1].inlinedAt)
      text += concat("  inlined at ", sourcePlaceOf(module, function.inlinedAt[site - 1]), '\n');
  }
  return text;
}

void Debugger::set(const std::string& name, std::string_view values) {
  const State seen = view();
  machine::Warp& warp = chosenWarp();
  if (const Value* former = seen.findRegister(name))
    return setRegister(warp, *former, parseLaneValues(seen, values, former->view));
  const auto [buffer, index] = elementNamed(seen, name);
  if (buffer == nullptr || !index)
    throw Error(Status::Invalid, concat("a paused kernel has no register or element of memory named ", quote(name)));
  const Value value = parseLaneValues(seen, values, buffer->type);
  const std::uint64_t bits = (value.typing == Value::Typing::Fixed ? value : withType(value, buffer->type)).at(0).bits;
  machine::Region* region =
      buffer->isOnDevice()
          ? workspace_.find(buffer->name)
          : &*std::ranges::find(warp.block->shared, buffer->address + machine::kSharedWindow, &machine::Region::base);
  machine::GlobalMemory::write(*region, *index * ir::bytesOf(buffer->type),
                               {reinterpret_cast<const std::uint8_t*>(&bits), ir::bytesOf(buffer->type)});
  region->written = true;
}

void Debugger::setRegister(machine::Warp& warp, const Value& former, Value value) {
  if (value.typing != Value::Typing::Fixed)
    value = withType(value, former.view);
  if (ir::bitsOf(value.type) != ir::bitsOf(former.type))
    throw Error(Status::Invalid, concat("the register has ", counted(ir::bitsOf(former.type), "bit"), ", unlike ",
                                        ir::nameOf(value.type)));
  const machine::LaneGroup& group = warp.groups.back();
  const std::uint32_t index = former.writer.value_or(Writer()).index;
  const machine::Rows rows = warp.rowsOf(*group.frame);
  History::Write write = {index, former.view};
  for (const unsigned lane : Lanes(group.lanes)) {
    writeRegister(warp, rows, group.frame->routine->registers[index], former.type, lane, value.at(lane));
    write.bits[lane] = value.at(lane).bits;
  }
  if (block_ == 0 && !environment_.histories[history_]->isCutShort)
    environment_.histories[history_]->steps.push_back({&group.op->instruction(),
                                                       group.frame->routine->function,
                                                       warp.index,
                                                       group.lanes,
                                                       group.lanes,
                                                       false,
                                                       {write},
                                                       {},
                                                       true});
}

} // namespace ptxi::repl

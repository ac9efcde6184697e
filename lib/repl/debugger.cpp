#include "repl/debugger.h"

#include "assemble/assemble.h"
#include "launch/binding.h"
#include "launch/data/buffer.h"
#include "launch/plan.h"
#include "machine/report.h"
#include "repl/display/changes.h"
#include "repl/display/display.h"
#include "runtime/default_arch.h"
#include "support/text.h"

#include <algorithm>
#include <set>

namespace ptxi::repl {
namespace {

State underModulesArch(State state) {
  const ir::Module& module = moduleOf(state);
  if (!state.isArchChosen)
    state.arch = runtime::defaultArchFor(module);
  return state;
}

bool isAt(const ir::Module& module, const ir::Instruction& instruction, std::string_view file, std::uint64_t line) {
  if (file.empty())
    return module.source->lineOf(instruction.range.offset) >= line;
  const auto named = module.files.find(instruction.debug.file);
  return instruction.debug.line == line && named != module.files.end() && named->second.ends_with(file);
}

std::string describeWarp(const machine::Warp& warp) {
  const bool isAlone = warp.grid->size.volume() == 1;
  return concat("warp ", warp.index, isAlone ? "" : concat(" of block ", warp.block->index));
}

/// The registers of the frame in which a warp's running group is.
Values registersOf(const machine::Warp& warp, std::size_t history) {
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
    value.writer = {history, index};
    for (const unsigned lane : Lanes(frame.caller == nullptr ? warp.present : frame.lanes))
      value.threads[lane] = readRegister(warp.rowsOf(frame), frame.routine->registers[index], declared.type, lane);
    // Of the registers that share a name, a later one counts once it has been written.
    if (!registers.contains(declared.name) || std::ranges::any_of(value.threads, &Held::isDefined))
      registers[declared.name] = std::move(value);
  }
  return registers;
}

} // namespace

const ir::Instruction& findInstruction(const ir::Module& module, std::string_view place) {
  const std::size_t colon = place.rfind(':');
  const std::string_view file = place.substr(0, colon == std::string_view::npos ? 0 : colon);
  const std::optional<paste::Scalar> line = paste::parseLiteral(place.substr(colon + 1));
  for (const ir::Function& function : module.functions) {
    const std::string name = demangle(function.name);
    if (!function.body.empty() && (function.name == place || name.substr(0, name.find('(')) == place))
      return function.body.front();
    for (const ir::Label& label : function.labels)
      if (label.name == place && label.instruction < function.body.size())
        return function.body[label.instruction];
    for (const ir::Instruction& instruction : function.body)
      if (line && isAt(module, instruction, file, line->bits))
        return instruction;
  }
  throw Error(Status::Invalid, concat("the module has no instruction at ", quote(place),
                                      "; give a line, a label, a function or FILE:LINE"));
}

const ir::Module& moduleOf(const State& state) {
  if (state.module == nullptr)
    throw Error(Status::Invalid, "no module is loaded; paste one, or use ':load FILE'");
  return *state.module;
}

void loadModule(State& state, paste::SourcePtr source, Environment& environment) {
  const assemble::Assembly assembly = assemble::assemble(std::move(source), {.snippetTarget = state.arch.target});
  for (const Diagnostic& diagnostic : assembly.diagnostics)
    environment.console.show(diagnostic);
  for (std::size_t i = 0; i < state.buffers.size(); ++i)
    if (state.buffers[i].isOfModule)
      state.retireBuffer(std::string(state.buffers[i].name));
  state.module = assembly.module;
  Workspace workspace(underModulesArch(state), environment.policy);
  workspace.load(state.module, [](const Buffer& /*buffer*/) { return false; });
  workspace.store(state);

  std::vector<std::string> kernels;
  for (const ir::Function& function : state.module->functions)
    if (function.isKernel)
      kernels.push_back(demangle(function.name));
  environment.console.text(kernels.empty() ? "loaded a module with no kernel\n"
                                           : concat("loaded ", shortened(listed(kernels, "and"), 400),
                                                    "; :launch runs a kernel, and :debug steps through one\n"));
}

Debugger::Debugger(const State& state, std::vector<std::string> words, const Breakpoints& breakpoints, bool mayPause,
                   Environment& environment)
    : state_(underModulesArch(state)), breakpoints_(breakpoints), environment_(environment),
      workspace_(state_, environment.policy), program_(workspace_.load(state_.module, &Buffer::isOfModule)) {
  const schedule::Launch launch = prepare(std::move(words));
  schedule::RunOptions options = environment.options;
  if (mayPause) {
    history_ = environment.histories.size();
    environment.histories.push_back(
        std::make_unique<History>(History{state_.module, &state_.module->functions[launch.kernel]}));
    options.observers.push_back(&recorder_.emplace(*environment.histories.back()));
    options.observers.push_back(this);
    options.interrupt = nullptr; // Ctrl-C pauses instead.
    options.threads = 1;
  }
  run_ = workspace_.context().start(program_, launch, options);
}

schedule::Launch Debugger::prepare(std::vector<std::string> words) {
  if (!words.empty() && !words[0].starts_with('-'))
    words.insert(words.begin(), "--kernel");
  std::set<std::string> passed;
  for (std::size_t i = 1; i < words.size(); ++i)
    if (const Buffer* buffer = state_.findBuffer(words[i]);
        words[i - 1] == "--arg" && buffer != nullptr && buffer->space == ir::Space::Global && !buffer->isFreed) {
      passed.insert(buffer->symbol);
      words[i] = concat(buffer->symbol, "=u8[", buffer->size, ']');
    }
  const launch::Plan plan =
      launch::makePlan(state_.module, environment_.console.host().parseLaunch(*state_.module, words));
  environment_.console.host().onPlan(plan);
  const auto find = [&](std::string_view name) { return workspace_.find(name); };
  const auto provide = [&](const launch::Argument& argument) -> machine::Region& {
    return passed.contains(argument.name) ? *find(argument.name) : workspace_.allocate(argument.name, argument.array);
  };
  schedule::Launch launch = launch::bindArguments(plan, workspace_.context().arch(), program_, {provide, find});
  for (const launch::Argument& symbol : plan.symbols)
    program_.symbol(symbol.name)->written = true;
  // What the launch then changes shows against this.
  State prepared = state_;
  workspace_.store(prepared);
  buffersBefore_ = std::move(prepared.buffers);
  return launch;
}

bool Debugger::pausesBefore(machine::Warp& warp, const machine::Op& op) {
  const std::atomic<bool>* interrupt = environment_.options.interrupt;
  const bool hasStepped = stepsLeft_ && (chosenHasEnded_ || (isChosen(warp) && *stepsLeft_ == 0));
  // While one warp steps, the others run past breakpoints.
  const bool breaks = breakpoints_.contains(&op.instruction()) && (!stepsLeft_ || isChosen(warp));
  return hasStepped || breaks || (interrupt != nullptr && *interrupt);
}

void Debugger::onStep(machine::Warp& warp, const machine::Step& step) {
  if (!stepsLeft_ || !isChosen(warp))
    return;
  *stepsLeft_ -= *stepsLeft_ > 0 ? 1 : 0;
  for (const ir::Operand* operand : step.op.instruction().registersWritten())
    written_[step.op.detail->function->registers[operand->index].name] |= step.executed & ~step.waiting;
}

void Debugger::onExit(machine::Warp& warp, LaneMask /*lanes*/) { chosenHasEnded_ |= isChosen(warp) && warp.live == 0; }

Debugger::Result Debugger::resume(std::optional<std::uint64_t> steps) {
  stepsLeft_ = steps;
  written_.clear();
  if (!run_->resume()) {
    showNews();
    showPause();
    return Result::Paused;
  }
  schedule::Outcome outcome = run_->outcome();
  outcome.printed.erase(0, printedShown_);
  outcome.findings.erase(outcome.findings.begin(),
                         outcome.findings.begin() + static_cast<std::ptrdiff_t>(findingsShown_));
  if (!reportOutcome(outcome, state_.arch, environment_.console))
    return Result::Failed;
  environment_.console.text(
      concat("the kernel ended after ", counted(outcome.statistics.warpInstructions, "warp instruction"), '\n'));
  return Result::Completed;
}

void Debugger::showNews() {
  const schedule::Outcome outcome = run_->outcome();
  environment_.console.printed(std::string_view(outcome.printed).substr(printedShown_));
  printedShown_ = outcome.printed.size();
  while (findingsShown_ < outcome.findings.size())
    environment_.console.finding(outcome.findings[findingsShown_++]);
}

void Debugger::showPause() {
  machine::Warp& paused = *run_->execution().pausedWarp();
  if (isChosen(paused)) {
    const Values registers = registersOf(paused, history_);
    std::vector<Change> changes;
    for (const auto& [name, lanes] : written_)
      if (registers.contains(name))
        changes.push_back({name, registers.at(name), {lanes}});
    showChanges(changes, {}, State{.threads = laneCount(paused.present)}, 0, environment_.console);
  }
  warp_ = paused.index;
  block_ = paused.block->index;
  chosenHasEnded_ = false;
  environment_.console.text(concat(describeWarp(paused), ", ", describeLanes(paused.running().lanes), ", before ",
                                   describe(*paused.running().op), '\n'));
}

std::string Debugger::describe(const machine::Op& op) const {
  const ir::Instruction& instruction = op.instruction();
  const ir::Module& module = *state_.module;
  const auto file = module.files.find(instruction.debug.file);
  const bool hasSource = instruction.debug.line != 0 && file != module.files.end();
  return concat(
      "line ", module.source->lineOf(instruction.range.offset),
      hasSource ? concat(" (", file->second.substr(file->second.rfind('/') + 1), ':', instruction.debug.line, ')') : "",
      ": ", shortened(instructionText(module, instruction), 200));
}

void Debugger::store(State& state) {
  workspace_.store(state);
  state.lastRun.reset();
  state.lastHistory = recorder_ ? std::optional(history_) : std::nullopt;
  showChanges({}, buffersBefore_, state, 0, environment_.console);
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
  seen.scopes = {{{}, registersOf(warp, history_)}};
  std::erase_if(seen.buffers, std::not_fn(&Buffer::isOnDevice));
  const std::vector<ir::Variable>& variables = state_.module->variables;
  for (const machine::Region& region : warp.block->shared) {
    const auto declared =
        std::ranges::find(variables, region.name, [](const ir::Variable& variable) { return demangle(variable.name); });
    seen.buffers.push_back({.name = region.name,
                            .space = ir::Space::Shared,
                            .type = declared != variables.end() ? launch::elementTypeOf(*declared) : ir::Type::B8,
                            .size = region.size,
                            .address = region.base - machine::kSharedWindow,
                            .contents = Contents::copyOf(region)});
  }
  return seen;
}

std::string Debugger::why(std::string_view name, unsigned lane) const {
  const machine::Warp& warp = chosenWarp();
  if (block_ != 0)
    throw Error(Status::Unsupported, "steps are recorded in block 0 only");
  const Values registers = registersOf(warp, history_);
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
          text += concat("  ", describe(*group->op), "\n    ", machine::describeGroup(warp, *group), '\n');
        if (warp.live != 0 && warp.live != warp.present)
          text += concat("  ", describeLanes(warp.present & ~warp.live), " exited\n");
      }
  return text.empty() ? concat("block ", block_, " is not running\n") : text;
}

} // namespace ptxi::repl

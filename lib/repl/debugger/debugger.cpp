#include "repl/debugger/debugger.h"

#include "launch/binding.h"
#include "launch/plan.h"
#include "repl/display/changes.h"
#include "support/text.h"

#include <algorithm>
#include <set>
#include <utility>

namespace ptxi::repl {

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
    // A hoisted register would show its value before the instruction that writes it.
    options.passes = lower::Passes::fromEnvironment().without(lower::Pass::Hoist);
  }
  run_ = workspace_.context().start(program_, launch, options);
}

schedule::Launch Debugger::prepare(std::vector<std::string> words) {
  if (!words.empty() && !words[0].starts_with('-'))
    words.insert(words.begin(), "--kernel");
  std::map<std::string, unsigned> passed; // The buffers that exist already, and how many replicas each has.
  for (std::size_t i = 1; i < words.size(); ++i)
    if (const Buffer* buffer = state_.findBuffer(words[i]);
        words[i - 1] == "--arg" && buffer != nullptr && buffer->space == ir::Space::Global && !buffer->isFreed) {
      passed[buffer->symbol] = buffer->replicas;
      words[i] = concat(buffer->symbol, "=u8[", buffer->size, ']');
    }
  launch::Plan plan = launch::makePlan(state_.module, environment_.console.host().parseLaunch(*state_.module, words));
  for (launch::Argument& argument : plan.arguments)
    if (passed.contains(argument.name))
      argument.replicas = passed.at(argument.name);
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
  const bool hasArrived = goal_ && (chosenHasEnded_ || (isChosen(warp) && goal_(warp, op)));
  // While one warp steps, the others run past breakpoints.
  const auto breakpoint = breakpoints_.places.find(&op.instruction());
  const bool breaks =
      breakpoint != breakpoints_.places.end() && (!goal_ || isChosen(warp)) && holds(breakpoint->second, warp);
  return hasArrived || breaks || !news_.empty() || std::exchange(hasFinding_, false) ||
         (interrupt != nullptr && *interrupt);
}

/// A condition that cannot be worked out pauses too, so that a slip in it does not let the kernel run away.
bool Debugger::holds(const std::string& condition, const machine::Warp& warp) {
  if (condition.empty())
    return true;
  const machine::LaneGroup& group = warp.groups.back();
  const std::vector<paste::Token> tokens = paste::tokenize(condition, paste::Language::C);
  const Values registers = registersOf(warp);
  const ir::Dim3 size = warp.grid->blockSize;
  const ir::Dim3 grid = warp.grid->size;
  for (const unsigned lane : Lanes(group.lanes)) {
    const std::uint64_t thread = warp.firstThread() + lane;
    const std::uint64_t block = warp.block->index;
    const std::map<std::string_view, std::uint64_t> builtIn = {{"lane", lane},
                                                               {"warp", warp.index},
                                                               {"tid", thread},
                                                               {"block", block},
                                                               {"threadIdx.x", thread % size.x},
                                                               {"threadIdx.y", thread / size.x % size.y},
                                                               {"threadIdx.z", thread / size.x / size.y},
                                                               {"blockIdx.x", block % grid.x},
                                                               {"blockIdx.y", block / grid.x % grid.y},
                                                               {"blockIdx.z", block / grid.x / grid.y}};
    bool isUndefined = false;
    const paste::Evaluation result =
        paste::evaluate(tokens, [&](const std::string& name) -> std::optional<paste::Scalar> {
          if (const auto found = registers.find(name); found != registers.end()) {
            isUndefined |= !found->second.scalarAt(lane);
            return found->second.scalarAt(lane).value_or(paste::Scalar{ir::Type::S32, 1});
          }
          return builtIn.contains(name) ? std::optional(paste::Scalar::ofInteger(ir::Type::S32, builtIn.at(name)))
                                        : std::nullopt;
        });
    if (!result.value)
      news_ += concat("cannot work out ", quote(condition), ": ", result.problem, '\n');
    if (!result.value || (result.value->isTrue() && !isUndefined))
      return true;
  }
  return false;
}

void Debugger::onStep(machine::Warp& warp, const machine::Step& step) {
  if (!isChosen(warp))
    return;
  ++steps_;
  for (const ir::Operand* operand : step.op.instruction().registersWritten()) {
    const std::string& name = step.op.detail->function->registers[operand->index].name;
    const bool isWatched = step.executed != 0 && std::ranges::count(watches_, name, &Watch::name) != 0;
    if (isWatched)
      news_ += concat(name, " was written at ", describePlace(*state_.module, step.op.instruction()), '\n');
    if ((goal_ && showsWrites_) || isWatched)
      written_[name] |= step.executed & ~step.waiting;
  }
}

void Debugger::onAccess(machine::Warp& warp, const machine::Op& op, const machine::Access& access,
                        const machine::Footprint& footprint) {
  for (const Watch& watch : watches_) {
    LaneMask lanes = 0;
    for (const unsigned lane : Lanes(access.kind != machine::AccessKind::Load ? footprint.lanes : 0))
      if (footprint.address(lane) < watch.end && watch.begin < footprint.address(lane) + access.size)
        lanes |= laneBit(lane);
    if (lanes != 0 && (machine::spaceOf(watch.begin) != ir::Space::Shared || warp.block->index == watch.block))
      news_ += concat(watch.name, " was written by ", describeLanes(lanes), " of ", describeWarp(warp), " at ",
                      describePlace(*state_.module, op.instruction()), '\n');
  }
}

void Debugger::watch(const std::string& name) {
  const State seen = view();
  const auto [buffer, index] = elementNamed(seen, name);
  if (seen.findRegister(name) != nullptr)
    return watches_.push_back({name});
  if (buffer == nullptr)
    throw Error(Status::Invalid, concat("there is no register or memory named ", quote(name)));
  const machine::Address begin =
      buffer->address + machine::windowOf(buffer->space) + index.value_or(0) * ir::bytesOf(buffer->type);
  watches_.push_back({name, begin, begin + (index ? ir::bytesOf(buffer->type) : buffer->size), block_});
}

bool Debugger::unwatch(std::string_view name) {
  return std::erase_if(watches_, [&](const Watch& watch) { return name.empty() || watch.name == name; }) != 0;
}

Debugger::Goal Debugger::afterSteps(std::uint64_t steps) {
  showsWrites_ = true;
  return [this, start = steps_, steps](const machine::Warp& /*warp*/, const machine::Op& /*op*/) {
    return steps_ - start >= steps;
  };
}

Debugger::Goal Debugger::atNextLine() {
  const auto lineOf = [this](const ir::Instruction& instruction) {
    const ir::DebugLocation& place = instruction.debug;
    return state_.module->files.empty() ? std::pair(0U, state_.module->source->lineOf(instruction.range.offset))
                                        : std::pair(place.file, place.line);
  };
  const machine::LaneGroup& group = chosenWarp().groups.back();
  const ir::Instruction& from = group.op->instruction();
  showsWrites_ = state_.module->files.empty();
  return [=, depth = group.frame->depth, start = lineOf(from), site = from.debug.inlinedAt](const machine::Warp& warp,
                                                                                            const machine::Op& op) {
    const auto line = lineOf(op.instruction());
    const std::uint32_t now = warp.groups.back().frame->depth;
    const bool isInlinedCallee = site == 0 && op.instruction().debug.inlinedAt != 0;
    return now < depth || (now == depth && line != start && line.second != 0 && !isInlinedCallee);
  };
}

Debugger::Goal Debugger::inCaller() {
  const machine::LaneGroup& group = chosenWarp().groups.back();
  const bool isInlined = group.op->instruction().debug.inlinedAt != 0;
  if (group.frame->depth == 0 && !isInlined)
    throw Error(Status::Invalid, "the warp is in the kernel itself; :continue runs it to its end");
  showsWrites_ = false;
  return [depth = group.frame->depth, isInlined](const machine::Warp& warp, const machine::Op& op) {
    const std::uint32_t now = warp.groups.back().frame->depth;
    return now < depth || (isInlined && now == depth && op.instruction().debug.inlinedAt == 0);
  };
}

void Debugger::onExit(machine::Warp& warp, LaneMask /*lanes*/) { chosenHasEnded_ |= isChosen(warp) && warp.live == 0; }

Debugger::Result Debugger::resume(Goal goal) {
  goal_ = std::move(goal);
  written_.clear();
  const bool hasEnded = run_->resume();
  environment_.console.text(std::exchange(news_, {}));
  if (!hasEnded) {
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
    const Values registers = registersOf(paused);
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
                                   describePlace(*state_.module, paused.running().op->instruction()), '\n'));
}

void Debugger::store(State& state) {
  workspace_.store(state);
  markRecorded(state);
  state.lastRun.reset();
  state.lastHistory = recorder_ ? std::optional(history_) : std::nullopt;
  showChanges({}, buffersBefore_, state, 0, environment_.console);
}

} // namespace ptxi::repl

#include "launch/data/values.h"
#include "launch/files/rules.h"
#include "repl/arguments.h"
#include "repl/code.h"
#include "repl/display/display.h"
#include "repl/display/drawing.h"
#include "repl/display/export_cuda.h"
#include "repl/display/printing.h"
#include "repl/display/why.h"
#include "repl/lane_values.h"
#include "repl/repl.h"
#include "repl/state/objects.h"
#include "support/files.h"
#include "support/text.h"
#include "toolchain/input_kind.h"

#include <algorithm>

namespace ptxi::repl {
namespace {

/// `f32[256]:iota`, rather than an expression such as `b8[0]`.
bool isBufferSpec(const State& state, std::string_view text) {
  takeSpace(text);
  const std::size_t bracket = text.find('[');
  return bracket != std::string_view::npos && ir::typeNamed(text.substr(0, bracket)) &&
         state.find(text.substr(0, text.find(']') + 1)) == nullptr;
}

} // namespace

void Repl::doSet(std::string_view arguments) {
  std::string_view text = arguments;
  const std::string name = takeAssignedName(text);
  if (debugger_ && !text.empty())
    return debugger_->set(name, text);
  State next = draft();
  if (text.empty() || name.empty() || paste::parseLiteral(name))
    throw Error(Status::Invalid,
                text.empty() ? "usage: :set NAME [TYPE] VALUES" : concat(quote(name), " cannot be set"));
  if (const std::string_view words = unquoted(text); words != text && (text[0] == '"' || words.size() > 2)) {
    next.definitions.forget(name);
    next.definitions.strings[name] = words;
    return commit(std::move(next), concat(":set ", arguments));
  }
  Value value;
  if (isBufferSpec(next, text)) {
    const ir::Space space = takeSpace(text);
    const launch::Array array = launch::parseArray(text);
    const std::string expression =
        concat(repl::addBuffer(next, dataNameFor(name), space, array, environment_.policy).name, " + ",
               ir::bytesOf(array.type), "*tid");
    value = evaluateInThreads(next, expression);
    console_.note(concat(name, " = ", expression));
  } else {
    const Value* former = next.find(name);
    value = parseLaneValues(next, text,
                            former != nullptr && former->type != ir::Type::Pred && former->type != ir::Type::B128
                                ? std::optional(former->view)
                                : std::nullopt);
  }
  value.isUnused = true;
  value.origin = "was given by :set";
  if (name == kCarryName)
    next.carry = withType(value, ir::Type::Pred);
  else
    next.variables[name] = std::move(value);
  next.definitions.forget(name);
  commit(std::move(next), concat(":set ", arguments));
}

void Repl::doBuffer(std::string_view arguments) {
  State next = draft();
  std::string_view text = arguments;
  const std::string name = takeAssignedName(text);
  const unsigned replicas = takeReplicas(text);
  const ir::Space space = replicas == 0 ? takeSpace(text) : ir::Space::Global;
  if (text.empty() || name.empty())
    throw Error(Status::Invalid, "usage: :buffer NAME [shared] SPEC, such as ':buffer src f32[256]:iota'");
  if (replicas != 0)
    addReplicas(next, name, launch::parseArray(text), replicas, environment_.policy);
  else
    repl::addBuffer(next, name, space, launch::parseArray(text), environment_.policy);
  next.variables.erase(name);
  next.definitions.forget(name);
  commit(std::move(next), concat(":buffer ", arguments));
}

void Repl::doMbarrier(std::string_view arguments) {
  State next = draft();
  std::string_view text = arguments;
  const auto [name, count] = takeCountedName(text);
  const bool hasEnded = text.ends_with("parity=1");
  if (hasEnded || text.ends_with("parity=0"))
    text = trim(text.substr(0, text.rfind("parity=")));
  const auto arrivals = static_cast<std::uint32_t>(
      text.empty() ? next.threads : launch::parseCount(text, 1, machine::MbarrierFields::kCountMask));
  addMbarriers(next, name, {arrivals, arrivals, 0, hasEnded}, count, environment_.policy);
  next.variables.erase(name);
  commit(std::move(next), concat(":mbarrier ", arguments));
}

void Repl::doTensorMap(std::string_view arguments) {
  State next = draft();
  std::string_view text = arguments;
  const auto [name, count] = takeCountedName(text);
  const ir::Space space = takeSpace(text);
  std::vector<std::string_view> words;
  while (!text.empty())
    words.push_back(takeWord(text));
  addTensorMaps(next, name, space, parseTensorMap(next, words), count, environment_.policy);
  next.variables.erase(name);
  commit(std::move(next), concat(":tensormap ", arguments));
}

void Repl::doPrint(std::string_view arguments) {
  if (debugger_)
    print(arguments, debugger_->view(), environment_, 0);
  else
    print(arguments, state_, environment_, environment_.warp);
}

void Repl::doWhy(std::string_view arguments) {
  const std::string name = paste::variableName(takeWord(arguments));
  arguments = trim(arguments.substr(arguments.starts_with("lane") ? 4 : 0));
  const unsigned first = debugger_ ? 0 : environment_.warp * kWarpSize;
  const unsigned lane =
      arguments.empty() ? 0 : launch::parseCount(arguments, 0, (debugger_ ? kWarpSize : state_.threads - first) - 1);
  const State seen = debugger_ ? debugger_->view() : state_;
  if (const auto [buffer, index] = elementNamed(seen, seen.find(name) == nullptr ? name : ""); buffer != nullptr)
    return console_.text(buffer->writer
                             ? explainMemory(environment_.histories, *buffer,
                                             index.value_or(lane) * ir::bytesOf(buffer->type), console_.width())
                             : "no recorded step has stored there\n");
  if (debugger_)
    return console_.text(debugger_->why(name, lane));
  const Value* value = state_.find(name);
  if (value == nullptr)
    refuseUnknown(state_, name);
  if (value->writer)
    return console_.text(explain(environment_.histories, *value->writer, nullptr, first + lane, console_.width()));
  const Held& held = value->at(first + lane);
  console_.text(value->origin.empty() ? name + " has never been written\n"
                                      : concat(name, " = ", formatHeld(held, viewFor(value->view, std::span(&held, 1))),
                                               ' ', value->origin, '\n'));
}

void Repl::doExplain(std::string_view arguments) {
  const State seen = debugger_ ? debugger_->view() : state_;
  if (!seen.lastHistory)
    throw Error(Status::Invalid, "nothing has been recorded yet; a kernel is recorded under :debug, in block 0");
  const unsigned warp = debugger_ ? seen.firstWarp : environment_.warp;
  const unsigned lane = arguments.empty() ? 0 : launch::parseCount(arguments, 0, kWarpSize - 1);
  console_.text(
      drawLastInstruction(*environment_.histories[*seen.lastHistory], warp * kWarpSize + lane, console_.width()));
}

void Repl::doAgain(std::string_view /*arguments*/) {
  if (!lastCode_)
    throw Error(Status::Invalid, "there is no code to run again");
  runCode(lastCode_);
}

void Repl::doUndo(std::string_view /*arguments*/) {
  const State current = draft();
  if (checkpoints_.empty() || loadDepth_ != 0)
    throw Error(Status::Invalid, loadDepth_ != 0 ? "a loaded script cannot use :undo" : "there is nothing to undo");
  state_ = std::move(checkpoints_.back().state);
  const std::string undone = script_[checkpoints_.back().scriptLength];
  script_.resize(checkpoints_.back().scriptLength);
  checkpoints_.pop_back();
  if (current.module != state_.module)
    breakpoints_.clear();
  environment_.warp = std::min(environment_.warp, warpsFor(state_.threads) - 1);
  console_.note(concat("took back ", quote(trim(split(trim(undone), '\n').front()))));
}

void Repl::doReset(std::string_view /*arguments*/) {
  debugger_.reset();
  commit(initial_, ":reset");
}

void Repl::doArch(std::string_view arguments) {
  if (arguments.empty())
    return console_.text(state_.arch.name + '\n');
  State next = draft();
  next.arch = launch::ArchChoice(std::string(unquoted(arguments))).resolve(initial_.arch);
  next.isArchChosen = true;
  commit(std::move(next), concat(":arch ", arguments));
}

void Repl::doThreads(std::string_view arguments) {
  if (arguments.empty())
    return console_.text(concat(state_.threads, '\n'));
  State next = draft();
  next.threads = launch::parseCount(arguments, 1, next.arch.maxThreadsPerBlock);
  commit(std::move(next), concat(":threads ", arguments));
}

void Repl::doLoad(std::string_view arguments) {
  constexpr unsigned kDeepestLoad = 16;
  const std::string path(unquoted(arguments));
  if (loadDepth_ == kDeepestLoad) {
    hasQuit_ = true; // Until the outermost :load, so that a script which loads itself twice ends too.
    throw Error(Status::Unsupported, concat(":load nests deeper than ", kDeepestLoad));
  }
  const std::string text = readText(path);
  const toolchain::InputKind kind =
      toolchain::isCudaPath(path) ? toolchain::kindOf(SourceFile(path, text)) : toolchain::InputKind::Ptx;
  if (kind == toolchain::InputKind::CudaProgram ||
      (kind == toolchain::InputKind::CudaKernels && mentions(text, "__global__"))) {
    State next = draft();
    loadCudaFile(next, path, environment_);
    // Its functions can be called from later inputs too.
    defineAllOf(std::make_shared<SourceFile>(path, text), next);
    return commit(std::move(next), concat(":load ", arguments));
  }
  Checkpoint before = {draft(), script_.size()};
  ++loadDepth_;
  script(path, text);
  if (--loadDepth_ != 0)
    return;
  hasQuit_ = false;
  if (script_.size() > before.scriptLength)
    remember(std::move(before));
}

void Repl::write(std::string_view path, std::string_view text) {
  if (isBatch_)
    throw Error(Status::Invalid, "a file that 'ptxi run' reads may not write others; pipe it to 'ptxi repl'");
  if (path == "-")
    return console_.text(text);
  writeFile(std::string(unquoted(path)), text);
  console_.note(concat("wrote ", quote(unquoted(path))));
}

void Repl::doSave(std::string_view arguments) {
  std::string text = "// A ptxi session, format 1. Replay it with ':load FILE' or 'ptxi repl < FILE'.\n";
  if (initial_.isArchChosen)
    text += concat(":arch ", initial_.arch.name, '\n');
  bool followsCode = false;
  for (const std::string& entry : script_) {
    const bool isCode = !looksLikeCommand(entry);
    text += concat(isCode && followsCode ? ":run\n" : "", entry, entry.ends_with('\n') ? "" : "\n");
    followsCode = isCode;
  }
  write(arguments, text);
}

void Repl::doExport(std::string_view arguments) {
  if (takeWord(arguments) != "cuda" || arguments.empty())
    throw Error(Status::Invalid, "usage: :export cuda FILE");
  if (!state_.lastRun)
    throw Error(Status::Invalid, "there is no paste to export; for a kernel, use 'ptxi run --device gpu'");
  write(arguments, exportCuda(*state_.lastRun, *environment_.histories[state_.lastRun->history], state_.arch));
}

void Repl::doRun(std::string_view /*arguments*/) {}

void Repl::doQuit(std::string_view /*arguments*/) { hasQuit_ = true; }

} // namespace ptxi::repl

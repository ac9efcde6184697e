#include "launch/data/values.h"
#include "launch/files/rules.h"
#include "repl/display/display.h"
#include "repl/display/export_cuda.h"
#include "repl/display/printing.h"
#include "repl/lane_values.h"
#include "repl/repl.h"
#include "support/files.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::repl {
namespace {

/// Takes the first word off `text`. It may hold spaces within brackets, or within quotes around all of it.
std::string_view takeWord(std::string_view& text) {
  const std::size_t closingQuote = text.starts_with('"') || text.starts_with('\'') ? text.find(text[0], 1) : 0;
  std::size_t end = closingQuote == std::string_view::npos ? 0 : closingQuote;
  for (int depth = 0; end < text.size() && (depth > 0 || (text[end] != ' ' && text[end] != '\t')); ++end)
    depth += int{mentions("([{", text.substr(end, 1))} - int{mentions(")]}", text.substr(end, 1))};
  const std::string_view word = text.substr(0, end);
  text = trim(text.substr(end));
  return word;
}

/// Takes `NAME`, `NAME =` or `NAME=` off `text`.
std::string takeAssignedName(std::string_view& text) {
  const std::string_view whole = text;
  std::string_view word = takeWord(text);
  const std::size_t equals = word.find('=');
  const bool isComparison =
      mentions(word, "==") || mentions(word, "!=") || mentions(word, "<=") || mentions(word, ">=");
  if (equals != std::string_view::npos && !isComparison) {
    word = word.substr(0, equals);
    text = whole.substr(equals);
  }
  text = trim(text.substr(text.starts_with('=') ? 1 : 0));
  return paste::variableName(word);
}

std::string_view unquoted(std::string_view word) {
  const bool isQuoted = word.size() > 1 && (word[0] == '\'' || word[0] == '"') && word.back() == word[0];
  return isQuoted ? word.substr(1, word.size() - 2) : word;
}

/// Takes a leading `shared` or `global` off `text`.
ir::Space takeSpace(std::string_view& text) {
  std::string_view rest = text;
  const std::string_view word = takeWord(rest);
  const bool isShared = word == "shared" || word == ".shared";
  if (!rest.empty() && (isShared || word == "global" || word == ".global"))
    text = rest;
  return isShared ? ir::Space::Shared : ir::Space::Global;
}

/// `f32[256]:iota`, rather than an expression such as `b8[0]`.
bool isBufferSpec(const State& state, std::string_view text) {
  takeSpace(text);
  const std::size_t bracket = text.find('[');
  return bracket != std::string_view::npos && ir::typeNamed(text.substr(0, bracket)) &&
         state.find(text.substr(0, text.find(']') + 1)) == nullptr;
}

} // namespace

std::span<const Repl::Command> Repl::commands() {
  // clang-format off
  static constexpr Command kCommands[] = {
      {"set", "NAME [TYPE] VALUES", "Give a variable its value in each lane", &Repl::doSet,
       ":set x 10                      one value for all lanes\n"
       ":set x s32 lane*4 - 7          an expression of lane, tid, variables and buffers\n"
       ":set x u32 1 2 3 ... 32        a value for each lane; ? is undefined\n"
       ":set x [1, 2, 3]               a list that repeats\n"
       ":set x f32 random(7)           also: edges, @dump.npy\n"
       ":set p src + 4*lane            an address; it counts bytes. generic(tile) is a generic one\n"
       ":set p f32[256]:iota           a new buffer, with each lane at its own element\n"
       ":set p shared u32[32]:0        the same in shared memory\n"},
      {"buffer", "NAME [shared] SPEC", "Make a buffer, with --arg's syntax: f32[256]:iota", &Repl::doBuffer,
       "An operand of that name is its address, and PTX may name it: [src+16].\n"
       "SPEC is TYPE[COUNT], TYPE[COUNT]:FILL, TYPE:1,2,3 or @FILE.npy; FILL is a value, iota or random.\n"},
      {"print", "[NAME] [as VIEW]", "Show variables, registers, memory or matrices", &Repl::doPrint,
       ":print h as f16x2              also: hex, bin, signed, unsigned, float, bf16x2, s8x4, e4m3, e5m2\n"
       ":print a[0..3] as u128         several variables as one number\n"
       ":print src[8..15]              memory; 'as u8' cuts it anew\n"
       ":print reg x                   the register, where a variable has the name too\n"
       ":print matrix [A]              the operands of the last mma, wgmma or ldmatrix, and who holds each element\n"
       "? is undefined. In a predicate's strip, # is true and . is false.\n"},
      {"why", "NAME [LANE]", "Walk back through the steps that made a value", &Repl::doWhy,
       "It follows guards, shuffles and stores, last step first. LANE is 0 unless you give it.\n"},
      {"again", "", "Run the last code again, on the values as they are now", &Repl::doAgain, ""},
      {"undo", "", "Take back the last input", &Repl::doUndo, ""},
      {"reset", "", "Forget everything", &Repl::doReset, ""},
      {"arch", "[sm_NN | RULES.json]", "Show or choose the architecture", &Repl::doArch, ""},
      {"threads", "[N]", "Show or choose how many threads run the code", &Repl::doThreads,
       "They are one block. With more than 32, :warp chooses the warp that :why means.\n"},
      {"load", "FILE", "Read a script, a paste or a module", &Repl::doLoad, ""},
      {"save", "FILE", "Write a script that replays the session", &Repl::doSave, ""},
      {"export", "cuda FILE", "Write a program that repeats the last code on a GPU", &Repl::doExport, ""},
      {"run", "", "In a script, end one input before the next", &Repl::doRun, ""},
      {"launch", "[KERNEL] [OPTION...]", "Run a kernel of the loaded module", &Repl::doLaunch,
       "It takes the launch options of 'ptxi run': --grid, --block, --cluster, --shared, --arg, --symbol, --launch.\n"
       "--arg NAME passes a buffer that is already there.\n"},
      {"debug", "[KERNEL] [OPTION...]", "Launch it, paused before its first instruction", &Repl::doDebug,
       ":step, :continue and :break move on; :print, :why and :groups look; :stop abandons it.\n"},
      {"break", "[PLACE]", "Pause at a line, label, function or FILE:LINE", &Repl::doBreak, ""},
      {"delete", "[PLACE]", "Remove a breakpoint, or all", &Repl::doDelete, ""},
      {"step", "[N]", "Run the chosen warp's next instruction", &Repl::doStep, ""},
      {"continue", "", "Run to the next breakpoint", &Repl::doContinue, ""},
      {"warp", "N [BLOCK]", "Choose the warp to step and to print", &Repl::doWarp, ""},
      {"groups", "[all]", "List lane groups, and what each waits for", &Repl::doGroups, ""},
      {"stop", "", "Abandon the paused kernel", &Repl::doStop, ""},
      {"help", "[COMMAND]", "Show this, or more about one command", &Repl::doHelp, ""},
      {"quit", "", "Leave; so does Ctrl-D", &Repl::doQuit, ""},
  };
  // clang-format on
  return kCommands;
}

void Repl::doHelp(std::string_view arguments) {
  constexpr std::size_t kColumn = 30;
  arguments.remove_prefix(arguments.starts_with(':') ? 1 : 0);
  std::string text;
  for (const Command& command : commands())
    if (arguments.empty() || command.name == arguments)
      text += concat(leftAligned(concat(':', command.name, ' ', command.arguments), kColumn), command.summary, '\n',
                     arguments.empty() || command.details.empty() ? "" : concat('\n', command.details));
  if (text.empty())
    throw Error(Status::Invalid, concat("there is no command ", quote(arguments)));
  console_.text(arguments.empty()
                    ? "Paste an asm statement, lines of PTX or a whole module, and see what each lane gets.\n\n" + text
                    : text);
}

void Repl::doSet(std::string_view arguments) {
  State next = draft();
  std::string_view text = arguments;
  const std::string name = takeAssignedName(text);
  if (text.empty() || name.empty() || paste::parseLiteral(name))
    throw Error(Status::Invalid,
                text.empty() ? "usage: :set NAME [TYPE] VALUES" : concat(quote(name), " cannot be set"));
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
  next.definitions.constants.erase(name);
  commit(std::move(next), concat(":set ", arguments));
}

void Repl::doBuffer(std::string_view arguments) {
  State next = draft();
  std::string_view text = arguments;
  const std::string name = takeAssignedName(text);
  const ir::Space space = takeSpace(text);
  if (text.empty() || name.empty())
    throw Error(Status::Invalid, "usage: :buffer NAME [shared] SPEC, such as ':buffer src f32[256]:iota'");
  repl::addBuffer(next, name, space, launch::parseArray(text), environment_.policy);
  next.variables.erase(name);
  commit(std::move(next), concat(":buffer ", arguments));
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

void Repl::startKernel(std::string_view arguments, bool pausesAtOnce) {
  std::vector<std::string> words;
  for (std::string_view rest = arguments; !rest.empty();)
    words.emplace_back(unquoted(takeWord(rest)));
  debugger_ = std::make_unique<Debugger>(state_, std::move(words), breakpoints_, pausesAtOnce || !breakpoints_.empty(),
                                         environment_);
  launchEntry_ = concat(":launch ", arguments);
  resumeKernel(pausesAtOnce ? std::optional<std::uint64_t>(0) : std::nullopt);
}

void Repl::resumeKernel(std::optional<std::uint64_t> steps) {
  paused();
  std::unique_ptr<Debugger> debugger = std::move(debugger_);
  switch (debugger->resume(steps)) {
  case Debugger::Result::Paused: debugger_ = std::move(debugger); break;
  case Debugger::Result::Failed: console_.note("the kernel did not complete, so it has changed nothing"); break;
  case Debugger::Result::Completed:
    State next = state_;
    debugger->store(next);
    commit(std::move(next), launchEntry_);
  }
}

Debugger& Repl::paused() {
  if (!debugger_)
    throw Error(Status::Invalid, "no kernel is paused; :debug starts one");
  return *debugger_;
}

void Repl::doLaunch(std::string_view arguments) { startKernel(arguments, false); }
void Repl::doDebug(std::string_view arguments) { startKernel(arguments, true); }
void Repl::doStep(std::string_view arguments) {
  resumeKernel(arguments.empty() ? 1 : launch::parseCount(arguments, 1));
}
void Repl::doContinue(std::string_view /*arguments*/) { resumeKernel(std::nullopt); }
void Repl::doGroups(std::string_view arguments) { console_.text(paused().describeGroups(!arguments.empty())); }

void Repl::doStop(std::string_view /*arguments*/) {
  paused();
  debugger_.reset();
}

void Repl::doBreak(std::string_view arguments) {
  const ir::Module& module = moduleOf(state_);
  const ir::Instruction* added = arguments.empty() ? nullptr : &findInstruction(module, arguments);
  if (added != nullptr)
    breakpoints_.insert(added);
  for (const ir::Function& function : module.functions)
    for (const ir::Instruction& instruction : function.body)
      if (added != nullptr ? &instruction == added : breakpoints_.contains(&instruction))
        console_.text(concat("breakpoint at line ", module.source->lineOf(instruction.range.offset), ": ",
                             instructionText(module, instruction), '\n'));
  if (breakpoints_.empty())
    console_.text("there are no breakpoints\n");
}

void Repl::doDelete(std::string_view arguments) {
  if (arguments.empty())
    breakpoints_.clear();
  else if (breakpoints_.erase(&findInstruction(moduleOf(state_), arguments)) == 0)
    throw Error(Status::Invalid, concat("there is no breakpoint at ", quote(arguments)));
}

void Repl::doWarp(std::string_view arguments) {
  const std::string_view warp = takeWord(arguments);
  if (debugger_)
    debugger_->chooseWarp(launch::parseCount(warp, 0, UINT32_MAX),
                          arguments.empty() ? std::nullopt : std::optional(launch::parseCount(arguments)));
  else
    environment_.warp = launch::parseCount(warp, 0, warpsFor(state_.threads) - 1);
}

} // namespace ptxi::repl

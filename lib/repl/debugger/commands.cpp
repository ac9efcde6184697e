#include "launch/data/values.h"
#include "repl/arguments.h"
#include "repl/repl.h"
#include "support/text.h"

namespace ptxi::repl {
namespace {

/// The place of a breakpoint that is at every finding.
constexpr std::string_view kFindings = "finding";

} // namespace

void Repl::startKernel(std::string_view arguments, bool pausesAtOnce) {
  std::vector<std::string> words;
  for (std::string_view rest = arguments; !rest.empty();)
    words.emplace_back(unquoted(takeWord(rest)));
  debugger_ = std::make_unique<Debugger>(state_, std::move(words), breakpoints_, pausesAtOnce || !breakpoints_.empty(),
                                         environment_);
  launchEntry_ = concat(":launch ", arguments);
  resumeKernel(pausesAtOnce ? debugger_->afterSteps(0) : nullptr);
}

void Repl::resumeKernel(Debugger::Goal goal) {
  paused();
  std::unique_ptr<Debugger> debugger = std::move(debugger_);
  switch (debugger->resume(std::move(goal))) {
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
  resumeKernel(paused().afterSteps(arguments.empty() ? 1 : launch::parseCount(arguments, 1)));
}
void Repl::doNext(std::string_view /*arguments*/) { resumeKernel(paused().atNextLine()); }
void Repl::doFinish(std::string_view /*arguments*/) { resumeKernel(paused().inCaller()); }
void Repl::doWhere(std::string_view /*arguments*/) { console_.text(paused().describeStack()); }
void Repl::doWatch(std::string_view arguments) { paused().watch(paste::variableName(arguments)); }
void Repl::doContinue(std::string_view /*arguments*/) { resumeKernel(nullptr); }
void Repl::doGroups(std::string_view arguments) { console_.text(paused().describeGroups(!arguments.empty())); }

void Repl::doStop(std::string_view /*arguments*/) {
  paused();
  debugger_.reset();
}

void Repl::doList(std::string_view arguments) {
  const ir::Module& module = moduleOf(state_);
  const bool namesPlace = !arguments.empty() && arguments != "ptx";
  // A bare number is a line of the PTX.
  console_.text(listAround(module, namesPlace ? findInstruction(module, arguments) : paused().nextInstruction(),
                           arguments != "ptx" && !paste::parseLiteral(arguments)));
}

void Repl::doBreak(std::string_view arguments) {
  const ir::Module& module = moduleOf(state_);
  const std::size_t condition = std::min(arguments.find(" if "), arguments.size());
  const ir::Instruction* added = nullptr;
  if (arguments == kFindings) {
    breakpoints_.atFindings = true;
  } else if (!arguments.empty()) {
    added = &findInstruction(module, trim(arguments.substr(0, condition)));
    breakpoints_.places[added] = trim(arguments.substr(std::min(condition + 4, arguments.size())));
  }
  for (const ir::Function& function : module.functions)
    for (const ir::Instruction& instruction : function.body)
      if (const auto found = breakpoints_.places.find(&instruction);
          found != breakpoints_.places.end() && (arguments.empty() || &instruction == added))
        console_.text(concat("breakpoint at line ", module.source->lineOf(instruction.range.offset),
                             found->second.empty() ? "" : " if " + found->second, ": ",
                             instructionText(module, instruction), '\n'));
  if (breakpoints_.atFindings && added == nullptr)
    console_.text("breakpoint at each new finding\n");
  if (breakpoints_.empty())
    console_.text("there are no breakpoints\n");
}

void Repl::doDelete(std::string_view arguments) {
  const bool wasWatched = debugger_ && debugger_->unwatch(paste::variableName(arguments));
  if (arguments.empty())
    breakpoints_.clear();
  else if (arguments == kFindings)
    breakpoints_.atFindings = false;
  else if (!wasWatched && breakpoints_.places.erase(&findInstruction(moduleOf(state_), arguments)) == 0)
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

#include "repl/snippet/snippet_run.h"

#include "paste/mistakes.h"
#include "paste/readers/readers.h"
#include "repl/display/changes.h"
#include "repl/display/why.h"
#include "repl/snippet/assembling.h"
#include "repl/snippet/binding.h"
#include "repl/snippet/roles.h"
#include "repl/snippet/transfer.h"
#include "repl/snippet/workspace.h"
#include "support/text.h"

#include <algorithm>
#include <utility>

namespace ptxi::repl {
namespace {

constexpr std::uint32_t kDynamicSharedBytes = 16 << 10;

std::string declarationsOf(const Buffers& buffers) {
  std::string text;
  for (const Buffer& buffer : buffers)
    text += buffer.isOnDevice() ? "" : declarationOf(buffer, buffer.symbol);
  return text;
}

bool keepsView(ir::ValueFlow flow) {
  using enum ir::ValueFlow;
  return flow == Moved || flow == Shuffled || flow == Selected || flow == ShiftedLeft;
}

/// The types in which registers are best shown: what last wrote them, or for a copy of bits, what it copied.
std::map<std::uint32_t, ir::Type> viewsAfter(const ir::Function& function, const Seeds& seeds) {
  std::map<std::uint32_t, ir::Type> views;
  for (const auto& [index, seed] : seeds)
    views[index] = seed.view;
  for (const ir::Instruction& instruction : function.body)
    for (const ir::Operand* written : instruction.registersWritten()) {
      const ir::Type declared = function.registers[written->index].type;
      ir::Type view = viewOf(*written, declared);
      const std::vector<const ir::Operand*> sources = instruction.registersRead();
      const auto copied = sources.empty() ? views.end() : views.find(sources[0]->index);
      if (ir::kindOf(view) == ir::TypeKind::Bits && keepsView(instruction.effects->flow) && copied != views.end() &&
          ir::bitsOf(copied->second) == ir::bitsOf(declared))
        view = copied->second;
      views[written->index] = view;
    }
  return views;
}

class SnippetRunner {
public:
  SnippetRunner(State& state, paste::Paste paste, Environment& environment)
      : state_(state), environment_(environment), console_(environment.console), run_(std::make_shared<SnippetRun>()),
        paste_(run_->paste), fitted_(run_->fitted) {
    paste_ = std::move(paste);
    options_ = {.isBare = paste_.isBarePtx(), .labelsMayFollow = environment.isDialogue};
  }

  bool run() {
    for (const Diagnostic& warning : findSwallowedLiterals(paste_))
      environment_.showOnce(warning);
    if (options_.isBare && options_.labelsMayFollow)
      recallEarlierLines();
    fitted_ = assemblePaste(state_, paste_, options_, environment_);
    if (worksInPairs(*fitted_.function)) {
      console_.note("the other block of the pair starts with the same memory, runs nothing, and is not kept");
      options_.hasPeer = true;
      fitted_ = fit(state_, fitted_.snippet, options_);
    }
    const std::string memoryBefore = declarationsOf(state_.buffers);
    seeds_ = bindInputs(state_, paste_, fitted_, console_, environment_.policy);
    reportSkippedCode();
    // A default buffer in shared memory must be declared too.
    if (declarationsOf(state_.buffers) != memoryBefore)
      fitted_ = fit(state_, fitted_.snippet, options_);
    if (state_.carry)
      seeds_[History::kCarry] = *state_.carry;
    if (!paste_.isCompiled)
      for (const Diagnostic& warning :
           findMistakes(paste_, *fitted_.snippet, {*fitted_.function, fitted_.userText.offset}, state_.carrySource))
        environment_.showOnce(warning);
    noteMissingWarps();
    return launch();
  }

private:
  /// A branch back to a label of an earlier input needs the lines from there on.
  void recallEarlierLines() {
    newLines_ = paste_.source->text();
    const Outline outline = outlineOf(*paste_.source, state_.scopes.size());
    const auto isEarlier = [&](const std::string& label) { return state_.earlierLabels.contains(label); };
    if (outline.hasBraces || std::ranges::any_of(outline.labels, isEarlier))
      forgetEarlierLines();
    for (const Outline::Declaration& declaration : outline.declarations)
      newLines_.replace(declaration.range.offset, declaration.range.length, declaration.range.length, ' ');
    newLabels_ = outline.labels;
    if (std::ranges::none_of(outline.branchTargets, isEarlier))
      return;
    const std::string text = concat(state_.earlierLines, paste_.source->text());
    const auto entry = static_cast<std::uint32_t>(state_.earlierLines.size());
    paste::MappedText resumed;
    resumed.append(state_.earlierLines, {0, entry});
    resumed.pad(concat(kEntryLabel, ": "));
    resumed.append(paste_.source->text(), {entry, static_cast<std::uint32_t>(text.size() - entry)});
    const std::uint32_t size = resumed.size();
    paste_.source = std::move(resumed).finish(std::make_shared<SourceFile>("<loop>", text));
    paste_.statements = {paste::barePtx(*paste_.source, {0, size})};
    options_.resumes = true;
  }

  void forgetEarlierLines() {
    state_.earlierLines.clear();
    state_.earlierLabels.clear();
  }

  void keepLines() {
    if (!options_.isBare || fitted_.outline.hasBraces)
      return forgetEarlierLines();
    state_.earlierLabels.merge(newLabels_);
    if (!state_.earlierLabels.empty())
      state_.earlierLines += newLines_;
  }

  /// Values that skipped code would have changed must not pass for the answer.
  void reportSkippedCode() {
    if (paste_.lacksCompiler && !paste_.skipped.empty()) {
      Diagnostic error = *paste_.whyNotCompiled;
      error.notes.push_back({paste_.skipped[0].location, "the asm cannot run without this code"});
      throw Error(Status::Unsupported, {error});
    }
    if (paste_.whyNotCompiled && !paste_.lacksCompiler)
      console_.note("the asm runs alone, since the C does not compile: " + paste_.whyNotCompiled->message,
                    paste_.whyNotCompiled->location);
    for (const Diagnostic& note : paste_.skipped)
      environment_.showOnce(note);
  }

  void noteMissingWarps() {
    constexpr unsigned kWarpgroup = 4 * kWarpSize;
    const auto isProduct = [](const ir::Instruction& instruction) {
      return instruction.effects->is(ir::AsyncClass::GroupProduct, ir::AsyncStep::Issue);
    };
    if (state_.threads < kWarpgroup && std::ranges::any_of(fitted_.function->body, isProduct))
      console_.note(
          concat("wgmma needs four warps; use ", environment_.isDialogue ? ":threads " : "--block ", kWarpgroup));
  }

  /// The block does not really exit where a paste ends: later code may wait for the copy, or free the memory.
  runtime::Policy policyForRun() const {
    runtime::Policy policy = environment_.policy;
    for (const char* rule : {"exit-during-copy", "tensor-memory-leaked"})
      if (environment_.isDialogue || !options_.isBare)
        policy.suppressions.push_back({.rule = rule, .reason = "a paste is only a part of a kernel"});
    return policy;
  }

  bool launch() {
    run_->history = environment_.histories.size();
    run_->threads = state_.threads;
    run_->buffersBefore = state_.buffers;
    for (const Scope& scope : state_.scopes)
      run_->scopesBefore.push_back({scope.declarations});
    auto history =
        std::make_unique<History>(History{fitted_.module, fitted_.function, fitted_.snippet, fitted_.userText, seeds_});
    for (const Buffer& buffer : state_.buffers)
      if (buffer.writer)
        history->earlierWriters[buffer.address + machine::windowOf(buffer.space)] = *buffer.writer;

    Workspace workspace(state_, policyForRun(), &environment_.mirrors);
    lower::Program& program =
        workspace.load(fitted_.module, [&](const Buffer& buffer) { return !fitted_.outline.declares(buffer.symbol); });
    Transfer transfer(state_, fitted_, seeds_);
    Recorder recorder(*history);
    schedule::RunOptions options = environment_.options;
    options.threads = 1;
    options.explore.makeHarness = [&] { return std::make_unique<Transfer>(state_, fitted_, seeds_, &transfer); };
    options.observers.insert(options.observers.begin(), {&transfer, &recorder, &environment_.mirrors});
    const bool isDynamic = std::ranges::any_of(fitted_.module->variables, [](const ir::Variable& variable) {
      return variable.space == ir::Space::Shared && variable.size == 0;
    });
    schedule::Launch launch = {.kernel = runtime::findKernel(*fitted_.module),
                               .grid = {options_.hasPeer ? 2U : 1U, 1, 1},
                               .block = {state_.threads, 1, 1},
                               .sharedBytes = isDynamic ? kDynamicSharedBytes : 0};
    if (options_.hasPeer)
      launch.cluster = launch.grid;
    schedule::Outcome outcome = workspace.context().launch(program, launch, options);
    for (findings::Finding& finding : outcome.findings)
      traceEarlierOrigin(finding, *history, environment_.histories);
    // A GPU may go on after a stray access, but what it then holds is nothing to build on.
    const bool strayed =
        std::ranges::count(outcome.findings, findings::FindingKind::OutOfBounds, &findings::Finding::kind) != 0;
    if (!reportOutcome(outcome, state_.arch, console_) || (strayed && environment_.isDialogue))
      return false;

    environment_.histories.push_back(std::move(history));
    workspace.store(state_);
    for (const std::string& name : transfer.storeMemory(state_))
      console_.show({Severity::Warning,
                     {},
                     concat(quote(name), " has moved to make room, so addresses that were taken of it are stale")});
    for (const std::string& name : paste_.scratch)
      state_.retireBuffer(name);
    markWriters(state_, *environment_.histories.back(), run_->history);
    storeValues(transfer);
    keepLines();
    run_->buffersAfter = state_.buffers;
    state_.lastRun = run_;
    state_.lastHistory = run_->history;
    showChanges(changes_, run_->buffersBefore, state_, environment_.warp, console_);
    return true;
  }

  void storeValues(const Transfer& transfer) {
    const std::map<std::uint32_t, std::vector<LaneMask>> writers = transfer.writers();
    const std::map<std::uint32_t, ir::Type> views = viewsAfter(*fitted_.function, seeds_);
    std::map<std::size_t, Scope> scopes = gatherScopes();
    const Values waitedBefore = state_.waiting;
    const bool isDoubtful =
        !paste_.skipped.empty() || std::ranges::any_of(seeds_, [](const auto& seed) { return seed.second.isDoubtful; });
    storeWaiting(transfer);
    for (auto [index, value] : transfer.values()) {
      const auto written = writers.find(index);
      if (written != writers.end()) {
        value.writer = {run_->history, index};
        value.isDoubtful = isDoubtful;
        value.view = views.contains(index) ? views.at(index) : value.type;
      } else if (seeds_.contains(index)) {
        value = seeds_.at(index);
      }
      const std::optional<std::string> name =
          index == History::kCarry                             ? storeCarry(value, written != writers.end())
          : index < fitted_.snippet->registers.size()          ? storeOperand(index, value, waitedBefore)
          : index >= fitted_.firstNamed && !isCompilers(index) ? storeRegister(index, value, scopes)
                                                               : std::nullopt;
      // Of the lines that are only there to branch back to, many do not run.
      const bool isNews =
          written != writers.end() && !(options_.resumes && std::ranges::all_of(written->second, std::logical_not()));
      if (name && (isNews || index < fitted_.snippet->registers.size())) {
        run_->results[index] = value;
        changes_.push_back(
            {*name, value,
             written != writers.end() ? written->second : std::vector<LaneMask>(warpsFor(state_.threads))});
      }
    }
    closeScopes(scopes);
    if (paste_.isCompiled)
      sortChangesByPlace();
  }

  /// Compiled code gives its variables back as they go out of scope, which is the last one first.
  void sortChangesByPlace() {
    std::map<std::string, std::uint32_t> places;
    for (const paste::OperandRegister& held : fitted_.snippet->registers)
      places[held.operand.name] = held.operand.range.offset;
    std::ranges::stable_sort(changes_, {}, [&](const Change& change) { return places[change.name]; });
  }

  bool isCompilers(std::uint32_t index) const {
    return paste_.isCompiled && fitted_.scopeOf(index) >= run_->scopesBefore.size();
  }

  /// Compiled code gives every variable back, changed or not.
  bool isUntouched(const std::string& name, const Value& value) const {
    return paste_.isCompiled && std::ranges::any_of(seeds_, [&](const auto& seed) {
             const auto same = [](const Held& a, const Held& b) {
               return a.bits == b.bits && a.undefined == b.undefined;
             };
             return seed.first < fitted_.snippet->registers.size() &&
                    fitted_.snippet->registers[seed.first].operand.name == name &&
                    std::ranges::equal(threadsOf(seed.second, state_.threads), threadsOf(value, state_.threads), same);
           });
  }

  /// The inherited scopes and those of the snippet, by their numbers in the outline.
  std::map<std::size_t, Scope> gatherScopes() {
    std::map<std::size_t, Scope> scopes;
    for (std::size_t i = 0; i < state_.scopes.size(); ++i)
      scopes[i] = std::move(state_.scopes[i]);
    for (const Outline::Declaration& declaration : fitted_.outline.declarations)
      if (declaration.declared.isRegister)
        scopes[declaration.scope].declarations.push_back(declaration.declared);
    return scopes;
  }

  void closeScopes(std::map<std::size_t, Scope>& scopes) {
    state_.scopes.clear();
    for (const std::size_t open : fitted_.outline.openScopes)
      state_.scopes.push_back(std::exchange(scopes[open], {}));
    for (auto& [number, closed] : scopes)
      for (const auto& [name, value] : closed.registers)
        state_.temporaries[name] = value;
  }

  void storeWaiting(const Transfer& transfer) {
    for (const Fitted::Awaited& awaited : fitted_.awaited) {
      const Value& waits = transfer.values().at(awaited.after);
      const bool isNew = fitted_.outline.branchTargets.contains(awaited.label);
      state_.waiting.erase(awaited.label);
      if (std::ranges::none_of(waits.threads, &Held::bits))
        continue;
      state_.waiting[awaited.label] = waits;
      if (isNew)
        console_.note(
            concat(describeThreadsIn(waits), " branched to ", awaited.label, ", and will go on when that label comes"));
    }
  }

  /// Each of these returns the name under which a change is shown, if it is.
  std::optional<std::string> storeCarry(const Value& value, bool isWritten) {
    if (!isWritten)
      return std::nullopt;
    state_.carry = value;
    const std::vector<ir::Instruction>& body = fitted_.function->body;
    const auto last = std::find_if(body.rbegin(), body.rend(), [](const ir::Instruction& instruction) {
      return instruction.effects->writesCarry || instruction.effects->readsCarry;
    });
    return last->effects->writesCarry ? std::optional(std::string(kCarryName)) : std::nullopt;
  }

  std::optional<std::string> storeOperand(std::uint32_t index, Value& value, const Values& waitedBefore) {
    const paste::OperandRegister& held = fitted_.snippet->registers[index];
    const paste::Operand& operand = held.operand;
    if (!held.isFinal || operand.constant || (!value.writer && operand.isRead()) ||
        (value.writer && value.writer->history != run_->history) || isUntouched(operand.name, value))
      return std::nullopt;
    const auto seed = seeds_.find(index);
    if (operand.declared && ir::bitsOf(*operand.declared) == ir::bitsOf(held.type))
      value.view = *operand.declared;
    else if (seed != seeds_.end() && !seed->second.isDefault && ir::kindOf(seed->second.view) != ir::TypeKind::Bits &&
             !ir::isFloat(value.view))
      value.view = seed->second.view;
    if (held.isCOperand && ir::kindOf(held.type) == ir::TypeKind::Bits && held.type != ir::Type::B128)
      value.type =
          ir::typeWith(ir::isSigned(value.view) ? ir::TypeKind::Signed : ir::TypeKind::Unsigned, ir::bitsOf(held.type));

    // Threads that wait for a label all along have no part in the statement.
    if (const auto old = state_.variables.find(operand.name);
        old != state_.variables.end() && ir::bitsOf(old->second.type) == ir::bitsOf(value.type))
      for (const auto& [label, threads] : waitedBefore)
        for (unsigned thread = 0; thread < state_.threads && state_.waiting.contains(label); ++thread)
          value.threads[thread] = threads.at(thread).bits != 0 ? old->second.at(thread) : value.threads[thread];
    state_.variables[operand.name] = value;
    return operand.name;
  }

  std::optional<std::string> storeRegister(std::uint32_t index, Value& value, std::map<std::size_t, Scope>& scopes) {
    const ir::Register& named = fitted_.function->registers[index];
    const std::size_t number = fitted_.scopeOf(index);
    Scope& scope = scopes[number];
    value.type = scope.declares(named.name) ? named.type : bitsTypeOf(named.type);
    value.isUnused = false;
    scope.registers[named.name] = value;
    const bool isOpen = std::ranges::count(fitted_.outline.openScopes, number) != 0;
    if (fitted_.isBare && named.name.starts_with('%'))
      state_.variables.erase(named.name);
    else if (fitted_.isBare && state_.variables.contains(named.name))
      state_.variables[named.name].isUnused = false;
    return isOpen || fitted_.isBare ? std::optional(named.name) : std::nullopt;
  }

  State& state_;
  Environment& environment_;
  Console& console_;
  std::shared_ptr<SnippetRun> run_;
  paste::Paste& paste_;
  Fitted& fitted_;
  FitOptions options_;
  Seeds seeds_;
  std::string newLines_;
  std::set<std::string> newLabels_;
  std::vector<Change> changes_;
};

} // namespace

void Environment::showOnce(const Diagnostic& remark) {
  if (shown.insert(render(remark)).second)
    console.show(remark);
}

bool runSnippet(State& state, paste::Paste paste, Environment& environment) {
  return SnippetRunner(state, std::move(paste), environment).run();
}

bool reportOutcome(const schedule::Outcome& outcome, const arch::Arch& arch, Console& console) {
  console.host().onOutcome(outcome, arch);
  console.printed(outcome.printed);
  for (const findings::Finding& finding : outcome.findings)
    console.finding(finding);
  for (const Diagnostic& diagnostic : outcome.diagnostics)
    console.show(diagnostic);
  console.status = std::max(console.status, outcome.status());
  return outcome.end == schedule::Outcome::End::Completed;
}

} // namespace ptxi::repl

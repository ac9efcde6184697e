#include "repl/snippet/assembling.h"

#include "paste/mistakes.h"
#include "repl/lane_values.h"
#include "repl/snippet/roles.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::repl {
namespace {

using Guess = std::vector<std::uint32_t>;

/// The "n" operands that nothing gives a value.
std::vector<paste::Operand*> resolveImmediates(const State& state, paste::Paste& paste) {
  std::vector<paste::Operand*> unbound;
  for (paste::Statement& statement : paste.statements)
    for (paste::Operand& operand : statement.operands) {
      if (operand.constraint != 'n' || operand.constant)
        continue;
      const paste::Lookup variables = uniformVariables(state);
      if ((operand.constant = variables(operand.name)) ||
          (operand.constant = paste::evaluate(operand.initialiser, variables).value))
        continue;
      if (const auto found = state.variables.find(operand.name);
          found != state.variables.end() && !found->second.isDefault)
        paste.refuse(operand.range,
                     concat("an immediate is a constant, but ", quote(operand.name), " differs between the lanes"));
      unbound.push_back(&operand);
    }
  return unbound;
}

/// The position among an instruction's operands of the one at `offset` in `text`, if it is that whole operand.
std::optional<std::size_t> operandAt(const ir::Instruction& instruction, std::string_view text, std::uint32_t offset) {
  std::size_t commas = 0;
  int depth = 0;
  for (const char character : text.substr(instruction.range.offset, offset - instruction.range.offset)) {
    depth += int{character == '[' || character == '{'} - int{character == ']' || character == '}'};
    commas += character == ',' && depth == 0 ? 1 : 0;
  }
  for (std::size_t position = 0; position < instruction.operands.size() && depth == 0; ++position)
    if (!instruction.operands[position].is(ir::Operand::Kind::Absent) && commas-- == 0)
      return position;
  return std::nullopt;
}

class PasteAssembler {
public:
  PasteAssembler(State& state, paste::Paste& paste, FitOptions& options)
      : state_(state), paste_(paste), options_(options), unbound_(resolveImmediates(state, paste)) {
    for (const paste::Operand* operand : unbound_)
      if (std::ranges::count(names_, operand->name) == 0)
        names_.push_back(operand->name);
  }

  /// Returns the architecture that it took, if that is another. Throws the Error of the first attempt.
  const arch::Arch* run() {
    std::vector<const arch::Arch*> archs = otherArchsFor(state_);
    archs.insert(archs.begin(), nullptr);
    const arch::Arch own = state_.arch;
    const std::vector<Guess> guesses = listGuesses();
    for (const bool infers : {false, true})
      for (const arch::Arch* arch : infers&& options_.isBare ? std::vector<const arch::Arch*>() : archs) {
        state_.arch = arch != nullptr ? *arch : own;
        options_.infersPredicates = infers;
        if (std::ranges::any_of(guesses, [&](const Guess& guess) { return attempt(guess); })) {
          suitRoles();
          return arch;
        }
      }
    state_.arch = own;
    guess_ = guesses.front();
    std::rethrow_exception(firstFailure_);
  }

  void noteImmediates(Environment& environment) const {
    for (std::size_t i = 0; i < guess_.size(); ++i)
      environment.console.note(concat(names_[i], " is unbound; using ", names_[i], " = ",
                                      guess_[i] > 0xffff ? hex(guess_[i]) : concat(guess_[i])));
  }

  Fitted fitted;
  /// Of the first attempt, and then of the one that succeeded.
  std::shared_ptr<const paste::Snippet> snippet;

private:
  /// An immediate may be an offset, a count, a size or a width. Most often one value will do for all of them.
  std::vector<Guess> listGuesses() const {
    constexpr std::size_t kMostVaried = 4;
    const auto addsToAddress = [](const paste::Statement& statement) {
      return mentions(statement.text.text(), "+%") || mentions(statement.text.text(), "+ %");
    };
    const std::uint32_t first = std::ranges::any_of(paste_.statements, addsToAddress) ? 0 : 1;
    const std::array<std::uint32_t, 6> values = {first, 16, 32, 1 - first, 128, 2};
    std::vector<Guess> guesses;
    for (const std::uint32_t value : std::span(values).first(names_.empty() ? 1 : values.size()))
      guesses.emplace_back(names_.size(), value);
    for (std::size_t i = 0; i < names_.size() && names_.size() > 1 && names_.size() <= kMostVaried; ++i)
      for (const std::uint32_t value : std::span(values).subspan(1))
        guesses.emplace_back(names_.size(), first)[i] = value;
    return guesses;
  }

  bool attempt(const Guess& guess) {
    for (paste::Operand* operand : unbound_)
      operand->constant =
          paste::Scalar{ir::Type::S32, guess[std::ranges::find(names_, operand->name) - names_.begin()]};
    paste_.remarks.clear();
    try {
      const auto filled = std::make_shared<const paste::Snippet>(substitute(paste_));
      snippet = snippet ? snippet : filled;
      fitted = fit(state_, filled, options_);
    } catch (const Error&) {
      firstFailure_ = firstFailure_ ? firstFailure_ : std::current_exception();
      return false;
    }
    snippet = fitted.snippet;
    guess_ = guess;
    return !options_.infersPredicates || std::ranges::all_of(fitted.undeclared(state_), [](const ir::Register* named) {
      return named->type == ir::Type::Pred;
    });
  }

  /// Any mask or size assembles, but few of them run.
  void suitRoles() {
    Guess better = guess_;
    for (std::size_t i = 0; i < paste_.statements.size(); ++i)
      for (const paste::OperandUse& use : snippet->expansions[i].uses) {
        const paste::Operand& operand = paste_.statements[i].operands[use.operand];
        if (std::ranges::count(unbound_, &operand) == 0)
          continue;
        const std::uint32_t offset = use.offset + fitted.userText.offset;
        for (const ir::Instruction& instruction : fitted.function->body)
          if (const auto position = instruction.range.contains(offset)
                                        ? operandAt(instruction, fitted.module->source->text(), offset)
                                        : std::nullopt)
            if (const std::optional<std::uint32_t> value =
                    constantFor({instruction.effects->useOf(*position).role, &instruction, *position}, state_.threads))
              better[std::ranges::find(names_, operand.name) - names_.begin()] = *value;
      }
    if (const Guess former = guess_; better != former && !attempt(better))
      attempt(former);
  }

  State& state_;
  paste::Paste& paste_;
  FitOptions& options_;
  std::vector<paste::Operand*> unbound_;
  std::vector<std::string> names_;
  Guess guess_;
  std::exception_ptr firstFailure_;
};

void useOperandNames(const std::shared_ptr<const paste::Snippet>& snippet, Console& console) {
  if (snippet)
    console.rewording = [snippet](std::string_view text) { return snippet->withOperandNames(text); };
}

} // namespace

Fitted assemblePaste(State& state, paste::Paste& paste, FitOptions& options, Environment& environment) {
  PasteAssembler assembler(state, paste, options);
  try {
    if (const arch::Arch* arch = assembler.run())
      switchArch(state, *arch, environment);
  } catch (const Error&) {
    useOperandNames(assembler.snippet, environment.console);
    assembler.noteImmediates(environment);
    throw;
  }
  useOperandNames(assembler.snippet, environment.console);
  for (const std::vector<Diagnostic>* remarks : {&paste.remarks, &assembler.fitted.diagnostics})
    for (const Diagnostic& remark : *remarks)
      environment.showOnce(remark);
  if (options.infersPredicates)
    for (const ir::Register* named : assembler.fitted.undeclared(state))
      environment.console.note(
          concat(named->name, " is not declared; taking it for a predicate of an earlier statement"));
  assembler.noteImmediates(environment);
  return std::move(assembler.fitted);
}

void warnOfMistakes(State& state, paste::Paste paste, Environment& environment) {
  if (paste.statements.empty())
    return;
  State scratch = state;
  FitOptions options;
  try {
    PasteAssembler assembler(scratch, paste, options);
    assembler.run();
    const Fitted& fitted = assembler.fitted;
    for (const Diagnostic& warning :
         findMistakes(paste, *fitted.snippet, {*fitted.function, fitted.userText.offset}, state.carrySource))
      environment.showOnce(warning);
  } catch (const Error&) {
    return; // The statements need the C around them, or the run will report the same error.
  }
}

std::vector<const arch::Arch*> otherArchsFor(const State& state) {
  std::vector<const arch::Arch*> archs;
  for (const std::string_view name : {"sm_90a", "sm_100a", "sm_120a", "sm_103a", "sm_110a"})
    for (const arch::Arch& preset : arch::archPresets())
      if (!state.isArchChosen && preset.name == name && state.arch.name != name)
        archs.push_back(&preset);
  return archs;
}

void switchArch(State& state, const arch::Arch& arch, Environment& environment) {
  state.arch = arch;
  environment.console.note(concat("this code needs ", arch.name, "; using that architecture from here on"));
}

} // namespace ptxi::repl

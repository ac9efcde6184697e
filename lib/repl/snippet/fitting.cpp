#include "repl/snippet/fitting.h"

#include "assemble/assemble.h"
#include "repl/snippet/workspace.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::repl {
namespace {

void forgetRedeclared(State& state, const Outline& outline) {
  for (const Outline::Declaration& declaration : outline.declarations) {
    const Declared& declared = declaration.declared;
    if (!declared.isRegister)
      state.retireBuffer(declared.name);
    if (declaration.scope >= state.scopes.size())
      continue;
    Scope& scope = state.scopes[declaration.scope];
    scope.registers.eraseIf([&](const auto& entry) { return declared.covers(entry.first); });
    std::erase_if(scope.declarations, [&](const Declared& old) {
      return old.name == declared.name || (!old.isRange && declared.covers(old.name));
    });
  }
}

/// In lines that were cut from a compiler's output, a `.loc` may name an earlier one that is missing.
std::string withoutInlining(std::string_view ptx) {
  std::string text(ptx);
  for (const std::string_view line : split(ptx, '\n'))
    if (const std::size_t comma = line.find(',');
        trim(line).starts_with(".loc") && line.find("inlined_at", comma) != std::string_view::npos)
      text.replace(line.data() - ptx.data() + comma, line.size() - comma, line.size() - comma, ' ');
  return text;
}

class Fitter {
public:
  Fitter(const State& state, Fitted& fitted, FitOptions options)
      : state_(state), fitted_(fitted), outline_(fitted.outline), options_(options) {}

  void run() {
    for (const paste::OperandRegister& operand : fitted_.snippet->registers)
      registers_.push_back({operand.name, operand.type});
    listAwaited();
    if (options_.hasPeer)
      registers_.insert(registers_.end(), {{"%__rank", ir::Type::U32}, {"%__peer", ir::Type::Pred}});
    fitted_.firstNamed = registers_.size();
    predeclareInferred();
    fitted_.predeclared = registers_.size();

    text_.pad("{}\n"); // Even an empty statement is then a snippet.
    if (options_.hasPeer)
      text_.pad("mov.u32 %__rank, %cluster_ctarank; setp.ne.u32 %__peer, %__rank, 0;\n"
                "@%__peer barrier.cluster.arrive; @%__peer barrier.cluster.wait; @%__peer ret;\n");
    declareMemory();
    reopenScopes();
    appendSnippet();
    assemble::Assembly assembly = assemble::assemble(std::move(text_).finish(fitted_.snippet->source),
                                                     {.snippetTarget = state_.arch.target,
                                                      .inferRegisters = options_.isBare || options_.infersPredicates,
                                                      .predeclared = registers_});
    fitted_.module = std::move(assembly.module);
    fitted_.function = &fitted_.module->functions[runtime::findKernel(*fitted_.module)];
    fitted_.diagnostics = std::move(assembly.diagnostics);
  }

private:
  void listAwaited() {
    std::set<std::string> labels;
    for (const auto& [label, threads] : state_.waiting)
      labels.insert(label);
    if (options_.labelsMayFollow && outline_.isWhole && (options_.isBare || outline_.openScopes.size() > 1))
      std::ranges::set_difference(outline_.branchTargets, outline_.labels, std::inserter(labels, labels.end()));
    for (const std::string& label : labels) {
      const auto first = static_cast<std::uint32_t>(registers_.size());
      fitted_.awaited.push_back({label, first, first + 1});
      registers_.push_back({concat("%__waited", first), ir::Type::Pred});
      registers_.push_back({concat("%__waits", first), ir::Type::Pred});
    }
  }

  bool isDeclared(std::string_view name) const {
    return outline_.declares(name, 0) ||
           std::ranges::any_of(state_.scopes, [&](const Scope& scope) { return scope.declares(name); });
  }

  /// Registers that were never declared keep their width. Bare PTX may also go on with a closed scope's.
  void predeclareInferred() {
    const Scope& outermost = state_.scopes[0];
    for (const std::string& name : outline_.names) {
      if (const auto found = outermost.registers.find(name); found != outermost.registers.end()) {
        if (!outermost.declares(name))
          registers_.push_back({name, found->second.type});
      } else if (const auto closed = state_.temporaries.find(name); closed != state_.temporaries.end()) {
        if (options_.isBare && !isDeclared(name) && !outline_.labels.contains(name) &&
            state_.findBuffer(name) == nullptr)
          registers_.push_back({name, bitsTypeOf(closed->second.type)});
      }
    }
  }

  /// All shared and local memory is declared, used or not, so that it keeps its addresses.
  void declareMemory() {
    for (const Buffer& buffer : state_.buffers) {
      const bool isTaken = isDeclared(buffer.symbol) || state_.scopes[0].registers.contains(buffer.symbol) ||
                           outline_.labels.contains(buffer.symbol);
      if (!buffer.isOnDevice())
        text_.pad(declarationOf(buffer, isTaken ? buffer.symbol + "$" : buffer.symbol));
      else if (!buffer.name.empty() && !isTaken && outline_.names.contains(buffer.symbol))
        text_.pad(declarationOf(buffer, buffer.symbol));
    }
  }

  void reopenScopes() {
    for (const Scope& scope : state_.scopes) {
      fitted_.scopeStarts.push_back(text_.size());
      text_.pad(fitted_.scopeStarts.size() > 1 ? "{\n" : "");
      for (const Declared& declared : scope.declarations)
        text_.pad(declared.text + '\n');
    }
    for (const Fitted::Awaited& awaited : fitted_.awaited)
      if (state_.waiting.contains(awaited.label))
        text_.pad(concat('@', registers_[awaited.before].name, " bra ", awaited.label, ";\n"));
  }

  void appendSnippet() {
    const std::string body = withoutInlining(fitted_.snippet->source->text());
    if (options_.resumes)
      text_.pad(concat("bra ", kEntryLabel, ";\n"));
    fitted_.userText.offset = text_.size();
    text_.append(body, {0, static_cast<std::uint32_t>(body.size())});
    fitted_.userText.length = body.size();
    if (!outline_.isWhole)
      return;
    text_.pad(std::string(outline_.openScopes.size() - 1, '}'));
    text_.pad(fitted_.awaited.empty() ? "" : "\nret;\n");
    for (const Fitted::Awaited& awaited : fitted_.awaited)
      if (!outline_.labels.contains(awaited.label))
        text_.pad(concat(awaited.label, ": mov.pred ", registers_[awaited.after].name, ", 1; ret;\n"));
  }

  const State& state_;
  Fitted& fitted_;
  const Outline& outline_;
  FitOptions options_;
  paste::MappedText text_;
  std::vector<ir::Register> registers_;
};

} // namespace

std::size_t Fitted::scopeOf(std::uint32_t index) const {
  const std::uint32_t offset = function->registers[index].range.offset;
  if (index < predeclared)
    return 0;
  if (offset < userText.offset)
    return std::max<std::size_t>(std::ranges::upper_bound(scopeStarts, offset) - scopeStarts.begin(), 1) - 1;
  for (const Outline::Declaration& declaration : outline.declarations)
    if (declaration.range.contains(offset - userText.offset))
      return declaration.scope;
  return 0;
}

std::vector<const ir::Register*> Fitted::undeclared(const State& state) const {
  std::vector<const ir::Register*> inferred;
  for (const ir::Register& named : std::span(function->registers).subspan(predeclared))
    if (!outline.declares(named.name) &&
        std::ranges::none_of(state.scopes, [&](const Scope& scope) { return scope.declares(named.name); }))
      inferred.push_back(&named);
  return inferred;
}

const Buffer* Fitted::bufferOf(const ir::Variable& variable, const State& state) const {
  if (variable.range.offset >= userText.offset)
    return nullptr;
  const auto found = std::ranges::find_if(state.buffers, [&](const Buffer& buffer) {
    return buffer.space == variable.space && (variable.name == buffer.symbol || variable.name == buffer.symbol + "$");
  });
  return found == state.buffers.end() ? nullptr : &*found;
}

Fitted fit(State& state, std::shared_ptr<const paste::Snippet> snippet, FitOptions options) {
  Fitted fitted{.snippet = std::move(snippet), .isBare = options.isBare};
  fitted.outline = outlineOf(*fitted.snippet->source, state.scopes.size());
  forgetRedeclared(state, fitted.outline);
  Fitter(state, fitted, options).run();
  return fitted;
}

} // namespace ptxi::repl

#pragma once

// The module and the function under construction, with the names that are in scope.

#include "assemble/declared.h"
#include "assemble/fault.h"
#include "assemble/scope.h"

#include <deque>

namespace ptxi::assemble {

struct ModuleBuilder {
  SourceRange rangeOf(std::string_view part) const;
  std::string_view textOf(SourceRange range) const { return module.source->text(range); }
  std::uint32_t addVariable(ir::Variable variable, std::string_view name, std::uint32_t owner);
  /// Makes a variable of a range at its first use.
  void realise(Symbol& symbol, std::string_view name);

  ir::Module module;
  Dialect dialect;
  /// Where the current module of a dump begins.
  std::size_t firstVariable = 0;
  std::size_t firstFunction = 0;
  Scope scope;
  /// One for each of Module::functions.
  std::vector<Signature> signatures;
  /// See Symbol::model.
  std::deque<ir::Variable> models;
  /// What short texts have stood for so far, which is kept in proportion.
  std::uint64_t initialiserPadding = 0;
  std::uint64_t rangedLabelBytes = 0;
  std::vector<Fault> faults;
};

/// A function's body. The ir::Function is held here until `finish`.
class FunctionBuilder {
public:
  FunctionBuilder(ModuleBuilder& module, std::uint32_t index, bool infersRegisters);

  ModuleBuilder& module() const { return module_; }
  ir::Function& function() { return function_; }
  std::uint32_t index() const { return index_; }
  /// 0 at the top of the body.
  unsigned depth() const { return blocks_.size() - 1; }
  /// The brace that opened the innermost scope.
  std::string_view openingBrace() const { return blocks_.back().brace; }
  Scope& scope() { return blocks_.back().scope; }

  void openScope(std::string_view brace);
  void closeScope();
  /// Closes the body's own scope and hands the function to the module.
  void finish();

  void declareLabel(std::string_view name);
  /// Labels may come later, so the next instruction's operand, or the next list's target, is filled in at a `}`.
  void referToLabelFromOperand(std::string_view name, std::uint32_t operand);
  void referToLabelFromList(std::string_view name, std::string_view where, std::uint32_t target);

  /// The innermost declaration, with its `index` set; nothing if there is none.
  std::optional<Symbol> find(std::string_view name);
  /// Gives a symbol its place in the IR.
  void realise(Symbol& symbol, std::string_view name);
  /// Declares a snippet's register at its first use. Nothing if this function does not do that.
  std::optional<Symbol> infer(std::string_view name, ir::Type type);
  [[noreturn]] void failUndeclared(std::string_view name) const;

  /// One for each of Function::targetLists; only a prototype's has entries.
  std::vector<Signature> prototypes;
  /// The latest `.loc`.
  ir::DebugLocation location;

private:
  struct LabelUse {
    std::string_view name;
    std::string_view where;
    bool inList;
    std::uint32_t user; ///< An instruction or a list.
    std::uint32_t position;
  };
  struct Block {
    std::string_view brace;
    Scope scope;
    std::vector<LabelUse> uses;
  };

  void resolve(const LabelUse& use, const Symbol& symbol);
  std::vector<std::string_view> namesInScope() const;

  ModuleBuilder& module_;
  std::uint32_t index_;
  bool infersRegisters_;
  ir::Function function_;
  std::vector<Block> blocks_;
  /// Names that are not in the source, such as those of `.branchtargets L<4>`.
  std::deque<std::string> madeNames_;
};

/// Enters the names of a Declaration. `body` is null at module scope.
void declareVariables(const Node& declaration, ModuleBuilder& module, FunctionBuilder* body);

/// Fills in Variable::initialiser and Variable::relocations.
void readInitialiser(const Node& value, ir::Variable& variable, ModuleBuilder& module, FunctionBuilder* body);

} // namespace ptxi::assemble

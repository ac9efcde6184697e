#include "assemble/link.h"

#include <llvm/ADT/StringMap.h>

#include <algorithm>

namespace ptxi::assemble {
namespace {

constexpr std::uint32_t kDropped = 0xffffffff;

/// How good a claim a symbol has to its name.
enum class Claim : std::uint8_t { Private, Declaration, Weak, Strong };

Claim claimOf(ir::Linkage linkage) {
  switch (linkage) {
  case ir::Linkage::Internal: return Claim::Private;
  case ir::Linkage::Extern: return Claim::Declaration;
  case ir::Linkage::Visible: return Claim::Strong;
  default: return Claim::Weak;
  }
}

Claim claimOf(const ir::Function& function) { return claimOf(function.linkage); }
Claim claimOf(const ir::Variable& variable) {
  return variable.owner == ir::Variable::kModuleScope ? claimOf(variable.linkage) : Claim::Private;
}

/// Among equal claims, the largest .common variable wins, and the most aligned dynamic shared array.
bool outranks(const ir::Variable& a, const ir::Variable& b) {
  return std::tuple(claimOf(a), a.size, a.alignment) > std::tuple(claimOf(b), b.size, b.alignment);
}
bool outranks(const ir::Function& a, const ir::Function& b) { return claimOf(a) > claimOf(b); }

class Linker {
public:
  explicit Linker(ModuleBuilder& builder) : builder_(builder), module_(builder.module) {}

  void run() {
    const std::vector<std::uint32_t> functionWinners = resolve(module_.functions);
    std::vector<std::uint32_t> variableWinners = resolve(module_.variables);
    for (std::uint32_t index = 0; index < variableWinners.size(); ++index)
      if (const std::uint32_t owner = module_.variables[index].owner;
          owner != ir::Variable::kModuleScope && functionWinners[owner] != owner)
        variableWinners[index] = kDropped;
    newFunctionIndex_ = keepWinners(module_.functions, functionWinners);
    newVariableIndex_ = keepWinners(module_.variables, variableWinners);
    std::ranges::for_each(module_.functions, [&](ir::Function& function) { renumber(function); });
    std::ranges::for_each(module_.variables, [&](ir::Variable& variable) { renumber(variable); });
  }

private:
  /// For each symbol, the index of the one that its uses will refer to.
  template <class Symbol>
  std::vector<std::uint32_t> resolve(const std::vector<Symbol>& symbols) const {
    llvm::StringMap<std::uint32_t> best;
    for (std::uint32_t index = 0; index < symbols.size(); ++index) {
      const Symbol& symbol = symbols[index];
      if (claimOf(symbol) == Claim::Private)
        continue;
      const auto [entry, isFirst] = best.try_emplace(symbol.name, index);
      if (isFirst)
        continue;
      const Symbol& rival = symbols[entry->second];
      if (claimOf(symbol) == Claim::Strong && claimOf(rival) == Claim::Strong)
        refuse(symbol, rival, " is defined in two modules");
      if (!agree(symbol, rival))
        refuse(symbol, rival, " is declared differently in two modules");
      if (outranks(symbol, rival))
        entry->second = index;
    }
    std::vector<std::uint32_t> winners(symbols.size());
    for (std::uint32_t index = 0; index < symbols.size(); ++index)
      winners[index] = claimOf(symbols[index]) == Claim::Private ? index : best[symbols[index].name];
    return winners;
  }

  template <class Symbol>
  [[noreturn]] void refuse(const Symbol& symbol, const Symbol& earlier, std::string_view why) const {
    failAgainst(builder_.textOf(earlier.range), builder_.textOf(symbol.range), quote(demangle(symbol.name)), why);
  }

  /// Of two common variables the larger is kept. Another definition is kept whatever its size.
  static bool fitsIn(const ir::Variable& a, const ir::Variable& b) {
    return a.linkage == ir::Linkage::Common && a.size <= b.size;
  }

  static bool agree(const ir::Variable& a, const ir::Variable& b) {
    const bool mayDiffer = a.size == 0 || b.size == 0 || fitsIn(a, b) || fitsIn(b, a);
    return a.space == b.space && (a.size == b.size || mayDiffer);
  }

  bool agree(const ir::Function& a, const ir::Function& b) const {
    const auto bytesOf = [&](const ir::Operand& formal) -> std::uint64_t {
      return formal.is(ir::Operand::Kind::Variable)
                 ? module_.variables[formal.index].size
                 : ir::bytesOf(formal.type) * std::max<std::size_t>(formal.elements.size(), 1);
    };
    return a.isKernel == b.isKernel && std::ranges::equal(a.parameters, b.parameters, {}, bytesOf, bytesOf) &&
           std::ranges::equal(a.results, b.results, {}, bytesOf, bytesOf);
  }

  /// Returns the new index of each old symbol's winner.
  template <class Symbol>
  static std::vector<std::uint32_t> keepWinners(std::vector<Symbol>& symbols, std::vector<std::uint32_t> winners) {
    std::vector<Symbol> kept;
    std::vector<std::uint32_t> places(symbols.size());
    for (std::uint32_t index = 0; index < symbols.size(); ++index) {
      places[index] = kept.size();
      if (winners[index] == index)
        kept.push_back(std::move(symbols[index]));
    }
    symbols = std::move(kept);
    for (std::uint32_t& winner : winners)
      winner = winner == kDropped ? kDropped : places[winner];
    return winners;
  }

  void renumber(ir::Operand& operand) const {
    if (operand.is(ir::Operand::Kind::Function))
      operand.index = newFunctionIndex_[operand.index];
    else if (operand.is(ir::Operand::Kind::Variable))
      operand.index = newVariableIndex_[operand.index];
    renumber(operand.elements);
  }

  void renumber(std::vector<ir::Operand>& operands) const {
    for (ir::Operand& operand : operands)
      renumber(operand);
  }

  void renumber(ir::Function& function) const {
    renumber(function.parameters);
    renumber(function.results);
    for (ir::Instruction& instruction : function.body)
      renumber(instruction.operands);
    for (ir::TargetList& list : function.targetLists)
      if (list.kind == ir::TargetList::Kind::Callees)
        for (std::uint32_t& callee : list.targets)
          callee = newFunctionIndex_[callee];
  }

  void renumber(ir::Variable& variable) const {
    if (variable.owner != ir::Variable::kModuleScope)
      variable.owner = newFunctionIndex_[variable.owner];
    for (ir::Relocation& relocation : variable.relocations)
      renumber(relocation.target);
  }

  ModuleBuilder& builder_;
  ir::Module& module_;
  std::vector<std::uint32_t> newFunctionIndex_;
  std::vector<std::uint32_t> newVariableIndex_;
};

} // namespace

void link(ModuleBuilder& module) { Linker(module).run(); }

} // namespace ptxi::assemble

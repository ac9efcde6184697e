#include "assemble/builder.h"

#include "grammar/parser.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>

namespace ptxi::assemble {

SourceRange ModuleBuilder::rangeOf(std::string_view part) const {
  const std::string_view text = module.source->text();
  // A predeclared register's name is elsewhere.
  if (std::less<>()(part.data(), text.data()) || std::less<>()(text.data() + text.size(), part.data()))
    return {};
  return rangeWithin(text, part);
}

std::uint32_t ModuleBuilder::addVariable(ir::Variable variable, std::string_view name, std::uint32_t owner) {
  variable.range = rangeOf(name);
  variable.owner = owner;
  module.variables.push_back(std::move(variable));
  return module.variables.size() - 1;
}

void ModuleBuilder::realise(Symbol& symbol, std::string_view name) {
  if (symbol.model == nullptr || symbol.index != Symbol::kUnused)
    return;
  symbol.index = addVariable(*symbol.model, symbol.declaration, symbol.model->owner);
  module.variables.back().name = name;
}

FunctionBuilder::FunctionBuilder(ModuleBuilder& module, std::uint32_t index, bool infersRegisters)
    : module_(module), index_(index), infersRegisters_(infersRegisters), function_(module.module.functions[index]) {}

void FunctionBuilder::openScope(std::string_view brace) {
  if (blocks_.size() > grammar::kMaxNesting)
    throw grammar::nestedTooDeeply(brace);
  blocks_.emplace_back().brace = brace;
}

void FunctionBuilder::closeScope() {
  constexpr std::size_t kMostExplained = 20; // Each suggestion reads all names.
  for (const LabelUse& use : blocks_.back().uses) {
    if (const Symbol* symbol = scope().find(use.name))
      resolve(use, *symbol);
    else if (blocks_.size() > 1)
      blocks_[blocks_.size() - 2].uses.push_back(use);
    else if (module_.faults.size() < kMostExplained)
      module_.faults.emplace_back(
          use.where, concat("there is no label ", quote(use.name), " in scope", didYouMean(use.name, namesInScope())));
  }
  blocks_.pop_back();
}

void FunctionBuilder::finish() {
  closeScope();
  module_.module.functions[index_] = std::move(function_);
}

void FunctionBuilder::resolve(const LabelUse& use, const Symbol& symbol) {
  if (symbol.kind != Symbol::Kind::Label)
    module_.faults.emplace_back(use.where, concat(quote(use.name), " is ", describe(symbol.kind), ", not a label"));
  if (!module_.faults.empty())
    return; // The user may be missing.
  if (use.inList)
    function_.targetLists[use.user].targets[use.position] = symbol.index;
  else
    function_.body[use.user].operands[use.position].index = symbol.index;
}

void FunctionBuilder::declareLabel(std::string_view name) {
  scope().declare(name, {.kind = Symbol::Kind::Label, .index = static_cast<std::uint32_t>(function_.labels.size())});
  function_.labels.push_back({std::string(name), static_cast<std::uint32_t>(function_.body.size())});
}

void FunctionBuilder::referToLabelFromOperand(std::string_view name, std::uint32_t operand) {
  blocks_.back().uses.push_back({name, name, false, static_cast<std::uint32_t>(function_.body.size()), operand});
}

void FunctionBuilder::referToLabelFromList(std::string_view name, std::string_view where, std::uint32_t target) {
  blocks_.back().uses.push_back(
      {madeNames_.emplace_back(name), where, true, static_cast<std::uint32_t>(function_.targetLists.size()), target});
}

void FunctionBuilder::realise(Symbol& symbol, std::string_view name) {
  if (symbol.model != nullptr) {
    module_.realise(symbol, name);
    return;
  }
  symbol.index = function_.registers.size();
  for (unsigned i = 0; i < symbol.vectorLength; ++i)
    function_.registers.push_back({symbol.vectorLength > 1 ? concat(name, '.', "xyzw"[i]) : std::string(name),
                                   symbol.type, module_.rangeOf(symbol.declaration)});
}

std::optional<Symbol> FunctionBuilder::find(std::string_view name) {
  Symbol* symbol = nullptr;
  for (auto block = blocks_.rbegin(); symbol == nullptr && block != blocks_.rend(); ++block)
    symbol = block->scope.find(name);
  if (symbol == nullptr)
    symbol = module_.scope.find(name);
  if (symbol == nullptr)
    return std::nullopt;
  if (symbol->kind == Symbol::Kind::Faulty)
    throw Fault(name, "");
  if (symbol->index == Symbol::kUnused)
    realise(*symbol, name);
  return *symbol;
}

std::optional<Symbol> FunctionBuilder::infer(std::string_view name, ir::Type type) {
  using ir::Type;
  // `%warpId` is a misspelling, not a new register.
  const auto differsInCase = [&](const ir::SpecialRegister& special) {
    return llvm::StringRef(name).equals_insensitive(special.name);
  };
  if (!infersRegisters_ || type == Type::None || std::ranges::any_of(ir::specialRegisters(), differsInCase))
    return std::nullopt;
  const bool storable = type == Type::Pred || type == Type::F16x2 || type == typeWith(kindOf(type), bitsOf(type));
  if (!storable)
    type = typeWith(ir::TypeKind::Bits, std::max(bitsOf(type), 8U));
  blocks_.front().scope.declare(name, {.kind = Symbol::Kind::Register, .type = type, .inferred = true});
  return find(name);
}

std::vector<std::string_view> FunctionBuilder::namesInScope() const {
  std::vector<std::string_view> names;
  for (const Block& block : blocks_)
    block.scope.listNames(names);
  module_.scope.listNames(names);
  std::ranges::sort(names);
  return names;
}

void FunctionBuilder::failUndeclared(std::string_view name) const {
  for (const Block& block : llvm::reverse(blocks_))
    if (const std::string extent = block.scope.explainRange(name); !extent.empty())
      fail(name, quote(name), " is not declared", extent);

  constexpr std::pair<std::string_view, std::string_view> kCudaNames[] = {{"threadIdx", "%tid"},
                                                                          {"blockDim", "%ntid"},
                                                                          {"blockIdx", "%ctaid"},
                                                                          {"gridDim", "%nctaid"},
                                                                          {"warpSize", "WARP_SZ"}};
  for (const auto& [cuda, ptx] : kCudaNames)
    if (name.substr(name.starts_with('%') ? 1 : 0) == cuda)
      fail(name, quote(name), " is not declared; in PTX it is ", ptx);

  std::vector<std::string_view> names = namesInScope();
  for (const ir::SpecialRegister& special : ir::specialRegisters())
    if (special.count == 1)
      names.push_back(special.name);
  fail(name, quote(name), " is not declared", didYouMean(name, names));
}

} // namespace ptxi::assemble

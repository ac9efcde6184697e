#include "assemble/functions.h"

#include <algorithm>

namespace ptxi::assemble {
namespace {

using Numbers = std::span<const std::uint32_t>;

ir::Dim3 extentOf(Numbers numbers) {
  return {numbers[0], numbers.size() > 1 ? numbers[1] : 1, numbers.size() > 2 ? numbers[2] : 1};
}

/// A directive between a function's parameters and its body.
struct Tuning {
  std::string_view name;
  ir::Gate gate;
  bool forKernels;
  unsigned mostNumbers;
  void (*apply)(ir::Function&, Numbers) = [](ir::Function&, Numbers) {};
};

constexpr Tuning kTunings[] = {
    {".maxntid", {13}, true, 3, [](ir::Function& f, Numbers n) { f.maximumBlock = extentOf(n); }},
    {".reqntid", {21}, true, 3, [](ir::Function& f, Numbers n) { f.requiredBlock = extentOf(n); }},
    {".maxnreg", {13}, true, 1, [](ir::Function& f, Numbers n) { f.maximumRegisters = n[0]; }},
    {".minnctapersm", {20}, true, 1, [](ir::Function& f, Numbers n) { f.minimumBlocksPerSm = n[0]; }},
    {".maxnctapersm", {13, 10, 0, 21}, true, 1},
    {".reqnctapercluster", {78, 90}, true, 3, [](ir::Function& f, Numbers n) { f.requiredCluster = extentOf(n); }},
    {".maxclusterrank", {78, 90}, true, 1, [](ir::Function& f, Numbers n) { f.maximumClusterRank = n[0]; }},
    {".explicitcluster", {78, 90}, true, 0, [](ir::Function& f, Numbers) { f.explicitCluster = true; }},
    {".blocksareclusters", {90, 90}, true, 0},
    {".minperctamemory", {94}, true, 1},
    {".noreturn", {64, 30}, false, 0},
    {".abi_preserve", {90, 80}, false, 1},
    {".abi_preserve_control", {90, 80}, false, 1},
};

void applyTuning(const Node& directive, ir::Function& function, Dialect dialect) {
  const std::string_view name = directive.first().text;
  const auto* tuning = std::ranges::find(kTunings, name, &Tuning::name);
  if (tuning == std::end(kTunings)) {
    std::vector<std::string_view> names;
    for (const Tuning& known : kTunings)
      names.push_back(known.name);
    fail(name, "expected '{' or ';', but found ", quote(name), didYouMean(name, names));
  }
  require(tuning->gate, dialect, name, name);
  if (tuning->forKernels != function.isKernel)
    fail(name, name, " applies only to ", tuning->forKernels ? "an .entry" : "a .func");
  if (isAnyOf(name, {".blocksareclusters", ".minperctamemory"}))
    throw Fault(name, concat(name, " is outside the subset"), Status::Unsupported);
  std::vector<std::uint32_t> numbers;
  for (const Node& number : directive) {
    if (number.kind == Kind::Word)
      continue;
    const std::uint64_t value = evaluateInteger(number);
    if ((value == 0 && tuning->forKernels && name != ".maxclusterrank") || value > UINT32_MAX)
      fail(number.text, name, " needs positive numbers below 2^32");
    numbers.push_back(value);
  }
  if (numbers.size() > tuning->mostNumbers || (numbers.empty() && tuning->mostNumbers > 0))
    fail(directive.text, name, " takes ", tuning->mostNumbers > 1 ? "up to " : "",
         counted(tuning->mostNumbers, "number"));
  tuning->apply(function, numbers);
}

void applyTunings(const Node& header, ir::Function& function, Dialect dialect) {
  for (const Node& directive : header) {
    if (directive.kind != Kind::Directive)
      continue;
    if (function.isKernel && !function.hasBody)
      fail(directive.text, "only the definition of a kernel can have directives");
    if (directive.first().text == ".language")
      require({92}, dialect, ".language", directive.text);
    else if (directive.first().text != ".pragma")
      applyTuning(directive, function, dialect);
    else if (!function.isKernel)
      fail(directive.text, "a .func has its .pragma in its body");
  }
  const std::string_view name = header.find(Kind::Name)->text;
  if (function.maximumBlock && function.requiredBlock)
    fail(name, "a kernel cannot have both .maxntid and .reqntid");
  if (function.maximumClusterRank && function.requiredCluster)
    fail(name, "a kernel cannot have both .maxclusterrank and .reqnctapercluster");
}

void checkParameterBytes(const Signature& signature, std::string_view name, Dialect dialect) {
  const bool large = dialect.version >= 81 && dialect.target.sm >= 70;
  const std::uint64_t most = large ? 32764 : 4352;
  std::uint64_t bytes = 0;
  for (const Declared& parameter : signature.parameters) {
    bytes = llvm::alignTo(bytes, parameter.variable.alignment) + parameter.variable.size;
    if (bytes > most)
      fail(parameter.name, "the parameters of ", quote(name), " take more than ", most, " bytes",
           large ? "" : "; PTX 8.1 allows 32764 from sm_70 on");
  }
}

ir::Function readHeader(const Node& header, ModuleBuilder& module) {
  const std::string_view name = header.find(Kind::Name)->text;
  ir::Function function{
      .name = std::string(name), .hasBody = header.find(Kind::Body) != nullptr, .range = module.rangeOf(name)};
  for (const Node& qualifier : header) {
    const std::string_view word = qualifier.kind == Kind::Qualifier ? qualifier.first().text : "";
    function.isKernel |= word == ".entry";
    const auto linkage = linkageNamed(word);
    if (!linkage)
      continue;
    if (function.linkage != ir::Linkage::Internal || linkage == ir::Linkage::Common)
      fail(word, "a function can be one of .visible, .extern and .weak");
    if (linkage == ir::Linkage::Weak)
      require({31}, module.dialect, word, word);
    function.linkage = *linkage;
  }
  if (function.hasBody && function.linkage == ir::Linkage::Extern)
    fail(name, "an .extern function cannot have a body");
  applyTunings(header, function, module.dialect);
  return function;
}

std::uint32_t redeclare(const Symbol& symbol, ir::Function function, Signature signature, ModuleBuilder& module) {
  ir::Function& earlier = module.module.functions[symbol.index];
  const std::string_view name = module.textOf(function.range);
  if (earlier.hasBody)
    failAgainst(module.textOf(earlier.range), name, quote(name), " is already defined");
  if (earlier.isKernel != function.isKernel || !sameSignature(module.signatures[symbol.index], signature) ||
      earlier.noReturn != function.noReturn)
    failAgainst(symbol.declaration, name, quote(name), " differs from its earlier declaration");
  if (function.hasBody) {
    if (earlier.linkage == ir::Linkage::Extern ||
        (function.linkage != ir::Linkage::Internal && function.linkage != earlier.linkage))
      failAgainst(symbol.declaration, name, "the linkage of ", quote(name),
                  " differs from that of its earlier declaration");
    function.linkage = earlier.linkage;
    earlier = std::move(function);
    module.signatures[symbol.index] = std::move(signature);
  }
  return symbol.index;
}

ir::Operand declareParameter(const Declared& parameter, Symbol::Role role, FunctionBuilder& body) {
  const ir::Variable& variable = parameter.variable;
  Symbol symbol{
      .kind = Symbol::Kind::Register, .role = role, .type = variable.type, .vectorLength = variable.vectorLength};
  if (!parameter.isRegister) {
    symbol.kind = Symbol::Kind::Variable;
    symbol.index = body.module().addVariable(variable, parameter.name, body.index());
  }
  // A prototype may repeat a name.
  if (!body.function().hasBody) {
    if (parameter.isRegister)
      body.realise(symbol, parameter.name);
  } else {
    body.scope().declare(parameter.name, symbol);
    symbol = *body.find(parameter.name);
  }
  ir::Operand operand{.kind = parameter.isRegister ? ir::Operand::Kind::Register : ir::Operand::Kind::Variable,
                      .type = variable.type,
                      .index = symbol.index};
  if (!parameter.isRegister || variable.vectorLength == 1)
    return operand;
  ir::Operand vector{.kind = ir::Operand::Kind::Vector, .type = variable.type};
  for (; vector.elements.size() < variable.vectorLength; ++operand.index)
    vector.elements.push_back(operand);
  return vector;
}

void readBranchTargets(const Node& directive, ir::TargetList& list, FunctionBuilder& body) {
  for (const Node& target : directive) {
    if (target.kind != Kind::Declarator)
      continue;
    const std::string_view name = target.first().text;
    const Node* range = target.find(Kind::Range);
    const std::uint64_t count = range != nullptr ? evaluateInteger(range->first()) : 1;
    // Each label takes some of the text, so a longer range must name labels that do not exist.
    std::uint64_t& budget = body.module().rangedLabelBytes;
    if (count > UINT32_MAX ||
        (range != nullptr && (budget += count * name.size()) > 16 * body.module().module.source->text().size()))
      fail(target.text, "this range names more labels than there are");
    for (std::uint64_t i = 0; i < count; ++i) {
      body.referToLabelFromList(range != nullptr ? concat(name, i) : name, target.text, list.targets.size());
      list.targets.push_back(0);
    }
  }
  if (list.targets.empty())
    fail(directive.text, "the list needs at least one label");
}

void readCallTargets(const Node& directive, ir::TargetList& list, FunctionBuilder& body) {
  for (const Node& target : directive) {
    if (target.kind != Kind::Declarator)
      continue;
    const auto symbol = body.find(target.text);
    if (!symbol)
      body.failUndeclared(target.text);
    if (symbol->kind != Symbol::Kind::Function)
      fail(target.text, quote(target.text), " is not a function");
    list.targets.push_back(symbol->index);
  }
}

std::string describeFormals(std::span<const Declared> formals) {
  std::string text;
  for (const Declared& formal : formals) {
    std::string layout = describeLayout(formal.variable);
    layout.insert(std::min(layout.find('['), layout.size()), " _");
    text += concat(text.empty() ? "" : ", ", formal.isRegister ? ".reg " : ".param ", layout);
  }
  return concat('(', text, ')');
}

} // namespace

std::uint32_t declareFunction(const Node& header, ModuleBuilder& module) {
  ir::Function function = readHeader(header, module);
  const std::string_view name = module.textOf(function.range);
  Signature signature = readSignature(header, function.isKernel, module.dialect);
  function.noReturn = signature.noReturn;
  for (const auto* formals : {&signature.results, &signature.parameters})
    if (const auto unnamed = std::ranges::find(*formals, "_", &Declared::name); unnamed != formals->end())
      fail(unnamed->name, "a parameter needs a name; '_' is for .callprototype");
  if (function.isKernel)
    checkParameterBytes(signature, name, module.dialect);
  if (const Symbol* symbol = module.scope.find(name); symbol != nullptr && symbol->kind == Symbol::Kind::Function)
    return redeclare(*symbol, std::move(function), std::move(signature), module);
  const auto index = static_cast<std::uint32_t>(module.module.functions.size());
  module.scope.declare(name, {.kind = Symbol::Kind::Function, .index = index});
  module.module.functions.push_back(std::move(function));
  module.signatures.push_back(std::move(signature));
  return index;
}

void declareParameters(FunctionBuilder& body) {
  const Signature& signature = body.module().signatures[body.index()];
  for (const Declared& result : signature.results)
    body.function().results.push_back(declareParameter(result, Symbol::Role::Result, body));
  for (const Declared& parameter : signature.parameters)
    body.function().parameters.push_back(declareParameter(parameter, Symbol::Role::Parameter, body));
}

void declareTargets(const Node& label, FunctionBuilder& body) {
  const std::string_view name = label.first().text;
  const Node& content = label.first().next();
  const Dialect dialect = body.module().dialect;
  ir::TargetList list{.name = std::string(name)};
  Signature signature;
  if (content.kind == Kind::Function) {
    require({21, 20}, dialect, ".callprototype", content.first().text);
    if (const std::string_view callee = content.find(Kind::Name)->text; callee != "_")
      fail(callee, "a prototype has '_' in place of a name");
    signature = readSignature(content, false, dialect);
    ir::Function unused;
    applyTunings(content, unused, dialect);
    list.kind = ir::TargetList::Kind::Prototype;
    list.signature = concat(describeFormals(signature.results), " _ ", describeFormals(signature.parameters),
                            signature.noReturn ? " .noreturn" : "");
  } else if (content.first().text == ".calltargets") {
    require({21, 20}, dialect, ".calltargets", content.first().text);
    list.kind = ir::TargetList::Kind::Callees;
    readCallTargets(content, list, body);
  } else {
    require({60, 30}, dialect, ".branchtargets", content.first().text);
    readBranchTargets(content, list, body);
  }
  std::vector<ir::TargetList>& lists = body.function().targetLists;
  body.scope().declare(name, {.kind = Symbol::Kind::Targets, .index = static_cast<std::uint32_t>(lists.size())});
  lists.push_back(std::move(list));
  body.prototypes.push_back(std::move(signature));
}

} // namespace ptxi::assemble

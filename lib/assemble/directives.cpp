#include "assemble/directives.h"

#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringRef.h>

namespace ptxi::assemble {
namespace {

std::string_view directiveName(const Node& statement) {
  return statement.kind == Kind::Directive ? statement.first().text : "";
}

/// Compilers write a byte outside ASCII as three octal digits, and double a backslash. Any other backslash is taken for
/// that of a Windows path.
std::string decodePath(llvm::StringRef text) {
  std::string path;
  while (!text.empty()) {
    std::uint8_t byte = 0;
    const bool isOctal = text.size() >= 4 && text[0] == '\\' && !text.substr(1, 3).getAsInteger(8, byte) && byte != 0;
    path += isOctal ? static_cast<char>(byte) : text[0];
    text = text.drop_front(isOctal ? 4 : text.take_front(2) == "\\\\" ? 2 : 1);
  }
  return path;
}

llvm::SmallVector<const Node*, 8> argumentsOf(const Node& directive) {
  llvm::SmallVector<const Node*, 8> arguments;
  for (const Node& child : directive)
    if (&child != &directive.first())
      arguments.push_back(&child);
  return arguments;
}

std::uint32_t smallNumber(const Node* number) { return static_cast<std::uint32_t>(evaluateInteger(*number)); }

void checkData(const Node& data) {
  const std::string_view word = data.first().text;
  if (word != ".b8" && word != ".b16" && word != ".b32" && word != ".b64")
    fail(word, "a section holds labels and .b8, .b16, .b32 or .b64 data");
  const unsigned bits = bitsOf(*ir::typeNamed(word.substr(1)));
  for (const Node* datum : argumentsOf(data)) {
    if (datum->kind != Kind::Integer && datum->kind != Kind::Unary) {
      if (bits < 32 || data.childCount() > 2)
        fail(datum->text, "a label needs a .b32 or .b64 of its own");
      continue;
    }
    const std::uint64_t value = evaluateInteger(*datum);
    if (bits < 32 && !llvm::isUIntN(bits, value) && !llvm::isIntN(bits, static_cast<std::int64_t>(value)))
      fail(datum->text, quote(datum->text), " does not fit in ", word);
  }
}

} // namespace

void DirectiveReader::checkOrder(const Node& statement) {
  const std::string_view name = directiveName(statement);
  if (stage_ == Stage::Target && name != ".target")
    fail(statement.text.substr(0, 1), "expected .target after .version, as in '.target sm_90'");
  if (name == ".version" && stage_ != Stage::Version)
    fail(name, "a module has one .version, at its start");
  if ((name == ".target" || name == ".address_size") && stage_ == Stage::Contents)
    fail(name, name, " belongs in the module's header, which is .version, .target and .address_size in that order");
  if (name == ".version")
    stage_ = Stage::Target;
  else
    stage_ = name == ".target" ? Stage::AddressSize : Stage::Contents;
}

void DirectiveReader::read(const Node& directive, FunctionBuilder* body) {
  const std::string_view name = directive.first().text;
  if (name == ".loc") {
    if (body == nullptr)
      fail(name, ".loc belongs in a function");
    readLoc(directive, *body);
    return;
  }
  if (name == ".loc_intermediate" || name == ".nv_intermediate_source_section")
    return require({94}, module_.dialect, name, name);
  if (name == ".pragma" || name.starts_with("@@")) {
    hasSections_ |= name.starts_with("@@");
    return;
  }
  if (body != nullptr && name != ".target" && !(module_.module.isSnippet && body->index() == 0))
    fail(name, name, " belongs at module scope");
  if (name == ".version")
    module_.dialect.version = readVersion(directive.first().next().text);
  else if (name == ".target")
    readTargetList(directive);
  else if (name == ".address_size")
    readAddressSize(directive.first().next());
  else if (name == ".alias")
    readAlias(directive);
  else if (name == ".file")
    readFile(directive);
  else
    readSection(directive);
}

void DirectiveReader::readTargetList(const Node& directive) {
  const auto arguments = argumentsOf(directive);
  module_.dialect.target = readTarget(arguments[0]->text, module_.dialect.version);
  constexpr std::string_view kOptions[] = {"texmode_unified", "texmode_independent", "debug", "map_f64_to_f32"};
  std::string_view textureMode;
  for (const Node* option : std::span(arguments).subspan(1)) {
    const std::string_view name = option->text;
    if (name.starts_with("sm_") || name.starts_with("compute_")) {
      module_.dialect.target = readTarget(name, module_.dialect.version);
      continue;
    }
    if (name.starts_with("texmode_") && !textureMode.empty() && name != textureMode)
      fail(name, name, " contradicts ", textureMode);
    textureMode = name.starts_with("texmode_") ? name : textureMode;
    module_.dialect.independentTextures = textureMode == "texmode_independent";
    if (std::ranges::find(kOptions, name) == std::end(kOptions))
      fail(name, "unknown target option ", quote(name), didYouMean(name, kOptions));
    if (name == "map_f64_to_f32")
      throw Fault(name, "map_f64_to_f32 is for targets before sm_13, which are outside the subset",
                  module_.dialect.target.sm < 13 ? Status::Unsupported : Status::Invalid);
    if (name == "debug") {
      require({30}, module_.dialect, name, name);
      debugOption_ = name;
    }
  }
}

void DirectiveReader::readAddressSize(const Node& size) const {
  require({23}, module_.dialect, ".address_size", size.text);
  const std::uint64_t bits = evaluateInteger(size);
  if (bits != 32 && bits != 64)
    fail(size.text, ".address_size is 32 or 64");
  if (bits == 32 && module_.dialect.target.sm >= 90)
    fail(size.text, "sm_90 and later have no 32-bit addressing");
  if (bits == 32)
    throw Fault(size.text, "32-bit addressing is outside the subset; compile for a 64-bit host", Status::Unsupported);
}

void DirectiveReader::readAlias(const Node& directive) {
  require({63, 30}, module_.dialect, ".alias", directive.first().text);
  const auto arguments = argumentsOf(directive);
  const auto indexOf = [&](std::string_view name) {
    const Symbol* symbol = module_.scope.find(name);
    if (symbol == nullptr || symbol->kind != Symbol::Kind::Function || module_.module.functions[symbol->index].isKernel)
      fail(name, quote(name), " is not a declared .func");
    return symbol->index;
  };
  const std::string_view name = arguments[0]->text;
  const std::uint32_t alias = indexOf(name);
  const std::uint32_t original = indexOf(arguments[1]->text);
  if (module_.module.functions[alias].hasBody || alias == original || isAlias(alias))
    fail(name, quote(name), " is already defined");
  if (module_.module.functions[original].linkage == ir::Linkage::Weak)
    fail(arguments[1]->text, "a .weak function cannot have an alias");
  if (!sameSignature(module_.signatures[alias], module_.signatures[original]))
    fail(name, "the signature of ", quote(name), " differs from that of ", quote(arguments[1]->text));
  aliases_[alias] = original;
}

void DirectiveReader::readFile(const Node& directive) {
  const auto arguments = argumentsOf(directive);
  const std::string_view path = arguments[1]->text;
  if (!module_.module.files
           .try_emplace(fileBase_ + smallNumber(arguments[0]), decodePath(path.substr(1, path.size() - 2)))
           .second)
    fail(arguments[0]->text, "there is already a file with this number");
}

void DirectiveReader::readLoc(const Node& directive, FunctionBuilder& body) {
  const auto arguments = argumentsOf(directive);
  ir::DebugLocation location{fileBase_ + smallNumber(arguments[0]), smallNumber(arguments[1]),
                             smallNumber(arguments[2])};
  if (arguments.size() > 3) {
    require({72}, module_.dialect, "inlined_at", arguments[3]->text);
    if (arguments[3]->kind == Kind::Name)
      functionNames_.push_back(arguments[3]->text);
    ir::DebugLocation caller{fileBase_ + smallNumber(arguments[4]), smallNumber(arguments[5]),
                             smallNumber(arguments[6])};
    const auto place = places_.find({caller.file, caller.line, caller.column});
    if (place == places_.end())
      fail(arguments[4]->text, "inlined_at must name the place of an earlier .loc");
    const auto [function, inlinedAt] = place->second;
    caller.inlinedAt = function == body.index() ? inlinedAt : 0;
    body.function().inlinedAt.push_back(caller);
    location.inlinedAt = body.function().inlinedAt.size();
  }
  places_[{location.file, location.line, location.column}] = {body.index(), location.inlinedAt};
  body.location = location;
}

void DirectiveReader::readSection(const Node& directive) {
  require({20}, module_.dialect, ".section", directive.first().text);
  hasSections_ = true;
  for (const Node& line : directive)
    if (line.kind == Kind::Directive)
      checkData(line);
    else if (line.kind == Kind::Label && !sectionLabels_.insert(line.first().text).second)
      fail(line.first().text, quote(line.first().text), " is already defined");
}

void DirectiveReader::replaceAliases(ir::Operand& operand) const {
  if (operand.is(ir::Operand::Kind::Function) && isAlias(operand.index))
    operand.index = aliases_.at(operand.index);
}

void DirectiveReader::finish() {
  ir::Module& module = module_.module;
  if (stage_ == Stage::Target)
    fail(module.source->text().substr(module.source->text().size()), "expected .target after .version");
  if (!debugOption_.empty() && !hasSections_)
    fail(debugOption_, "the target says 'debug', but the module has no .section with debug information");
  for (const std::string_view name : functionNames_)
    if (!sectionLabels_.contains(name) && !module.isSnippet)
      fail(name, "no .section has the label ", quote(name));
  if (aliases_.empty())
    return;
  for (const auto& [alias, original] : aliases_) {
    const std::string_view name = module_.textOf(module.functions[alias].range);
    if (!module.functions[original].hasBody || module.functions[alias].hasBody)
      fail(name, "the alias ", quote(name), " must have no body, and stand for a function that has one");
    module.functions[alias].linkage = ir::Linkage::Extern;
  }
  for (ir::Variable& variable : module.variables)
    for (ir::Relocation& relocation : variable.relocations)
      replaceAliases(relocation.target);
  for (ir::Function& function : module.functions) {
    for (ir::Instruction& instruction : function.body)
      for (ir::Operand& operand : instruction.operands)
        replaceAliases(operand);
    for (ir::TargetList& list : function.targetLists)
      for (std::uint32_t& target : list.targets)
        if (list.kind == ir::TargetList::Kind::Callees && isAlias(target))
          target = aliases_.at(target);
  }
}

} // namespace ptxi::assemble

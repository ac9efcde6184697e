#include "ir/print.h"

#include "support/text.h"

#include <algorithm>
#include <cstring>
#include <unordered_map>
#include <unordered_set>

namespace ptxi::ir {
namespace {

/// As compilers write it, for ptxas takes only ASCII.
std::string encodePath(std::string_view path) {
  std::string text;
  for (const unsigned char byte : path)
    if (byte < ' ' || byte > '~' || byte == '"' || byte == '\\')
      text += concat('\\', byte >> 6, byte >> 3 & 7, byte & 7);
    else
      text += static_cast<char>(byte);
  return text;
}

std::string literalOf(Type type, std::uint64_t bits) {
  constexpr std::uint64_t kLargestDecimal = 0xffff;
  const unsigned unused = type == Type::None ? 0 : 64 - std::min(bitsOf(type), 64U);
  if (type == Type::F32 || type == Type::F64)
    return concat(type == Type::F32 ? "0f" : "0d", hex(bits << unused >> unused, bitsOf(type) / 4).substr(2));
  if (isSigned(type) || type == Type::None)
    if (const auto value = static_cast<std::int64_t>(bits << unused) >> unused; value != INT64_MIN)
      return concat(value);
  bits = bits << unused >> unused;
  return bits <= kLargestDecimal ? concat(bits) : hex(bits);
}

std::string plusOffset(std::uint64_t offset) { return offset == 0 ? "" : '+' + literalOf(Type::S64, offset); }

std::string linkagePrefix(Linkage linkage) {
  return linkage == Linkage::Internal ? "" : concat('.', nameOf(linkage), ' ');
}

template <class Items, class Spell>
std::string commaSeparated(const Items& items, Spell spell) {
  std::string text;
  for (const auto& item : items)
    if (const std::string part = spell(item); !part.empty())
      text += text.empty() ? part : ", " + part;
  return text;
}

std::string spellDirectives(const Function& function) {
  std::string text = function.noReturn ? "\n.noreturn" : "";
  for (const auto& [name, shape] : {std::pair{"reqntid", function.requiredBlock},
                                    {"maxntid", function.maximumBlock},
                                    {"reqnctapercluster", function.requiredCluster}})
    if (shape)
      text += concat("\n.", name, ' ', shape->x, ", ", shape->y, ", ", shape->z);
  for (const auto& [name, count] : {std::pair{"maxclusterrank", function.maximumClusterRank},
                                    {"maxnreg", function.maximumRegisters},
                                    {"minnctapersm", function.minimumBlocksPerSm}})
    if (count)
      text += concat("\n.", name, ' ', *count);
  return function.explicitCluster ? text + "\n.explicitcluster" : text;
}

std::unordered_set<std::uint32_t> functionsWithAddressTaken(const Module& module) {
  std::unordered_set<std::uint32_t> functions;
  const auto note = [&](const Operand& operand) {
    if (operand.is(Operand::Kind::Function))
      functions.insert(operand.index);
  };
  for (const Variable& variable : module.variables)
    for (const Relocation& relocation : variable.relocations)
      note(relocation.target);
  for (const Function& function : module.functions)
    for (const Instruction& instruction : function.body)
      std::ranges::for_each(instruction.operands, note);
  return functions;
}

/// The IR keeps no names of inlined functions, but `inlined_at` must come with one.
constexpr std::string_view kInlinedName = "$ptxi_inlined";

class PtxPrinter {
public:
  explicit PtxPrinter(const Module& module) : module_(module), ownedBy_(module.functions.size()) {
    for (std::uint32_t i = 0; i < module.variables.size(); ++i) {
      const Variable& variable = module.variables[i];
      variables_.push_back(variable.name);
      if (variable.owner == Variable::kModuleScope)
        moduleNames_.insert(variable.name);
      else
        ownedBy_[variable.owner].push_back(i);
    }
    for (const Function& function : module.functions)
      moduleNames_.insert(function.name);
  }

  /// Prototypes come first, since variables and bodies may name any function.
  std::string print() {
    text_ =
        concat(".version ", versionName(module_.version), "\n.target ", targetName(module_.target),
               hasSampler() ? ", texmode_independent" : "", module_.version >= 23 ? "\n.address_size 64\n\n" : "\n\n");
    const std::unordered_set<std::uint32_t> addressed = functionsWithAddressTaken(module_);
    for (const auto& [number, path] : module_.files)
      text_ += concat(".file ", number, " \"", encodePath(path), "\"\n");
    for (std::uint32_t i = 0; i < module_.functions.size(); ++i)
      if (const Function& function = module_.functions[i];
          !function.isKernel || !function.hasBody || addressed.contains(i))
        text_ += concat(enter(i), function.isKernel ? "" : spellDirectives(function), ";\n");
    for (std::uint32_t i = 0; i < module_.variables.size(); ++i)
      if (module_.variables[i].owner == Variable::kModuleScope)
        text_ += concat(linkagePrefix(module_.variables[i].linkage), declaration(i), ";\n");
    for (const bool kernels : {false, true})
      for (std::uint32_t i = 0; i < module_.functions.size(); ++i)
        if (module_.functions[i].hasBody && module_.functions[i].isKernel == kernels)
          printDefinition(i);
    if (hasInlining_)
      text_ += concat("\n.section .debug_str { ", kInlinedName, ": .b8 0 }\n");
    return std::move(text_);
  }

private:
  bool hasSampler() const { return std::ranges::count(module_.variables, "samplerref", &Variable::opaqueType) != 0; }

  /// `inlined_at` refers to an earlier `.loc`, so the callers come first.
  std::string spellPlace(const DebugLocation& place) {
    const auto numbers = [](const DebugLocation& at) { return concat(at.file, ' ', at.line, ' ', at.column); };
    std::vector<const DebugLocation*> chain = {&place};
    constexpr std::size_t kDeepest = 64;
    while (chain.back()->inlinedAt != 0 && chain.size() < kDeepest)
      chain.push_back(&function_->inlinedAt[chain.back()->inlinedAt - 1]);
    std::string text = concat("  .loc ", numbers(*chain.back()), '\n');
    for (std::size_t i = chain.size() - 1; i-- > 0; hasInlining_ = true)
      text += concat("  .loc ", numbers(*chain[i]), ", function_name ", kInlinedName, ", inlined_at ",
                     numbers(*chain[i + 1]), '\n');
    return text;
  }

  std::string uniqueName(std::string wanted) {
    std::ranges::replace(wanted, '.', '_');
    std::string name = wanted;
    while (moduleNames_.contains(name) || !localNames_.insert(name).second)
      name = concat(wanted, '$', ++repeats_[wanted]);
    return name;
  }

  template <class Named>
  std::vector<std::string> uniqueNames(const std::vector<Named>& items) {
    std::vector<std::string> names;
    names.reserve(items.size());
    for (const Named& item : items)
      names.push_back(uniqueName(item.name));
    return names;
  }

  /// The components of a vector register follow each other, as "v.x" and "v.y". For other registers this is 1.
  std::size_t vectorLengthAt(std::size_t first) const {
    const std::vector<Register>& registers = function_->registers;
    const std::string_view name = registers[first].name;
    const auto hasComponent = [&](std::size_t i) {
      return first + i < registers.size() &&
             registers[first + i].name == concat(name.substr(0, name.size() - 1), "xyzw"[i]);
    };
    if (!name.ends_with(".x") || !hasComponent(1))
      return 1;
    return hasComponent(2) && hasComponent(3) ? 4 : 2;
  }

  void nameRegisters() {
    registers_.clear();
    while (registers_.size() < function_->registers.size()) {
      const std::size_t length = vectorLengthAt(registers_.size());
      const std::string& wanted = function_->registers[registers_.size()].name;
      const std::string name = uniqueName(length == 1 ? wanted : wanted.substr(0, wanted.size() - 2));
      for (std::size_t i = 0; i < length; ++i)
        registers_.push_back(length == 1 ? name : concat(name, '.', "xyzw"[i]));
    }
  }

  /// The type and the name with which a register, or the vector that begins with it, is declared.
  std::pair<std::string, std::string> registerDeclaration(std::size_t index) const {
    const std::size_t length = vectorLengthAt(index);
    return {concat(".reg ", length > 1 ? concat(".v", length, ' ') : "", '.', nameOf(function_->registers[index].type),
                   ' '),
            registers_[index].substr(0, registers_[index].find('.'))};
  }

  /// Makes a function the current one, and returns its head.
  std::string enter(std::uint32_t index) {
    function_ = &module_.functions[index];
    localNames_ = {};
    repeats_ = {};
    for (const std::uint32_t variable : ownedBy_[index])
      variables_[variable] = uniqueName(module_.variables[variable].name);
    nameRegisters();
    labels_ = uniqueNames(function_->labels);
    targetLists_ = uniqueNames(function_->targetLists);
    inSignature_ = {};

    const auto list = [&](const std::vector<Operand>& parameters) {
      return concat('(', commaSeparated(parameters, [&](const Operand& one) { return parameter(one); }), ')');
    };
    return concat(linkagePrefix(function_->linkage), function_->isKernel ? ".entry " : ".func ",
                  function_->results.empty() ? "" : list(function_->results) + ' ', function_->name,
                  list(function_->parameters));
  }

  std::string parameter(const Operand& operand) {
    if (operand.is(Operand::Kind::Variable)) {
      inSignature_.insert(variables_[operand.index]);
      return declaration(operand.index);
    }
    const auto [type, name] = registerDeclaration(operand.elements.empty() ? operand.index : operand.elements[0].index);
    inSignature_.insert(name);
    return type + name;
  }

  std::string declaration(std::uint32_t index) const {
    const Variable& variable = module_.variables[index];
    std::string text = concat('.', nameOf(variable.space), variable.managed ? " .attribute(.managed)" : "");
    if (variable.alignment != bytesOf(variable.type) * variable.vectorLength)
      text += concat(" .align ", variable.alignment);
    if (variable.vectorLength > 1)
      text += concat(" .v", unsigned{variable.vectorLength});
    text += concat(" .", variable.opaqueType.empty() ? nameOf(variable.type) : variable.opaqueType);
    if (variable.pointee)
      text += concat(" .ptr", *variable.pointee == Space::Generic ? "" : concat(" .", nameOf(*variable.pointee)),
                     " .align 1");
    text += ' ' + variables_[index];
    for (const std::uint64_t dimension : variable.dimensions)
      text += concat('[', dimension == 0 ? "" : concat(dimension), ']');
    if (!variable.initialiser.empty() || !variable.relocations.empty())
      text += " = " + initialiser(variable);
    return text;
  }

  std::string initialiser(const Variable& variable) const {
    std::unordered_map<std::uint64_t, const Relocation*> relocations;
    std::uint64_t end = variable.initialiser.size();
    for (const Relocation& relocation : variable.relocations) {
      relocations[relocation.offset] = &relocation;
      end = std::max(end, relocation.offset + relocation.size);
    }
    // The bytes that a pair of braces encloses at each depth. A vector's are never left short.
    const std::uint64_t size = bytesOf(variable.type);
    const std::uint64_t unit = size * variable.vectorLength;
    std::vector<std::uint64_t> spans(variable.vectorLength > 1 ? 1 : 0, unit);
    for (std::uint64_t span = unit, i = variable.dimensions.size(); i-- > 0;)
      spans.push_back(span *= variable.dimensions[i]);
    const auto bracesAt = [&](std::uint64_t at) {
      return std::ranges::count_if(spans, [&](std::uint64_t span) { return span != 0 && at % span == 0; });
    };

    std::string text(spans.size(), '{');
    for (std::uint64_t at = 0; at < end || at % unit != 0; at += size) {
      if (at != 0)
        text += concat(std::string(bracesAt(at), '}'), ", ", std::string(bracesAt(at), '{'));
      std::uint64_t bits = 0;
      if (at < variable.initialiser.size())
        std::memcpy(&bits, &variable.initialiser[at], std::min({size, sizeof(bits), variable.initialiser.size() - at}));
      const auto relocation = relocations.find(at);
      text += relocation == relocations.end() ? literalOf(variable.type, bits) : spell(*relocation->second);
    }
    return text.append(spans.size(), '}');
  }

  std::string spell(const Relocation& relocation) const {
    const std::string address = spell(relocation.target);
    return relocation.size == 1 ? concat(hex(std::uint64_t{0xff} << relocation.shift), '(', address, ')') : address;
  }

  std::string spellAll(const std::vector<Operand>& operands) const {
    return commaSeparated(operands, [&](const Operand& operand) { return spell(operand); });
  }

  std::string spell(const Operand& operand) const {
    const char* sign = operand.type == Type::Pred ? "!" : "-";
    return concat(operand.negated ? sign : "", spellPlain(operand), operand.selector.empty() ? "" : ".",
                  operand.selector);
  }

  std::string spellPlain(const Operand& operand) const {
    using enum Operand::Kind;
    switch (operand.kind) {
    case Absent: break;
    case Sink: return "_";
    case Register: return registers_[operand.index] + plusOffset(operand.value);
    case Special: return spellSpecial(operand);
    case Immediate: return literalOf(operand.type, operand.value);
    case Variable:
      return concat(operand.generic ? "generic(" : "", variables_[operand.index], operand.generic ? ")" : "",
                    plusOffset(operand.value));
    case Function: return module_.functions[operand.index].name;
    case Label: return labels_[operand.index];
    case Targets: return targetLists_[operand.index];
    case Vector: return concat('{', spellAll(operand.elements), '}');
    case Pair:
      return concat(spell(operand.elements[0]), operand.elements[1].is(Absent) ? "" : "|", spell(operand.elements[1]));
    case Address: return spellAddress(operand);
    }
    return "";
  }

  std::string spellAddress(const Operand& address) const {
    Operand base = address.elements.front();
    if (address.index != 0)
      return concat(variables_[base.index], '[', spell(address.elements[1]),
                    plusOffset(static_cast<std::int64_t>(address.value) / address.index), ']');
    base.value += address.value;
    base.generic = false;
    std::vector<Operand> parts = address.elements;
    parts.front() = base;
    return concat('[', spellAll(parts), ']');
  }

  std::string spell(const Instruction& instruction) const {

    const bool isCall = instruction.opcode() == "call";
    const std::string operands = commaSeparated(instruction.operands, [&](const Operand& operand) {
      // Other instructions take a variable's address only with an offset.
      if (operand.is(Operand::Kind::Variable) && operand.value == 0 && !isCall &&
          instruction.form != Instruction::kNone && instruction.opcode() != "mov" && instruction.opcode() != "cvta")
        return spell(operand) + "+0";
      if (!isCall || !operand.is(Operand::Kind::Vector))
        return spell(operand);
      const bool omitted = operand.elements.empty() && &operand == &instruction.operands.front();
      return omitted ? "" : concat('(', spellAll(operand.elements), ')');
    });
    const std::string guard =
        instruction.guarded() ? concat(instruction.guardNegated ? "@!" : "@", registers_[instruction.guard], ' ') : "";
    return concat(guard, instruction.mnemonic->text, operands.empty() ? "" : " ", operands, ';');
  }

  void printRegisters() {
    constexpr std::size_t kNamesPerLine = 8;
    std::map<std::string, std::vector<std::string>> byType;
    for (std::size_t i = 0; i < registers_.size(); i += vectorLengthAt(i))
      if (auto [type, name] = registerDeclaration(i); !inSignature_.contains(name))
        byType[type].push_back(std::move(name));
    for (const auto& [type, names] : byType)
      for (std::size_t i = 0; i < names.size(); ++i)
        text_ += concat(i % kNamesPerLine == 0 ? "  " + type : ", ", names[i],
                        (i + 1) % kNamesPerLine == 0 || i + 1 == names.size() ? ";\n" : "");
  }

  void printTargetLists() {
    for (std::size_t i = 0; i < targetLists_.size(); ++i) {
      const TargetList& list = function_->targetLists[i];
      const bool branches = list.kind == TargetList::Kind::Branches;
      const std::string targets = commaSeparated(list.targets, [&](std::uint32_t target) {
        return branches ? labels_[target] : module_.functions[target].name;
      });
      text_ += concat("  ", targetLists_[i], ": ",
                      list.kind == TargetList::Kind::Prototype
                          ? concat(".callprototype ", trim(list.signature))
                          : concat(branches ? ".branchtargets " : ".calltargets ", targets),
                      ";\n");
    }
  }

  void printBody() {
    std::multimap<std::size_t, std::string_view> labels;
    for (std::size_t i = 0; i < labels_.size(); ++i)
      labels.emplace(function_->labels[i].instruction, labels_[i]);
    std::string lastPlace;
    auto label = labels.begin();
    for (std::size_t at = 0;; ++at) {
      for (; label != labels.end() && label->first == at; ++label)
        text_ += concat(label->second, ":\n");
      if (at == function_->body.size())
        return;
      const Instruction& instruction = function_->body[at];
      if (const DebugLocation& debug = instruction.debug; debug.line != 0 && module_.files.contains(debug.file))
        if (std::string place = spellPlace(debug); place != lastPlace)
          text_ += lastPlace = std::move(place);
      text_ += concat("  ", spell(instruction), '\n');
    }
  }

  void printDefinition(std::uint32_t index) {
    text_ += concat('\n', enter(index), spellDirectives(module_.functions[index]), "\n{\n");
    printRegisters();
    for (const std::uint32_t variable : ownedBy_[index])
      if (!inSignature_.contains(variables_[variable]))
        text_ += concat("  ", linkagePrefix(module_.variables[variable].linkage), declaration(variable), ";\n");
    printTargetLists();
    printBody();
    text_ += "}\n";
  }

  const Module& module_;
  std::vector<std::vector<std::uint32_t>> ownedBy_; ///< The variables of each function.
  std::unordered_set<std::string> moduleNames_;
  std::vector<std::string> variables_;
  std::string text_;

  bool hasInlining_ = false;

  // Of the current function.
  const Function* function_ = nullptr;
  std::unordered_set<std::string> localNames_;
  std::unordered_map<std::string, unsigned> repeats_;
  std::unordered_set<std::string> inSignature_;
  std::vector<std::string> registers_;
  std::vector<std::string> labels_;
  std::vector<std::string> targetLists_;
};

} // namespace

std::string spellSpecial(const Operand& operand) {
  const SpecialRegister& special = describe(static_cast<Special>(operand.index));
  std::string name(special.name);
  if (special.shape == SpecialRegister::Shape::Numbered)
    return name.replace(name.find('#'), 1, concat(operand.value));
  return special.shape == SpecialRegister::Shape::Vector ? concat(name, '.', "xyzw"[operand.value % 4]) : name;
}

std::string printPtx(const Module& module) { return PtxPrinter(module).print(); }

} // namespace ptxi::ir

#include "assemble/json.h"

#include "ir/print.h"
#include "support/text.h"

#include <llvm/ADT/StringExtras.h>
#include <nlohmann/json.hpp>

namespace ptxi::assemble {
namespace {

using Json = nlohmann::ordered_json;

// In the order of their enumerations.
constexpr std::string_view kOperandKinds[] = {"absent",   "sink",  "register", "special", "immediate", "variable",
                                              "function", "label", "targets",  "vector",  "pair",      "address"};
constexpr std::string_view kListKinds[] = {"branches", "callees", "prototype"};

class IrWriter {
public:
  explicit IrWriter(const ir::Module& module) : module_(module) {}

  Json write() {
    return object([&] {
      text("format", "ptxi-ir");
      number("version", 1);
      text("ptx_version", ir::versionName(module_.version));
      text("target", targetName(module_.target));
      flag("snippet", module_.isSnippet);
      objects("files", module_.files, [&](const auto& file) {
        number("number", file.first);
        text("path", file.second);
      });
      objects("variables", module_.variables, [&](const ir::Variable& variable) { write(variable); });
      objects("functions", module_.functions, [&](const ir::Function& function) { write(function); });
    });
  }

private:
  void text(const char* key, std::string_view value) { (*object_)[key] = value; }
  void number(const char* key, std::uint64_t value) { (*object_)[key] = static_cast<std::int64_t>(value); }
  void flag(const char* key, bool value) {
    if (value)
      (*object_)[key] = true;
  }

  template <class Items>
  void numbers(const char* key, const Items& items) {
    (*object_)[key] = items;
  }

  /// The object that `fill` writes to.
  template <class Fill>
  Json object(const Fill& fill) {
    Json inner = Json::object();
    Json* outer = std::exchange(object_, &inner);
    fill();
    object_ = outer;
    return inner;
  }

  void operand(const char* key, const ir::Operand& value) {
    (*object_)[key] = object([&] { write(value); });
  }

  template <class Items, class Write>
  void objects(const char* key, const Items& items, const Write& writeOne) {
    Json array = Json::array();
    for (const auto& item : items)
      array.push_back(object([&] { writeOne(item); }));
    (*object_)[key] = std::move(array);
  }

  void operands(const char* key, const std::vector<ir::Operand>& items) {
    objects(key, items, [&](const ir::Operand& item) { write(item); });
  }

  void write(const ir::Variable& variable) {
    text("name", variable.name);
    text("space", nameOf(variable.space));
    text("linkage", nameOf(variable.linkage));
    text("type", variable.opaqueType.empty() ? nameOf(variable.type) : variable.opaqueType);
    number("vector", variable.vectorLength);
    numbers("dimensions", variable.dimensions);
    number("size", variable.size);
    number("alignment", variable.alignment);
    flag("managed", variable.managed);
    if (variable.pointee)
      text("points_into", nameOf(*variable.pointee));
    if (variable.owner != ir::Variable::kModuleScope)
      number("function", variable.owner);
    text("initialiser", llvm::toHex(variable.initialiser, /*LowerCase=*/true));
    objects("relocations", variable.relocations, [&](const ir::Relocation& relocation) {
      number("offset", relocation.offset);
      number("size", relocation.size);
      number("shift", relocation.shift);
      operand("target", relocation.target);
    });
  }

  void writeTunings(const ir::Function& function) {
    for (const auto& [name, shape] : {std::pair{"reqntid", function.requiredBlock},
                                      {"maxntid", function.maximumBlock},
                                      {"reqnctapercluster", function.requiredCluster}})
      if (shape)
        numbers(name, std::array{shape->x, shape->y, shape->z});
    for (const auto& [name, count] : {std::pair{"maxclusterrank", function.maximumClusterRank},
                                      {"maxnreg", function.maximumRegisters},
                                      {"minnctapersm", function.minimumBlocksPerSm}})
      if (count)
        number(name, *count);
    flag("explicitcluster", function.explicitCluster);
    flag("noreturn", function.noReturn);
  }

  void write(const ir::Function& function) {
    function_ = &function;
    text("name", function.name);
    flag("kernel", function.isKernel);
    flag("defined", function.hasBody);
    text("linkage", nameOf(function.linkage));
    writeTunings(function);
    operands("parameters", function.parameters);
    operands("results", function.results);
    objects("registers", function.registers, [&](const ir::Register& one) {
      text("name", one.name);
      text("type", nameOf(one.type));
    });
    objects("labels", function.labels, [&](const ir::Label& label) {
      text("name", label.name);
      number("instruction", label.instruction);
    });
    objects("target_lists", function.targetLists, [&](const ir::TargetList& list) {
      text("name", list.name);
      text("kind", kListKinds[static_cast<std::size_t>(list.kind)]);
      numbers("targets", list.targets);
      if (!list.signature.empty())
        text("signature", list.signature);
    });
    objects("body", function.body, [&](const ir::Instruction& instruction) { write(instruction); });
  }

  void write(const ir::Instruction& instruction) {
    text("mnemonic", instruction.mnemonic->text);
    number("line", module_.source->lineOf(instruction.range.offset));
    flag("unsupported", instruction.form == ir::Instruction::kNone);
    if (instruction.guarded())
      operand("guard", {.kind = ir::Operand::Kind::Register,
                        .type = ir::Type::Pred,
                        .read = true,
                        .negated = instruction.guardNegated,
                        .index = instruction.guard});
    if (const ir::DebugLocation& place = instruction.debug; place.line != 0)
      numbers("loc", std::array{place.file, place.line, place.column});
    operands("operands", instruction.operands);
  }

  /// Nothing if the operand refers to no list.
  std::optional<std::string_view> nameOfReferent(const ir::Operand& operand) const {
    using enum ir::Operand::Kind;
    switch (operand.kind) {
    case Register: return function_->registers[operand.index].name;
    case Variable: return module_.variables[operand.index].name;
    case Function: return module_.functions[operand.index].name;
    case Label: return function_->labels[operand.index].name;
    case Targets: return function_->targetLists[operand.index].name;
    default: return std::nullopt;
    }
  }

  void write(const ir::Operand& operand) {
    text("kind", kOperandKinds[static_cast<std::size_t>(operand.kind)]);
    if (operand.type != ir::Type::None)
      text("type", nameOf(operand.type));
    if (const auto name = nameOfReferent(operand)) {
      text("name", *name);
      number("index", operand.index);
    }
    if (operand.is(ir::Operand::Kind::Special))
      text("name", ir::spellSpecial(operand));
    else if (operand.is(ir::Operand::Kind::Immediate))
      text("bits", hex(operand.value, std::min(digitsOf(operand.type), 16U)));
    else if (operand.value != 0)
      number("offset", operand.value);
    if (operand.is(ir::Operand::Kind::Address) && operand.index != 0)
      number("scale", operand.index);
    if (!operand.selector.empty())
      text("selector", operand.selector);
    flag("read", operand.read);
    flag("written", operand.written);
    flag("negated", operand.negated);
    flag("generic", operand.generic);
    if (!operand.elements.empty() || operand.is(ir::Operand::Kind::Vector))
      operands("elements", operand.elements);
  }

  const ir::Module& module_;
  Json* object_ = nullptr;
  const ir::Function* function_ = nullptr;
};

} // namespace

std::string printJson(const ir::Module& module) {
  // A path in `.file` need not be UTF-8.
  return IrWriter(module).write().dump(1, ' ', false, Json::error_handler_t::replace) + '\n';
}

} // namespace ptxi::assemble

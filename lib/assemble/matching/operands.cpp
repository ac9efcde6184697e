#include "assemble/matching/operands.h"

#include <llvm/ADT/StringExtras.h>

namespace ptxi::assemble {
namespace {

using ir::Operand;
using ir::Type;
using ir::TypeKind;

bool isIntegerKind(TypeKind kind) { return kind == TypeKind::Signed || kind == TypeKind::Unsigned; }

/// The component that `.x` or `.r` selects.
std::optional<unsigned> componentOf(std::string_view selector) {
  const std::size_t position = selector.size() == 2 ? std::string_view("xyzwrgba").find(selector[1]) : SIZE_MAX;
  return position == SIZE_MAX ? std::nullopt : std::optional<unsigned>(position % 4);
}

const Node& nameIn(const Node& node) { return node.kind == Kind::Suffixed ? node.first() : node; }
std::string_view selectorIn(const Node& node) { return node.kind == Kind::Suffixed ? node.first().next().text : ""; }

/// Old code reads these in the width that they once had.
bool onceWasNarrower(ir::Special special) { return special <= ir::Special::Nctaid || special == ir::Special::GridId; }

} // namespace

bool typeFits(Type declared, Type wanted, bool widerWillDo) {
  if (declared == wanted)
    return true;
  if (declared == Type::Pred || wanted == Type::Pred)
    return false;
  if (bitsOf(declared) != bitsOf(wanted) && (!widerWillDo || bitsOf(declared) < bitsOf(wanted)))
    return false;
  if (kindOf(declared) == TypeKind::Bits || kindOf(wanted) == TypeKind::Bits)
    return true;
  return isIntegerKind(kindOf(wanted)) && wanted != Type::S16x2 && wanted != Type::U16x2 &&
         (isIntegerKind(kindOf(declared)) || declared == Type::F16x2);
}

std::optional<Operand> specialNamed(std::string_view name) {
  if (!name.starts_with('%'))
    return std::nullopt;
  for (const ir::SpecialRegister& special : ir::specialRegisters()) {
    Operand operand{.kind = Operand::Kind::Special, .index = static_cast<std::uint32_t>(special.id)};
    if (special.name == name)
      return operand;
    if (special.shape != ir::SpecialRegister::Shape::Numbered)
      continue;
    const auto [before, after] = llvm::StringRef(special.name).split('#');
    llvm::StringRef number = name;
    if (number.consume_front(before) && number.consume_back(after) && !number.getAsInteger(10, operand.value) &&
        number == concat(operand.value) && operand.value < special.count)
      return operand;
  }
  return std::nullopt;
}

Operand OperandBinder::bind(const Node& node, const OperandPattern& pattern, std::uint32_t position) {
  switch (pattern.shape) {
  case OperandPattern::Shape::Address: return bindAddress(node, pattern);
  case OperandPattern::Shape::Pair: return bindPair(node, pattern);
  case OperandPattern::Shape::Labels: return bindTargets(node);
  case OperandPattern::Shape::Label:
    if (node.kind != Kind::Name)
      fail(node.text, "expected a label");
    if (const auto symbol = body_.find(node.text); symbol && symbol->kind == Symbol::Kind::Register)
      failAgainst(symbol->declaration, node.text, quote(node.text),
                  " is a register, not a label; brx.idx branches by a register");
    body_.referToLabelFromOperand(node.text, position);
    return {.kind = Operand::Kind::Label};
  default: return bindValue(node, pattern);
  }
}

Operand OperandBinder::bindTargets(const Node& node) {
  const auto symbol = node.kind == Kind::Name ? body_.find(node.text) : std::nullopt;
  if (!symbol || symbol->kind != Symbol::Kind::Targets ||
      body_.function().targetLists[symbol->index].kind != ir::TargetList::Kind::Branches)
    fail(node.text, "expected the label of an earlier .branchtargets list");
  return {.kind = Operand::Kind::Targets, .index = symbol->index};
}

Operand OperandBinder::bindValue(const Node& node, const OperandPattern& pattern) {
  const Type type = typeOf(pattern, instruction_);
  switch (pattern.vector) {
  case OperandPattern::Vector::None: return bindScalar(node, pattern, type);
  case OperandPattern::Vector::Fixed: return bindVector(node, pattern, type, pattern.length);
  case OperandPattern::Vector::Any: return bindVector(node, pattern, type, lengthOf(node));
  case OperandPattern::Vector::ByModifier:
    if (const unsigned length = instruction_.vectorLength(); length > 1)
      return bindVector(node, pattern, type, length);
    if (node.text == "_")
      fail(node.text, "'_' can stand only for an element of a vector");
    return bindScalar(node.kind == Kind::Braces && node.childCount() == 1 ? node.first() : node, pattern, type);
  case OperandPattern::Vector::Pack: break;
  }
  const unsigned length = lengthOf(node);
  if (length == 1 && node.kind == Kind::Braces)
    return bindScalar(node.first(), pattern, type);
  if ((length != 2 && length != 4) || bitsOf(type) / length < 8)
    fail(node.text, "expected two or four values in braces that make up ", bitsOf(type), " bits");
  return bindVector(node, pattern, typeWith(TypeKind::Bits, bitsOf(type) / length), length);
}

Operand OperandBinder::bindPair(const Node& node, const OperandPattern& pattern) {
  Operand pair{.kind = Operand::Kind::Pair, .written = true};
  if (node.kind == Kind::Chain && node.childCount() == 3 && node.first().next().text == "|") {
    pair.elements = {bindValue(node.first(), pattern.parts[0]),
                     bindValue(node.first().next().next(), pattern.parts[1])};
  } else if (pattern.parts[1].optional) {
    pair.elements = {bindValue(node, pattern.parts[0]),
                     Operand{.type = typeOf(pattern.parts[1], instruction_), .written = true}};
  } else {
    fail(node.text, "expected two destinations, as in '", pattern.name, '|', pattern.parts[1].name, '\'');
  }
  if (pair.elements[0].is(Operand::Kind::Sink) && pair.elements[1].is(Operand::Kind::Sink))
    fail(node.text, "only one of the two destinations can be '_'");
  pair.type = pair.elements[0].type;
  return pair;
}

Operand OperandBinder::bindScalar(const Node& node, const OperandPattern& pattern, Type type) {
  Operand operand;
  if (node.kind == Kind::Braces || node.kind == Kind::Brackets)
    fail(node.text, "expected a single value, not ", node.kind == Kind::Braces ? "a vector" : "an address");
  if (node.kind == Kind::Unary && beginsWithName(node.first().next()))
    operand = bindPrefixed(node, pattern, type);
  else if (!beginsWithName(node))
    operand = bindImmediate(node, pattern, type);
  else if (node.kind == Kind::Chain)
    operand = bindDisplaced(node, pattern, type);
  else
    operand = bindNamed(node, pattern, type);
  if (pattern.takes == OperandPattern::Takes::Immediate && !operand.is(Operand::Kind::Immediate))
    fail(node.text, "this operand must be a constant");
  if (operand.type == Type::None)
    operand.type = type;
  operand.read = pattern.read;
  operand.written = pattern.written;
  return operand;
}

Operand OperandBinder::bindImmediate(const Node& node, const OperandPattern& pattern, Type type) const {
  const Constant constant = evaluate(node);
  if (pattern.written || pattern.takes == OperandPattern::Takes::Register)
    fail(node.text, pattern.written ? "a destination" : "this operand", " must be a register");
  const auto bits = bitsAs(constant, type);
  if (!bits)
    fail(node.text, whyNot(constant, type));
  const auto value = static_cast<std::int64_t>(constant.bits);
  if (pattern.range && (value < pattern.range->first || value > pattern.range->second)) {
    const auto [least, most] = *pattern.range;
    fail(node.text, "this operand must be ", least == most ? concat(least) : concat("from ", least, " to ", most));
  }
  return {.kind = Operand::Kind::Immediate, .value = *bits};
}

Operand OperandBinder::bindPrefixed(const Node& node, const OperandPattern& pattern, Type type) {
  const std::string_view op = node.first().text;
  const bool allowed = op == "!" ? pattern.invertible || type == Type::Pred : op == "-" && pattern.negatable;
  if (!allowed || pattern.written)
    fail(op, quote(op), " cannot be applied to this operand", op == "-" ? "; use neg or sub" : "");
  Operand operand = bindNamed(node.first().next(), pattern, type);
  operand.negated = true;
  return operand;
}

Operand OperandBinder::bindDisplaced(const Node& node, const OperandPattern& pattern, Type type) {
  if (pattern.written)
    fail(node.text, "a destination must be a single register");
  const auto [base, offset] = splitOffset(node);
  if (base->kind != Kind::Name || type == Type::Pred)
    fail(node.text, "nothing can be added to ", quote(base->text), " here");
  // ptxas takes these in any instruction once they have an offset.
  OperandPattern lenient = pattern;
  lenient.takesAddress = lenient.takesSpecial = true;
  Operand operand = bindNamed(*base, lenient, type);
  if (operand.is(Operand::Kind::Function))
    fail(node.text, "nothing can be added to the address of a function");
  if (operand.is(Operand::Kind::Special) && offset != 0)
    throw Fault(node.text, "an offset on a special register is outside the subset; use add", Status::Unsupported);
  operand.value += offset.value_or(0);
  return operand;
}

Operand OperandBinder::bindNamed(const Node& node, const OperandPattern& pattern, Type type) {
  const std::string_view name = nameIn(node).text;
  if (node.text == "_") {
    if (!pattern.takesSink)
      fail(name, "'_' cannot stand for this operand");
    if (!pattern.written)
      throw Fault(name, "a store that skips an element is outside the subset", Status::Unsupported);
    return {.kind = Operand::Kind::Sink};
  }
  std::optional<Symbol> symbol = body_.find(name);
  if (!symbol) {
    if (const auto special = specialNamed(name))
      return bindSpecial(node, *special, pattern, type);
    // Few instructions take a register of 8 bits, so one is made only where no other will do.
    if (node.kind == Kind::Name || pattern.takesSelector)
      symbol = body_.infer(name, bitsOf(type) == 8 && pattern.widerWillDo ? Type::B32 : type);
    if (!symbol)
      body_.failUndeclared(name);
  }
  return symbol->kind == Symbol::Kind::Register ? bindRegister(node, *symbol, pattern, type)
                                                : bindSymbol(node, *symbol, pattern, type);
}

void OperandBinder::checkRegisterType(std::string_view name, const Symbol& symbol, Type type, bool widerWillDo) {
  if (typeFits(symbol.type, type, widerWillDo))
    return;
  const Type untyped = typeWith(TypeKind::Bits, bitsOf(symbol.type));
  if (symbol.inferred && symbol.type != Type::Pred && typeFits(untyped, type, widerWillDo)) {
    body_.function().registers[symbol.index].type = untyped;
    return;
  }
  const bool needsBits = type != Type::Pred && type != typeWith(kindOf(type), bitsOf(type)) && type != Type::F16x2;
  failAgainst(symbol.declaration, name, quote(name), " is .", nameOf(symbol.type), ", but ",
              instruction_.mnemonic->text, " needs .", needsBits ? concat('b', bitsOf(type)) : nameOf(type),
              widerWillDo ? " or wider" : "", " here");
}

Operand OperandBinder::bindRegister(const Node& node, const Symbol& symbol, const OperandPattern& pattern, Type type) {
  Operand operand{.kind = Operand::Kind::Register, .index = symbol.index};
  const std::string_view selector = selectorIn(node);
  if (symbol.vectorLength > 1) {
    const auto component = componentOf(selector);
    if (!component || *component >= symbol.vectorLength)
      fail(node.text, quote(nameIn(node).text), " is a vector; name one of its components, .x to .",
           "xyzw"[symbol.vectorLength - 1]);
    operand.index += *component;
  } else if (!selector.empty()) {
    if (!pattern.takesSelector || !selector.starts_with('.'))
      fail(selector, quote(selector), " cannot follow the register ", quote(nameIn(node).text), " here");
    operand.selector = selector.substr(1);
  }
  if (pattern.typing == OperandPattern::Typing::Address && bitsOf(symbol.type) == 32)
    type = operand.type = Type::U32;
  checkRegisterType(node.text, symbol, type, pattern.widerWillDo);
  return operand;
}

Operand OperandBinder::bindSpecial(const Node& node, Operand special, const OperandPattern& pattern, Type type) const {
  const ir::SpecialRegister& facts = describe(static_cast<ir::Special>(special.index));
  const std::string_view name = nameIn(node).text;
  if (pattern.written)
    fail(node.text, name, " cannot be written");
  if (!pattern.takesSpecial)
    fail(node.text, instruction_.mnemonic->text, " cannot read ", name, "; move it into a register first");
  require(facts.gate, body_.module().dialect, name, name);
  if (facts.id == ir::Special::PerformanceCounter && special.value >= 4)
    require({30, 20}, body_.module().dialect, name, name);
  if (facts.shape == ir::SpecialRegister::Shape::Vector) {
    const auto component = componentOf(selectorIn(node));
    if (!component)
      fail(node.text, name, " is a vector; name one of its components, .x, .y or .z");
    special.value = *component;
  } else if (node.kind == Kind::Suffixed) {
    fail(selectorIn(node), name, " has no components");
  }
  if (isFloat(type) || !typeFits(facts.type, type, pattern.widerWillDo || onceWasNarrower(facts.id)))
    fail(node.text, name, " is .", nameOf(facts.type), ", but ", instruction_.mnemonic->text, " needs .", nameOf(type));
  return special;
}

Operand OperandBinder::bindSymbol(const Node& node, const Symbol& symbol, const OperandPattern& pattern,
                                  Type type) const {
  const std::string_view name = nameIn(node).text;
  const bool isVariable = symbol.kind == Symbol::Kind::Variable;
  if (!isVariable && symbol.kind != Symbol::Kind::Function)
    fail(name, quote(name), " is ", describe(symbol.kind), ", which has no value");
  if (!pattern.takesAddress || pattern.written)
    fail(name, quote(name), " is ", describe(symbol.kind), ", not a register",
         isVariable ? "; ld and st reach its value, and mov gives its address" : "");
  if (isFloat(type) || type == Type::Pred || type == Type::B128)
    fail(name, "the address of ", quote(name), " is an integer, not a .", nameOf(type));
  Operand operand{.kind = isVariable ? Operand::Kind::Variable : Operand::Kind::Function, .index = symbol.index};
  if (!isVariable) {
    if (node.kind == Kind::Suffixed)
      fail(selectorIn(node), "nothing can follow the name of a function here");
    return operand;
  }
  const ir::Variable& variable = body_.module().module.variables[symbol.index];
  if (instruction_.space() != ir::Space::Generic)
    checkSpace(name, variable, instruction_.space());
  if (variable.space == ir::Space::Param && symbol.role == Symbol::Role::Plain)
    fail(name, "the .param variable of a call has no address");
  if (instruction_.opcode() == "mov")
    checkAddressWidth(name, type, variable.space);
  if (node.kind == Kind::Suffixed)
    operand.value = constantElementOffset(node, variable);
  return operand;
}

Operand OperandBinder::bindUnchecked(const Node& node) {
  if (node.kind == Kind::Braces || node.kind == Kind::Brackets) {
    Operand list{.kind = node.kind == Kind::Braces ? Operand::Kind::Vector : Operand::Kind::Address};
    for (const Node& element : node)
      list.elements.push_back(bindUnchecked(element));
    if (list.elements.empty())
      fail(node.text, "expected an operand inside");
    return list;
  }
  if (node.kind == Kind::Chain && node.childCount() == 3 && node.first().next().text == "|" &&
      node.first().next().next().kind == Kind::Name)
    return {.kind = Operand::Kind::Pair,
            .elements = {bindUnchecked(node.first()), bindUnchecked(node.first().next().next())}};

  const Node& value = node.kind == Kind::Unary && beginsWithName(node.first().next()) ? node.first().next() : node;
  OperandPattern anything{.widerWillDo = true, .takesAddress = true, .takesSpecial = true, .takesSelector = true};
  anything.written = anything.takesSink = value.text == "_";
  if (!beginsWithName(value))
    return bindScalar(node, anything, evaluate(node).type);
  const auto symbol = body_.find(nameIn(value.kind == Kind::Chain ? value.first() : value).text);
  if (!symbol)
    return bindScalar(node, anything, Type::B32);
  if (symbol->kind == Symbol::Kind::Register && symbol->vectorLength > 1 && node.kind == Kind::Name)
    return bindVector(node, anything, symbol->type, symbol->vectorLength);
  return bindScalar(node, anything, symbol->kind == Symbol::Kind::Register ? symbol->type : Type::U64);
}

} // namespace ptxi::assemble

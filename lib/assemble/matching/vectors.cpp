#include "assemble/matching/operands.h"

#include <algorithm>

namespace ptxi::assemble {

using ir::Operand;
using ir::Type;
using ir::TypeKind;

unsigned OperandBinder::lengthOf(const Node& vector) {
  if (vector.kind == Kind::Braces)
    return vector.childCount();
  const auto symbol = vector.kind == Kind::Name ? body_.find(vector.text) : std::nullopt;
  return symbol && symbol->kind == Symbol::Kind::Register ? symbol->vectorLength : 1;
}

Operand OperandBinder::bindVector(const Node& node, const OperandPattern& pattern, Type type, unsigned length) {
  Operand vector{.kind = Operand::Kind::Vector, .type = type, .read = pattern.read, .written = pattern.written};
  if (node.kind == Kind::Name) {
    bindWholeVector(node, pattern, length, vector);
    return vector;
  }
  if (node.kind != Kind::Braces || node.empty())
    fail(node.text, "expected a vector of values in braces");
  if (node.childCount() != length)
    fail(node.text, instruction_.mnemonic->text, " needs ", counted(length, "value"), " here, not ", node.childCount());
  vector.elements.reserve(length);
  bindElements(node, pattern, vector);
  if (std::ranges::all_of(vector.elements, [](const Operand& element) { return element.is(Operand::Kind::Sink); }))
    fail(node.text, "at least one element must be a register");
  return vector;
}

// ptxas gives a vector one type, and then compares that with the instruction's. It is less strict than with scalars.
void OperandBinder::bindElements(const Node& braces, const OperandPattern& pattern, Operand& vector) {
  std::optional<Symbol> first;
  bool hasBits = false;
  bool hasFloats = false;
  bool hasIntegers = false;
  bool onlyWholeNumbers = true;
  for (const Node& element : braces) {
    const Node& name = element.kind == Kind::Suffixed ? element.first() : element;
    const auto symbol = name.kind == Kind::Name ? body_.find(name.text) : std::nullopt;
    if (element.kind == Kind::Chain && beginsWithName(element))
      fail(element.text, "an element of a vector cannot have an offset");
    onlyWholeNumbers = onlyWholeNumbers && !beginsWithName(element) && evaluate(element).isInteger();
    if (!symbol || symbol->kind != Symbol::Kind::Register || symbol->inferred)
      continue;
    if (first && bitsOf(first->type) != bitsOf(symbol->type))
      fail(element.text, "the elements of a vector must be equally wide, but ", quote(element.text), " is .",
           nameOf(symbol->type), " and the first is .", nameOf(first->type));
    first = symbol;
    (kindOf(symbol->type) == TypeKind::Bits ? hasBits : (isFloat(symbol->type) ? hasFloats : hasIntegers)) = true;
  }
  // The coordinates of a texture are bits, since a layer's number may stand beside floats.
  const bool areCoordinates = instruction_.effects->useOf(1).role == ir::Role::Texture && !pattern.written;
  const bool hasLayer = areCoordinates && instruction_.choice({"a1d", "a2d", "acube"}) < 3;
  if (hasFloats && hasIntegers && !hasLayer)
    fail(braces.text, "a vector cannot mix integer and floating-point registers");
  if (areCoordinates && hasFloats && !hasBits &&
      (instruction_.type(1) == Type::S32 || (hasLayer && !hasIntegers && beginsWithName(braces.first()))))
    fail(braces.text, instruction_.mnemonic->text, " needs an integer register here");

  // The fragments of matrices have rules of their own: registers that are not bits must be of the right kind, words
  // cannot all be integer constants, and an integer zero will do for a double.
  const bool isFragment = pattern.vector == OperandPattern::Vector::Any && !areCoordinates;
  if (isFragment && hasFloats && !hasBits && vector.type == Type::S32)
    fail(braces.text, instruction_.mnemonic->text, " needs integer registers here");
  if (isFragment && onlyWholeNumbers && vector.type == Type::B32 && instruction_.opcode() != "wmma")
    fail(braces.text, "at least one element must be a register");

  OperandPattern each = pattern;
  each.takesSpecial = true;
  const unsigned bits = bitsOf(vector.type);
  const Type untyped = typeWith(TypeKind::Bits, bits);
  // wgmma takes its factors in .f16x2 registers, whatever their type.
  const bool isFactorInPairs =
      first && first->type == Type::F16x2 && !pattern.written && instruction_.opcode() == "wgmma";
  const bool registersAreBits =
      hasBits || isFactorInPairs || (hasIntegers && !(isFragment && bits == 32 && isFloat(vector.type)));
  const auto typeFor = [&](const Node& element) {
    if (beginsWithName(element))
      return registersAreBits ? untyped : vector.type;
    const Constant constant = evaluate(element);
    if (constant.isInteger())
      return hasBits || (isFragment && bits == 64 && constant.bits == 0) ? untyped : vector.type;
    if (hasBits && bitsOf(constant.type) == bits)
      return untyped;
    return vector.type == Type::B32 ? Type::F32 : vector.type;
  };
  for (const Node& element : braces) {
    vector.elements.push_back(bindScalar(element, each, typeFor(element)));
    vector.elements.back().type = vector.type;
  }
}

void OperandBinder::bindWholeVector(const Node& name, const OperandPattern& pattern, unsigned length, Operand& vector) {
  Operand element{
      .kind = Operand::Kind::Register, .type = vector.type, .read = pattern.read, .written = pattern.written};
  const auto symbol = body_.find(name.text);
  const auto special = symbol ? std::nullopt : specialNamed(name.text);
  if (name.text == "_" && pattern.takesSink && pattern.vector == OperandPattern::Vector::ByModifier &&
      instruction_.opcode() == "atom") {
    element.kind = Operand::Kind::Sink;
  } else if (special && pattern.takesSpecial && length == 4 && bitsOf(vector.type) <= 32 && !isFloat(vector.type) &&
             describe(static_cast<ir::Special>(special->index)).shape == ir::SpecialRegister::Shape::Vector) {
    require(describe(static_cast<ir::Special>(special->index)).gate, body_.module().dialect, name.text, name.text);
    element.kind = Operand::Kind::Special;
    element.index = special->index;
  } else if (symbol && symbol->kind == Symbol::Kind::Register && symbol->vectorLength == length && length > 1) {
    checkRegisterType(name.text, *symbol,
                      isFloat(symbol->type) ? vector.type : typeWith(TypeKind::Bits, bitsOf(vector.type)),
                      pattern.widerWillDo);
    element.index = symbol->index;
  } else {
    fail(name.text, "expected a vector of ", counted(length, "value"), " in braces");
  }
  for (unsigned i = 0; i < length; ++i) {
    vector.elements.push_back(element);
    element.index += element.is(Operand::Kind::Register) ? 1 : 0;
    element.value += element.is(Operand::Kind::Special) ? 1 : 0;
  }
}

} // namespace ptxi::assemble

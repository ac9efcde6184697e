#include "assemble/matching/operands.h"

namespace ptxi::assemble {
namespace {

using ir::Operand;
using ir::Space;
using ir::Type;

std::uint32_t elementBytes(const ir::Variable& array) { return bytesOf(array.type) * array.vectorLength; }

/// The i of `array[i]`.
const Node& subscriptOf(const Node& element, const ir::Variable& array) {
  const Node& brackets = element.first().next();
  if (brackets.kind != Kind::Brackets || brackets.childCount() != 1)
    fail(brackets.text, quote(brackets.text), " cannot follow the variable ", quote(array.name));
  if (array.dimensions.empty())
    fail(element.text, quote(array.name), " is not an array");
  return brackets.first();
}

void checkParameterAccess(std::string_view name, Symbol::Role role, const ir::Instruction& instruction) {
  if (role == Symbol::Role::Parameter && instruction.opcode() == "st")
    fail(name, quote(name), " is an input parameter, which cannot be written");
  if (role == Symbol::Role::Result && instruction.opcode() == "ld")
    fail(name, quote(name), " is the function's result, which cannot be read");
  if (role == Symbol::Role::Plain && instruction.guarded())
    fail(name, "an access to the .param variable of a call cannot have a guard");
}

} // namespace

void checkSpace(std::string_view name, const ir::Variable& variable, Space space) {
  const Space home = variable.space;
  const bool reachable = space == Space::Generic ? home != Space::Const && home != Space::Param
                                                 : home == (space == Space::SharedCluster ? Space::Shared : space);
  if (!reachable)
    fail(name, quote(name), " is in .", nameOf(home), ", but the instruction ",
         space == Space::Generic ? concat("does not say .", nameOf(home)) : concat("says .", nameOf(space)));
}

std::uint64_t constantElementOffset(const Node& element, const ir::Variable& array) {
  const Node& subscript = subscriptOf(element, array);
  if (beginsWithName(subscript))
    throw Fault(subscript.text, "the address of an element chosen by a register is outside the subset; use mad",
                Status::Unsupported);
  return evaluateInteger(subscript) * elementBytes(array);
}

void OperandBinder::checkAddressWidth(std::string_view where, Type type, Space space) const {
  if (space == Space::Tensor && bitsOf(type) != 32)
    fail(where, "an address in tensor memory has 32 bits");
  if (bitsOf(type) != 32 || (space != Space::Global && space != Space::Generic))
    return;
  const std::string problem = concat("a ", nameOf(space), " address needs 64 bits");
  const auto& uses = instruction_.effects->operands;
  // ptxas accepts this, so a module that has it is valid. In a paste it is the author's slip.
  if (space == Space::Generic && std::ranges::count(uses, ir::Role::MatrixRow, &ir::OperandUse::role) != 0)
    throw Fault(where, problem + "; write .shared on the instruction if it is an offset there",
                body_.module().module.isSnippet ? Status::Invalid : Status::Unsupported);
  // ptxas does not look at the width in these.
  if (body_.module().dialect.target.sm >= 90 && !isAnyOf(instruction_.opcode(), {"cp", "ldmatrix", "stmatrix", "wmma"}))
    fail(where, problem);
  throw Fault(where, problem + "; 32-bit addressing is outside the subset", Status::Unsupported);
}

Operand OperandBinder::bindBase(const Node& name, Space space) {
  if (name.kind != Kind::Name)
    fail(name.text, "an address begins with a register or a variable, without a suffix");
  std::optional<Symbol> symbol = body_.find(name.text);
  if (!symbol && specialNamed(name.text))
    return bindScalar(name, {.takesSpecial = true},
                      describe(static_cast<ir::Special>(specialNamed(name.text)->index)).type);
  if (!symbol)
    symbol = body_.infer(name.text, space == Space::Shared || space == Space::SharedCluster || space == Space::Tensor
                                        ? Type::U32
                                        : Type::U64);
  if (!symbol)
    body_.failUndeclared(name.text);
  if (symbol->kind == Symbol::Kind::Variable) {
    const ir::Variable& variable = body_.module().module.variables[symbol->index];
    checkSpace(name.text, variable, space);
    if (variable.space == Space::Param)
      checkParameterAccess(name.text, symbol->role, instruction_);
    return {.kind = Operand::Kind::Variable,
            .type = Type::U64,
            .read = true,
            .generic = space == Space::Generic,
            .index = symbol->index};
  }
  if (symbol->kind != Symbol::Kind::Register || symbol->vectorLength > 1)
    fail(name.text, quote(name.text), " is ", symbol->vectorLength > 1 ? "a vector" : describe(symbol->kind),
         ", which cannot be an address");
  if (isFloat(symbol->type) || symbol->type == Type::Pred || symbol->type == Type::B128)
    failAgainst(symbol->declaration, name.text, quote(name.text), " is .", nameOf(symbol->type),
                ", but an address must be an integer");
  checkAddressWidth(name.text, symbol->type, space);
  return {.kind = Operand::Kind::Register,
          .type = typeWith(ir::TypeKind::Unsigned, bitsOf(symbol->type)),
          .read = true,
          .index = symbol->index};
}

Operand OperandBinder::bindArrayElement(const Node& node, Space space) {
  Operand address{
      .kind = Operand::Kind::Address, .space = space, .read = true, .elements = {bindBase(node.first(), space)}};
  if (!address.elements[0].is(Operand::Kind::Variable))
    fail(node.text, "expected an address in brackets, as in ", quote(concat('[', node.first().text, ']')));
  const ir::Variable& array = body_.module().module.variables[address.elements[0].index];
  const Node& subscript = subscriptOf(node, array);
  if (!beginsWithName(subscript)) {
    address.value = constantElementOffset(node, array);
    return address;
  }
  const auto [base, offset] = splitOffset(subscript);
  address.index = elementBytes(array);
  address.elements.push_back(bindBase(*base, Space::Local));
  if (!address.elements[1].is(Operand::Kind::Register))
    fail(base->text, "an index must be a register or a constant");
  address.value = offset.value_or(0) * address.index;
  return address;
}

Operand OperandBinder::bindAddress(const Node& node, const OperandPattern& pattern) {
  const Space space = pattern.space ? *pattern.space : instruction_.space(pattern.number);
  if (node.kind == Kind::Suffixed && beginsWithName(node) && pattern.parts.empty())
    return bindArrayElement(node, space);
  if (node.kind != Kind::Brackets)
    fail(node.text, "expected an address in brackets",
         node.kind == Kind::Name ? ", as in " + quote(concat('[', node.text, ']')) : "");
  const auto& uses = instruction_.effects->operands;
  const bool isImage = std::ranges::any_of(
      uses, [](const ir::OperandUse& use) { return use.role == ir::Role::Texture || use.role == ir::Role::Surface; });
  if (node.childCount() == 3 && uses[1].role == ir::Role::Texture)
    throw Fault(node.text, "a sampler apart from its texture is outside the subset", Status::Unsupported);
  if (node.childCount() != 1 + pattern.parts.size())
    fail(node.text, pattern.parts.empty() ? "expected one address in the brackets"
                                          : "expected an address and coordinates, as in '[map, {x, y}]'");
  Operand address{.kind = Operand::Kind::Address, .space = space, .read = true};
  if (beginsWithName(node.first())) {
    const auto [base, offset] = splitOffset(node.first());
    address.elements.push_back(bindBase(*base, space));
    address.value = offset.value_or(0);
  } else {
    address.elements.push_back(bindImmediate(node.first(), {}, Type::U64));
    address.elements[0].type = Type::U64;
    address.elements[0].read = true;
    if (space != Space::Local)
      fail(node.text, "only a .local address can be a constant; move it into a register first");
  }
  if (pattern.parts.empty())
    return address;
  // The one coordinate of a texture or surface needs no braces.
  const Node& coordinates = node.first().next();
  OperandPattern part = pattern.parts[0];
  if (isImage && coordinates.kind == Kind::Name && lengthOf(coordinates) == 1)
    part.vector = OperandPattern::Vector::None;
  address.elements.push_back(bindValue(coordinates, part));
  return address;
}

} // namespace ptxi::assemble

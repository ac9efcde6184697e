#pragma once

#include "assemble/builder.h"
#include "assemble/matching/notation.h"

namespace ptxi::assemble {

/// Whether a register of type `declared` can be an operand of type `wanted`.
bool typeFits(ir::Type declared, ir::Type wanted, bool widerWillDo);

/// Turns the operands of one instruction into IR, as the patterns of a row ask. A mismatch throws a Fault.
class OperandBinder {
public:
  OperandBinder(FunctionBuilder& body, const ir::Instruction& instruction) : body_(body), instruction_(instruction) {}

  /// `position` is the operand's place in the row.
  ir::Operand bind(const Node& node, const OperandPattern& pattern, std::uint32_t position);
  /// One value that is no vector.
  ir::Operand bindScalar(const Node& node, const OperandPattern& pattern, ir::Type type);
  ir::Operand bindVector(const Node& node, const OperandPattern& pattern, ir::Type type, unsigned length);
  /// For an instruction outside the subset: the names must be declared, and that is all.
  ir::Operand bindUnchecked(const Node& node);

private:
  ir::Operand bindValue(const Node& node, const OperandPattern& pattern);
  ir::Operand bindPair(const Node& node, const OperandPattern& pattern);
  ir::Operand bindTargets(const Node& node);
  ir::Operand bindImmediate(const Node& node, const OperandPattern& pattern, ir::Type type) const;
  ir::Operand bindPrefixed(const Node& node, const OperandPattern& pattern, ir::Type type);
  ir::Operand bindDisplaced(const Node& node, const OperandPattern& pattern, ir::Type type);
  ir::Operand bindNamed(const Node& node, const OperandPattern& pattern, ir::Type type);
  ir::Operand bindRegister(const Node& node, const Symbol& symbol, const OperandPattern& pattern, ir::Type type);
  ir::Operand bindSpecial(const Node& node, ir::Operand special, const OperandPattern& pattern, ir::Type type) const;
  ir::Operand bindSymbol(const Node& node, const Symbol& symbol, const OperandPattern& pattern, ir::Type type) const;
  void checkRegisterType(std::string_view name, const Symbol& symbol, ir::Type type, bool widerWillDo);

  // In vectors.cpp.
  unsigned lengthOf(const Node& vector);
  void bindElements(const Node& braces, const OperandPattern& pattern, ir::Operand& vector);
  void bindWholeVector(const Node& name, const OperandPattern& pattern, unsigned length, ir::Operand& vector);

  // In addresses.cpp.
  ir::Operand bindAddress(const Node& node, const OperandPattern& pattern);
  ir::Operand bindBase(const Node& name, ir::Space space);
  ir::Operand bindArrayElement(const Node& node, ir::Space space);
  void checkAddressWidth(std::string_view where, ir::Type type, ir::Space space) const;

  FunctionBuilder& body_;
  const ir::Instruction& instruction_;
};

/// Throws unless an access to `space` can reach the variable.
void checkSpace(std::string_view name, const ir::Variable& variable, ir::Space space);

/// The bytes from the start of an array to `array[constant]`.
std::uint64_t constantElementOffset(const Node& element, const ir::Variable& array);

/// The special register of that name, with the number of one such as %envreg3 as its value.
std::optional<ir::Operand> specialNamed(std::string_view name);

/// The four operands of a call.
std::vector<ir::Operand> bindCall(std::span<const Node* const> nodes, FunctionBuilder& body,
                                  const ir::Instruction& instruction);

} // namespace ptxi::assemble

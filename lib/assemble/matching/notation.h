#pragma once

// The rows of the instruction table, parsed. isa/table/form.h describes their notation.

#include "isa/table/form.h"

#include <optional>

namespace ptxi::assemble {

/// One of a few modifiers.
struct ModifierGroup {
  struct Choice {
    std::string_view word;
    std::optional<ir::Gate> gate;
  };

  std::vector<Choice> choices;
  bool required = true;
  bool inName = false; ///< It must follow the opcode, or the group before it, at once.

  const Choice* find(std::string_view word) const;
};

struct OperandPattern {
  enum class Shape : std::uint8_t { Value, Pair, Address, Label, Labels, Call };
  enum class Typing : std::uint8_t { Numbered, Named, Wide, Address };
  enum class Vector : std::uint8_t { None, Fixed, ByModifier, Any, Pack };
  enum class Takes : std::uint8_t { Either, Register, Immediate };

  std::string_view name;
  Shape shape = Shape::Value;
  Typing typing = Typing::Numbered;
  Vector vector = Vector::None;
  Takes takes = Takes::Either;
  std::uint8_t number = 0; ///< Which of the instruction's types, or for an address which of its spaces.
  std::uint8_t length = 0; ///< Of a Fixed vector.
  ir::Type type = ir::Type::None;
  std::optional<ir::Space> space;
  std::optional<std::pair<std::int64_t, std::int64_t>> range;
  bool read = true;
  bool written = false;
  bool invertible = false;
  bool negatable = false;
  bool widerWillDo = false;
  bool takesAddress = false;
  bool takesSpecial = false;
  bool takesSink = false;
  bool takesSelector = false;
  bool optional = false;
  /// The halves of a pair, or the coordinates of an address.
  std::vector<OperandPattern> parts;
};

/// The type that the pattern has in an instruction.
ir::Type typeOf(const OperandPattern& pattern, const ir::Instruction& instruction);

struct Row {
  std::uint32_t index = 0; ///< In isa::allForms().
  const isa::Form* form = nullptr;
  std::string_view opcode;
  std::vector<ModifierGroup> groups;
  std::vector<OperandPattern> operands;
};

/// Throws std::logic_error if the notation is broken.
Row parseRow(std::uint32_t index, const isa::Form& form);

/// In the table's order; none for an unknown opcode. Rows are parsed when they are first asked for.
std::span<const Row> rowsOf(std::string_view opcode);

/// Each opcode of the table once, in the table's order.
std::span<const std::string_view> opcodes();

/// "d, a, b{, c}", as the PTX manual would write it.
std::string describeOperands(const Row& row);

} // namespace ptxi::assemble

#pragma once

#include "paste/paste.h"

namespace ptxi::paste {

/// A register that the compiler would have given to operands. Like the compiler, we give a variable a new one whenever
/// it is an "=" output, and one for all its other uses.
struct OperandRegister {
  std::string name; ///< In the PTX.
  ir::Type type = ir::Type::B32;
  /// The first operand to have it. If that is read, the register starts with its value.
  Operand operand;
  bool isCOperand = false; ///< nvcc's rules for types apply.
  bool isFinal = false;    ///< The variable ends up with its value.
};

/// One mention of an operand in a template.
struct OperandUse {
  std::uint32_t offset = 0; ///< In the snippet's text.
  std::size_t operand = 0;
};

/// What became of one statement.
struct Expansion {
  SourceRange range; ///< In the snippet's text.
  /// For each operand, its index in Snippet::registers.
  std::vector<std::optional<std::uint32_t>> registers;
  std::vector<OperandUse> uses;
  bool isGenerated = false; ///< A compiler made it from C.
  /// The moves, from and to, that precede it and give tied outputs their first values.
  std::vector<std::pair<std::uint32_t, std::uint32_t>> copies;
};

/// The PTX of all the statements in a row. Its operands' registers are not declared in it.
struct Snippet {
  SourcePtr source;
  std::vector<OperandRegister> registers;
  std::vector<Expansion> expansions;
  /// As in Paste.
  bool isCompiled = false;
  std::map<std::string, std::string, std::less<>> aliases;

  /// The text with the operands' own names in place of their registers'.
  std::string withOperandNames(std::string_view text) const;
};

/// Fills in the templates, as the compiler of each would. Every "n" operand must have its constant by now. Adds to the
/// paste's remarks. Throws Error.
Snippet substitute(Paste& paste);

} // namespace ptxi::paste

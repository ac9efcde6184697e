#pragma once

#include <string_view>

namespace ptxi::repl {

/// What the instruction table cannot say of an instruction.
struct Summary {
  /// Opcodes between spaces. One may have modifiers, and then stands only for the forms with them.
  std::string_view names;
  /// It calls the operands as the rows do.
  std::string_view meaning;
  /// Where the first row would give a dull one, or none.
  std::string_view example;
};

/// The one that has the longest start of `name`; null if there is none.
const Summary* summaryOf(std::string_view name);

} // namespace ptxi::repl

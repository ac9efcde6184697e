#pragma once

// Declarations for what pasted code uses but does not declare: variables and buffers of the dialogue, and its own
// parameters when a function runs with no caller.

#include "paste/compile/structure.h"
#include "paste/paste.h"

namespace ptxi::paste {

/// What the dialogue holds.
struct Holdings {
  struct Variable {
    ir::Type type = ir::Type::S32;
    std::optional<ir::Type> pointee;
  };
  struct Buffer {
    std::string symbol;
    ir::Type type = ir::Type::U8;
    bool isShared = false;
  };

  std::map<std::string, Variable, std::less<>> variables;
  std::map<std::string, Buffer, std::less<>> buffers;
  /// The variables that have one value in all threads.
  Lookup uniform;
};

/// How code uses a name.
struct Usage {
  char constraint = '\0'; ///< Of an asm operand that is the name, or an element or a member of it.
  bool isImmediate = false;
  bool isWhole = false; ///< It also stands without a subscript, a member or a star.
  bool isDereferenced = false;
  bool isAssigned = false;
  bool getsFloat = false; ///< What it is assigned holds a floating-point literal.
  bool hasComputedSubscript = false;
  std::size_t extent = 0; ///< Past the highest literal subscript.
  std::set<std::string> members;
};

/// `statements` are the asm statements within `code`.
Usage usageOf(std::string_view name, Tokens code, std::span<const Statement> statements);

struct CInput {
  enum class Kind : std::uint8_t {
    Variable, ///< It gets its value from the dialogue, and gives it back.
    Fixed,    ///< The declaration gives it a value.
  };

  std::string declaration; ///< Without its semicolon.
  Kind kind = Kind::Variable;
  std::string label; ///< The dialogue's name for its only element, if that is not the usual one.
  bool isGuess = false;
};

/// None if nothing is known of the name, unless the compiler has said that it is `undeclared`.
std::optional<CInput> declareFreeName(std::string_view name, const Usage& usage, const Holdings& holdings,
                                      const Definitions& definitions, bool isUndeclared);
CInput declareParameter(const Declarator& parameter, const Usage& usage, const Holdings& holdings);

/// The declaration at file scope that the inputs need for a buffer.
std::string declareBuffer(const Holdings::Buffer& buffer);
/// `constexpr`, for a template's parameter or an "n" operand.
std::string declareConstant(std::string_view type, std::string_view name, Scalar value);

} // namespace ptxi::paste

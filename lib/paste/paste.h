#pragma once

#include "ir/target.h"
#include "paste/c/expression.h"
#include "paste/c/macros.h"
#include "support/diagnostic.h"

/// Inline assembly as people paste it: the statements, without the code around them.
namespace ptxi::paste {

struct Operand {
  enum class Access : std::uint8_t { In, Out, InOut };

  Access access = Access::In;
  /// A register's letter as nvcc has it, 'b' for a predicate, 'n' for an immediate, or 'C' for text.
  char constraint = 'r';
  /// Its variable; empty for an output that is thrown away.
  std::string name;
  /// What may give its value if the variable has none.
  std::string expression;
  std::string label;
  /// The output whose register this input shares.
  std::optional<std::size_t> tiedTo;
  SourceRange range;

  std::optional<Scalar> constant;
  std::string text;                 ///< For 'C'.
  std::optional<ir::Type> declared; ///< What the surrounding code says that it is.
  /// Surrounding code that assigns to it, which is not run; and what it would assign.
  std::optional<SourceRange> assignedAt;
  std::string initialiser;

  bool isRead() const { return access != Access::Out; }
  bool isWritten() const { return access != Access::In; }
  bool isRegister() const { return constraint != 'n' && constraint != 'C'; }
};

struct Statement {
  /// How the template names its operands.
  enum class Syntax : std::uint8_t {
    Bare,    ///< PTX on its own.
    Basic,   ///< C without a colon: it has none.
    Percent, ///< `%0`
    Dollar,  ///< `$0`
    Braces,  ///< `{0}`
  };

  Syntax syntax = Syntax::Bare;
  MappedText text;
  /// Where in the text each string literal ends.
  std::vector<std::uint32_t> literalEnds;
  std::vector<Operand> operands;
  bool isVolatile = true;
  SourceRange range;
};

struct Paste {
  /// The repaired and expanded text, to which all ranges refer. It locates them in the text as it was pasted.
  SourcePtr source;
  std::vector<Statement> statements;
  std::vector<Diagnostic> remarks;

  bool isBarePtx() const { return statements.size() == 1 && statements[0].syntax == Statement::Syntax::Bare; }
  void remark(Severity severity, SourceRange range, std::string message);
  [[noreturn]] void refuse(SourceRange range, std::string message, Status status = Status::Invalid) const;
};

/// What one paste leaves for the next.
struct Definitions {
  Macros macros;
  std::map<std::string, Scalar> constants;
  std::map<std::string, std::string> strings;
};

/// Finds the statements. `variables` knows those that have one value in all threads. Throws Error.
Paste read(SourcePtr source, ir::Target target, Definitions& definitions, const Lookup& variables);

/// The type with which nvcc declares the register of a constraint.
ir::Type registerTypeOf(char constraint);

/// Throws the Error with which nvcc would refuse a value of that type as the operand, and says which cast it needs.
void checkOperandType(const Paste& paste, const Operand& operand, ir::Type type);

} // namespace ptxi::paste

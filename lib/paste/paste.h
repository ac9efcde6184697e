#pragma once

#include "ir/target.h"
#include "paste/c/expression.h"
#include "paste/c/macros.h"
#include "support/diagnostic.h"

#include <set>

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
    Bare,     ///< PTX on its own.
    Basic,    ///< C without a colon: it has none.
    Percent,  ///< `%0`
    Dollar,   ///< `$0`
    Braces,   ///< `{0}`
    Labelled, ///< `{$r0}`
  };

  Syntax syntax = Syntax::Bare;
  MappedText text;
  /// Where in the text each string literal ends.
  std::vector<std::uint32_t> literalEnds;
  std::vector<Operand> operands;
  bool isVolatile = true;
  bool isGenerated = false;  ///< A compiler made it from C.
  bool isInFunction = false; ///< Of C, and not a kernel.
  SourceRange range;
};

struct Paste {
  /// The repaired and expanded text, to which all ranges refer. It locates them in the text as it was pasted.
  SourcePtr source;
  std::vector<Statement> statements;
  std::vector<Diagnostic> remarks;
  /// A note at each piece of the surrounding code that would have changed the outcome.
  std::vector<Diagnostic> skipped;
  /// The first error of the compiler that was given that code, or that there is none.
  std::optional<Diagnostic> whyNotCompiled;
  bool lacksCompiler = false;
  std::optional<Language> language;
  /// `#if` has kept some asm out, which another architecture might let in.
  bool leavesAsmOut = false;

  /// The statements are what a compiler made of C. Their operands are the C's variables.
  bool isCompiled = false;
  /// The variables that the compiler's registers hold.
  std::map<std::string, std::string, std::less<>> aliases;
  /// Memory that the compiler declared for its own use.
  std::vector<std::string> scratch;

  bool isBarePtx() const { return statements.size() == 1 && statements[0].syntax == Statement::Syntax::Bare; }
  void remark(Severity severity, SourceRange range, std::string message);
  void skip(SourceRange range, std::string message);
  [[noreturn]] void refuse(SourceRange range, std::string message, Status status = Status::Invalid) const;
};

/// A function, a type or a constant of C, which later pastes may use.
struct Definition {
  std::vector<std::string> names;
  std::set<std::string, std::less<>> mentions;
  SourcePtr source;
};

/// What one paste leaves for the next.
struct Definitions {
  Macros macros;
  std::map<std::string, Scalar> constants;
  std::map<std::string, std::string> strings;
  std::vector<std::shared_ptr<const Definition>> code;
  /// For variables whose values do not tell their types, such as `float* p`.
  std::map<std::string, std::string> declarations;

  /// Drops all that would hide a value which the user now gives the name.
  void forget(const std::string& name);
};

/// Finds the statements. `variables` knows those that have one value in all threads. Throws Error.
Paste read(SourcePtr source, ir::Target target, Definitions& definitions, const Lookup& variables);

/// The type with which nvcc declares the register of a constraint.
ir::Type registerTypeOf(char constraint);
/// The constraint whose register holds a value of that type.
char constraintFor(ir::Type type);

/// Throws the Error with which nvcc would refuse a value of that type as the operand, and says which cast it needs.
void checkOperandType(const Paste& paste, const Operand& operand, ir::Type type);

} // namespace ptxi::paste

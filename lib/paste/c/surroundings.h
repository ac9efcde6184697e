#pragma once

#include "paste/paste.h"

#include <set>

namespace ptxi::paste {

/// What the C code around the asm statements says of their operands. That takes no compiler. It gives types,
/// constants and defaults, and notes wherever the code would change an operand if it ran.
class Surroundings {
public:
  Surroundings(Paste& paste, Definitions& definitions, const Lookup& variables)
      : paste_(paste), definitions_(definitions), variables_(variables) {}

  /// Takes in a run of tokens that holds no statement of its own, such as a declaration or a function's head.
  void scan(Tokens code);
  /// Adds what is known so far to the operands.
  void explain(Statement& statement);
  void leaveFunction();

  /// The expression's value, if it is the same in all threads.
  std::optional<Scalar> valueOf(Tokens expression) const;

private:
  struct Declaration {
    std::optional<ir::Type> base;
    unsigned indirections = 0; ///< Stars and subscripts.
    bool isConstant = false;
    bool isAggregate = false;
  };

  /// An assignment that no statement has met yet.
  struct Change {
    SourceRange range;
    Tokens value; ///< Empty unless it is a plain `=`.
  };

  static std::optional<Declaration> declarationBefore(Tokens code, std::size_t name);
  void declare(Tokens code, std::size_t name, Declaration declaration);
  void assign(Tokens target, Tokens value, SourceRange range);

  std::optional<Scalar> constantNamed(const std::string& name) const;
  std::optional<ir::Type> typeOf(const std::string& name) const;
  void explainInput(Operand& operand);
  void explainChanges(Operand& operand);
  void noteSkipped(SourceRange range, std::string_view name);

  Paste& paste_;
  Definitions& definitions_;
  const Lookup& variables_;
  std::map<std::string, Declaration, std::less<>> declarations_;
  std::map<std::string, Change, std::less<>> changes_;
  std::set<std::string, std::less<>> used_;
  std::set<std::string, std::less<>> written_;
  std::set<std::uint32_t> noted_;
};

} // namespace ptxi::paste

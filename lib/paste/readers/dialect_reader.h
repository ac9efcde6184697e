#pragma once

#include "paste/paste.h"

namespace ptxi::paste {

struct CallArgument {
  std::string_view keyword;
  Tokens value;
};

/// What the readers of Python, Rust and LLVM IR have in common.
class DialectReader {
protected:
  DialectReader(Paste& paste, Language language)
      : paste_(paste), language_(language), tokens_(tokenize(paste.source->text(), language)) {}

  virtual ~DialectReader() = default;

  const Token& at(std::size_t index) const { return tokenAt(tokens_, index); }

  std::vector<CallArgument> argumentsAt(const Token& bracket) const;

  /// What the last `name = value` or `name: type = value` before the token `before` assigns.
  virtual Tokens assignedTo(std::string_view name, const Token& before) const;

  /// Gives an operand the expression `value`.
  void bind(Operand& operand, Tokens value) const;

  /// The operands of a constraint string such as "=r,r,~{memory}", each named as the template names it.
  std::vector<Operand> operandsOf(std::string_view constraints, SourceRange range) const;

  static std::span<Operand> outputsOf(Statement& statement);
  static std::span<Operand> inputsOf(Statement& statement);

  /// Shares operands out among values. Where each value takes several, they are `name[0]`, `name[1]` and so on.
  bool distribute(std::span<Operand> operands, const std::vector<Tokens>& values) const;

  Paste& paste_;
  Language language_;
  std::vector<Token> tokens_;
};

} // namespace ptxi::paste

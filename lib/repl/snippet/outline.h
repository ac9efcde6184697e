#pragma once

#include "repl/state/state.h"

namespace ptxi::repl {

/// The scopes, declarations and labels of a snippet: what must be known to fit it to the inputs before it.
struct Outline {
  struct Declaration {
    Declared declared;
    /// The scopes that were open before the snippet count from 0, and those that it opens follow.
    std::size_t scope = 0;
    SourceRange range; ///< Of the whole statement.
  };

  std::vector<Declaration> declarations;
  std::vector<std::size_t> openScopes; ///< At its end, outermost first.
  bool hasBraces = false;
  std::set<std::string> labels;
  std::set<std::string> branchTargets;
  std::set<std::string, std::less<>> names; ///< All that its instructions mention.
  /// False after a syntax error, which is the assembler's to report.
  bool isWhole = true;

  /// Whether it declares the name in that scope, or in any.
  bool declares(std::string_view name, std::optional<std::size_t> scope = std::nullopt) const;
};

/// Throws Error for a brace that closes no scope.
Outline outlineOf(const SourceFile& snippet, std::size_t openScopes);

} // namespace ptxi::repl

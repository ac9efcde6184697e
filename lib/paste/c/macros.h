#pragma once

#include "paste/tokens.h"
#include "support/shared_map.h"

#include <map>
#include <optional>

namespace ptxi::paste {

/// A token that outlives its text.
struct MacroToken {
  Token::Kind kind = Token::Kind::Punctuator;
  std::string text;
  SourceRange origin;
  char gap = 0;        ///< What separates it from the token before: a space, a newline or nothing.
  bool frozen = false; ///< It named a macro within that macro's own expansion, and stays as it is.
};

using MacroTokens = std::vector<MacroToken>;

struct Macro {
  std::optional<std::vector<std::string>> parameters; ///< The last takes the rest, if it is variadic.
  bool isVariadic = false;
  MacroTokens body;
  SourcePtr source; ///< Where the body's origins are.
};

using Macros = SharedMap<Macro>;

MacroTokens macroTokensOf(Tokens tokens);

/// `definition` is what follows `#define`. Throws Error.
void define(Macros& macros, Tokens definition, const SourcePtr& source);

/// Replaces the macros among tokens of `source`. Throws Error.
MacroTokens expand(MacroTokens tokens, const Macros& macros, const SourcePtr& source);

/// The tokens as text again.
MappedText spell(const MacroTokens& tokens);

} // namespace ptxi::paste

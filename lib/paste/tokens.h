#pragma once

#include "grammar/host_syntax.h"
#include "paste/mapped_text.h"

#include <initializer_list>
#include <span>

namespace ptxi::paste {

using grammar::host::Language;
using grammar::host::Token;
using grammar::host::tokenize;
using Tokens = std::span<const Token>;

/// The token at `index`; an empty punctuator outside the list.
const Token& tokenAt(Tokens tokens, std::size_t index);
bool opensBracket(const Token& token);
bool closesBracket(const Token& token);
/// The index of the bracket that closes the one at `opening`; the list's size if none does.
std::size_t closingOf(Tokens tokens, std::size_t opening);
/// The first of `words` that stands outside all brackets; the list's size if none does.
std::size_t findOnTop(Tokens tokens, std::initializer_list<std::string_view> words);
/// The parts between the commas that stand outside all brackets.
std::vector<Tokens> splitAtCommas(Tokens tokens);

/// What a recursive descent over tokens builds on.
class TokenCursor {
protected:
  static constexpr unsigned kMaxDepth = 256;

  explicit TokenCursor(Tokens tokens) : tokens_(tokens) {}

  bool atEnd() const { return next_ >= tokens_.size(); }
  const Token& peek(std::size_t ahead = 0) const { return tokenAt(tokens_, next_ + ahead); }
  bool accept(std::string_view text);
  /// What the brackets at the cursor hold.
  Tokens bracketed() const;
  /// The same, and the cursor moves past them.
  Tokens takeBracketed();

  Tokens tokens_;
  std::size_t next_ = 0;
  unsigned depth_ = 0;
};

/// From the first token to the last.
SourceRange rangeOf(Tokens tokens);
std::string_view textOf(Tokens tokens);
/// The tokens that lie within `range`.
Tokens tokensIn(Tokens tokens, SourceRange range);

/// Appends the characters that a string or character literal stands for.
void appendLiteral(MappedText& text, const Token& literal, Language language);
/// The characters of adjacent literals.
std::string literalText(Tokens literals, Language language);

/// The name of the variable for an operand's expression: the expression without white space. Parentheses that macros
/// add are dropped and literal subscripts are worked out, so `((a)[1 + 1])` is `a[2]`.
std::string variableName(std::string_view expression);

} // namespace ptxi::paste

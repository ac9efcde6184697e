#include "paste/tokens.h"

#include "paste/c/expression.h"
#include "support/text.h"

#include <algorithm>
#include <charconv>

namespace ptxi::paste {
namespace {

struct Escape {
  char value;
  std::size_t length;
};

Escape numericEscape(std::string_view text, std::size_t start, std::size_t digits, int base) {
  const std::string_view number = text.substr(start, digits);
  unsigned value = 0;
  const char* end = std::from_chars(number.data(), number.data() + number.size(), value, base).ptr;
  if (end == number.data())
    return {'\\', 1};
  return {static_cast<char>(value), static_cast<std::size_t>(end - text.data())};
}

/// `text` begins with a backslash, and has more.
Escape escapeAt(std::string_view text, Language language) {
  if (language == Language::Llvm && text[1] != '\\' && text[1] != 'n' && text[1] != 't')
    return numericEscape(text, 1, 2, 16);
  switch (text[1]) {
  case 'n': return {'\n', 2};
  case 't': return {'\t', 2};
  case 'r':
  case 'f':
  case 'v': return {' ', 2};
  case 'x': return numericEscape(text, 2, 2, 16);
  default: return text[1] >= '0' && text[1] <= '7' ? numericEscape(text, 1, 3, 8) : Escape{text[1], 2};
  }
}

/// A literal without its prefix and its quotes.
std::string_view bodyOf(std::string_view literal, Language language) {
  const std::size_t quote = literal.find_first_of("\"'");
  std::size_t opening = quote + 1;
  std::size_t closing = literal.size() - literal.rfind(literal[quote]);
  if (language == Language::Python && literal.size() >= quote + 6 && literal[quote + 1] == literal[quote]) {
    opening += 2;
    closing += 2;
  } else if (language != Language::Python && literal.starts_with('R')) {
    opening = literal.find('(') + 1;
    closing = literal.size() - literal.rfind(')');
  }
  return literal.substr(opening, literal.size() - opening - closing);
}

} // namespace

const Token& tokenAt(Tokens tokens, std::size_t index) {
  static constexpr Token kNone;
  return index < tokens.size() ? tokens[index] : kNone;
}

bool opensBracket(const Token& token) { return isAnyOf(token.text, {"(", "[", "{"}); }
bool closesBracket(const Token& token) { return isAnyOf(token.text, {")", "]", "}"}); }

std::size_t closingOf(Tokens tokens, std::size_t opening) {
  std::size_t depth = 0;
  for (std::size_t i = opening; i < tokens.size(); ++i) {
    depth += opensBracket(tokens[i]) ? 1 : 0;
    if (closesBracket(tokens[i]) && --depth == 0)
      return i;
  }
  return tokens.size();
}

std::size_t findOnTop(Tokens tokens, std::initializer_list<std::string_view> words) {
  std::size_t i = 0;
  while (i < tokens.size() && !isAnyOf(tokens[i].text, words))
    i = opensBracket(tokens[i]) ? closingOf(tokens, i) + 1 : i + 1;
  return std::min(i, tokens.size());
}

std::vector<Tokens> splitAtCommas(Tokens tokens) {
  std::vector<Tokens> parts;
  while (!tokens.empty()) {
    const std::size_t end = findOnTop(tokens, {","});
    if (end != 0)
      parts.push_back(tokens.first(end));
    tokens = tokens.subspan(std::min(end + 1, tokens.size()));
  }
  return parts;
}

bool TokenCursor::accept(std::string_view text) {
  const bool found = peek().is(text);
  next_ += found ? 1 : 0;
  return found;
}

Tokens TokenCursor::bracketed() const { return tokens_.subspan(next_ + 1, closingOf(tokens_, next_) - next_ - 1); }

Tokens TokenCursor::takeBracketed() {
  const Tokens inside = bracketed();
  next_ = std::min(next_ + inside.size() + 2, tokens_.size());
  return inside;
}

SourceRange rangeOf(Tokens tokens) {
  if (tokens.empty())
    return {};
  return {tokens.front().offset, tokens.back().range().end() - tokens.front().offset};
}

std::string_view textOf(Tokens tokens) {
  return tokens.empty() ? std::string_view() : std::string_view(tokens.front().text.data(), rangeOf(tokens).length);
}

Tokens tokensIn(Tokens tokens, SourceRange range) {
  const auto indexOf = [&](std::uint32_t offset) {
    return static_cast<std::size_t>(std::ranges::lower_bound(tokens, offset, {}, &Token::offset) - tokens.begin());
  };
  return tokens.subspan(indexOf(range.offset), indexOf(range.end()) - indexOf(range.offset));
}

void appendLiteral(MappedText& text, const Token& literal, Language language) {
  const std::string_view prefix = literal.text.substr(0, literal.text.find_first_of("\"'"));
  const bool isRaw = prefix.find_first_of("rR") != std::string_view::npos;
  for (std::string_view rest = bodyOf(literal.text, language); !rest.empty();) {
    const Escape next = !isRaw && rest[0] == '\\' && rest.size() > 1 ? escapeAt(rest, language) : Escape{rest[0], 1};
    const auto offset = static_cast<std::uint32_t>(literal.offset + (rest.data() - literal.text.data()));
    text.append({&next.value, 1}, {offset, static_cast<std::uint32_t>(next.length)});
    rest.remove_prefix(next.length);
  }
}

std::string literalText(Tokens literals, Language language) {
  MappedText text;
  for (const Token& literal : literals)
    if (literal.is(Token::Kind::String) || literal.is(Token::Kind::Character))
      appendLiteral(text, literal, language);
  return std::string(text.text());
}

std::string variableName(std::string_view expression) {
  const std::vector<Token> all = tokenize(expression, Language::C);
  Tokens tokens = all;
  for (int layer = 0; layer < 8 && tokens.size() > 2 && tokens[0].is("(") && closingOf(tokens, 0) == tokens.size() - 1;
       ++layer)
    tokens = tokens.subspan(1, tokens.size() - 2);

  std::string name;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const bool isCall =
        tokenAt(tokens, i - 1).is(Token::Kind::Name) || isAnyOf(tokenAt(tokens, i - 1).text, {">", ")"});
    if (tokens[i].is("(") && !isCall && tokenAt(tokens, i + 2).is(")") &&
        isAnyOf(tokenAt(tokens, i + 3).text, {"[", ".", "->"})) {
      name += tokens[i + 1].text;
      i += 2;
      continue;
    }
    name += tokens[i].text;
    if (!tokens[i].is("["))
      continue;
    const Tokens rest = tokens.subspan(i + 1, std::min<std::size_t>(64, tokens.size() - i - 1));
    const Tokens subscript = rest.first(std::ranges::find(rest, "]", &Token::text) - rest.begin());
    if (const std::optional<Scalar> index = evaluate(subscript, {}).value) {
      name += std::to_string(index->asSigned());
      i += subscript.size();
    }
  }
  return name;
}

} // namespace ptxi::paste

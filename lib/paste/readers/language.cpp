#include "paste/readers/language.h"

#include "paste/c/scalar.h"
#include "paste/repair.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::paste {
namespace {

bool adjoin(const Token& left, const Token& right) { return left.range().end() == right.offset; }

/// The language whose inline assembly begins at `index`, if any does.
std::optional<Language> languageAt(Tokens tokens, std::size_t index) {
  const Token& word = tokens[index];
  const Token& next = tokenAt(tokens, index + 1);
  if (isMlirAsm(tokens, index))
    return Language::Llvm;
  if (isAnyOf(word.text, {"asm", "ptx_asm"}) && next.is("!") && opensBracket(tokenAt(tokens, index + 2)))
    return Language::Rust;
  if (word.is("asm") && (next.is("sideeffect") || (next.is(Token::Kind::String) && tokenAt(tokens, index + 2).is(","))))
    return Language::Llvm;
  const bool isMethod = word.is("asm") && tokenAt(tokens, index - 1).is(".") && adjoin(tokens[index - 1], word);
  if (next.is("(") && (isMethod || isPythonAsmFunction(word.text)))
    return Language::Python;
  return beginsAsmStatement(tokens, index) ? std::optional(Language::C) : std::nullopt;
}

/// C code may well have a function of its own that is called `inline_asm`.
std::optional<Language> inlineAsmIn(Tokens tokens) {
  std::optional<Language> found;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const std::optional<Language> language = languageAt(tokens, i);
    if (language == Language::Python && tokenAt(tokens, i - 1).is("."))
      return language;
    if (language && found.value_or(Language::Python) == Language::Python)
      found = language;
  }
  return found;
}

bool isDirective(Tokens tokens, std::size_t index, std::initializer_list<std::string_view> names) {
  return tokens[index].is("#") && tokens[index].startsLine && isAnyOf(tokenAt(tokens, index + 1).text, names);
}

/// C's tokens, without what only Python's `#` and LLVM's `;` can have begun: their comments.
std::vector<Token> tokensOfAnyLanguage(std::string_view text) {
  const std::vector<Token> all = tokenize(text, Language::C);
  std::vector<Token> code;
  bool inDirective = false;
  bool inComment = false;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (all[i].startsLine) {
      inDirective = isDirective(all, i, {"define", "undef", "if", "ifdef", "ifndef", "elif", "include", "pragma"});
      inComment = all[i].is(";") && !tokenAt(all, i + 1).startsLine;
    }
    inComment = inComment || (!inDirective && all[i].is("#") && !adjoin(all[i], tokenAt(all, i + 1)));
    if (!inComment)
      code.push_back(all[i]);
  }
  return code;
}

/// What Python's comments and strings hold can hide a call from C's tokens. But what looks like a call to Python may
/// be in one of C's comments, so the text must have none: its every `//` must have an operand before it.
bool isPythonWithInlineAsm(std::string_view text) {
  const std::vector<Token> tokens = tokenize(text, Language::Python);
  if (tokenAt(tokens, 0).is("."))
    return false;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const std::string_view rest = text.substr(tokens[i].offset);
    const bool lacksOperand = i == 0 || tokens[i].startsLine || isAnyOf(tokens[i - 1].text, {";", ":", ",", "{", "}"});
    if (rest.starts_with("/*") || (rest.starts_with("//") && lacksOperand))
      return false;
  }
  return inlineAsmIn(tokens) == Language::Python;
}

/// Whether the last piece of inline assembly still lacks its closing bracket; none if there is no such piece.
std::optional<bool> endsWithinAsm(Tokens tokens) {
  for (std::size_t i = tokens.size(); i-- > 0;)
    if (languageAt(tokens, i))
      return !isMlirAsm(tokens, i) &&
             closingOf(tokens, std::ranges::find_if(tokens.subspan(i), opensBracket) - tokens.begin()) == tokens.size();
  return std::nullopt;
}

/// For code that has no asm statement, or none yet.
std::optional<Language> languageByOpening(Tokens tokens) {
  const std::string_view first = tokenAt(tokens, 0).text;
  const Token& second = tokenAt(tokens, 1);
  if (second.is(":") || beginsPtxLine(tokens, 0))
    return std::nullopt;
  if (isAnyOf(first, {"def", "import", "from"}) ||
      (first == "@" && isAnyOf(second.text, {"triton", "cute", "dsl_user_op"})))
    return Language::Python;
  if (isAnyOf(first, {"fn", "pub", "unsafe", "let"}))
    return Language::Rust;
  if (first == "define")
    return Language::Llvm;
  const bool isKeyword =
      first.starts_with("__") || scalarTypeNamed(first) ||
      isAnyOf(first, {"asm", "const", "constexpr", "static", "template", "inline", "extern", "void", "typedef", "using",
                      "enum", "struct", "namespace", "auto", "return", "do", "class"});
  const bool isCall = second.is("(") && first != "call";
  // In PTX only a declaration, which begins with a dot, has one of these.
  const Tokens statement = tokens.first(findOnTop(tokens, {";"}));
  const bool assigns =
      first != "." && findOnTop(statement, {"=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=", "++",
                                            "--"}) < statement.size();
  const bool declares = !tokens.empty() && tokens[0].is(Token::Kind::Name) &&
                        (isVectorType(first) || (second.is("<") || second.is("::")));
  return isKeyword || isCall || assigns || declares ? std::optional(Language::C) : std::nullopt;
}

struct Nesting {
  int parentheses = 0;
  int braces = 0;
  int conditionals = 0;
};

Nesting nestingAfter(Tokens tokens) {
  Nesting nesting;
  const auto count = [](int& depth, bool opens, bool closes) { depth = std::max(0, depth + int{opens} - int{closes}); };
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    count(nesting.parentheses, tokens[i].is("(") || tokens[i].is("["), tokens[i].is(")") || tokens[i].is("]"));
    count(nesting.braces, tokens[i].is("{"), tokens[i].is("}"));
    count(nesting.conditionals, isDirective(tokens, i, {"if", "ifdef", "ifndef"}), isDirective(tokens, i, {"endif"}));
  }
  return nesting;
}

Tokens lastLineOf(Tokens tokens) {
  std::size_t start = tokens.size() - 1;
  while (start > 0 && !tokens[start].startsLine)
    --start;
  return tokens.subspan(start);
}

/// A brace that opens or closes a scope stands between statements; a vector's stands within one.
bool endsPtxStatement(Tokens tokens) {
  const Tokens line = lastLineOf(tokens);
  if (line[0].is(".") && isAnyOf(tokenAt(line, 1).text, {"loc", "file"}))
    return true;
  while (!tokens.empty() && (tokens.back().is("{") || tokens.back().is("}")))
    tokens = tokens.first(tokens.size() - 1);
  return tokens.empty() || tokens.back().is(";") || tokens.back().is(":");
}

bool endsInput(std::string_view text, Tokens tokens, std::optional<Language> language) {
  const Nesting nesting = nestingAfter(tokens);
  if (!language)
    return isModule(text) ? nesting.braces == 0 && tokens.back().is("}") : endsPtxStatement(tokens);
  if (nesting.parentheses != 0 || nesting.braces != 0 || nesting.conditionals != 0)
    return false;
  if (language == Language::C && (lastLineOf(tokens)[0].is("#") || tokens.back().is(";") || tokens.back().is("}")))
    return true;
  return inlineAsmIn(tokens) && (language != Language::C || tokens.back().is(")"));
}

SourcePtr repaired(std::string_view text) {
  std::vector<Diagnostic> ignored;
  return repair(std::make_shared<SourceFile>("", std::string(text)), ignored);
}

} // namespace

bool beginsAsmStatement(Tokens tokens, std::size_t index) {
  if (!isAnyOf(tokenAt(tokens, index).text, {"asm", "__asm", "__asm__"}))
    return false;
  std::size_t next = index + 1;
  while (isAnyOf(tokenAt(tokens, next).text,
                 {"volatile", "__volatile", "__volatile__", "inline", "__inline", "__inline__", "goto", "const"}))
    ++next;
  // Prose may say "inline asm (see below)".
  const bool isProse = tokenAt(tokens, next + 1).is(Token::Kind::Name) &&
                       tokenAt(tokens, index - 1).is(Token::Kind::Name) && !tokens[index].startsLine &&
                       !tokens[index - 1].is("else") && !tokens[index - 1].is("do") && next == index + 1 &&
                       !adjoin(tokens[index], tokens[next]);
  return tokenAt(tokens, next).is("(") && !isProse;
}

bool beginsPtxLine(Tokens tokens, std::size_t index) {
  std::size_t end = index + 1;
  while (end < tokens.size() && !tokens[end].is(";") && !tokens[end].is("=") && !tokens[end].startsLine)
    ++end;
  if (!tokenAt(tokens, end).is(";") ||
      std::ranges::count(tokens.subspan(index, end - index), "template", &Token::text) != 0)
    return false;
  if (tokens[index].is("@") || tokens[index].is("."))
    return true;
  if (!tokens[index + 1].is("."))
    return false;
  std::size_t next = index + 1;
  while (next < end && isAnyOf(tokens[next].text, {".", "::"}) && adjoin(tokens[next], tokens[next + 1]))
    next += 2;
  return next > index + 1 && next <= end &&
         (next == end || isAnyOf(tokens[next].text, {"%", "{"}) || !tokens[next].is(Token::Kind::Punctuator) ||
          (tokens[next].is("[") && !adjoin(tokens[next - 1], tokens[next])));
}

bool isMlirAsm(Tokens tokens, std::size_t index) {
  const Token& next = tokenAt(tokens, index + 1);
  return isAnyOf(tokens[index].text, {"inline_asm", "elementwise_inline_asm"}) && tokenAt(tokens, index - 1).is(".") &&
         (next.is(Token::Kind::String) ||
          isAnyOf(next.text, {"has_side_effects", "is_align_stack", "asm_dialect", "tail_call_kind", "operand_attrs"}));
}

bool isPythonAsmFunction(std::string_view name) {
  return isAnyOf(name,
                 {"inline_asm_elementwise", "inline_asm", "InlineAsm", "InlineAsmOp", "inline_ptx", "inline_ptx_hl"});
}

bool isConstraintString(std::string_view text) {
  return std::ranges::all_of(split(text, ','), [](std::string_view part) {
    part = trim(part);
    return part.starts_with('~') || part.size() - std::min(part.size(), part.find_first_not_of("=+&")) <= 2;
  });
}

std::optional<Language> languageOf(std::string_view text, const Macros& macros) {
  const std::vector<Token> tokens = tokensOfAnyLanguage(text);
  if (const std::optional<Language> language = inlineAsmIn(tokens))
    return language;
  if (mentions(text, "inline_") && isPythonWithInlineAsm(text))
    return Language::Python;
  for (std::size_t i = 0; i < tokens.size(); ++i)
    if (isDirective(tokens, i, {"define", "undef", "if", "ifdef", "ifndef"}) || macros.contains(tokens[i].text))
      return Language::C;
  const bool opensWithDirective = !tokens.empty() && isDirective(tokens, 0, {"include", "pragma"});
  return opensWithDirective && !isModule(text) ? Language::C : languageByOpening(tokens);
}

bool holdsInlineAsm(std::string_view text) {
  if (!mentions(text, "asm") && !mentions(text, "Asm") && !mentions(text, "inline_ptx"))
    return false;
  const SourcePtr source = repaired(text);
  return inlineAsmIn(tokensOfAnyLanguage(source->text())) || isPythonWithInlineAsm(source->text());
}

bool isModule(std::string_view text) {
  const std::vector<Token> tokens = tokensOfAnyLanguage(text);
  for (std::size_t i = 1; i < tokens.size(); ++i)
    if (tokens[i - 1].is(".") && isAnyOf(tokens[i].text, {"version", "entry"}))
      return true;
  return false;
}

Completeness completenessOf(std::string_view text, const Macros& macros) {
  const SourcePtr source = repaired(text);
  const std::optional<Language> language = languageOf(source->text(), macros);
  const std::vector<Token> tokens = tokenize(source->text(), language.value_or(Language::C));
  if (!tokens.empty() && tokens.back().is(Token::Kind::Unfinished))
    return Completeness::Open;
  // Prose around a statement need not balance its brackets.
  if (language && endsWithinAsm(tokens).value_or(nestingAfter(tokens).parentheses != 0))
    return Completeness::Open;
  const auto isFence = [](std::string_view line) { return line.starts_with("```"); };
  const bool continues = trim(text).ends_with('\\') || std::ranges::count_if(split(text, '\n'), isFence) % 2 != 0;
  const bool isComplete = !continues && (tokens.empty() || endsInput(source->text(), tokens, language));
  return isComplete ? Completeness::Complete : Completeness::Unfinished;
}

} // namespace ptxi::paste

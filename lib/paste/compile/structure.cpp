#include "paste/compile/structure.h"

#include "paste/readers/language.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::paste {
namespace {

bool isStatementKeyword(const Token& token) {
  return isAnyOf(token.text, {"if", "else", "for", "while", "do", "switch", "case", "default", "return", "goto",
                              "break", "continue", "asm", "__asm", "__asm__", "delete", "throw"});
}

bool isTypeKeyword(const Token& token) { return isAnyOf(token.text, {"struct", "class", "union", "enum"}); }

bool isAttribute(const Token& token) {
  return isAnyOf(token.text, {"__attribute__", "__align__", "alignas", "__launch_bounds__", "__cluster_dims__"});
}

bool isCvQualifier(const Token& token) {
  return isAnyOf(token.text, {"const", "volatile", "__restrict__", "__restrict", "register", "__grid_constant__"});
}

/// Past the `>` that closes the `<` at `opening`; 0 if that is more likely a comparison.
std::size_t pastAngles(Tokens tokens, std::size_t opening) {
  constexpr std::size_t kLongestList = 256;
  int depth = 0;
  for (std::size_t i = opening; i < std::min(tokens.size(), opening + kLongestList); ++i) {
    if (isAnyOf(tokens[i].text, {";", "{"}) || closesBracket(tokens[i]))
      return 0;
    depth += int{tokens[i].is("<")} - int{tokens[i].is(">")} - 2 * int{tokens[i].is(">>")};
    if (depth <= 0)
      return i + 1;
    i = opensBracket(tokens[i]) ? closingOf(tokens, i) : i;
  }
  return 0;
}

/// The comma or semicolon that ends the expression at `start`, or the bracket around it.
std::size_t endOfInitialiser(Tokens tokens, std::size_t start) {
  std::size_t i = start;
  while (i < tokens.size() && !isAnyOf(tokens[i].text, {",", ";"}) && !closesBracket(tokens[i])) {
    const std::size_t past = tokens[i].is("<") ? pastAngles(tokens, i) : 0;
    const bool isTemplate = past != 0 && isAnyOf(tokenAt(tokens, past).text, {"(", "::", "{"});
    i = isTemplate ? past : opensBracket(tokens[i]) ? closingOf(tokens, i) + 1 : i + 1;
  }
  return std::min(i, tokens.size());
}

/// Where the first declarator begins, if a type begins at `start`; otherwise 0.
std::size_t pastType(Tokens tokens, std::size_t start) {
  int words = 0;
  std::size_t i = start;
  for (; i < tokens.size() && (tokens[i].is(Token::Kind::Name) || tokens[i].is("::")); ++i) {
    const Token& word = tokens[i];
    if (isStatementKeyword(word) || isAnyOf(word.text, {"using", "typedef"}))
      return 0;
    words += word.is("::") ? -int{i > start} : int{!isCvQualifier(word) && !isAttribute(word)};
    if ((isAttribute(word) || word.is("decltype")) && tokenAt(tokens, i + 1).is("("))
      i = closingOf(tokens, i + 1);
    else if (const std::size_t past = tokenAt(tokens, i + 1).is("<") ? pastAngles(tokens, i + 1) : 0; past != 0)
      i = past - 1;
  }
  const bool isArrayReference = tokenAt(tokens, i).is("(") && tokenAt(tokens, i + 1).is("&") &&
                                tokenAt(tokens, i + 3).is(")") && tokenAt(tokens, i + 4).is("[");
  if (words >= 1 && (isAnyOf(tokenAt(tokens, i).text, {"*", "&", "&&"}) || isArrayReference))
    return i;
  return words >= 2 && tokenAt(tokens, i - 1).is(Token::Kind::Name) ? i - 1 : 0;
}

/// Reads the declarator at `i`, which then moves past its initialiser.
std::optional<Declarator> takeDeclarator(Tokens tokens, Tokens type, std::size_t& i) {
  const std::size_t start = i;
  while (isAnyOf(tokenAt(tokens, i).text, {"*", "&", "&&", "("}) || isCvQualifier(tokenAt(tokens, i)))
    ++i;
  const Token& name = tokenAt(tokens, i++);
  i += tokenAt(tokens, start).is("(") ? 1 : 0;
  while (tokenAt(tokens, i).is("["))
    i = closingOf(tokens, i) + 1;
  if (!name.is(Token::Kind::Name) || i > tokens.size() ||
      !isAnyOf(tokenAt(tokens, i).text, {"", "=", ",", ";", "{", "(", ":"}))
    return std::nullopt;
  const Tokens shape = tokens.subspan(start, i - start);
  const std::size_t value = tokenAt(tokens, i).is("=") ? i + 1 : i;
  i = endOfInitialiser(tokens, value);
  return Declarator{type, shape, name.text, tokens.subspan(value, i - value)};
}

/// The names that a declaration at `i` declares. `i` moves to the token that ends it.
std::vector<Declarator> takeDeclaration(Tokens tokens, std::size_t& i) {
  std::size_t next = pastType(tokens, i);
  if (next == 0)
    return {};
  const Tokens type = tokens.subspan(i, next - i);
  std::vector<Declarator> declarators;
  while (const std::optional<Declarator> declarator = takeDeclarator(tokens, type, next)) {
    declarators.push_back(*declarator);
    i = next;
    if (!tokenAt(tokens, next++).is(","))
      break;
  }
  return declarators;
}

/// Past the statement that the head of a loop, whose bracket is at `opening`, governs.
std::size_t pastLoop(Tokens code, std::size_t opening) {
  std::size_t i = closingOf(code, opening) + 1;
  while (i < code.size() && !code[i].is(";") && !code[i].is("{"))
    i = opensBracket(code[i]) ? closingOf(code, i) + 1 : i + 1;
  return (tokenAt(code, i).is("{") ? closingOf(code, i) : i) + 1;
}

void readFunction(Chunk& chunk, std::size_t headStart, std::size_t opening, std::size_t brace) {
  const Tokens tokens = chunk.tokens;
  const std::size_t operatorAt = std::ranges::find(tokens.first(opening), "operator", &Token::text) - tokens.begin();
  std::size_t name = std::min(opening - 1, operatorAt);
  // A specialisation has its arguments after its name.
  for (std::size_t i = headStart + 1; i < name && tokens[opening - 1].text.ends_with('>'); ++i)
    name = tokens[i].is("<") && pastAngles(tokens, i) == opening ? i - 1 : name;
  chunk.head = tokens.subspan(headStart, name - headStart);
  chunk.parameters = tokens.subspan(opening + 1, closingOf(tokens, opening) - opening - 1);
  chunk.body = tokens.subspan(brace + 1, closingOf(tokens, brace) - brace - 1);
  if (operatorAt == opening)
    chunk.names = {tokens[name].text};
  const auto launches = [](const Token& a, const Token& b) { return a.is("<<") && b.is("<"); };
  const bool isHost = tokens[name].is("main") || std::ranges::adjacent_find(tokens, launches) != tokens.end();
  chunk.kind = holdsWord(chunk.head, "__global__") ? Chunk::Kind::Kernel
               : isHost                            ? Chunk::Kind::HostFunction
                                                   : Chunk::Kind::Function;
}

void readDefinition(Chunk& chunk, Tokens tokens) {
  const Token& first = tokenAt(tokens, 0);
  if (isTypeKeyword(first) || isAnyOf(first.text, {"namespace", "using", "typedef"})) {
    chunk.kind = Chunk::Kind::Definition;
    // Naming too much does no harm, but for members, which later code would then redefine.
    for (std::size_t i = 1; i < tokens.size() && !tokens[1].is("namespace"); ++i) {
      if (tokens[i].is("{") && !first.is("enum"))
        i = closingOf(tokens, i);
      else if (tokens[i].is(Token::Kind::Name) && !isAnyOf(tokens[i - 1].text, {"=", ":", "::"}) &&
               isAnyOf(tokenAt(tokens, i + 1).text, {"{", "}", "=", ",", ";", ":", "::", "<", "["}))
        chunk.names.push_back(tokens[i].text);
    }
    return;
  }
  std::size_t start = 0;
  for (const Declarator& declarator : takeDeclaration(tokens, start)) {
    const bool isLiteral = std::ranges::count(declarator.initialiser, Token::Kind::Name, &Token::kind) == 0;
    if (declarator.has("constexpr") || declarator.has("__device__") || declarator.has("__constant__") ||
        declarator.has("__shared__") || (declarator.has("const") && isLiteral))
      chunk.kind = Chunk::Kind::Definition;
    chunk.names.push_back(declarator.name);
  }
}

Chunk takeChunk(Tokens tokens) {
  Chunk chunk;
  const std::size_t headStart = tokens[0].is("template") ? pastAngles(tokens, 1) : 0;
  if (headStart > 2)
    chunk.templateParameters = tokens.subspan(2, headStart - 3);
  const Token& first = tokenAt(tokens, headStart);
  const bool isControl = isStatementKeyword(first) || first.is("{");
  std::size_t opening = 0;
  bool assigns = false;
  for (std::size_t i = headStart; i < tokens.size(); i = opensBracket(tokens[i]) ? closingOf(tokens, i) + 1 : i + 1) {
    assigns |= tokens[i].is("=");
    if (tokens[i].is("(") && opening == 0 && i > headStart + 1 && !isAttribute(tokens[i - 1]))
      opening = i;
    const bool isFunction = !isControl && !assigns && opening != 0 && !isTypeKeyword(first);
    const bool endsInBlock = tokens[i].is("{") && (isControl || isFunction || first.is("namespace"));
    if (!endsInBlock && !tokens[i].is(";"))
      continue;
    chunk.tokens = tokens.first(std::min(tokens.size(), (endsInBlock ? closingOf(tokens, i) : i) + 1));
    if (endsInBlock && isFunction)
      readFunction(chunk, headStart, opening, i);
    else
      readDefinition(chunk, chunk.tokens.subspan(headStart));
    return chunk;
  }
  return {.tokens = tokens};
}

} // namespace

bool Declarator::has(std::string_view word) const { return holdsWord(type, word) || holdsWord(shape, word); }

std::string Declarator::assignable() const {
  std::string text;
  for (const Tokens part : {type, shape})
    for (const Token& token : part)
      if ((!isCvQualifier(token) || token.is("volatile")) && !isAnyOf(token.text, {"&", "&&"}))
        text += concat(text.empty() ? "" : " ", token.text);
  return text;
}

std::vector<Local> localsIn(Tokens code) {
  std::vector<Local> locals;
  std::vector<std::size_t> scopeEnds = {code.size()};
  for (std::size_t i = 0; i < code.size(); ++i) {
    const bool isInLoopHead = tokenAt(code, i - 1).is("(") && tokenAt(code, i - 2).is("for");
    if (code[i].is("{"))
      scopeEnds.push_back(closingOf(code, i));
    else if (i >= scopeEnds.back()) // In a damaged paste, that need not be a brace.
      scopeEnds.pop_back();
    else if (isTypeKeyword(code[i]) && tokenAt(code, i + 2).is("{"))
      i = closingOf(code, i + 2);
    else if (std::size_t end = i; isInLoopHead || isAnyOf(tokenAt(code, i - 1).text, {"", ";", "{", "}"}))
      for (const Declarator& declarator : takeDeclaration(code, end))
        if (isInLoopHead || tokenAt(code, end).is(";"))
          locals.push_back(
              {declarator, i, end + 1, isInLoopHead ? pastLoop(code, i - 1) : scopeEnds.back(), isInLoopHead});
  }
  return locals;
}

std::vector<Declarator> parametersIn(Tokens list) {
  std::vector<Declarator> parameters;
  for (std::size_t i = 0; i < list.size(); i = endOfInitialiser(list, i) + 1) {
    const std::size_t start = i;
    if (std::size_t next = pastType(list, i); next != 0)
      if (const auto parameter = takeDeclarator(list, list.subspan(start, next - start), i = next))
        parameters.push_back(*parameter);
  }
  return parameters;
}

std::vector<Chunk> chunksOf(Tokens tokens) {
  std::vector<Chunk> chunks;
  while (!tokens.empty()) {
    const Chunk chunk = takeChunk(tokens);
    tokens = tokens.subspan(chunk.tokens.size());
    if (chunk.tokens.size() > 1 || (!chunks.empty() && chunks.back().kind == Chunk::Kind::Statement))
      chunks.push_back(chunk);
  }
  return chunks;
}

bool isFunctionSpecifier(const Token& token) {
  const bool isMacro = token.text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_") == std::string_view::npos &&
                       (mentions(token.text, "DEVICE") || mentions(token.text, "INLINE"));
  return isMacro || isAnyOf(token.text, {"static", "inline", "extern", "\"C\"", "__device__", "__host__", "__global__",
                                         "__forceinline__", "__inline__", "__noinline__"});
}

bool holdsWord(Tokens tokens, std::string_view word) {
  return std::ranges::find(tokens, word, &Token::text) != tokens.end();
}

bool holdsAsmStatement(Tokens tokens) {
  for (std::size_t i = 0; i < tokens.size(); ++i)
    if (beginsAsmStatement(tokens, i))
      return true;
  return false;
}

bool computes(Tokens code) {
  for (std::size_t i = 0; i < code.size(); ++i) {
    const Token& token = code[i];
    const Token& next = tokenAt(code, i + 1);
    const bool isConstantCondition = token.is("if") && next.is("constexpr");
    if (beginsAsmStatement(code, i) || token.is("static_assert") || isConstantCondition) {
      i = closingOf(code, std::ranges::find(code.subspan(i), "(", &Token::text) - code.begin());
    } else if (isAnyOf(token.text, {"constexpr", "using"})) {
      i = std::ranges::find(code.subspan(i), ";", &Token::text) - code.begin();
    } else if (isAnyOf(token.text, {"=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=", "++", "--"}) ||
               (token.is("return") && !next.is(";") && !tokenAt(code, i + 2).is(";")) ||
               ((token.is(Token::Kind::Name) || token.is(">")) &&
                (next.is("(") || (next.is("{") && !token.is("else"))))) {
      return true;
    }
  }
  return false;
}

} // namespace ptxi::paste

#include "paste/c/surroundings.h"

#include "support/text.h"

#include <algorithm>

namespace ptxi::paste {
namespace {

bool isQualifier(const Token& token) {
  return (token.text.starts_with("__") && token.text.ends_with("__")) || token.is("__restrict") ||
         isAnyOf(token.text, {"const", "constexpr", "static", "volatile", "inline", "register", "extern"});
}

bool isAssignment(const Token& token) {
  return isAnyOf(token.text, {"=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=", "++", "--"});
}

/// Where the expression that begins at `start` ends.
std::size_t endOfValue(Tokens code, std::size_t start) {
  const bool inTemplateHead = code[0].is("template");
  std::size_t end = start;
  while (end < code.size() && !closesBracket(code[end]) && !code[end].is(",") && !code[end].is(";") &&
         !(inTemplateHead && code[end].is(">")))
    end = opensBracket(code[end]) ? closingOf(code, end) + 1 : end + 1;
  return std::min(end, code.size());
}

/// The `*p` or `a.b[i]->c` that ends before `end`.
Tokens targetBefore(Tokens code, std::size_t end) {
  std::size_t start = end;
  for (int depth = 0; start > 0; --start) {
    const Token& token = code[start - 1];
    depth += int{token.is("]")} - int{token.is("[")};
    const bool continues = token.is(Token::Kind::Name) ? start == end || !code[start].is(Token::Kind::Name)
                                                       : isAnyOf(token.text, {".", "->", "["});
    if (depth < 0 || (depth == 0 && !continues))
      break;
  }
  start -= start == 1 && code[0].is("*") ? 1 : 0;
  return code.subspan(start, end - start);
}

/// Element `index` of a braced list; as in C, those that it lacks are zero.
std::string elementOf(Tokens list, std::size_t index) {
  std::size_t start = 1;
  for (; index > 0 && start < list.size(); --index)
    start = endOfValue(list, start) + 1;
  return start + 1 < list.size() ? std::string(textOf(list.subspan(start, endOfValue(list, start) - start))) : "0";
}

/// `Mode<1>::name` may have been declared as `name`.
template <class Value>
std::optional<Value> findQualified(const std::map<std::string, Value>& map, const std::string& name) {
  const std::size_t scope = name.rfind("::");
  const auto found = map.find(scope == std::string::npos ? name : name.substr(scope + 2));
  return found == map.end() ? std::nullopt : std::optional(found->second);
}

} // namespace

std::optional<Surroundings::Declaration> Surroundings::declarationBefore(Tokens code, std::size_t name) {
  constexpr std::size_t kLongestType = 16;
  Declaration declaration;
  std::string words;
  bool isIndirect = false;
  std::size_t start = name;
  for (; start > 0 && name - start < kLongestType; --start) {
    const Token& token = code[start - 1];
    if (words.empty() && (token.is("*") || token.is("&"))) {
      isIndirect = true;
      declaration.indirections += token.is("*") ? 1 : 0;
    } else if (isQualifier(token)) {
      declaration.isConstant |= token.text.starts_with("const");
    } else if (token.is(Token::Kind::Name) || (token.is("::") && !words.empty())) {
      words.insert(0, concat(token.text, ' '));
    } else {
      break;
    }
  }
  declaration.base = scalarTypeNamed(words);
  declaration.isAggregate = isVectorType(trim(words));
  // With an unknown name before it, `a * b` is more likely a product.
  const bool isProduct = isIndirect && !declaration.base && !declaration.isConstant;
  if (words.empty() || isProduct || words.starts_with("return ") || words.starts_with("else "))
    return std::nullopt;
  return declaration;
}

void Surroundings::scan(Tokens code) {
  // Further names may follow the first of a declaration, after commas.
  std::optional<Declaration> first;
  const bool isEnum = std::ranges::count(code, "enum", &Token::text) != 0;
  int depth = 0;
  for (std::size_t i = 0; i < code.size(); ++i) {
    depth += int{opensBracket(code[i])} - int{closesBracket(code[i])};
    const Token& next = tokenAt(code, i + 1);
    if (code[i].is(Token::Kind::Name) && isAnyOf(next.text, {"", "=", ",", ";", ")", "[", "{", ">"})) {
      std::optional<Declaration> declaration = declarationBefore(code, i);
      if (isEnum && next.is("="))
        declaration = {std::nullopt, 0, true};
      else if (!declaration && first && depth == 0 && code[i - 1].is(","))
        declaration = {first->base, 0, first->isConstant, first->isAggregate};
      if (declaration) {
        first = depth == 0 && !code[0].is("template") ? declaration : first;
        declaration->isConstant &= depth == 0 || isEnum; // A parameter's default is no constant.
        declare(code, i, *declaration);
        while (tokenAt(code, i + 1).is("["))
          i = closingOf(code, i + 1);
        i += tokenAt(code, i + 1).is("=") ? 1 : 0;
      }
    } else if (isAssignment(code[i])) {
      const Tokens before = targetBefore(code, i);
      const Tokens after = code.subspan(i + 1, endOfValue(code, i + 1) - i - 1);
      const Tokens target = before.empty() ? after : before;
      assign(target, code[i].is("=") ? after : Tokens(),
             rangeOf(code.subspan(i - before.size(), before.size() + 1 + after.size())));
    } else if (code[i].is("&") && isAnyOf(tokenAt(code, i - 1).text, {"(", ","}) &&
               isAnyOf(tokenAt(code, i + 2).text, {",", ")"}) && tokenAt(code, i - 2).is(Token::Kind::Name) &&
               !tokenAt(code, i + 3).is("[")) {
      assign(code.subspan(i + 1, 1), {}, rangeOf(code.subspan(i, 2)));
    }
  }
}

void Surroundings::declare(Tokens code, std::size_t name, Declaration declaration) {
  const std::string key(code[name].text);
  std::size_t start = name + 1;
  for (; tokenAt(code, start).is("["); start = closingOf(code, start) + 1)
    ++declaration.indirections;
  declarations_[key] = declaration;
  definitions_.constants.erase(key);
  changes_.erase(key);
  if (!tokenAt(code, start).is("=") && !tokenAt(code, start).is("{"))
    return;
  start += code[start].is("=") ? 1 : 0;
  const Tokens value = code.subspan(start, endOfValue(code, start) - start);
  if (tokenAt(value, 0).is(Token::Kind::String)) {
    definitions_.strings[key] = literalText(value, Language::C);
    return;
  }
  const std::optional<Scalar> constant =
      declaration.isConstant && declaration.indirections == 0 ? valueOf(value) : std::nullopt;
  if (constant && !code[0].is("template"))
    definitions_.constants[key] = constant->to(declaration.base.value_or(constant->type));
  else
    assign(code.subspan(name, 1), value, rangeOf(code.subspan(name, start - name + value.size())));
}

void Surroundings::assign(Tokens target, Tokens value, SourceRange range) {
  const std::string name = variableName(textOf(target));
  if (written_.contains(name))
    noteSkipped(range, name);
  else if (const auto earlier = changes_.find(name); earlier != changes_.end())
    earlier->second = {range, {}}; // Which of them counts depends on code that is not run.
  else
    changes_[name] = {range, value};
}

void Surroundings::leaveFunction() {
  declarations_.clear();
  changes_.clear();
  written_.clear();
}

std::optional<Scalar> Surroundings::constantNamed(const std::string& name) const {
  return findQualified(definitions_.constants, name);
}

std::optional<Scalar> Surroundings::valueOf(Tokens expression) const {
  return evaluate(expression,
                  [&](const std::string& name) -> std::optional<Scalar> {
                    if (const std::optional<Scalar> constant = constantNamed(name))
                      return constant;
                    if (written_.contains(name))
                      return std::nullopt;
                    return variables_ ? variables_(name) : std::nullopt;
                  })
      .value;
}

std::optional<ir::Type> Surroundings::typeOf(const std::string& name) const {
  const std::vector<Token> tokens = tokenize(name, Language::C);
  unsigned followed = tokenAt(tokens, 0).is("*") ? 1 : 0;
  const auto found = declarations_.find(tokenAt(tokens, followed).text);
  std::size_t next = followed + 1;
  for (; tokenAt(tokens, next).is("["); next = closingOf(tokens, next) + 1)
    ++followed;
  if (found == declarations_.end() || next != tokens.size() || followed > found->second.indirections)
    return std::nullopt;
  return followed == found->second.indirections ? found->second.base : ir::Type::U64;
}

void Surroundings::explain(Statement& statement) {
  for (Operand& operand : statement.operands) {
    operand.declared = typeOf(operand.name);
    if (const auto found = declarations_.find(operand.name);
        found != declarations_.end() && found->second.isAggregate && found->second.indirections == 0)
      paste_.refuse(operand.range, concat("an asm operand must have a scalar type, but ", quote(operand.name),
                                          " is a structure; pass its members, or its bits through reinterpret_cast"));
    if (operand.tiedTo && *operand.tiedTo < statement.operands.size())
      operand.constraint = statement.operands[*operand.tiedTo].constraint;
    if (!operand.isWritten())
      explainInput(operand);
    if (operand.declared && operand.isRegister())
      checkOperandType(paste_, operand, *operand.declared);
    if (!operand.constant)
      explainChanges(operand);
  }
  for (const Operand& operand : statement.operands) {
    used_.insert(operand.name);
    if (operand.isWritten()) {
      written_.insert(operand.name);
      definitions_.constants.erase(operand.name);
    }
  }
}

void Surroundings::explainInput(Operand& operand) {
  if (operand.constraint == 'C') {
    if (operand.name.starts_with('"'))
      paste_.refuse(operand.range, "\"C\" takes a named array, not a literal: constexpr char name[] = \"...\";");
    const std::optional<std::string> text = findQualified(definitions_.strings, operand.name);
    if (!text)
      paste_.refuse(operand.range, concat("the text of ", quote(operand.name),
                                          " is unknown; paste its declaration too: constexpr char name[] = \"...\";"));
    operand.text = *text;
    return;
  }
  if (operand.constraint == 'n') {
    operand.constant = variables_ ? variables_(operand.name) : std::nullopt;
    if (!operand.constant || constantNamed(operand.name))
      operand.constant = valueOf(tokenize(operand.expression, Language::C));
    return;
  }
  operand.constant = evaluate(operand.expression, [&](const std::string& name) { return constantNamed(name); }).value;
  // The type of a named constant may be one that we do not know.
  if (operand.constant && evaluate(operand.expression, {}).value)
    operand.declared = operand.constant->type;
}

void Surroundings::explainChanges(Operand& operand) {
  if (const auto found = changes_.find(operand.name); found != changes_.end()) {
    if (operand.isRead() && (used_.contains(operand.name) || found->second.value.empty()))
      noteSkipped(found->second.range, operand.name);
    else
      operand.assignedAt = found->second.range;
    operand.initialiser = operand.assignedAt ? textOf(found->second.value) : "";
    return;
  }
  const std::vector<Token> parts = tokenize(operand.name, Language::C);
  for (std::size_t i = 0; i < parts.size() && parts.size() > 1 && operand.isRead(); ++i) {
    if (written_.contains(parts[i].text) && !written_.contains(operand.name) &&
        !isAnyOf(tokenAt(parts, i - 1).text, {".", "->"}))
      paste_.skip(operand.range,
                  concat(quote(operand.name),
                         " is a variable of its own here, and does not follow what this paste writes to ",
                         quote(parts[i].text)));
    const auto found = changes_.find(parts[i].text);
    if (found == changes_.end() || isAnyOf(tokenAt(parts, i - 1).text, {".", "->"}))
      continue;
    const std::optional<Scalar> index =
        parts.size() == 4 && parts[1].is("[") ? parseLiteral(parts[2].text) : std::nullopt;
    if (index && tokenAt(found->second.value, 0).is("{")) {
      operand.assignedAt = found->second.range;
      operand.initialiser = elementOf(found->second.value, index->bits);
    } else {
      noteSkipped(found->second.range, operand.name);
    }
  }
}

void Surroundings::noteSkipped(SourceRange range, std::string_view name) {
  if (noted_.insert(range.offset).second)
    paste_.skip(range, concat("this C is skipped; it would have changed ", quote(name)));
}

} // namespace ptxi::paste

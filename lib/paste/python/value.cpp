#include "paste/python/value.h"

#include "paste/c/scalar.h"
#include "support/text.h"

#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <map>
#include <utility>

namespace ptxi::paste {
namespace {

using PythonKind = PythonValue::Kind;

constexpr std::size_t kLongestString = 1 << 16;
constexpr std::size_t kLongestPythonList = 1024;

PythonValue pythonTruth(bool value) { return {PythonKind::Bool, value ? 1 : 0}; }
bool isPythonNumber(const PythonValue& value) {
  return value.kind == PythonKind::Integer || value.kind == PythonKind::Bool;
}

/// As `str` gives it, or `format` with one of the letters d, x and X, perhaps after `#` and a width.
void appendValue(MappedText& text, const PythonValue& value, SourceRange place, llvm::StringRef format = "") {
  const bool hasPrefix = format.consume_front("#");
  const bool padsWithZeros = format.consume_front("0");
  unsigned width = 0;
  format.consumeInteger(10, width);
  if (text.size() + value.text.size() + width > kLongestString || value.kind == PythonKind::List ||
      !isAnyOf(format, {"", "d", "s", "x", "X"}) || (value.number < 0 && (padsWithZeros || format.lower() == "x")))
    throw UnknownInPython{"ptxi cannot format this", place};
  if (value.kind == PythonKind::String || value.kind == PythonKind::Float)
    return text.append(value.text, {0, value.text.size()});
  if (value.kind != PythonKind::Integer && format.empty())
    return text.append(value.kind == PythonKind::None ? "None" : value.isTrue() ? "True" : "False", place);
  const std::string prefix = hasPrefix && format.lower() == "x" ? "0x" : "";
  std::string digits =
      format.lower() == "x" ? llvm::utohexstr(value.number, format == "x") : std::to_string(value.number);
  digits.insert(0, width - std::min<std::size_t>(padsWithZeros ? prefix.size() + digits.size() : width, width), '0');
  text.append(prefix + digits, place);
}

bool areEqual(const PythonValue& a, const PythonValue& b) {
  return (a.kind == b.kind || (isPythonNumber(a) && isPythonNumber(b))) && a.number == b.number &&
         a.text.text() == b.text.text() && std::ranges::equal(a.items, b.items, areEqual);
}

std::int64_t applyToIntegers(std::string_view op, std::int64_t a, std::int64_t b, SourceRange place) {
  __extension__ using Wide = __int128;
  std::optional<Wide> result;
  if (isAnyOf(op, {"+", "-", "*"}))
    result = op == "+" ? Wide{a} + b : op == "-" ? Wide{a} - b : Wide{a} * b;
  else if (isAnyOf(op, {"&", "|", "^"}))
    result = op == "&" ? a & b : op == "|" ? a | b : a ^ b;
  else if (isAnyOf(op, {"<<", ">>"}) && b >= 0 && b < 64)
    result = op == "<<" ? Wide{a} * (Wide{1} << b) : a >> b;
  else if (isAnyOf(op, {"//", "%"}) && b > 0)
    result = op == "%" ? (Wide{a} % b + b) % b : (Wide{a} - (Wide{a} % b + b) % b) / b;
  if (!result || *result != static_cast<std::int64_t>(*result))
    throw UnknownInPython{concat("ptxi cannot work out ", a, ' ', op, ' ', b), place};
  return static_cast<std::int64_t>(*result);
}

PythonValue formatWithPercent(const MappedText& format, const PythonValue& values, SourceRange place) {
  const std::span<const PythonValue> all =
      values.kind == PythonKind::List ? std::span(values.items) : std::span(&values, 1);
  const std::string_view source = format.text();
  PythonValue result = {PythonKind::String};
  for (std::uint32_t i = 0, next = 0; i < source.size(); ++i) {
    if (source[i] != '%' || source.substr(i, 2) == "%%") {
      result.text.append(format, {source[i] == '%' ? i++ : i, 1});
      continue;
    }
    const std::size_t letter = source.find_first_not_of("#0123456789", i + 1);
    if (next == all.size() || letter == std::string_view::npos)
      throw UnknownInPython{"the format needs more values", place};
    appendValue(result.text, all[next++], place, source.substr(i + 1, letter - i));
    i = letter;
  }
  return result;
}

/// Splits an expression at its loosest operator, again and again.
class PythonEvaluator {
public:
  explicit PythonEvaluator(const PythonNames& names) : names_(names) {}

  PythonValue evaluate(Tokens tokens) {
    constexpr unsigned kDeepest = 200;
    constexpr unsigned kMostSteps = 100'000;
    if (tokens.empty() || ++depth_ > kDeepest || ++steps_ > kMostSteps)
      fail(tokens, "ptxi cannot work this out");
    PythonValue value = logical(tokens);
    --depth_;
    return value;
  }

private:
  /// The tokens of an f-string's field are of a copy, so they stand for the whole field.
  SourceRange placeOf(Tokens tokens) const { return field_.value_or(rangeOf(tokens)); }
  [[noreturn]] void fail(Tokens tokens, std::string problem) const {
    throw UnknownInPython{std::move(problem), placeOf(tokens)};
  }

  PythonValue logical(Tokens tokens) {
    if (const std::size_t at = findOnTop(tokens, {"if"}); at < tokens.size()) {
      const Tokens rest = tokens.subspan(at + 1);
      const std::size_t other = findOnTop(rest, {"else"});
      return evaluate(evaluate(rest.first(other)).isTrue() ? tokens.first(at)
                                                           : rest.subspan(std::min(other + 1, rest.size())));
    }
    for (const std::string_view word : {"or", "and"})
      if (const std::size_t at = findOnTop(tokens, {word}); at < tokens.size()) {
        PythonValue left = evaluate(tokens.first(at));
        return left.isTrue() == (word == "or") ? left : evaluate(tokens.subspan(at + 1));
      }
    if (tokens[0].is("not"))
      return pythonTruth(!evaluate(tokens.subspan(1)).isTrue());
    const std::size_t at = findOnTop(tokens, {"==", "!=", "<", ">", "<=", ">=", "in", "is", "not"});
    return at < tokens.size() ? compare(tokens, at) : arithmetic(tokens);
  }

  PythonValue compare(Tokens tokens, std::size_t at) {
    const bool isNegated = tokens[at].is("not") || (tokens[at].is("is") && tokenAt(tokens, at + 1).is("not"));
    const std::string_view op = tokens[at].is("not") ? "in" : tokens[at].text;
    const Tokens rest = tokens.subspan(std::min(tokens.size(), at + (isNegated ? 2 : 1)));
    if (findOnTop(rest, {"==", "!=", "<", ">", "<=", ">="}) < rest.size())
      fail(tokens, "ptxi cannot work out a chain of comparisons");
    const PythonValue a = evaluate(tokens.first(at));
    const PythonValue b = evaluate(rest);
    if (op != "is" && (a.kind == PythonKind::Float || b.kind == PythonKind::Float))
      fail(tokens, "ptxi does not compare floats");
    if (op == "in")
      return pythonTruth(isNegated !=
                         (b.kind == PythonKind::String
                              ? mentions(b.text.text(), a.text.text())
                              : std::ranges::any_of(b.items, [&](const auto& item) { return areEqual(a, item); })));
    if (isAnyOf(op, {"==", "!=", "is"}))
      return pythonTruth(areEqual(a, b) != (isNegated || op == "!="));
    if (!isPythonNumber(a) || !isPythonNumber(b))
      fail(tokens, "ptxi orders only integers");
    return pythonTruth((op[0] == '<' ? a.number < b.number : a.number > b.number) ||
                       (op.size() == 2 && a.number == b.number));
  }

  PythonValue arithmetic(Tokens tokens) {
    using Level = std::initializer_list<std::string_view>;
    for (const Level level :
         {Level{"|"}, Level{"^"}, Level{"&"}, Level{"<<", ">>"}, Level{"+", "-"}, Level{"*", "/", "%"}}) {
      std::size_t last = 0;
      for (std::size_t i = 0; i < tokens.size(); i = opensBracket(tokens[i]) ? closingOf(tokens, i) + 1 : i + 1)
        if (i > 0 && isAnyOf(tokens[i].text, level) &&
            (!tokens[i - 1].is(Token::Kind::Punctuator) || closesBracket(tokens[i - 1])))
          last = i;
      if (last == 0)
        continue;
      const bool floors = tokens[last].is("/") && tokenAt(tokens, last + 1).is("/");
      return applyInPython(floors ? "//" : tokens[last].text, evaluate(tokens.first(last)),
                           evaluate(tokens.subspan(last + (floors ? 2 : 1))), placeOf(tokens));
    }
    if (tokens[0].is("-") || tokens[0].is("~"))
      return applyInPython("-", PythonValue::ofInteger(tokens[0].is("-") ? 0 : -1), evaluate(tokens.subspan(1)),
                           placeOf(tokens));
    return primary(tokens);
  }

  PythonValue primary(Tokens tokens) {
    if (std::ranges::all_of(tokens, [](const Token& token) { return token.is(Token::Kind::String); }))
      return strings(tokens);
    if (!closesBracket(tokens.back()))
      return atom(tokens);
    std::size_t opening = 0;
    while (opening < tokens.size() &&
           !(opensBracket(tokens[opening]) && closingOf(tokens, opening) + 1 == tokens.size()))
      opening = opensBracket(tokens[opening]) ? closingOf(tokens, opening) + 1 : opening + 1;
    if (opening >= tokens.size() || tokens[opening].is("{"))
      fail(tokens, "ptxi cannot work this out");
    const Tokens inside = tokens.subspan(opening + 1, tokens.size() - opening - 2);
    if (opening == 0)
      return tokens[0].is("(") && !inside.empty() && findOnTop(inside, {",", "for"}) == inside.size() ? evaluate(inside)
                                                                                                      : list(inside);
    if (tokens[opening].is("("))
      return call(tokens.first(opening), inside);
    const PythonValue whole = evaluate(tokens.first(opening));
    const std::uint64_t index = evaluate(inside).number;
    if (index >= whole.items.size())
      fail(tokens, "the list has no such element");
    return whole.items[index];
  }

  PythonValue atom(Tokens tokens) const {
    const std::string_view word = textOf(tokens);
    if (isAnyOf(word, {"None", "True", "False"}))
      return word == "None" ? PythonValue() : pythonTruth(word == "True");
    if (const std::optional<Scalar> number = parseLiteral(word); number && tokens[0].is(Token::Kind::Number))
      return ir::isFloat(number->type) ? PythonValue{PythonKind::Float, number->isTrue() ? 1 : 0,
                                                     PythonValue::ofString(word, placeOf(tokens)).text}
                                       : PythonValue::ofInteger(number->asSigned());
    if (const auto bound = bound_.find(word); bound != bound_.end())
      return bound->second;
    if (std::optional<PythonValue> value = names_(word))
      return std::move(*value);
    fail(tokens, concat("the value of ", quote(word), " is unknown; :set it, or paste a line that assigns it"));
  }

  PythonValue list(Tokens inside) {
    PythonValue result = {PythonKind::List};
    const std::size_t loop = findOnTop(inside, {"for"});
    if (loop == inside.size()) {
      for (const Tokens item : splitAtCommas(inside))
        result.items.push_back(evaluate(item));
      return result;
    }
    if (!tokenAt(inside, loop + 2).is("in"))
      fail(inside, "ptxi cannot work out this comprehension");
    const std::map<std::string, PythonValue, std::less<>> outer = bound_;
    for (const PythonValue& item : evaluate(inside.subspan(loop + 3)).items) {
      bound_[std::string(inside[loop + 1].text)] = item;
      result.items.push_back(evaluate(inside.first(loop)));
    }
    bound_ = outer;
    return result;
  }

  PythonValue call(Tokens callee, Tokens inside) {
    const std::string_view name = callee.back().text;
    if (callee.size() > 2 && name == "format")
      return format(evaluate(callee.first(callee.size() - 2)).text, splitAtCommas(inside), callee);
    if (callee.size() > 2 && name == "strip" && inside.empty())
      return evaluate(callee.first(callee.size() - 2));
    if (!isAnyOf(name, {"join", "int", "bool", "str", "hex", "len", "range", "range_constexpr", "static_range",
                        "const_expr", "constexpr", "dedent", "list", "tuple"}))
      fail(callee, concat("ptxi cannot call ", quote(textOf(callee))));
    PythonValue arguments = list(inside);
    if (findOnTop(inside, {"for"}) < inside.size())
      arguments = {.kind = PythonKind::List, .items = {arguments}};
    if (arguments.items.empty())
      fail(callee, "this call needs an argument");
    const PythonValue& first = arguments.items[0];
    PythonValue result = {PythonKind::String};
    if (name == "join" && callee.size() > 2) {
      const PythonValue separator = evaluate(callee.first(callee.size() - 2));
      for (const PythonValue& item : first.items) {
        if (&item != first.items.data())
          appendValue(result.text, separator, placeOf(callee));
        appendValue(result.text, item, placeOf(callee));
      }
    } else if (name == "str" || name == "hex") {
      appendValue(result.text, first, placeOf(callee), name == "hex" ? "#x" : "");
    } else if (mentions(name, "range")) {
      return range(arguments.items, callee);
    } else if (name == "int" && !isPythonNumber(first)) {
      fail(callee, "ptxi converts only numbers with int()");
    } else {
      return name == "len"    ? PythonValue::ofInteger(first.text.size() + std::ssize(first.items))
             : name == "int"  ? PythonValue::ofInteger(first.number)
             : name == "bool" ? pythonTruth(first.isTrue())
                              : first;
    }
    return result;
  }

  PythonValue range(std::span<const PythonValue> arguments, Tokens place) const {
    const std::int64_t end = arguments[arguments.size() > 1 ? 1 : 0].number;
    const std::int64_t step = arguments.size() > 2 ? arguments[2].number : 1;
    PythonValue result = {PythonKind::List};
    for (std::int64_t i = arguments.size() > 1 ? arguments[0].number : 0; step > 0 ? i < end : i > end;
         i = applyToIntegers("+", i, step, placeOf(place))) {
      if (result.items.size() == kLongestPythonList)
        fail(place, concat("the range is longer than ", kLongestPythonList));
      result.items.push_back(PythonValue::ofInteger(i));
    }
    return result;
  }

  PythonValue strings(Tokens literals) {
    PythonValue result = {PythonKind::String};
    for (const Token& literal : literals) {
      PythonValue part = {PythonKind::String};
      appendLiteral(part.text, literal, Language::Python);
      if (field_)
        part = PythonValue::ofString(part.text.text(), *field_);
      if (literal.text.find_first_of("fF") < literal.text.find_first_of("\"'"))
        part = fill(part.text, [&](std::string_view field) { return evaluate(tokenize(field, Language::Python)); });
      result.text.append(part.text, {0, part.text.size()});
    }
    return result;
  }

  PythonValue format(const MappedText& text, const std::vector<Tokens>& arguments, Tokens place) {
    std::map<std::string, PythonValue, std::less<>> values;
    for (const Tokens argument : arguments) {
      const bool isNamed = tokenAt(argument, 1).is("=");
      const std::string key = isNamed ? std::string(argument[0].text) : std::to_string(values.size());
      values[key] = evaluate(argument.subspan(isNamed ? 2 : 0));
    }
    std::size_t next = 0;
    return fill(text, [&](std::string_view field) {
      const auto found = values.find(field.empty() ? std::to_string(next++) : std::string(field));
      if (found == values.end())
        fail(place, concat("format() has no value for ", quote(field)));
      return found->second;
    });
  }

  /// Replaces the fields in braces.
  PythonValue fill(const MappedText& format, const std::function<PythonValue(std::string_view)>& valueOf) {
    const std::string_view source = format.text();
    PythonValue result = {PythonKind::String};
    for (std::uint32_t i = 0; i < source.size(); ++i) {
      const bool isEscape = source.substr(i, 2) == "{{" || source.substr(i, 2) == "}}";
      if (isEscape || source[i] != '{') {
        result.text.append(format, {isEscape ? i++ : i, 1});
        continue;
      }
      std::size_t end = i;
      for (int depth = 0; end < source.size() && (depth += int{source[end] == '{'} - int{source[end] == '}'}) > 0;)
        ++end;
      const std::string_view field = source.substr(i + 1, end - i - 1);
      const std::vector<Token> tokens = tokenize(field, Language::Python);
      const std::size_t colon =
          findOnTop(tokens, {":"}) < tokens.size() ? tokens[findOnTop(tokens, {":"})].offset : field.size();
      const SourceRange origin = format.originOf({i, static_cast<std::uint32_t>(field.size() + 2)});
      const std::optional<SourceRange> outer = std::exchange(field_, origin);
      appendValue(result.text, valueOf(field.substr(0, colon)), origin,
                  field.substr(std::min(colon + 1, field.size())));
      field_ = outer;
      i = end;
    }
    return result;
  }

  const PythonNames& names_;
  std::map<std::string, PythonValue, std::less<>> bound_; ///< The variables of comprehensions.
  std::optional<SourceRange> field_;
  unsigned depth_ = 0;
  unsigned steps_ = 0;
};

} // namespace

PythonValue PythonValue::ofString(std::string_view text, SourceRange origin) {
  PythonValue value = {Kind::String};
  value.text.append(text, origin);
  return value;
}

PythonValue evaluatePython(Tokens expression, const PythonNames& names) {
  return PythonEvaluator(names).evaluate(expression);
}

PythonValue applyInPython(std::string_view op, const PythonValue& left, const PythonValue& right, SourceRange place) {
  if (isPythonNumber(left) && isPythonNumber(right))
    return PythonValue::ofInteger(applyToIntegers(op, left.number, right.number, place));
  if (op == "%" && left.kind == PythonKind::String)
    return formatWithPercent(left.text, right, place);
  if (op == "*" && isPythonNumber(left))
    return applyInPython(op, right, left, place);
  const bool repeats = op == "*" && isPythonNumber(right);
  PythonValue result = repeats ? PythonValue{left.kind} : left;
  const PythonValue& added = repeats ? left : right;
  const std::uint64_t times = repeats ? std::max<std::int64_t>(right.number, 0) : 1;
  // Lists of lists could grow without bound.
  const bool isFlat = std::ranges::count(added.items, PythonKind::List, &PythonValue::kind) == 0;
  if ((!repeats && (op != "+" || left.kind != right.kind)) || left.kind == PythonKind::Float || !isFlat ||
      times > kLongestPythonList || result.items.size() + times * added.items.size() > kLongestPythonList)
    throw UnknownInPython{concat("ptxi cannot work out this '", op, '\''), place};
  for (std::uint64_t i = 0; i < times; ++i) {
    if (added.kind == PythonKind::String)
      appendValue(result.text, added, place);
    result.items.insert(result.items.end(), added.items.begin(), added.items.end());
  }
  return result;
}

} // namespace ptxi::paste

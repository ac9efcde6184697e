#include "paste/readers/dialect_reader.h"
#include "paste/readers/language.h"
#include "paste/readers/readers.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::paste {
namespace {

class PythonReader : DialectReader {
public:
  explicit PythonReader(Paste& paste) : DialectReader(paste, Language::Python) {}

  void run() {
    std::size_t line = 0;
    int depth = 0;
    for (std::size_t i = 0; i < tokens_.size(); ++i) {
      line = tokens_[i].startsLine && depth <= 0 ? i : line;
      depth += int{opensBracket(tokens_[i])} - int{closesBracket(tokens_[i])};
      if (at(i + 1).is("(") && !at(i - 1).is("def") &&
          isAnyOf(tokens_[i].text, {"inline_asm_elementwise", "inline_asm", "InlineAsm", "InlineAsmOp", "asm"}))
        call(i, Tokens(tokens_).subspan(line, i - line));
    }
  }

private:
  /// The parts of a call, wherever the library puts them.
  struct Parts {
    Tokens text;
    Tokens constraints;
    Tokens inputs;
    Tokens dtype;
  };

  Parts partsOf(std::size_t callee) const {
    Parts parts;
    for (auto [keyword, value] : argumentsAt(tokens_[callee + 1])) {
      if (const Tokens assigned = value.size() == 1 ? assignedTo(value[0].text, tokens_[callee]) : Tokens();
          !assigned.empty())
        value = assigned;
      const bool holdsString = std::ranges::count(value, Token::Kind::String, &Token::kind) != 0;
      if (keyword == "dtype" ||
          (keyword.empty() && !parts.inputs.empty() && !parts.constraints.empty() && parts.dtype.empty()))
        parts.dtype = value;
      else if (keyword.starts_with("constraint") ||
               (keyword.empty() && !parts.text.empty() && isConstraintString(value)))
        parts.constraints = value;
      else if (holdsString && parts.text.empty() && !value[0].is("[") && isAnyOf(keyword, {"", "asm", "asm_string"}))
        parts.text = value;
      else if (opensBracket(value[0]) && parts.inputs.empty() &&
               isAnyOf(keyword, {"", "args", "operands_", "operands"}))
        parts.inputs = value;
    }
    // Numba makes the asm first, and then calls it.
    const std::size_t end = closingOf(tokens_, callee + 1);
    for (std::size_t i = end; tokens_[callee].is("InlineAsm") && parts.inputs.empty() && i < tokens_.size(); ++i)
      if (tokens_[i].is("call") && at(i + 3).is(",") && opensBracket(at(i + 4)))
        parts.inputs = Tokens(tokens_).subspan(i + 4);
    return parts;
  }

  void call(std::size_t callee, Tokens lineBefore) {
    const Parts parts = partsOf(callee);
    if (parts.text.empty() || !isConstraintString(parts.constraints))
      paste_.refuse(tokens_[callee].range(),
                    "this call needs its PTX and its constraints as plain strings; paste their definitions too");
    Statement statement{.syntax = Statement::Syntax::Dollar,
                        .operands = operandsOf(parts.constraints),
                        .range = tokens_[callee].range()};
    appendStrings(statement.text, parts.text);

    const std::vector<Tokens> inputs = parts.inputs.empty() ? std::vector<Tokens>() : valuesIn(parts.inputs[0]);
    if (!distribute(inputsOf(statement), inputs) && !inputsOf(statement).empty())
      paste_.remark(Severity::Note, statement.range,
                    "the arguments do not pair up with the constraints; the inputs are named $N");
    for (Operand& input : inputsOf(statement))
      unwrap(input);
    if (!tokens_[callee].is("InlineAsm"))
      distribute(outputsOf(statement), targetsIn(lineBefore));
    for (Operand& output : outputsOf(statement))
      output.declared = typeIn(parts.dtype);
    paste_.statements.push_back(std::move(statement));
  }

  std::vector<Tokens> valuesIn(const Token& bracket) const {
    std::vector<Tokens> values;
    for (const CallArgument& argument : argumentsAt(bracket))
      values.push_back(argument.value);
    return values;
  }

  /// `Float32(a).ir_value(loc=loc)` hands `a` to the compiler, and so stands for it.
  void unwrap(Operand& input) const {
    Tokens value = tokensIn(tokens_, input.range);
    const auto method = std::ranges::find(value, "ir_value", &Token::text);
    if (method == value.end() || method - value.begin() < 2)
      return;
    value = value.first(method - value.begin() - 1);
    const std::size_t opening = std::ranges::find(value, "(", &Token::text) - value.begin();
    if (opening + 2 < value.size() && closingOf(value, opening) == value.size() - 1)
      value = value.subspan(opening + 1, value.size() - opening - 2);
    const std::string whole = input.expression;
    bind(input, value);
    input.expression = whole;
  }

  /// The `a` and `b` of `a, b = ...`.
  static std::vector<Tokens> targetsIn(Tokens line) {
    const auto equals = std::ranges::find(line, "=", &Token::text);
    if (equals == line.end() || equals == line.begin() || line[0].is("return"))
      return {};
    line = Tokens(line.begin(), equals);
    if (opensBracket(line[0]) && line.size() > 2)
      line = line.subspan(1, line.size() - 2);
    std::vector<Tokens> targets;
    for (std::size_t start = 0, end = 0; start < line.size(); start = ++end) {
      while (end < line.size() && !line[end].is(",") && !line[end].is(":"))
        end = opensBracket(line[end]) ? closingOf(line, end) + 1 : end + 1;
      if (end > line.size())
        return {};
      targets.push_back(line.subspan(start, end - start));
      if (tokenAt(line, end).is(":"))
        break;
    }
    return targets;
  }

  static std::optional<ir::Type> typeIn(Tokens dtype) {
    if (dtype.empty() || opensBracket(dtype[0]))
      return std::nullopt;
    const std::string_view name = dtype.back().text;
    const std::string_view bits = name.substr(std::min(name.find_first_of("0123456789"), name.size()));
    const std::string_view kind = name.substr(0, name.size() - bits.size());
    return ir::typeNamed(concat(kind == "int" ? "s" : kind == "bfloat" ? "bf" : kind.substr(0, 1), bits));
  }

  void appendStrings(MappedText& text, Tokens value) const {
    const bool isJoined = std::ranges::count(value, "join", &Token::text) != 0;
    for (const Token& literal : value.subspan(isJoined ? 1 : 0)) {
      if (!literal.is(Token::Kind::String))
        continue;
      MappedText part;
      appendLiteral(part, literal, language_);
      if (literal.text.find_first_of("fF") < literal.text.find_first_of("\"'"))
        appendFormatted(text, part, literal);
      else
        text.append(part, {0, part.size()});
      text.pad(isJoined ? "\n" : "");
    }
  }

  /// An f-string's fields may name strings and numbers that the paste defines.
  void appendFormatted(MappedText& text, const MappedText& format, const Token& literal) const {
    const std::string_view source = format.text();
    for (std::uint32_t i = 0; i < source.size(); ++i) {
      const bool isEscape = source.substr(i, 2) == "{{" || source.substr(i, 2) == "}}";
      if (isEscape || source[i] != '{') {
        text.append(format, {i, 1});
        i += isEscape ? 1 : 0;
        continue;
      }
      const std::string_view field = source.substr(i + 1, source.find('}', i) - i - 1);
      const SourceRange origin = format.originOf({i, static_cast<std::uint32_t>(field.size() + 2)});
      const Tokens value = assignedTo(trim(field), literal);
      if (const std::optional<Scalar> number = evaluate(value, {}).value)
        text.append(std::to_string(number->asSigned()), origin);
      else if (value.size() == 1 && value[0].is(Token::Kind::String))
        text.append(literalText(value, language_), origin);
      else
        paste_.refuse(origin, concat("the value of ", quote(field), " is unknown; paste a line that assigns it"));
      i += field.size() + 1;
    }
  }
};

} // namespace

void readPython(Paste& paste) { PythonReader(paste).run(); }

} // namespace ptxi::paste

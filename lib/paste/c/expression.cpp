#include "paste/c/expression.h"

#include "support/text.h"

#include <algorithm>
#include <utility>

namespace ptxi::paste {
namespace {

using ir::Type;

struct NoValue {
  std::string problem;
};

/// A function that passes its argument's bits on as another type.
struct BitCast {
  std::string_view name;
  Type from;
  Type to;
};

// clang-format off
constexpr BitCast kBitCasts[] = {
    {"__float_as_uint", Type::F32, Type::U32}, {"__float_as_int", Type::F32, Type::S32},
    {"__uint_as_float", Type::U32, Type::F32}, {"__int_as_float", Type::S32, Type::F32},
    {"__double_as_longlong", Type::F64, Type::S64}, {"__longlong_as_double", Type::S64, Type::F64},
    {"__cvta_generic_to_shared", Type::U64, Type::U64}, {"__cvta_generic_to_global", Type::U64, Type::U64},
    {"UINT32_C", Type::U32, Type::U32}, {"UINT64_C", Type::U64, Type::U64}, {"INT64_C", Type::S64, Type::S64},
};

constexpr std::pair<std::string_view, Scalar> kKnownConstants[] = {
    {"true", {Type::Pred, 1}}, {"false", {Type::Pred, 0}}, {"warpSize", {Type::S32, 32}}, {"CHAR_BIT", {Type::S32, 8}},
    {"nullptr", {Type::U64, 0}}, {"NULL", {Type::U64, 0}},
    {"INT_MAX", {Type::S32, 0x7fffffff}}, {"INT_MIN", {Type::S32, 0x80000000}}, {"UINT_MAX", {Type::U32, 0xffffffff}},
    {"INT32_MAX", {Type::S32, 0x7fffffff}}, {"INT32_MIN", {Type::S32, 0x80000000}},
    {"UINT32_MAX", {Type::U32, 0xffffffff}}, {"UINT64_MAX", {Type::U64, ~0ULL}}, {"ULLONG_MAX", {Type::U64, ~0ULL}},
    {"FLT_MAX", {Type::F32, 0x7f7fffff}}, {"FLT_MIN", {Type::F32, 0x00800000}}, {"INFINITY", {Type::F32, 0x7f800000}},
    {"NAN", {Type::F32, 0x7fc00000}}, {"M_PI", {Type::F64, 0x400921fb54442d18}},
    {"M_LOG2E", {Type::F64, 0x3ff71547652b82fe}}, {"M_LN2", {Type::F64, 0x3fe62e42fefa39ef}},
};

constexpr std::pair<std::string_view, unsigned> kVectorTypeSizes[] = {
    {"half", 2}, {"__half", 2}, {"half2", 4}, {"__half2", 4}, {"__nv_bfloat16", 2}, {"__nv_bfloat162", 4},
    {"float2", 8}, {"int2", 8}, {"uint2", 8}, {"float4", 16}, {"int4", 16}, {"uint4", 16}, {"double2", 16},
};

constexpr std::pair<std::string_view, int> kPrecedences[] = {
    {"||", 1}, {"or", 1}, {"&&", 2}, {"and", 2}, {"|", 3}, {"^", 4}, {"&", 5}, {"==", 6}, {"!=", 6}, {"<", 7}, {">", 7}, {"<=", 7}, {">=", 7},
    {"<<", 8}, {">>", 8}, {"+", 9}, {"-", 9}, {"*", 10}, {"/", 10}, {"%", 10},
};
// clang-format on

template <class Value, std::size_t Size>
std::optional<Value> valueIn(const std::pair<std::string_view, Value> (&table)[Size], std::string_view key) {
  for (const auto& [name, value] : table)
    if (name == key)
      return value;
  return std::nullopt;
}

Type promoted(Type type) { return ir::bitsOf(type) < 32 ? Type::S32 : type; }

Type commonType(Type a, Type b) {
  for (const Type type : {Type::F64, Type::F32, Type::U64, Type::S64, Type::U32})
    if (a == type || b == type)
      return type;
  return Type::S32;
}

Scalar truth(bool value) { return {Type::Pred, value ? 1U : 0U}; }

/// Both have one type.
bool isLess(Scalar a, Scalar b) {
  if (ir::isFloat(a.type))
    return a.asDouble() < b.asDouble();
  return ir::isSigned(a.type) ? a.asSigned() < b.asSigned() : a.bits < b.bits;
}

Scalar shifted(std::string_view op, Scalar value, Scalar count) {
  const Type type = promoted(value.type);
  if (ir::isFloat(type) || ir::isFloat(count.type) || count.to(Type::U64).bits >= ir::bitsOf(type))
    throw NoValue{concat("the shift is not defined for ", cTypeName(type))};
  if (op == "<<")
    return Scalar::ofInteger(type, value.to(type).bits << count.bits);
  return Scalar::ofInteger(type, ir::isSigned(type) ? value.asSigned() >> count.bits : value.bits >> count.bits);
}

Scalar floatArithmetic(char op, Scalar a, Scalar b) {
  const double x = a.asDouble();
  const double y = b.asDouble();
  switch (op) {
  case '+': return Scalar::ofFloat(a.type, x + y);
  case '-': return Scalar::ofFloat(a.type, x - y);
  case '*': return Scalar::ofFloat(a.type, x * y);
  case '/': return Scalar::ofFloat(a.type, x / y);
  default: throw NoValue{concat('\'', op, "' needs integers")};
  }
}

std::uint64_t integerArithmetic(char op, Scalar a, Scalar b) {
  switch (op) {
  case '+': return a.bits + b.bits;
  case '-': return a.bits - b.bits;
  case '*': return a.bits * b.bits;
  case '&': return a.bits & b.bits;
  case '|': return a.bits | b.bits;
  case '^': return a.bits ^ b.bits;
  default: break;
  }
  if (b.bits == 0)
    throw NoValue{"it divides by zero"};
  if (!ir::isSigned(a.type))
    return op == '/' ? a.bits / b.bits : a.bits % b.bits;
  if (b.asSigned() == -1)
    return op == '/' ? 0 - a.bits : 0;
  return op == '/' ? a.asSigned() / b.asSigned() : a.asSigned() % b.asSigned();
}

Scalar applyBinary(std::string_view op, Scalar left, Scalar right) {
  if (isAnyOf(op, {"&&", "and", "||", "or"}))
    return truth(op == "&&" || op == "and" ? left.isTrue() && right.isTrue() : left.isTrue() || right.isTrue());
  if (op == "<<" || op == ">>")
    return shifted(op, left, right);
  const Type type = commonType(left.type, right.type);
  const Scalar a = left.to(type);
  const Scalar b = right.to(type);
  const bool equal = ir::isFloat(type) ? a.asDouble() == b.asDouble() : a.bits == b.bits;
  if (op == "==" || op == "!=")
    return truth(equal == (op == "=="));
  if (op[0] == '<' || op[0] == '>')
    return truth((op[0] == '<' ? isLess(a, b) : isLess(b, a)) || (op.size() == 2 && equal));
  return ir::isFloat(type) ? floatArithmetic(op[0], a, b) : Scalar::ofInteger(type, integerArithmetic(op[0], a, b));
}

Scalar applyUnary(char op, Scalar operand) {
  const Scalar value = operand.to(promoted(operand.type));
  if (op == '!')
    return truth(!value.isTrue());
  if (op == '+')
    return value;
  if (!ir::isFloat(value.type))
    return Scalar::ofInteger(value.type, op == '-' ? 0 - value.bits : ~value.bits);
  if (op == '~')
    throw NoValue{"'~' needs an integer"};
  return {value.type, value.bits ^ std::uint64_t{1} << (ir::bitsOf(value.type) - 1)};
}

/// Any pointer is a 64-bit address.
std::optional<Type> castType(Tokens words) {
  if (words.size() > 1 && words.size() < 8 && words.back().is("*") && words[0].is(Token::Kind::Name))
    return Type::U64;
  return words.size() < 8 ? scalarTypeNamed(textOf(words)) : std::nullopt;
}

class Evaluator : TokenCursor {
public:
  Evaluator(Tokens tokens, const Lookup& lookup) : TokenCursor(tokens), lookup_(lookup) {}

  Scalar whole() {
    const Scalar value = conditional();
    if (!atEnd())
      throw NoValue{concat("unexpected ", quote(peek().text))};
    return value;
  }

private:
  void expect(std::string_view text) {
    if (!accept(text))
      throw NoValue{concat("expected '", text, '\'')};
  }

  Scalar deeper(Scalar (Evaluator::*rule)()) {
    if (++depth_ > kMaxDepth)
      throw NoValue{"it nests too deeply"};
    const Scalar value = (this->*rule)();
    --depth_;
    return value;
  }

  /// Reads an operand that C may not evaluate, of which then only the type counts.
  template <class Read>
  Scalar evaluatedIf(bool matters, Read read) {
    const bool outer = std::exchange(evaluates_, evaluates_ && matters);
    const Scalar value = read();
    evaluates_ = outer;
    return value;
  }

  Scalar conditional() {
    const Scalar condition = binary(1);
    if (!accept("?"))
      return condition;
    const Scalar yes = evaluatedIf(condition.isTrue(), [&] { return deeper(&Evaluator::conditional); });
    expect(":");
    const Scalar no = evaluatedIf(!condition.isTrue(), [&] { return deeper(&Evaluator::conditional); });
    return (condition.isTrue() ? yes : no).to(yes.type == no.type ? yes.type : commonType(yes.type, no.type));
  }

  Scalar binary(int lowest) {
    Scalar left = unary();
    for (; peek().is("as") && peek(1).is(Token::Kind::Name); next_ += 2)
      left = left.to(typeOf(tokens_.subspan(next_ + 1, 1)));
    for (int level = 0; (level = valueIn(kPrecedences, peek().text).value_or(0)) >= lowest;) {
      const std::string_view op = tokens_[next_++].text;
      const bool isDecided = isAnyOf(op, {"&&", "and"}) ? !left.isTrue() : isAnyOf(op, {"||", "or"}) && left.isTrue();
      const Scalar right = evaluatedIf(!isDecided, [&] { return binary(level + 1); });
      // No operator fails for a right operand of 1.
      left = applyBinary(op, left, evaluates_ ? right : Scalar{Type::S32, 1}.to(right.type));
    }
    return left;
  }

  static Type typeOf(Tokens words) {
    if (const std::optional<Type> type = castType(words))
      return *type;
    throw NoValue{concat(quote(textOf(words)), " is not a known type")};
  }

  Scalar unary() {
    if (accept("not"))
      return applyUnary('!', deeper(&Evaluator::unary));
    if (isAnyOf(peek().text, {"+", "-", "~", "!"})) {
      const char op = tokens_[next_++].text[0];
      return applyUnary(op, deeper(&Evaluator::unary));
    }
    if (!peek().is("("))
      return primary();
    if (const std::optional<Type> type = castType(bracketed())) {
      takeBracketed();
      return deeper(&Evaluator::unary).to(*type);
    }
    return parenthesised();
  }

  Scalar parenthesised() {
    const bool isBraced = accept("{");
    if (!isBraced)
      expect("(");
    const Scalar value = deeper(&Evaluator::conditional);
    expect(isBraced ? "}" : ")");
    return value;
  }

  Scalar primary() {
    const Token& token = peek();
    if (token.is(Token::Kind::Number)) {
      if (const std::optional<Scalar> value = parseLiteral(tokens_[next_++].text))
        return *value;
      throw NoValue{concat(quote(token.text), " is not a number")};
    }
    if (token.is(Token::Kind::Character))
      return Scalar::ofInteger(Type::S8, literalText(tokens_.subspan(next_++, 1), Language::C)[0]);
    if (token.is("{"))
      return parenthesised();
    if (token.is("sizeof") && peek(1).is("("))
      return sizeOf();
    if (isAnyOf(token.text, {"static_cast", "reinterpret_cast"}) && peek(1).is("<"))
      return namedCast();
    return named();
  }

  Scalar sizeOf() {
    ++next_;
    const Tokens inside = bracketed();
    std::optional<unsigned> size = valueIn(kVectorTypeSizes, textOf(inside));
    if (const std::optional<Type> type = castType(inside))
      size = ir::bytesOf(*type);
    if (!size)
      return {Type::U64, ir::bytesOf(parenthesised().type)};
    takeBracketed();
    return {Type::U64, *size};
  }

  Scalar namedCast() {
    const Tokens rest = tokens_.subspan(next_ + 2);
    const Tokens words = rest.first(std::ranges::find(rest, ">", &Token::text) - rest.begin());
    const Type type = typeOf(words);
    next_ += words.size() + 2;
    expect(">");
    return parenthesised().to(type);
  }

  Scalar named() {
    const std::size_t start = next_;
    if (isAnyOf(peek().text, {"*", "%", "::"}))
      ++next_;
    if (!peek().is(Token::Kind::Name) && !(next_ > start && peek().is(Token::Kind::Number)))
      throw NoValue{!atEnd() ? concat("unexpected ", quote(peek().text)) : "a value is missing"};
    for (++next_; peek().is("::") && peek(1).is(Token::Kind::Name);)
      next_ += 2;
    if (peek().is("(") || peek().is("{"))
      if (const std::optional<Scalar> result = call(tokens_[next_ - 1].text))
        return *result;

    for (bool more = true; more;) {
      if (peek().is("[") || peek().is("("))
        takeBracketed();
      else if ((more = (peek().is(".") || peek().is("->")) && peek(1).is(Token::Kind::Name)))
        next_ += 2;
    }
    const std::string name = variableName(textOf(tokens_.subspan(start, next_ - start)));
    std::optional<Scalar> value = lookup_ ? lookup_(name) : std::nullopt;
    if (!value && !(value = valueIn(kKnownConstants, name)))
      throw NoValue{concat(quote(name), " has no value")};
    return *value;
  }

  std::optional<Scalar> call(std::string_view function) {
    if (const std::optional<Type> type = scalarTypeNamed(function))
      return parenthesised().to(*type);
    const auto* cast = std::ranges::find(kBitCasts, function, &BitCast::name);
    if (cast != std::end(kBitCasts))
      return Scalar{cast->to, parenthesised().to(cast->from).bits};
    if (function != "min" && function != "max")
      return std::nullopt;
    expect("(");
    const Scalar a = deeper(&Evaluator::conditional);
    expect(",");
    const Scalar b = deeper(&Evaluator::conditional);
    expect(")");
    return (applyBinary("<", a, b).isTrue() == (function == "min") ? a : b).to(commonType(a.type, b.type));
  }

  const Lookup& lookup_;
  bool evaluates_ = true;
};

} // namespace

Evaluation evaluate(Tokens expression, const Lookup& lookup) {
  try {
    return {Evaluator(expression, lookup).whole(), {}};
  } catch (NoValue& failure) {
    return {std::nullopt, std::move(failure.problem)};
  }
}

Evaluation evaluate(std::string_view expression, const Lookup& lookup) {
  return evaluate(tokenize(expression, Language::C), lookup);
}

} // namespace ptxi::paste

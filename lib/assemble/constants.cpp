#include "assemble/constants.h"

#include "assemble/fault.h"
#include "support/lane_mask.h"

#include <llvm/ADT/APFloat.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Error.h>

#include <bit>
#include <limits>

namespace ptxi::assemble {
namespace {

using ir::Type;

constexpr std::uint64_t kSignBit = std::uint64_t{1} << 63;

Constant truth(bool value) { return {Type::S64, value ? 1U : 0U}; }
Constant fromDouble(double value) { return {Type::F64, std::bit_cast<std::uint64_t>(value)}; }

/// In software, since a program that loads PTX may have changed the host's rounding mode.
std::uint64_t convertFloat(Constant constant, Type to) {
  if (constant.type == to)
    return constant.bits;
  const auto semantics = [](Type type) -> auto& {
    return type == Type::F32 ? llvm::APFloat::IEEEsingle() : llvm::APFloat::IEEEdouble();
  };
  llvm::APFloat value(semantics(constant.type), llvm::APInt(bitsOf(constant.type), constant.bits));
  bool inexact = false;
  value.convert(semantics(to), llvm::APFloat::rmNearestTiesToEven, &inexact);
  return value.bitcastToAPInt().getZExtValue();
}

double toDouble(Constant constant) { return std::bit_cast<double>(convertFloat(constant, Type::F64)); }

Constant integerLiteral(std::string_view text) {
  std::string_view digits = text;
  const bool markedUnsigned = digits.ends_with('U');
  digits.remove_suffix(markedUnsigned ? 1 : 0);
  unsigned radix = digits[0] == '0' ? 8 : 10;
  if (digits.size() > 2 && llvm::isAlpha(digits[1])) {
    radix = llvm::toLower(digits[1]) == 'x' ? 16 : 2;
    digits.remove_prefix(2);
  }
  std::uint64_t value = 0;
  for (const char digit : digits) {
    // ptxas notices only some overflows, and wraps the others.
    if ((value & kSignBit) != 0)
      fail(text, quote(text), " does not fit in 64 bits");
    value = value * radix + llvm::hexDigitValue(digit);
  }
  return {markedUnsigned || (value & kSignBit) != 0 ? Type::U64 : Type::S64, value};
}

Constant decimalLiteral(std::string_view text) {
  constexpr std::size_t kLongest = 4096; // The conversion is quadratic.
  if (text.size() > kLongest)
    throw Fault(text, concat("this number is longer than the limit of ", kLongest, " digits"), Status::Unsupported);
  llvm::APFloat value(llvm::APFloat::IEEEdouble());
  const std::optional<llvm::APFloat::opStatus> status = [&]() -> std::optional<llvm::APFloat::opStatus> {
    auto converted = value.convertFromString(text, llvm::APFloat::rmNearestTiesToEven);
    if (converted)
      return *converted;
    llvm::consumeError(converted.takeError());
    return std::nullopt;
  }();
  if (!status || (*status & (llvm::APFloat::opOverflow | llvm::APFloat::opUnderflow)) != 0)
    fail(text, quote(text), " is outside the range of normal .f64 values; give its bits with 0d");
  return {Type::F64, value.bitcastToAPInt().getZExtValue()};
}

Constant hexFloatLiteral(std::string_view text) {
  Constant constant{llvm::toLower(text[1]) == 'f' ? Type::F32 : Type::F64};
  for (const char digit : text.substr(2))
    constant.bits = constant.bits << 4 | llvm::hexDigitValue(digit);
  return constant;
}

/// An operand of an operator.
Constant evaluateTerm(const Node& term) {
  const Constant value = evaluate(term);
  if (term.kind == Kind::HexFloat && value.type == Type::F32)
    fail(term.text, "a 0f literal cannot be part of an expression; put it in parentheses");
  return value;
}

Constant applyUnary(const Node& node) {
  const std::string_view op = node.first().text;
  const Constant value = evaluateTerm(node.first().next());
  if (op == "+")
    return value;
  if (op == "-")
    return value.isInteger() ? Constant{value.type, 0 - value.bits}
                             : Constant{Type::F64, convertFloat(value, Type::F64) ^ kSignBit};
  if (op.starts_with('.') && op != ".s64" && op != ".u64")
    fail(op, "a constant can be cast only to .s64 or .u64");
  if (!value.isInteger())
    fail(op, quote(op), " needs an integer");
  if (op == "!")
    return truth(value.bits == 0);
  if (op == "~")
    return {Type::U64, ~value.bits};
  return {op == ".s64" ? Type::S64 : Type::U64, value.bits};
}

template <class T>
std::optional<Constant> compareValues(std::string_view op, T a, T b) {
  if (op == "<" || op == ">")
    return truth(op == "<" ? a < b : a > b);
  if (op == "<=" || op == ">=")
    return truth(op == "<=" ? a <= b : a >= b);
  if (op == "==" || op == "!=")
    return truth((a == b) == (op == "=="));
  return std::nullopt;
}

Constant applyToFloats(std::string_view op, double a, double b) {
  if (const auto compared = compareValues(op, a, b))
    return *compared;
  if (op == "/" && b == 0)
    fail(op, "division by zero in a constant expression");
  switch (op[0]) {
  case '+': return fromDouble(a + b);
  case '-': return fromDouble(a - b);
  case '*': return fromDouble(a * b);
  case '/': return fromDouble(a / b);
  default: fail(op, quote(op), " needs integers");
  }
}

Constant divideIntegers(std::string_view op, Type type, std::uint64_t a, std::uint64_t b) {
  if (b == 0)
    fail(op, "division by zero in a constant expression");
  if (op == "%")
    return {Type::U64, a % b};
  if (type == Type::U64)
    return {type, a / b};
  if (a == kSignBit && b == std::numeric_limits<std::uint64_t>::max())
    fail(op, "the quotient does not fit in 64 bits");
  return {type, static_cast<std::uint64_t>(static_cast<std::int64_t>(a) / static_cast<std::int64_t>(b))};
}

Constant applyToIntegers(std::string_view op, Constant left, Constant right) {
  const Type type = left.type == Type::U64 || right.type == Type::U64 ? Type::U64 : Type::S64;
  const std::uint64_t a = left.bits;
  const std::uint64_t b = right.bits;
  const std::uint64_t bias = type == Type::S64 ? kSignBit : 0;
  if (const auto compared = compareValues(op, a ^ bias, b ^ bias))
    return *compared;
  if (op == "&&" || op == "||")
    return truth(op == "&&" ? a != 0 && b != 0 : a != 0 || b != 0);
  switch (op[0]) {
  case '+': return {type, a + b};
  case '-': return {type, a - b};
  case '*': return {type, a * b};
  case '&': return {type, a & b};
  case '|': return {type, a | b};
  case '^': return {type, a ^ b};
  case '<': return {left.type, a << b % 64};
  case '>':
    return {left.type,
            left.type == Type::U64 ? a >> b % 64 : static_cast<std::uint64_t>(static_cast<std::int64_t>(a) >> b % 64)};
  default: return divideIntegers(op, type, a, b);
  }
}

Constant applyBinary(const Node& op, Constant left, Constant right) {
  if (!op.empty()) {
    const Constant middle = evaluate(op.first());
    if (!left.isInteger() || !middle.isInteger() || !right.isInteger())
      fail(op.text, "'? :' needs integers");
    return left.bits != 0 ? middle : right;
  }
  if (left.isInteger() != right.isInteger())
    fail(op.text, "a constant expression cannot mix integers with floats");
  return left.isInteger() ? applyToIntegers(op.text, left, right)
                          : applyToFloats(op.text, toDouble(left), toDouble(right));
}

/// As in C.
unsigned precedenceOf(std::string_view op) {
  switch (op[0]) {
  case '?': return 0;
  case '|': return op == "||" ? 1 : 3;
  case '&': return op == "&&" ? 2 : 5;
  case '^': return 4;
  case '=':
  case '!': return 6;
  case '<':
  case '>': return op == "<<" || op == ">>" ? 8 : 7;
  case '+':
  case '-': return 9;
  default: return 10;
  }
}

/// Without recursion, since a chain may be of any length.
Constant evaluateChain(Node::Iterator next, Node::Iterator end) {
  struct Pending {
    Constant left;
    const Node* op;
  };
  llvm::SmallVector<Pending, 4> pending;
  Constant value = evaluateTerm(*next);
  const auto reduceFrom = [&](unsigned precedence) {
    for (; !pending.empty() && precedenceOf(pending.back().op->text) >= precedence; pending.pop_back())
      value = applyBinary(*pending.back().op, pending.back().left, value);
  };
  for (++next; next != end; ++next) {
    reduceFrom(std::max(precedenceOf(next->text), 1U)); // `? :` groups to the right.
    pending.push_back({value, &*next});
    ++next;
    value = evaluateTerm(*next);
  }
  reduceFrom(0);
  return value;
}

std::uint64_t integerOf(Constant value, std::string_view where) {
  if (!value.isInteger())
    fail(where, "expected an integer");
  return value.bits;
}

} // namespace

bool beginsWithName(const Node& expression) {
  const Node* first = &expression;
  while (first->kind == Kind::Chain || first->kind == Kind::Suffixed)
    first = &first->first();
  return first->kind == Kind::Name && first->text != "WARP_SZ";
}

Constant evaluate(const Node& expression) {
  switch (expression.kind) {
  case Kind::Integer: return integerLiteral(expression.text);
  case Kind::Float: return decimalLiteral(expression.text);
  case Kind::HexFloat: return hexFloatLiteral(expression.text);
  case Kind::Unary: return applyUnary(expression);
  case Kind::Chain: return evaluateChain(expression.begin(), expression.end());
  default: break;
  }
  if (expression.kind == Kind::Parentheses && expression.childCount() == 1)
    return evaluate(expression.first());
  if (expression.text == "WARP_SZ")
    return {Type::S64, kWarpSize};
  fail(expression.text, "expected a constant, but found ", quote(expression.text));
}

std::uint64_t evaluateInteger(const Node& expression) { return integerOf(evaluate(expression), expression.text); }

Displaced splitOffset(const Node& expression) {
  if (expression.kind != Kind::Chain)
    return {&expression, std::nullopt};
  const Node& op = expression.first().next();
  if (op.text == "-")
    fail(op.text, "PTX has no 'name-4'; write 'name+-4'");
  if (op.text != "+")
    fail(op.text, "only '+' and a constant may follow a name");
  return {&expression.first(), integerOf(evaluateChain(Node::Iterator(&op.next()), expression.end()), op.next().text)};
}

std::optional<std::uint64_t> bitsAs(Constant constant, Type type) {
  if (!constant.isInteger()) {
    if (type == Type::F32 || type == Type::F64)
      return convertFloat(constant, type);
    if (kindOf(type) == ir::TypeKind::Bits && bitsOf(type) == bitsOf(constant.type))
      return constant.bits;
    return std::nullopt;
  }
  if (type == Type::Pred)
    return constant.bits != 0 ? 1 : 0;
  if (isFloat(type) || type == Type::S16x2 || type == Type::U16x2)
    return std::nullopt;
  return constant.bits & allOnes(type);
}

std::optional<std::uint64_t> lenientBitsAs(Constant constant, Type type) {
  if (constant.isInteger() || kindOf(type) != ir::TypeKind::Bits)
    return bitsAs(constant, type);
  return bitsAs({Type::U64, convertFloat(constant, type == Type::B32 ? Type::F32 : Type::F64)}, type);
}

std::string whyNot(Constant constant, Type type) {
  if (type == Type::F32 || type == Type::F64)
    return concat("an integer cannot stand for a .", nameOf(type), " value; write it as a float, such as 1.0");
  if (isFloat(type) || constant.isInteger())
    return concat("PTX has no .", nameOf(type), " constants; move the bits into a register first");
  if (type == Type::B32)
    return "this constant has 64 bits; for .b32, give a float's bits with 0f";
  return concat("a float cannot stand for a .", nameOf(type), " value");
}

} // namespace ptxi::assemble

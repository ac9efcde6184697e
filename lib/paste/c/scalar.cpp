#include "paste/c/scalar.h"

#include "paste/tokens.h"
#include "support/text.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>

namespace ptxi::paste {
namespace {

using ir::Type;

// clang-format off
constexpr std::pair<std::string_view, Type> kTypeNames[] = {
    {"bool", Type::Pred}, {"float", Type::F32}, {"double", Type::F64}, {"f32", Type::F32}, {"f64", Type::F64},
    {"int8_t", Type::S8}, {"int16_t", Type::S16}, {"int32_t", Type::S32}, {"int64_t", Type::S64},
    {"uint8_t", Type::U8}, {"uint16_t", Type::U16}, {"uint32_t", Type::U32}, {"uint64_t", Type::U64},
    {"i8", Type::S8}, {"i16", Type::S16}, {"i32", Type::S32}, {"i64", Type::S64}, {"isize", Type::S64},
    {"s8", Type::S8}, {"s16", Type::S16}, {"s32", Type::S32}, {"s64", Type::S64},
    {"u8", Type::U8}, {"u16", Type::U16}, {"u32", Type::U32}, {"u64", Type::U64}, {"usize", Type::U64},
    {"uchar", Type::U8}, {"ushort", Type::U16}, {"uint", Type::U32}, {"ulong", Type::U64},
    {"size_t", Type::U64}, {"uintptr_t", Type::U64}, {"intptr_t", Type::S64}, {"ptrdiff_t", Type::S64},
};
// clang-format on

std::optional<Type> singleWordType(std::string_view word) {
  const auto* found = std::ranges::find(kTypeNames, word, &std::pair<std::string_view, Type>::first);
  return found == std::end(kTypeNames) ? std::nullopt : std::optional(found->second);
}

std::uint64_t largestOf(Type type) { return ir::allOnes(type) >> (ir::isSigned(type) ? 1 : 0); }

/// The first type that C would try and that holds the value.
std::optional<Type> integerLiteralType(std::uint64_t value, std::string_view suffix, bool isDecimal) {
  if (const std::optional<Type> named = singleWordType(suffix))
    return named;
  if (!isAnyOf(suffix, {"", "u", "l", "ul", "lu", "ll", "ull", "llu"}))
    return std::nullopt;
  const bool isUnsigned = suffix.find('u') != std::string_view::npos;
  const bool isLong = suffix.find('l') != std::string_view::npos;
  if (!isLong && !isUnsigned && value <= largestOf(Type::S32))
    return Type::S32;
  if (!isLong && (isUnsigned || !isDecimal) && value <= largestOf(Type::U32))
    return Type::U32;
  return !isUnsigned && value <= largestOf(Type::S64) ? Type::S64 : Type::U64;
}

std::optional<Scalar> parseInteger(std::string_view text) {
  int base = text.size() > 1 && text[0] == '0' ? 8 : 10;
  if (text.starts_with("0x") || text.starts_with("0b") || text.starts_with("0o")) {
    base = text[1] == 'x' ? 16 : (text[1] == 'b' ? 2 : 8);
    text.remove_prefix(2);
  }
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  const std::optional<Type> type = integerLiteralType(value, text.substr(end - text.data()), base == 10);
  if (error != std::errc() || !type)
    return std::nullopt;
  return Scalar{Type::U64, value}.to(*type);
}

template <class Real>
std::optional<Scalar> parseReal(std::string_view text, Type type) {
  const bool isHex = text.starts_with("0x");
  text.remove_prefix(isHex ? 2 : 0);
  Real value = 0;
  const auto format = isHex ? std::chars_format::hex : std::chars_format::general;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, format);
  if (error != std::errc() || end != text.data() + text.size())
    return std::nullopt;
  return Scalar::ofFloat(type, value);
}

} // namespace

Scalar Scalar::ofInteger(Type type, std::uint64_t value) { return {type, value & ir::allOnes(type)}; }

Scalar Scalar::ofFloat(Type type, double value) {
  if (type == Type::F32)
    return {type, std::bit_cast<std::uint32_t>(static_cast<float>(value))};
  return {type, std::bit_cast<std::uint64_t>(value)};
}

std::int64_t Scalar::asSigned() const {
  const bool isNegative = ir::isSigned(type) && bits > largestOf(type);
  return static_cast<std::int64_t>(isNegative ? bits | ~ir::allOnes(type) : bits);
}

double Scalar::asDouble() const {
  if (type == Type::F32)
    return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  if (type == Type::F64)
    return std::bit_cast<double>(bits);
  return ir::isSigned(type) ? static_cast<double>(asSigned()) : static_cast<double>(bits);
}

Scalar Scalar::to(Type target) const {
  if (target == type)
    return *this;
  if (target == Type::Pred)
    return {target, isTrue() ? 1U : 0U};
  if (ir::isFloat(target))
    return ofFloat(target, asDouble());
  if (!ir::isFloat(type))
    return ofInteger(target, asSigned());
  const double value = asDouble();
  if (std::isnan(value) || (value <= 0 && !ir::isSigned(target)))
    return {target, 0};
  if (std::abs(value) >= std::ldexp(1, std::bit_width(largestOf(target))))
    return ofInteger(target, value > 0 ? largestOf(target) : ~largestOf(target));
  return ofInteger(target, value < 0 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(value))
                                     : static_cast<std::uint64_t>(value));
}

std::optional<Type> scalarTypeNamed(std::string_view words) {
  std::optional<Type> named;
  bool isBuiltIn = false;
  ir::TypeKind kind = ir::TypeKind::Signed;
  unsigned bits = 32;
  for (const Token& token : tokenize(words, Language::C)) {
    if (isAnyOf(token.text, {"const", "volatile", "std", "cuda", "::"}))
      continue;
    if (isAnyOf(token.text, {"signed", "unsigned", "int", "char", "short", "long"})) {
      isBuiltIn = true;
      kind = token.is("unsigned") ? ir::TypeKind::Unsigned : kind;
      bits = token.is("char") ? 8 : token.is("short") ? 16 : token.is("long") ? 64 : bits;
    } else if (named || !(named = singleWordType(token.text))) {
      return std::nullopt;
    }
  }
  if (isBuiltIn)
    return named ? std::nullopt : std::optional(ir::typeWith(kind, bits));
  return named;
}

bool isVectorType(std::string_view name) {
  return !name.empty() && name.find_last_of("1234") + 1 == name.size() &&
         isAnyOf(name.substr(0, name.size() - 1),
                 {"char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "longlong", "ulonglong", "float",
                  "double", "half", "__half", "nv_bfloat16", "__nv_bfloat16"});
}

std::string cTypeName(Type type) {
  switch (type) {
  case Type::Pred: return "bool";
  case Type::F32: return "float";
  case Type::F64: return "double";
  default: return concat(ir::isSigned(type) ? "int" : "uint", ir::bitsOf(type), "_t");
  }
}

std::optional<Scalar> parseLiteral(std::string_view literal) {
  std::string digits;
  for (const char character : literal)
    if (character != '\'' && character != '_')
      digits += static_cast<char>(std::tolower(static_cast<unsigned char>(character)));
  const std::string_view text = digits;

  if ((text.starts_with("0f") && text.size() == 10) || (text.starts_with("0d") && text.size() == 18)) {
    const std::optional<Scalar> bits = parseInteger(concat("0x", text.substr(2)));
    return bits ? std::optional(Scalar{text[1] == 'f' ? Type::F32 : Type::F64, bits->bits}) : std::nullopt;
  }
  if (const std::optional<Scalar> integer = parseInteger(text))
    return integer;
  if (text.find_first_of(text.starts_with("0x") ? "p" : ".e") == std::string_view::npos)
    return std::nullopt;
  if (text.ends_with('f') || text.ends_with("f32"))
    return parseReal<float>(text.substr(0, text.rfind('f')), Type::F32);
  return parseReal<double>(text.ends_with("f64") ? text.substr(0, text.size() - 3) : text, Type::F64);
}

} // namespace ptxi::paste

#include "launch/data/values.h"

#include "launch/data/float_types.h"
#include "numeric/narrow_float.h"
#include "numeric/soft_float.h"
#include "support/diagnostic.h"
#include "support/text.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/Support/MathExtras.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>

namespace ptxi::launch {
namespace {

static_assert(std::endian::native == std::endian::little, "elements are copied as the GPU lays them out");

using ir::Type;

/// Reads all of `text`, or fails with `invalid_argument`.
template <class Number, class... How>
std::errc readWhole(std::string_view text, Number& number, How... how) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, how...);
  return end == text.data() + text.size() ? error : std::errc::invalid_argument;
}

/// A number's text, taken apart.
struct Literal {
  explicit Literal(std::string_view text) : whole(text), digits(trim(text)) {
    negative = digits.starts_with('-');
    if (negative || digits.starts_with('+'))
      digits.remove_prefix(1);
    prefix = digits.size() > 2 && digits[0] == '0' ? llvm::toLower(digits[1]) : '\0';
    if (prefix == 'x' || prefix == 'b' || prefix == 'f' || prefix == 'd')
      digits.remove_prefix(2);
    else
      prefix = '\0';
    if (digits.starts_with('-'))
      refuse("is not a number");
  }

  [[noreturn]] void refuse(std::string_view why) const { throw Error(Status::Invalid, concat(quote(whole), ' ', why)); }

  /// Empty if it needs more than 64 bits.
  std::optional<std::uint64_t> magnitude() const {
    const std::string_view bare = digits.substr(0, digits.find_last_not_of("uUlL") + 1);
    std::uint64_t number = 0;
    const std::errc error = readWhole(bare, number, prefix == '\0' ? 10 : (prefix == 'b' ? 2 : 16));
    if (error != std::errc::invalid_argument)
      return error == std::errc() ? std::optional(number) : std::nullopt;

    constexpr double kLargestExact = 0x1p53;
    double real = 0;
    if (prefix != '\0' || readWhole(digits, real) != std::errc() || real != std::floor(real))
      refuse("is not a whole number");
    if (real > kLargestExact)
      refuse("is too large to be exact in this notation; write all its digits");
    return static_cast<std::uint64_t>(real);
  }

  std::string_view whole;
  std::string_view digits;
  bool negative = false;
  char prefix = '\0'; ///< The x of 0x.
};

std::uint64_t parseInteger(Type type, const Literal& literal) {
  const std::uint64_t mask = ir::allOnes(type);
  const std::uint64_t signBit = mask / 2 + 1;
  const std::uint64_t most = ir::isSigned(type) && literal.prefix == '\0' ? signBit - 1 : mask;
  const std::optional<std::uint64_t> magnitude = literal.magnitude();
  if (!magnitude || *magnitude > (literal.negative ? signBit : most))
    literal.refuse(concat("does not fit in ", ir::nameOf(type)));
  return (literal.negative ? 0 - *magnitude : *magnitude) & mask;
}

std::uint64_t parseFloat(Type type, numeric::Format format, const Literal& literal) {
  const numeric::Bits sign = format.sign(literal.negative);
  std::string_view digits = literal.digits;
  const bool hexFloat = literal.prefix == 'x' && digits.find_first_of("pP") != std::string_view::npos;
  if (literal.prefix != '\0' && !hexFloat) {
    const numeric::Format given = literal.prefix == 'f'   ? numeric::kF32
                                  : literal.prefix == 'd' ? numeric::kF64
                                                          : format;
    const std::optional<std::uint64_t> bits = literal.magnitude();
    if (!bits || std::bit_width(*bits) > given.width())
      literal.refuse(concat("has more than ", given.width(), " bits"));
    return sign ^ (given == format ? *bits : numeric::convert(format, given, *bits));
  }

  if (digits.size() > 1 && digits.ends_with('f') && !digits.ends_with("inf"))
    digits.remove_suffix(1);
  const std::chars_format notation = hexFloat ? std::chars_format::hex : std::chars_format::general;
  double number = 0;
  const std::errc error = readWhole(digits, number, notation);
  if (error == std::errc::invalid_argument)
    literal.refuse("is not a number");
  numeric::Bits bits = numeric::fromDouble(format, number);
  // Rounding to a double first could round twice.
  if (float single = 0;
      format == numeric::kF32 && std::isfinite(number) && readWhole(digits, single, notation) == std::errc())
    bits = std::bit_cast<std::uint32_t>(single);
  const bool beyond = format.hasNan ? std::isfinite(number) && !format.isFinite(bits)
                                    : std::isnan(number) || number > numeric::toDouble(format, format.maxFinite());
  if (error != std::errc() || beyond || (type == Type::UE4M3 && literal.negative))
    literal.refuse(concat("does not fit in ", ir::nameOf(type)));
  return sign | bits;
}

std::uint64_t parsePowerOfTwo(const Literal& literal) {
  const std::uint64_t single = parseFloat(Type::UE8M0, numeric::kF32, literal);
  const std::uint64_t bits = numeric::toUe8m0(numeric::kF32, single, {.rounding = numeric::Rounding::Zero});
  if (!numeric::kF32.isNan(single) && numeric::fromUe8m0(numeric::kF32, bits) != single)
    literal.refuse("is not a power of two, as a ue8m0 must be");
  return bits;
}

/// Whether it gives the bits of a value, as 0x7f does and 0x1p3 does not.
bool givesBits(const Literal& literal) {
  return literal.prefix == 'b' ||
         (literal.prefix == 'x' && literal.digits.find_first_of("pP") == std::string_view::npos);
}

template <class Number, class... How>
std::string charsOf(Number number, How... how) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), number, how...).ptr};
}

std::string formatFloat(numeric::Format format, numeric::Bits bits) {
  const double number = numeric::toDouble(format, bits);
  if (format == numeric::kF32)
    return charsOf(static_cast<float>(number));
  // Numbers of fewer than 8 bits are short as they are, and rounding them would mislead: 7.5 would become 8.
  if (format == numeric::kF64 || format.width() < 8 || !std::isfinite(number) || number == std::floor(number))
    return charsOf(number);
  for (int precision = 1;; ++precision) {
    double rounded = 0;
    readWhole(charsOf(number, std::chars_format::general, precision), rounded);
    if (numeric::fromDouble(format, rounded) == bits)
      return charsOf(rounded);
  }
}

} // namespace

Type parseElementType(std::string_view name) {
  static constexpr std::string_view kNames[] = {"u8",   "u16",  "u32",  "u64",  "s8",   "s16",   "s32",   "s64",
                                                "b8",   "b16",  "b32",  "b64",  "f16",  "bf16",  "f32",   "f64",
                                                "e4m3", "e5m2", "e2m1", "e2m3", "e3m2", "ue8m0", "ue4m3", "e2m1x2"};
  static constexpr std::pair<std::string_view, std::string_view> kForeignNames[] = {
      {"int", "s32"},     {"unsigned", "u32"}, {"float", "f32"},    {"double", "f64"}, {"half", "f16"},
      {"i8", "s8"},       {"i16", "s16"},      {"i32", "s32"},      {"i64", "s64"},    {"int32", "s32"},
      {"int64", "s64"},   {"uint8", "u8"},     {"uint32", "u32"},   {"uint64", "u64"}, {"float16", "f16"},
      {"float32", "f32"}, {"float64", "f64"},  {"bfloat16", "bf16"}};
  if (name.starts_with('.'))
    name.remove_prefix(1);
  for (const auto& [foreign, ours] : kForeignNames)
    if (name == foreign)
      throw Error(Status::Invalid, concat("unknown type ", quote(name), "; did you mean ", quote(ours), '?'));
  return *ir::typeNamed(kNames[parseChoice(name, kNames)]);
}

std::uint64_t parseValue(Type type, std::string_view text) {
  if (text == "true" || text == "false")
    return valueOf(type, text == "true" ? 1 : 0);
  if ((type == Type::UE8M0 || type == Type::E2M1x2) && givesBits(Literal(text)))
    return parseInteger(Type::U8, Literal(text));
  if (type == Type::UE8M0)
    return parsePowerOfTwo(Literal(text));
  if (type == Type::E2M1x2)
    return parseValue(Type::E2M1, text) * kBothNibbles;
  const std::optional<numeric::Format> format = floatFormatOf(type);
  return format ? parseFloat(type, *format, Literal(text)) : parseInteger(type, Literal(text));
}

std::string formatValue(Type type, std::uint64_t bits) {
  bits &= ir::allOnes(type);
  if (const std::optional<numeric::Format> format = floatFormatOf(type))
    return formatFloat(*format, bits & (type == Type::UE4M3 ? format->nan() : format->signBit() | format->nan()));
  if (type == Type::UE8M0)
    return formatFloat(numeric::kF32, numeric::fromUe8m0(numeric::kF32, bits));
  if (ir::kindOf(type) == ir::TypeKind::Bits || ir::nameOf(type).ends_with("x2"))
    return hex(bits, ir::bitsOf(type) / 4);
  return ir::isSigned(type) ? concat(llvm::SignExtend64(bits, ir::bitsOf(type))) : concat(bits);
}

std::uint64_t valueOf(Type type, double number) {
  if (type == Type::F32)
    return std::bit_cast<std::uint32_t>(static_cast<float>(number));
  if (type == Type::UE8M0)
    return numeric::toUe8m0(numeric::kF64, std::bit_cast<std::uint64_t>(number), {.rounding = numeric::Rounding::Zero});
  if (type == Type::E2M1x2)
    return valueOf(Type::E2M1, number) * kBothNibbles;
  if (const std::optional<numeric::Format> format = floatFormatOf(type))
    return numeric::fromDouble(*format, number);
  return static_cast<std::uint64_t>(std::llround(number)) & ir::allOnes(type);
}

std::uint64_t loadElement(Type type, std::span<const std::uint8_t> bytes, std::uint64_t index) {
  const unsigned size = ir::bytesOf(type);
  std::uint64_t bits = 0;
  std::memcpy(&bits, &bytes[index * size], size);
  return bits;
}

void storeElement(Type type, std::span<std::uint8_t> bytes, std::uint64_t index, std::uint64_t bits) {
  const unsigned size = ir::bytesOf(type);
  std::memcpy(&bytes[index * size], &bits, size);
}

std::uint64_t parseCount(std::string_view text, std::uint64_t least, std::uint64_t most) {
  const Literal literal(text);
  const std::optional<std::uint64_t> count = literal.magnitude();
  if (count && (*count < least || (literal.negative && *count != 0)))
    literal.refuse(concat("is less than ", least));
  if (!count || *count > most)
    literal.refuse(concat("is more than ", most));
  return *count;
}

std::uint64_t parseByteCount(std::string_view text, std::uint64_t most) {
  constexpr std::string_view kUnits = "kmgt";
  llvm::StringRef number = trim(text);
  if (!number.consume_back_insensitive("ib"))
    number.consume_back_insensitive("b");
  const std::size_t unit = number.empty() ? std::string_view::npos : kUnits.find(number.lower().back());
  if (unit == std::string_view::npos)
    return parseCount(text, 0, most);
  const unsigned shift = 10 * (unit + 1);
  return parseCount(number.drop_back(), 0, most >> shift) << shift;
}

ir::Dim3 parseExtent(std::string_view text) {
  std::vector<std::string_view> parts = split(text, ',');
  const bool spelledWithX = !text.starts_with("0x") && text.find('x') != std::string_view::npos;
  if (parts.size() > 3 || spelledWithX)
    throw Error(Status::Invalid, concat(quote(text), " is not X, X,Y or X,Y,Z"));
  parts.resize(3, "1");
  const auto axis = [&](unsigned i) -> std::uint32_t { return parseCount(parts[i], 1, UINT32_MAX); };
  return {axis(0), axis(1), axis(2)};
}

std::size_t parseChoice(std::string_view word, std::span<const std::string_view> choices) {
  if (const auto found = std::ranges::find(choices, word); found != choices.end())
    return found - choices.begin();
  const std::vector<std::string> items(choices.begin(), choices.end());
  // A word that is part of one choice alone, as "race" is of "data-race", means that one.
  const auto holdsWord = [&](std::string_view choice) { return mentions(choice, word); };
  const bool isPart = std::ranges::count_if(choices, holdsWord) == 1 && !closestMatch(word, choices);
  throw Error(Status::Invalid, concat(quote(word), " is not ", listed(items, "or"),
                                      didYouMean(isPart ? *std::ranges::find_if(choices, holdsWord) : word, choices)));
}

} // namespace ptxi::launch

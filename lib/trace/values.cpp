#include "trace/values.h"

#include "numeric/soft_float.h"
#include "support/text.h"

#include <algorithm>
#include <charconv>
#include <cmath>

namespace ptxi::trace {
namespace {

using ir::Type;

/// The format of a value of the type, or of each of its halves.
std::optional<numeric::Format> elementFormatOf(Type type) {
  switch (type) {
  case Type::E2M1x2:
  case Type::E2M1x4: return numeric::kE2m1;
  case Type::F32x2: return numeric::kF32;
  case Type::E4M3:
  case Type::E4M3x4:
  case Type::E4M3x2: return numeric::kE4m3;
  case Type::E5M2:
  case Type::E5M2x4:
  case Type::E5M2x2: return numeric::kE5m2;
  case Type::F16:
  case Type::F16x2: return numeric::kF16;
  case Type::BF16:
  case Type::BF16x2: return numeric::kBf16;
  case Type::TF32:
  case Type::F32: return numeric::kF32;
  case Type::F64: return numeric::kF64;
  default: return std::nullopt;
  }
}

std::uint64_t elementAt(Bits value, unsigned shift, unsigned width) {
  return static_cast<std::uint64_t>(value >> shift & ((Bits{1} << width) - 1));
}

std::uint64_t distance(numeric::Format format, std::uint64_t a, std::uint64_t b) {
  const std::uint64_t larger = std::max(format.magnitude(a), format.magnitude(b));
  const std::uint64_t smaller = std::min(format.magnitude(a), format.magnitude(b));
  return format.isNegative(a) == format.isNegative(b) ? larger - smaller : larger + smaller;
}

bool isNear(const Tolerance& tolerance, numeric::Format format, std::uint64_t a, std::uint64_t b) {
  if (!format.isFinite(a) || !format.isFinite(b))
    return a == b || (format.isNan(a) && format.isNan(b));
  if (tolerance.ulps && distance(format, a, b) <= *tolerance.ulps)
    return true;
  const double x = numeric::toDouble(format, a);
  const double y = numeric::toDouble(format, b);
  return tolerance.relative && std::abs(x - y) <= *tolerance.relative * std::max(std::abs(x), std::abs(y));
}

/// The shortest text that tells the number from its neighbours in single precision, or in double for an f64.
std::string showFloat(numeric::Format format, std::uint64_t bits) {
  const double number = numeric::toDouble(format, bits);
  std::array<char, 32> text{};
  char* const end = text.data() + text.size();
  return {text.data(), format == numeric::kF64 ? std::to_chars(text.data(), end, number).ptr
                                               : std::to_chars(text.data(), end, static_cast<float>(number)).ptr};
}

std::string showNumber(Type type, Bits value) {
  const unsigned bits = ir::bitsOf(type);
  if (const auto format = elementFormatOf(type)) {
    std::string text;
    for (unsigned shift = 0; shift < bits; shift += format->width())
      text += concat(shift == 0 ? "" : ", ", showFloat(*format, elementAt(value, shift, format->width())));
    return text;
  }
  if (type == Type::U16x2 || type == Type::S16x2 || type == Type::B128)
    return {};
  const auto low = static_cast<std::uint64_t>(value);
  if (!ir::isSigned(type))
    return std::to_string(low);
  return std::to_string(static_cast<std::int64_t>(low << (64 - bits)) >> (64 - bits));
}

} // namespace

bool Tolerance::admits(Type type, Bits a, Bits b) const {
  const auto format = elementFormatOf(type);
  if (!format || exact())
    return false;
  const unsigned width = format->width();
  for (unsigned shift = 0; shift < ir::bitsOf(type); shift += width)
    if (!isNear(*this, *format, elementAt(a, shift, width), elementAt(b, shift, width)))
      return false;
  return true;
}

std::optional<std::uint64_t> ulpsBetween(Type type, Bits a, Bits b) {
  const auto format = elementFormatOf(type);
  if (!format || format->width() != ir::bitsOf(type))
    return std::nullopt;
  const std::uint64_t x = elementAt(a, 0, format->width());
  const std::uint64_t y = elementAt(b, 0, format->width());
  return format->isFinite(x) && format->isFinite(y) ? std::optional(distance(*format, x, y)) : std::nullopt;
}

std::string showBits(Bits value, unsigned digits) {
  return wideHex(static_cast<std::uint64_t>(value >> 64), static_cast<std::uint64_t>(value), digits);
}

std::string showValue(Type type, Bits value, unsigned digits, Bits undefined) {
  const std::string bits = type == Type::Pred ? (value != 0 ? "true" : "false") : showBits(value, digits);
  if (undefined != 0) {
    const bool all = type == Type::Pred || undefined == ~Bits{0} >> (8 * sizeof(Bits) - 4 * digits);
    return concat(bits, all ? " (undefined)" : concat(" (bits ", showBits(undefined, digits), " undefined)"));
  }
  const std::string number = type == Type::Pred ? "" : showNumber(type, value);
  return number.empty() ? bits : concat(bits, " (", number, ')');
}

} // namespace ptxi::trace

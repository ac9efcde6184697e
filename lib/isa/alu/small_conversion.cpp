// The vectorised handlers of cvt to and from small types.

#include "isa/alu/conversion.h"
#include "numeric/host_small_float.h"

namespace ptxi::isa {
namespace small_conversions {
namespace {

namespace host = numeric::host;
using ir::Type;
using numeric::Rounding;
using std::int32_t, std::uint32_t;

/// The bits between the elements of a pair.
unsigned pitchOf(Type pair) { return ir::bitsOf(pair) / 2; }

bool isSmallFloat(Type type) { return ir::isFloat(type) && type != Type::UE8M0x2 && formatOf(type).width() <= 16; }

struct Narrowing {
  using Flags = Conversion;
  explicit Narrowing(const Conversion& how) : to(formatOf(how.to)), mode(how.mode), pitch(pitchOf(how.to)) {}

  uint32_t ofOne(float x) const { return to.narrow(x, mode); }
  uint32_t ofTwo(float high, float low) const { return ofOne(high) << pitch | ofOne(low); }

  host::SmallFormat to;
  numeric::FloatMode mode;
  unsigned pitch;
};

struct Widening {
  using Flags = Conversion;
  explicit Widening(const Conversion& how) : from(formatOf(how.from)), pitch(pitchOf(how.from)) {}

  host::SmallFormat from;
  unsigned pitch;
};

/// Of an integer type of at most 32 bits.
struct Range {
  explicit Range(Type type)
      : mask(ir::allOnes(type)), sign(ir::isSigned(type) ? mask ^ mask >> 1 : 0), lowest(-static_cast<double>(sign)),
        highest(mask - sign) {}

  uint32_t mask;
  uint32_t sign;
  double lowest;
  double highest;
};

template <Type Conversion::*Side>
struct RangeOf : Range {
  using Flags = Conversion;
  explicit RangeOf(const Conversion& how) : Range(how.*Side) {}
};

uint32_t fromFloat(float x, Prepared<Narrowing> narrowing) { return narrowing->ofOne(x); }
uint32_t fromTwoFloats(float a, float b, Prepared<Narrowing> narrowing) { return narrowing->ofTwo(a, b); }

uint32_t fromSmall(uint32_t x, Prepared<Widening> widening, Prepared<Narrowing> narrowing) {
  return narrowing->ofOne(widening->from.widen(x));
}

uint32_t fromPair(uint32_t pair, Prepared<Widening> widening, Prepared<Narrowing> narrowing) {
  return narrowing->ofTwo(widening->from.widen(pair >> widening->pitch), widening->from.widen(pair));
}

/// With this, a whole number of less than 33 bits is in the low word of a double.
constexpr double kWholeNumbers = 0x1.8p52;

uint32_t fromInteger(uint32_t x, Prepared<RangeOf<&Conversion::from>> range, Prepared<Narrowing> narrowing) {
  const uint32_t aboveLowest = (x & range->mask) ^ range->sign;
  const double exact =
      host::fromBits<double>(host::toBits(kWholeNumbers) + aboveLowest) - (kWholeNumbers - range->lowest);
  const auto nearest = static_cast<float>(exact);
  return narrowing->ofOne(host::roundedToOdd(nearest, static_cast<float>(exact - nearest)));
}

template <Rounding Direction>
uint32_t floatToInteger(float x, Prepared<RangeOf<&Conversion::to>> range) {
  const double whole = host::roundToIntegral<float, Direction>(std::isnan(x) ? 0 : x);
  const double notBelow = whole > range->lowest ? whole : range->lowest;
  return host::toBits((notBelow < range->highest ? notBelow : range->highest) + kWholeNumbers);
}

template <Rounding Direction>
uint32_t smallToInteger(uint32_t x, Prepared<Widening> widening, Prepared<RangeOf<&Conversion::to>> range) {
  return floatToInteger<Direction>(widening->from.widen(x), range);
}

template <Rounding Direction>
uint32_t smallToWhole(uint32_t x, Prepared<Widening> widening, Prepared<Narrowing> narrowing) {
  return narrowing->ofOne(host::roundToIntegral<float, Direction>(widening->from.widen(x)));
}

template <auto Function>
Handler handlerOf() {
  return lanewise<Function>().handler;
}

template <Rounding Direction>
Handler toWholeNumber(const Conversion& how) {
  if (ir::isFloat(how.to))
    return handlerOf<smallToWhole<Direction>>();
  return how.from == Type::F32 ? handlerOf<floatToInteger<Direction>>() : handlerOf<smallToInteger<Direction>>();
}

Handler toWholeNumber(const Conversion& how) {
  switch (how.mode.rounding) {
  case Rounding::Nearest: return toWholeNumber<Rounding::Nearest>(how);
  case Rounding::Zero: return toWholeNumber<Rounding::Zero>(how);
  case Rounding::Down: return toWholeNumber<Rounding::Down>(how);
  default: return toWholeNumber<Rounding::Up>(how);
  }
}

Handler handlerFor(const Conversion& how) {
  const bool takesFloats = how.from == Type::F32 || isSmallFloat(how.from);
  if (how.mode.ftz || ir::bitsOf(how.to) > 32 || ir::bitsOf(how.from) > 32)
    return nullptr;
  if (!ir::isFloat(how.to) || (isSmallFloat(how.to) && how.mode.integral))
    return takesFloats ? toWholeNumber(how) : nullptr;
  if (!isSmallFloat(how.to) || how.mode.rounding != Rounding::Nearest)
    return nullptr;
  if (!ir::isFloat(how.from))
    return handlerOf<fromInteger>();
  const bool givesPair = how.to != Type::F16 && how.to != Type::BF16;
  if (how.from == Type::F32)
    return givesPair ? handlerOf<fromTwoFloats>() : handlerOf<fromFloat>();
  if (!takesFloats)
    return nullptr;
  return givesPair ? handlerOf<fromPair>() : handlerOf<fromSmall>();
}

} // namespace
} // namespace small_conversions

Semantics withSmallTypesVectorised(Semantics general) {
  if (const Handler handler = small_conversions::handlerFor(machine::unpackFlags<Conversion>(general.flags)))
    general.reference = std::exchange(general.handler, handler);
  return general;
}

} // namespace ptxi::isa

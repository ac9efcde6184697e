#include "native/substitutes.h"

#include "native/floats.h"

namespace ptxi::native {
namespace {

using numeric::Rounding;

/// All bits are set where it holds.
Row isGreater(const Row& a, const Row& b) { return apply(Opcode::CompareSigned, {a, b}, numeric::kGreater); }

/// AVX2 tells only whether signed integers are equal or greater.
Row compared(const Row& a, const Row& b, bool isSigned, unsigned relations) {
  if (std::popcount(relations) > 1)
    return ~compared(a, b, isSigned, relations ^ (numeric::kLess | numeric::kEqual | numeric::kGreater));
  if (relations == numeric::kEqual)
    return apply(Opcode::CompareSigned, {a, b}, relations);
  const auto ordered = [&](const Row& x) { return isSigned ? x : x ^ signBitOf(x); };
  return relations == numeric::kLess ? isGreater(ordered(b), ordered(a)) : isGreater(ordered(a), ordered(b));
}

/// The first input picks the half of the truth table.
Row lookedUp(std::span<const Row> inputs, unsigned table) {
  const Row& x = inputs.front();
  const unsigned half = 1U << (inputs.size() - 1);
  const unsigned always = (1U << half) - 1;
  const unsigned ifClear = table & always;
  const unsigned ifSet = table >> half;
  const auto rest = [&](unsigned part) {
    return part == 0 || part == always ? x.of(part == 0 ? 0 : ~0U) : lookedUp(inputs.subspan(1), part);
  };
  if (ifSet == ifClear)
    return rest(ifSet);
  if (ifClear == 0)
    return ifSet == always ? x : x & rest(ifSet);
  if (ifSet == 0)
    return apply(Opcode::AndNot, {x, rest(ifClear)});
  if (ifSet == always)
    return x | rest(ifClear);
  return rest(ifClear) ^ ((ifSet ^ ifClear) == always ? x : x & rest(ifSet ^ ifClear));
}

std::optional<Row> onDoubleWords(Opcode opcode, const Row& a, const Row& b) {
  const auto product = [](const Row& x, const Row& y) { return apply(Opcode::MultiplyLowWords, {x, y}); };
  const auto signs = [&] { return isGreater(a.of(0), a); };
  switch (opcode) {
  case Opcode::Multiply: return product(a, b) + ((product(a >> 32, b) + product(a, b >> 32)) << 32);
  case Opcode::Absolute: return (a ^ signs()) - signs();
  case Opcode::ShiftRightSigned: return (a ^ signs()) >> b ^ signs();
  case Opcode::Minimum:
  case Opcode::MinimumSigned: return select(compared(a, b, opcode == Opcode::MinimumSigned, numeric::kLess), a, b);
  case Opcode::Maximum:
  case Opcode::MaximumSigned: return select(compared(a, b, opcode == Opcode::MaximumSigned, numeric::kLess), b, a);
  default: return std::nullopt;
  }
}

/// Of two zeros the host takes the second, so it is asked both ways.
Row extremeNumber(Opcode pick, Opcode joinZeros, const Row& a, const Row& b) {
  const Row first = select(isNan(a), b, a);
  const Row second = select(isNan(b), first, b);
  return apply(joinZeros, {apply(pick, {first, second}), apply(pick, {second, first})});
}

Row floatFromUnsigned(const Row& x) {
  const auto exactly = [](const Row& half) { return apply(Opcode::FloatFromSigned, {half}); };
  return apply(Opcode::FloatAddProduct, {exactly(x & 0xffff), exactly(x >> 16), floatOf(x, 0x1p16)});
}

/// For a number that is not negative. One of 2^31 or more needs no rounding.
Row unsignedFromFloat(const Row& x, Rounding rounding) {
  const Row small = rounded(Opcode::SignedFromFloat, {x}, rounding);
  const Row less = apply(Opcode::FloatSubtract, {x, floatOf(x, 0x1p31)});
  const Row excess = rounded(Opcode::SignedFromFloat, {less}, Rounding::Zero);
  // What does not fit has become 0x80000000.
  return select(small, select(excess, x.of(~0U), small | excess), small);
}

bool rounds(Opcode opcode) {
  return (opcode >= Opcode::FloatAdd && opcode <= Opcode::FloatSquareRoot) || opcode == Opcode::FloatAddProduct ||
         opcode == Opcode::FloatFromInteger || opcode == Opcode::FloatFromSigned || opcode == Opcode::FloatFromDouble;
}

} // namespace

std::optional<Row> substituteFor(Opcode opcode, std::span<const Row> arguments, std::uint64_t immediate) {
  const Row& a = arguments.front();
  const Row& b = arguments[arguments.size() > 1 ? 1 : 0];
  const auto rounding = static_cast<Rounding>(immediate);
  const bool convertsIntegers = opcode >= Opcode::FloatFromInteger && opcode <= Opcode::SignedFromFloat;
  if ((rounds(opcode) && rounding != Rounding::Nearest) || (convertsIntegers && a.wide)) {
    a.graph->decline();
    return a;
  }
  switch (opcode) {
  case Opcode::CompareSigned:
    if (immediate == numeric::kEqual || immediate == numeric::kGreater)
      return std::nullopt;
    return compared(a, b, true, immediate);
  case Opcode::Compare: return compared(a, b, false, immediate);
  case Opcode::MaskAnd: return a & b;
  case Opcode::MaskOr: return a | b;
  case Opcode::MaskXor: return a ^ b;
  case Opcode::MaskNot: return ~a;
  case Opcode::LookUp3: return lookedUp(arguments, immediate & 0xff);
  case Opcode::FloatUnlessNan: return select(isNan(b), a, b);
  case Opcode::FloatMinimum: return extremeNumber(Opcode::FloatIfLess, Opcode::Or, a, b);
  case Opcode::FloatMaximum: return extremeNumber(Opcode::FloatIfGreater, Opcode::And, a, b);
  case Opcode::FloatFromInteger: return floatFromUnsigned(a);
  case Opcode::IntegerFromFloat: return unsignedFromFloat(a, rounding);
  case Opcode::SignedFromFloat:
    if (rounding == Rounding::Zero)
      return std::nullopt;
    return rounded(opcode, {rounded(Opcode::FloatRound, {a}, rounding)}, Rounding::Zero);
  default: return a.wide ? onDoubleWords(opcode, a, b) : std::nullopt;
  }
}

} // namespace ptxi::native

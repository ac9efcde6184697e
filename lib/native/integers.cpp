#include "native/floats.h"
#include "native/operands.h"

namespace ptxi::native {
namespace {

Row product(const Row& a, const Row& b) {
  const auto factor = b.constantValue();
  return factor && std::has_single_bit(*factor) ? a << std::countr_zero(*factor) : a * b;
}

Row wideProduct(const Operands& in) {
  if (ir::bitsOf(in.type()) == 16)
    return in.integer(0) * in.integer(1);
  return apply(ir::isSigned(in.type()) ? Opcode::MultiplyLowWordsSigned : Opcode::MultiplyLowWords,
               {widened(in[0]), widened(in[1])});
}

/// Good to 40 bits.
Row reciprocal(const Row& x) {
  if (const auto bits = x.constantValue())
    return floatOf(x, 1 / std::bit_cast<double>(*bits));
  if (!x.graph->hasAvx512())
    return apply(Opcode::FloatDivide, {floatOf(x, 1), x});
  const Row rough = apply(Opcode::FloatReciprocal14, {x});
  const Row error = apply(Opcode::FloatAddProduct, {floatOf(x, 1), x ^ signBitOf(x), rough});
  return apply(Opcode::FloatAddProduct, {rough, rough, apply(Opcode::FloatAddProduct, {error, error, error})});
}

/// Half a unit further from zero, the dividend gives a quotient that is at least one part in 2^33 from any whole
/// number, so the reciprocal will do. The result is any number for a divisor of 0.
Row quotient(const Operands& in) {
  const bool isSigned = ir::isSigned(in.type());
  const Row a = doubleFromWord(in[0], isSigned);
  const Row half = isSigned ? floatOf(a, 0.5) | (a & signBitOf(a)) : floatOf(a, 0.5);
  const Row inverse = reciprocal(doubleFromWord(in[1], isSigned));
  return wordFromDouble(apply(Opcode::FloatMultiply, {apply(Opcode::FloatAdd, {a, half}), inverse}),
                        numeric::Rounding::Zero);
}

/// Division by zero gives all ones, and so does its remainder.
Row unlessByZero(const Row& divisor, const Row& result) {
  return select(apply(Opcode::Compare, {divisor, divisor.of(0)}, numeric::kEqual), result.of(~0U), result);
}

Row dotProduct(const Operands& in) {
  const auto oddBytes = [&](const Row& row, std::size_t source) {
    return apply(ir::isSigned(in.type(source)) ? Opcode::ShiftHalvesRightSigned : Opcode::ShiftHalvesRight, {row}, 8);
  };
  const auto sumOfOdd = [&](const Row& a, const Row& b) {
    return apply(Opcode::MultiplyAddHalves, {oddBytes(a, 0), oddBytes(b, 1)});
  };
  return sumOfOdd(in[0], in[1]) + sumOfOdd(in[0] << 8, in[1] << 8) + in[2];
}

Results onlyOnWords(const Operands& in) {
  switch (in.primitive()) {
  case Primitive::MultiplyHigh: return {highWords(wideProduct(in))};
  case Primitive::Divide: return {unlessByZero(in[1], quotient(in))};
  case Primitive::Remainder: return {unlessByZero(in[1], in[0] - product(quotient(in), in[1]))};
  case Primitive::DotProduct: return {dotProduct(in)};
  default: return {};
  }
}

} // namespace

Results translateIntegers(const Operands& in) {
  const bool isSigned = ir::isSigned(in.type());
  switch (in.primitive()) {
  case Primitive::Add: return {in[0] + in[1]};
  case Primitive::Subtract: return {in[0] - in[1]};
  case Primitive::Negate: return {in[0].of(0) - in[0]};
  case Primitive::Absolute: return {apply(Opcode::Absolute, {in.integer(0)})};
  case Primitive::Multiply: return {product(in[0], in[1])};
  case Primitive::MultiplyAdd: return {product(in[0], in[1]) + in[2]};
  case Primitive::MultiplyWide: return {wideProduct(in)};
  case Primitive::MultiplyAddWide: return {wideProduct(in) + in[2]};
  case Primitive::Minimum:
    return {apply(isSigned ? Opcode::MinimumSigned : Opcode::Minimum, {in.integer(0), in.integer(1)})};
  case Primitive::Maximum:
    return {apply(isSigned ? Opcode::MaximumSigned : Opcode::Maximum, {in.integer(0), in.integer(1)})};
  default: return ir::bitsOf(in.type()) == 32 ? onlyOnWords(in) : Results{};
  }
}

} // namespace ptxi::native

#include "isa/alu/float_mode.h"
#include "native/floats.h"
#include "native/operands.h"

namespace ptxi::native {
namespace {

using ir::Type;

/// An integer of `type`, extended to a word or a double word.
Row integerAs(bool wide, const Row& row, Type type) {
  const Row whole = extended(row, ir::bitsOf(type), ir::isSigned(type));
  if (whole.wide == wide)
    return whole;
  return wide ? widened(whole, ir::isSigned(type) ? Opcode::ExtendSigned : Opcode::Extend) : lowWords(whole);
}

Results fromInteger(const Row& x, Type to, Type from, const numeric::FloatMode& mode) {
  const bool wide = ir::bitsOf(to) == 64;
  if (mode.sat)
    return {};
  if (!ir::isFloat(to))
    return {extended(integerAs(wide, x, from), ir::bitsOf(to), ir::isSigned(to))};
  if (to != Type::F64 && (to != Type::F32 || x.wide))
    return {};
  if (to == Type::F64 && !x.wide)
    return {doubleFromWord(integerAs(false, x, from), ir::isSigned(from))};
  return {rounded(ir::isSigned(from) ? Opcode::FloatFromSigned : Opcode::FloatFromInteger, {integerAs(wide, x, from)},
                  mode.rounding)};
}

/// The host's conversions give one value for all that is out of range, where the GPU's saturate.
Results toInteger(const Row& x, Type to, numeric::Rounding rounding) {
  using Limits = std::numeric_limits<std::int32_t>;
  if (to == Type::U32 && !x.wide)
    return {rounded(Opcode::IntegerFromFloat, {apply(Opcode::FloatIfGreater, {x, x.of(0)})}, rounding)};
  if (to != Type::S32)
    return {};
  if (x.wide) {
    const Row notBelow = apply(Opcode::FloatIfGreater, {x, floatOf(x, Limits::min())});
    const Row within = apply(Opcode::FloatIfLess, {notBelow, floatOf(x, Limits::max())});
    return {wordFromDouble(within, rounding)};
  }
  const Row tooLarge = apply(Opcode::FloatCompare, {x, floatOf(x, 0x1p31)}, numeric::kGreater | numeric::kEqual);
  const Row number = select(tooLarge, x.of(Limits::max()), rounded(Opcode::SignedFromFloat, {x}, rounding));
  return {select(isNan(x), x.of(0), number)};
}

Results betweenFloats(const Operands& in, Type to, Type from, const numeric::FloatMode& mode) {
  const Row& x = in.numbers[0];
  if (from == Type::F32 && to == Type::F32 && (mode.integral || mode.sat)) {
    const Row operand = mode.ftz ? flushed(x) : x;
    const Row whole = mode.integral ? withHostNans(rounded(Opcode::FloatRound, {operand}, mode.rounding)) : operand;
    return {mode.sat ? saturated(whole) : whole};
  }
  if (mode.ftz || mode.sat || mode.relu || mode.satfinite)
    return {};
  if (from == Type::F64 && to == Type::F64 && mode.integral)
    return {rounded(Opcode::FloatRound, {x}, mode.rounding)};
  if (from == Type::F64 && to == Type::F32)
    return {narrowed(x, Opcode::FloatFromDouble, static_cast<std::uint64_t>(mode.rounding))};
  if (from == Type::F32 && to == Type::F64)
    return {widened(in[0], Opcode::DoubleFromFloat)};
  const auto isHalf = [](Type type) { return type == Type::F16 || type == Type::BF16; };
  if (mode.rounding == numeric::Rounding::Nearest && isHalf(from) && to == Type::F32)
    return {floatFromHalf(in[0], isa::formatOf(from), 0)};
  if (mode.rounding == numeric::Rounding::Nearest && from == Type::F32 && isHalf(to))
    return {halfFromFloat(x, isa::formatOf(to))};
  return {};
}

} // namespace

Results translateConversion(const Operands& in) {
  const Type to = in.type(0);
  const Type from = in.type(1);
  if (in.primitive() == Primitive::ConvertPair)
    return {halfFromFloat(in.numbers[0], isa::formatOf(to)) << 16 | halfFromFloat(in.numbers[1], isa::formatOf(to))};
  const numeric::FloatMode mode = isa::floatModeOf(in.op.instruction());
  if (!ir::isFloat(from))
    return fromInteger(in[0], to, from, mode);
  if (ir::isFloat(to))
    return betweenFloats(in, to, from, mode);
  if (from != Type::F32 && from != Type::F64)
    return {};
  return toInteger(mode.ftz ? flushed(in.numbers[0]) : in.numbers[0], to, mode.rounding);
}

} // namespace ptxi::native

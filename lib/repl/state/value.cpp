#include "repl/state/value.h"

#include "launch/data/values.h"
#include "machine/warp/definedness.h"
#include "support/diagnostic.h"
#include "support/text.h"

namespace ptxi::repl {

Value Value::ofType(ir::Type type, unsigned threadCount) {
  return {.type = type, .view = type, .threads = std::vector<Held>(std::size_t{warpsFor(threadCount)} * kWarpSize)};
}

std::optional<paste::Scalar> Value::scalarAt(unsigned thread) const {
  if (!at(thread).isDefined() || type == ir::Type::B128)
    return std::nullopt;
  const ir::Type shown = ir::kindOf(type) == ir::TypeKind::Bits ? view : type;
  const bool isC = shown == ir::Type::Pred || shown == ir::Type::F32 || shown == ir::Type::F64 ||
                   (ir::isSigned(shown) && partTypeOf(shown) == shown);
  return paste::Scalar{isC ? shown : ir::typeWith(ir::TypeKind::Unsigned, ir::bitsOf(type)), at(thread).bits};
}

LaneMask Value::trueLanes(unsigned warp) const {
  LaneMask lanes = 0;
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    lanes |= at(warp * kWarpSize + lane).bits != 0 ? laneBit(lane) : 0;
  return lanes;
}

ir::Type bitsTypeOf(ir::Type type) {
  return type == ir::Type::Pred ? type : ir::typeWith(ir::TypeKind::Bits, ir::bitsOf(type));
}

ir::Type partTypeOf(ir::Type type) {
  const std::string_view name = ir::nameOf(type);
  return ir::typeNamed(name.substr(0, name.find('x'))).value_or(type);
}

std::uint64_t encode(paste::Scalar number, ir::Type type) {
  if (type == ir::Type::Pred)
    return number.isTrue() ? 1 : 0;
  if (const ir::Type part = partTypeOf(type); part != type)
    return encode(number, part) * (ir::allOnes(type) / ir::allOnes(part));
  if (ir::isFloat(type))
    return number.type == type ? number.bits
                               : launch::valueOf(type == ir::Type::TF32 ? ir::Type::F32 : type, number.asDouble());
  const std::int64_t whole = ir::isFloat(number.type) ? number.to(ir::Type::S64).asSigned() : number.asSigned();
  const bool isNegative = whole < 0 && number.type != ir::Type::U64;
  if (isNegative ? static_cast<std::uint64_t>(~whole) > ir::allOnes(type) / 2
                 : static_cast<std::uint64_t>(whole) > ir::allOnes(type))
    throw Error(Status::Invalid,
                concat(launch::formatValue(number.type, number.bits), " does not fit in ", ir::bitsOf(type), " bits"));
  return whole & ir::allOnes(type);
}

Held readRegister(const machine::Rows& rows, const machine::Slot& slot, ir::Type type, unsigned lane) {
  Held held = {rows.read(slot, lane) & ir::allOnes(type), 0,
               machine::undefinedIn(*rows.frame, slot, lane, nullptr).bits & ir::allOnes(type)};
  if (type == ir::Type::B128) {
    held.high = rows.read(highHalf(slot), lane);
    held.undefined |= machine::undefinedIn(*rows.frame, highHalf(slot), lane, nullptr).bits;
  }
  return held;
}

void writeRegister(const machine::Warp& warp, const machine::Rows& rows, const machine::Slot& slot, ir::Type type,
                   unsigned lane, const Held& held) {
  const auto write = [&](const machine::Slot& half, std::uint64_t bits) {
    rows.write(half, lane, bits);
    if (warp.tracksDefinedness)
      machine::setUndefined(*rows.frame, half, lane, {held.undefined & ir::allOnes(type), {}});
  };
  write(slot, held.bits);
  if (type == ir::Type::B128)
    write(highHalf(slot), held.high);
}

} // namespace ptxi::repl

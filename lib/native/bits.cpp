#include "machine/memory/address.h"
#include "native/operands.h"

namespace ptxi::native {
namespace {

bool writesPredicate(const Operands& in) { return in.op.dst[0].kind == machine::RowKind::Predicate; }
bool writesDoubleWord(const Operands& in) { return in.op.dst[0].kind == machine::RowKind::DoubleWord; }

Row logic(const Operands& in, Opcode onBits, Opcode onMasks) {
  return apply(writesPredicate(in) ? onMasks : onBits, {in[0], in[1]});
}

/// The truth tables of the three arguments of Opcode::LookUp3, from which to make others.
constexpr std::uint8_t kFirst = 0xf0;
constexpr std::uint8_t kSecond = 0xcc;
constexpr std::uint8_t kThird = 0xaa;

Row selectBits(const Row& which, const Row& ifSet, const Row& ifClear) {
  return apply(Opcode::LookUp3, {ifClear, ifSet, which}, (kThird & kSecond) | (~kThird & kFirst));
}

/// 0xff for each byte whose top bit is clear, else 0.
Row nonNegativeBytes(const Row& row) { return apply(Opcode::ShuffleBytes, {row.of(~0U), row}); }

Row permuteBytes(const Row& a, const Row& b, const Row& selector) {
  static constexpr Words kWordStarts = [] {
    Words starts{};
    for (unsigned i = 0; i < starts.size(); ++i)
      starts[i] = i % 4 * 0x04040404;
    return starts;
  }();
  const Row pairs = (selector & 0xff) | (selector & 0xff00) << 8;
  const Row picks = pairs | pairs << 4; // One in the low bits of each byte.
  const Row places = (picks & 0x03030303) | table(*a.graph, kWordStarts);
  const std::uint64_t possible = selector.constantValue().value_or(0xffff);
  Row bytes = apply(Opcode::ShuffleBytes, {a, places});
  if ((possible & 0x4444) != 0)
    bytes = selectBits(nonNegativeBytes(picks << 5), bytes, apply(Opcode::ShuffleBytes, {b, places}));
  if ((possible & 0x8888) == 0)
    return bytes;
  return apply(Opcode::LookUp3, {bytes, nonNegativeBytes(bytes), nonNegativeBytes(picks << 4)},
               (kThird & kFirst) | (~kThird & ~kSecond & 0xff));
}

Row shift(const Operands& in, Opcode opcode, const Row& value) {
  return apply(opcode, {value, value.wide ? widened(in[1]) : in[1]});
}

Row funnelShift(const Operands& in, bool left) {
  const Row width = in[2].of(32);
  const Row count = in.op.instruction().has("clamp") ? apply(Opcode::Minimum, {in[2], width}) : in[2] & 31;
  return left ? in[1] << count | in[0] >> (width - count) : in[0] >> count | in[1] << (width - count);
}

Results extractField(const Operands& in) {
  const auto start = in[1].constantValue();
  const auto length = in[2].constantValue();
  if (!start || !length || *length == 0 || *start + *length > in[0].bits())
    return {};
  return {extended(in[0] >> *start, *length, ir::isSigned(in.type()))};
}

Row extend(const Operands& in) {
  const auto how = machine::unpackFlags<isa::Extension>(in.op.flags);
  const Row row = in[0];
  if (!row.wide && writesDoubleWord(in))
    return widened(extended(row, how.bits, how.isSigned),
                   how.isSigned && how.bits <= 32 ? Opcode::ExtendSigned : Opcode::Extend);
  return extended(row.wide && !writesDoubleWord(in) ? lowWords(row) : row, how.bits, how.isSigned);
}

Row frameAddress(const Operands& in) {
  const bool wide = writesDoubleWord(in);
  const Row base = Row::repeating(in.graph, wide, in.graph.add({Opcode::FrameBase, wide}));
  return base + base.of(in.op.flags);
}

} // namespace

Results translateBits(const Operands& in) {
  constexpr machine::Address kWithinWindow = machine::kWindowSize - 1;
  switch (in.primitive()) {
  case Primitive::Copy: return {in.numbers[0]};
  case Primitive::And: return {logic(in, Opcode::And, Opcode::MaskAnd)};
  case Primitive::Or: return {logic(in, Opcode::Or, Opcode::MaskOr)};
  case Primitive::Xor: return {logic(in, Opcode::Xor, Opcode::MaskXor)};
  case Primitive::Not: return {writesPredicate(in) ? apply(Opcode::MaskNot, {in[0]}) : ~in[0]};
  case Primitive::LookUp3:
    return {apply(Opcode::LookUp3, {in[0], in[1], in[2]}, in.op.instruction().operands[4].value & 0xff)};
  case Primitive::Select: return {select(maskFor(in[0].wide, in[2]), in[0], in[1])};
  case Primitive::Pack: return {writesDoubleWord(in) ? fromWords(in[0], in[1]) : (in[0] & 0xffff) | in[1] << 16};
  case Primitive::Unpack:
    return in[0].wide ? Results{lowWords(in[0]), highWords(in[0])} : Results{in[0] & 0xffff, in[0] >> 16};
  case Primitive::Permute: return {permuteBytes(in[0], in[1], in[2])};
  case Primitive::ShiftLeft: return {shift(in, Opcode::ShiftLeft, in[0])};
  case Primitive::ShiftRight:
    return {shift(in, ir::isSigned(in.type()) ? Opcode::ShiftRightSigned : Opcode::ShiftRight, in.integer(0))};
  case Primitive::FunnelShiftLeft: return {funnelShift(in, true)};
  case Primitive::FunnelShiftRight: return {funnelShift(in, false)};
  case Primitive::ExtractField: return extractField(in);
  case Primitive::ToGeneric: return {(in[0] & kWithinWindow) + in[0].of(in.op.flags)};
  case Primitive::FromGeneric: return {in[0] & kWithinWindow};
  case Primitive::Extend: return {extend(in)};
  case Primitive::FrameAddress: return {frameAddress(in)};
  default: return {};
  }
}

} // namespace ptxi::native

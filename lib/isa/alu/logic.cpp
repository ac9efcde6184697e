// Logic, shifts and byte permutations.

#include "isa/alu/integer_math.h"
#include "isa/table/families.h"
#include "isa/table/lanewise.h"

namespace ptxi::isa {
namespace integer {
namespace {

template <class T>
constexpr T bitNot(T a) {
  return ~a;
}

template <class T>
constexpr T isZero(T a) {
  return a == 0 ? 1 : 0;
}

struct TruthTable {
  std::uint8_t rows; ///< Bit 4a + 2b + c is the result for those three bits.
  bool conjunction;  ///< How the predicate result takes in the predicate source.
};

constexpr U32 lookUp3(U32 a, U32 b, U32 c, Flags<TruthTable> table) {
  const auto pick = [](U32 which, U32 ifSet, U32 ifClear) { return (which & ifSet) | (~which & ifClear); };
  const auto row = [&](unsigned index) { return 0 - (U32{table->rows} >> index & 1); };
  const auto byC = [&](unsigned index) { return pick(c, row(index + 1), row(index)); };
  return pick(a, pick(b, byC(6), byC(4)), pick(b, byC(2), byC(0)));
}

constexpr std::pair<U32, bool> lookUp3AndTest(U32 a, U32 b, U32 c, U32 /*table*/, bool other, Flags<TruthTable> table) {
  const U32 result = lookUp3(a, b, c, table);
  return {result, table->conjunction ? result != 0 && other : result != 0 || other};
}

template <bool Left, bool Clamps>
constexpr U32 funnelShift(U32 low, U32 high, U32 count) {
  count = Clamps ? std::min<U32>(count, 32) : count % 32;
  return Left ? shiftLeft(high, count) | shiftRight(low, 32 - count)
              : shiftRight(low, count) | shiftLeft(high, 32 - count);
}

/// Each nibble of `picks` names a byte of b:a, or with its top bit that byte's sign.
constexpr U32 permute(U32 a, U32 b, U32 picks) {
  const auto byte = [&](unsigned place) {
    const U32 pick = picks >> 4 * place;
    const U32 value = ((pick & 4) != 0 ? b : a) >> 8 * (pick & 3);
    return (((pick & 8) != 0 ? 0 - (value >> 7 & 1) : value) & 0xff) << 8 * place;
  };
  return byte(0) | byte(1) | byte(2) | byte(3);
}

/// The picks for each value of the selector's low two bits.
using PermuteMode = std::array<U16, 4>;

constexpr U32 permuteByMode(U32 a, U32 b, U32 selector, Flags<PermuteMode> mode) {
  return permute(a, b, (*mode)[selector % 4]);
}

template <auto OnWords, auto OnDoubleWords>
Semantics selectLogic(const Instruction& in) {
  if (in.type() == ir::Type::Pred)
    return maskwise<OnWords>();
  return in.type() == ir::Type::B64 ? lanewise<OnDoubleWords>({Flow::Bitwise}) : lanewise<OnWords>({Flow::Bitwise});
}

Semantics selectIsZero(const Instruction& in) {
  if (in.type() == ir::Type::B16)
    return scalar<isZero<U16>>();
  return withWidth(in.type(), []<class T>(T) { return scalar<isZero<T>>(); });
}

Semantics selectLookUp3(const Instruction& in) {
  const TruthTable table = {static_cast<std::uint8_t>(in.operands[4].value), in.has("and")};
  const bool tests = in.has("and") || in.has("or");
  return tests ? scalar<lookUp3AndTest>({}, table) : lanewise<lookUp3>({Flow::Bitwise}, table);
}

template <class T, auto Shift>
Semantics shifting(const Instruction& in) {
  if constexpr (kBits<T> >= 32)
    if (shiftsByConstant(in))
      return lanewise<shiftByConstant<T, Shift>>({Flow::Bitwise}, static_cast<U32>(in.operands[2].value));
  return lanewise<Shift>({Flow::Bitwise, source(1)});
}

Semantics selectShiftLeft(const Instruction& in) {
  return withWidth(in.type(), [&]<class T>(T) { return shifting<T, shiftLeft<T>>(in); });
}

Semantics selectShiftRight(const Instruction& in) {
  return withType(in.type(), [&]<class T>(T) { return shifting<T, shiftRight<T>>(in); });
}

template <bool Left>
Semantics selectFunnelShift(const Instruction& in) {
  const Traits traits = {Flow::Bitwise, source(2)};
  return in.has("clamp") ? lanewise<funnelShift<Left, true>>(traits) : lanewise<funnelShift<Left, false>>(traits);
}

Semantics selectPermute(const Instruction& in) {
  constexpr std::array<PermuteMode, 6> kModes = {{
      {0x3210, 0x4321, 0x5432, 0x6543}, // forward extract
      {0x5670, 0x6701, 0x7012, 0x0123}, // backward extract
      {0x0000, 0x1111, 0x2222, 0x3333}, // replicate a byte
      {0x3210, 0x3211, 0x3222, 0x3333}, // clamp at the left edge
      {0x0000, 0x1110, 0x2210, 0x3210}, // clamp at the right edge
      {0x1010, 0x3232, 0x1010, 0x3232}, // replicate a half
  }};
  const Traits traits = {Flow::Bitwise, source(2)};
  const unsigned mode = in.choice({"f4e", "b4e", "rc8", "ecl", "ecr", "rc16"});
  return mode < kModes.size() ? scalar<permuteByMode>(traits, kModes[mode])
                              : as(Primitive::Permute, lanewise<permute>(traits));
}

constexpr Effects kShiftsLeft = {ValueFlow::ShiftedLeft};

// clang-format off
constexpr Form kLogicRows[] = {
    {"and .b16|b32|b64",  "d, a, b",   kAlways, kComputes,   as<Primitive::And, selectLogic<bitAnd<U32>, bitAnd<U64>>>},
    {"and .pred",         "d, !a, !b", kAlways, kComputes,   as<Primitive::And, selectLogic<bitAnd<U32>, bitAnd<U64>>>},
    {"or .b16|b32|b64",   "d, a, b",   kAlways, kComputes,   as<Primitive::Or, selectLogic<bitOr<U32>, bitOr<U64>>>},
    {"or .pred",          "d, !a, !b", kAlways, kComputes,   as<Primitive::Or, selectLogic<bitOr<U32>, bitOr<U64>>>},
    {"xor .b16|b32|b64",  "d, a, b",   kAlways, kComputes,   as<Primitive::Xor, selectLogic<bitXor<U32>, bitXor<U64>>>},
    {"xor .pred",         "d, !a, !b", kAlways, kComputes,   as<Primitive::Xor, selectLogic<bitXor<U32>, bitXor<U64>>>},
    {"not .b16|b32|b64",  "d, a",      kAlways, kComputes,   as<Primitive::Not, selectLogic<bitNot<U32>, bitNot<U64>>>},
    {"not .pred",         "d, !a",     kAlways, kComputes,   as<Primitive::Not, selectLogic<bitNot<U32>, bitNot<U64>>>},
    {"cnot .b16|b32|b64", "d, a",      kAlways, kComputes,   selectIsZero},

    {"lop3 .b32",                                "d_, a, b, c, table#",            since(43, 50), kComputes,   as<Primitive::LookUp3, selectLookUp3>},
    {"lop3 .and|or .b32",                        "d_|p, a, b, c, table#, !e:pred", since(82, 70), kComputes,   selectLookUp3},
    {"shl .b16|b32|b64",                         "d, a, b:u32",                    kAlways,       kShiftsLeft, as<Primitive::ShiftLeft, selectShiftLeft>},
    {"shr .b16|b32|b64|u16|u32|u64|s16|s32|s64", "d, a, b:u32",                    kAlways,       kComputes,   as<Primitive::ShiftRight, selectShiftRight>},
    {"shf.l .clamp|wrap .b32",                   "d, a, b, c:u32",                 since(31, 32), kComputes,   as<Primitive::FunnelShiftLeft, selectFunnelShift<true>>},
    {"shf.r .clamp|wrap .b32",                   "d, a, b, c:u32",                 since(31, 32), kComputes,   as<Primitive::FunnelShiftRight, selectFunnelShift<false>>},
    {"prmt .b32 ?f4e|b4e|rc8|ecl|ecr|rc16",      "d, a, b, c",                     since(20, 20), kPermutes,   selectPermute},
};
// clang-format on

} // namespace
} // namespace integer

std::span<const Form> logicForms() { return integer::kLogicRows; }

} // namespace ptxi::isa

// Integer arithmetic and dot products.

#include "isa/alu/integer_math.h"
#include "isa/table/families.h"
#include "isa/table/lanewise.h"

namespace ptxi::isa {
namespace integer {
namespace {

constexpr Traits kUpward = {Flow::Upward};

template <class T>
constexpr T subtract(T a, T b) {
  return a - b;
}

template <class T>
constexpr T negate(T a) {
  return 0 - a;
}

template <class T>
constexpr Unsigned<T> absolute(T a) {
  return a < 0 ? negate<Unsigned<T>>(a) : a;
}

constexpr S32 addSaturating(S32 a, S32 b) { return saturate32(S64{a} + b); }
constexpr S32 subtractSaturating(S32 a, S32 b) { return saturate32(S64{a} - b); }

template <class T>
constexpr T multiplyLow(T a, T b) {
  return a * b;
}

template <class T>
constexpr T multiplyAddLow(T a, T b, T c) {
  return a * b + c;
}

template <class T>
constexpr Unsigned<T> multiplyAddHigh(T a, T b, Unsigned<T> c) {
  return multiplyHigh(a, b) + c;
}

constexpr S32 multiplyAddHighSaturating(S32 a, S32 b, S32 c) {
  return addSaturating(static_cast<S32>(multiplyHigh(a, b)), c);
}

template <class T>
constexpr Unsigned<Wide<T>> multiplyAddWide(T a, T b, Unsigned<Wide<T>> c) {
  return multiplyWide(a, b) + c;
}

struct Mode24 {
  bool isSigned;
  bool high;
  bool saturates;
};

/// The product has 48 bits, so that its high word overlaps the low one.
constexpr S32 multiply24(U32 a, U32 b, Flags<Mode24> mode) {
  const S64 product = extend(a, 24, mode->isSigned) * extend(b, 24, mode->isSigned);
  return static_cast<S32>(mode->high ? product >> 16 : product);
}

constexpr S32 multiplyAdd24(U32 a, U32 b, S32 c, Flags<Mode24> mode) {
  const S64 sum = S64{multiply24(a, b, mode)} + c;
  return mode->saturates ? saturate32(sum) : static_cast<S32>(sum);
}

template <class T>
constexpr Unsigned<T> addAbsoluteDifference(T a, T b, Unsigned<T> c) {
  return c + subtract<Unsigned<T>>(std::max(a, b), std::min(a, b));
}

/// Any number for a divisor of 0. The most negative number over -1 wraps.
template <class T>
constexpr Unsigned<T> quotient(T a, T b) {
  const bool negates = std::is_signed_v<T> && b == static_cast<T>(-1);
  const T divisor = (b == 0) | negates ? 1 : b;
  // Up to 32 bits a double's quotient truncates to the right one, and it has vector instructions.
  const auto whole = static_cast<T>(sizeof(T) <= 4 ? static_cast<T>(static_cast<double>(a) / divisor) : a / divisor);
  return negates ? negate<Unsigned<T>>(a) : whole;
}

// Division by zero gives all ones, and so does its remainder.
template <class T>
constexpr Unsigned<T> divide(T a, T b) {
  const Unsigned<T> result = quotient(a, b);
  return b == 0 ? std::numeric_limits<Unsigned<T>>::max() : result;
}

template <class T>
constexpr Unsigned<T> remainder(T a, T b) {
  const Unsigned<T> result = a - std::common_type_t<U32, Unsigned<T>>{quotient(a, b)} * b;
  return b == 0 ? std::numeric_limits<Unsigned<T>>::max() : result;
}

template <class T>
constexpr T minimum(T a, T b) {
  return a < b ? a : b;
}

template <class T>
constexpr T maximum(T a, T b) {
  return a < b ? b : a;
}

constexpr U32 addHalves(U32 a, U32 b) { return ((a + b) & 0xffff) | ((a & 0xffff0000) + (b & 0xffff0000)); }

struct Extremum {
  bool isSigned;
  bool larger;
  bool relu;
};

template <unsigned PartBits>
constexpr U32 extremumOfParts(U32 a, U32 b, Flags<Extremum> mode) {
  constexpr U32 kPart = lowBits<U32>(PartBits);
  const U32 sign = U32{mode->isSigned} << (PartBits - 1);
  // With these bits inverted, it is the minimum of unsigned numbers.
  const U32 inverted = sign ^ (kPart & (0U - mode->larger));
  const U32 dropped = sign & (0U - mode->relu);
  U32 result = 0;
  for (unsigned shift = 0; shift < 32; shift += PartBits) {
    const U32 part = minimum((a >> shift & kPart) ^ inverted, (b >> shift & kPart) ^ inverted) ^ inverted;
    result |= ((part & dropped) == 0 ? part : 0) << shift;
  }
  return result;
}

struct SumOfParts {
  std::uint8_t bits; ///< Of each part of the word.
  bool isSigned;
  bool subtracts;
  bool saturates;
};

constexpr U32 sumOfParts(U32 a, U32 b, Flags<SumOfParts> mode) {
  const S64 least = mode->isSigned ? -(S64{1} << (mode->bits - 1)) : 0;
  U32 result = 0;
  for (unsigned shift = 0; shift < 32; shift += mode->bits) {
    const S64 y = extend(b >> shift, mode->bits, mode->isSigned);
    const S64 sum = extend(a >> shift, mode->bits, mode->isSigned) + (mode->subtracts ? -y : y);
    const S64 part = mode->saturates ? std::clamp(sum, least, least + lowBits<U32>(mode->bits)) : sum;
    result |= (static_cast<U32>(part) & lowBits<U32>(mode->bits)) << shift;
  }
  return result;
}

constexpr U32 negateBytes(U32 a) { return (0x80808080 - (a & 0x7f7f7f7f)) ^ (~a & 0x80808080); }

struct DotMode {
  bool signedA;
  bool signedB;
  std::uint8_t skippedB; ///< Bits below the bytes of b that count.
};

/// Multiplies the parts of a with as many bytes of b.
template <unsigned Parts>
constexpr U32 dotProduct(U32 a, U32 b, U32 c, Flags<DotMode> mode) {
  constexpr unsigned kPartBits = 32 / Parts;
  const U32 signA = U32{mode->signedA} << (kPartBits - 1);
  const U32 signB = U32{mode->signedB} << 7;
  b >>= mode->skippedB;
  for (unsigned part = 0; part < Parts; ++part) {
    const U32 x = a >> part * kPartBits & lowBits<U32>(kPartBits);
    const U32 y = b >> part * 8 & 0xff;
    c += ((x ^ signA) - signA) * ((y ^ signB) - signB);
  }
  return c;
}

Semantics selectAdd(const Instruction& in) {
  return withWidth(in.type(), []<class T>(T) { return lanewise<add<T>>(kUpward); });
}

Semantics selectSubtract(const Instruction& in) {
  return withWidth(in.type(), []<class T>(T) { return lanewise<subtract<T>>(kUpward); });
}

Semantics selectNegate(const Instruction& in) {
  return withWidth(in.type(), []<class T>(T) { return lanewise<negate<T>>(kUpward); });
}

Semantics selectAbsolute(const Instruction& in) {
  if (in.type() == ir::Type::S32)
    return lanewise<absolute<S32>>();
  return in.type() == ir::Type::S16 ? scalar<absolute<S16>>() : scalar<absolute<S64>>();
}

Semantics selectMultiplyLow(const Instruction& in) {
  return withWidth(in.type(), []<class T>(T) { return lanewise<multiplyLow<T>>(kUpward); });
}

Semantics selectMultiplyAddLow(const Instruction& in) {
  return withWidth(in.type(), []<class T>(T) { return lanewise<multiplyAddLow<T>>(kUpward); });
}

/// Vector code for 32 bits, which is what compilers mostly emit.
template <class T, auto Function>
Semantics fastFor32() {
  if constexpr (kBits<T> == 32)
    return lanewise<Function>();
  else
    return scalar<Function>();
}

Semantics selectMultiplyHigh(const Instruction& in) {
  return withType(in.type(), []<class T>(T) { return fastFor32<T, multiplyHigh<T>>(); });
}

Semantics selectMultiplyAddHigh(const Instruction& in) {
  return withType(in.type(), []<class T>(T) { return fastFor32<T, multiplyAddHigh<T>>(); });
}

template <class Pick>
Semantics withNarrowType(ir::Type type, Pick pick) {
  if (ir::bitsOf(type) == 16)
    return ir::isSigned(type) ? pick(S16{}) : pick(U16{});
  return ir::isSigned(type) ? pick(S32{}) : pick(U32{});
}

Semantics selectMultiplyWide(const Instruction& in) {
  return withNarrowType(in.type(), []<class T>(T) { return lanewise<multiplyWide<T>>(kUpward); });
}

Semantics selectMultiplyAddWide(const Instruction& in) {
  return withNarrowType(in.type(), []<class T>(T) { return lanewise<multiplyAddWide<T>>(kUpward); });
}

Semantics select24(const Instruction& in) {
  const Mode24 mode = {ir::isSigned(in.type()), in.has("hi"), in.has("sat")};
  const Traits traits = mode.high ? Traits{} : kUpward;
  return in.opcode() == "mul24" ? scalar<multiply24>(traits, mode) : scalar<multiplyAdd24>(traits, mode);
}

Semantics selectAbsoluteDifference(const Instruction& in) {
  return withType(in.type(), []<class T>(T) { return fastFor32<T, addAbsoluteDifference<T>>(); });
}

Semantics selectDivide(const Instruction& in) {
  return withType(in.type(), []<class T>(T) { return fastFor32<T, divide<T>>(); });
}

Semantics selectRemainder(const Instruction& in) {
  return withType(in.type(), []<class T>(T) { return fastFor32<T, remainder<T>>(); });
}

Semantics selectMinimum(const Instruction& in) {
  return withType(in.type(), []<class T>(T) { return fastFor32<T, minimum<T>>(); });
}

Semantics selectMaximum(const Instruction& in) {
  return withType(in.type(), []<class T>(T) { return fastFor32<T, maximum<T>>(); });
}

/// The width of the parts of a word, and whether they are signed.
std::pair<std::uint8_t, bool> partsOf(const Instruction& in) {
  const unsigned type = in.choice({"u8x4", "s8x4", "u16x2", "s16x2", "u32", "s32"});
  return {8 << type / 2, type % 2 != 0};
}

Semantics selectExtremumOfParts(const Instruction& in) {
  const auto [bits, isSigned] = partsOf(in);
  const Extremum mode = {isSigned, in.opcode() == "max", in.has("relu")};
  if (bits == 8)
    return scalar<extremumOfParts<8>>({}, mode);
  return bits == 16 ? lanewise<extremumOfParts<16>>({}, mode) : lanewise<extremumOfParts<32>>({}, mode);
}

Semantics selectSumOfParts(const Instruction& in) {
  const auto [bits, isSigned] = partsOf(in);
  return scalar<sumOfParts>({}, SumOfParts{bits, isSigned, in.opcode() == "sub", in.has("sat")});
}

Semantics selectDotProduct(const Instruction& in) {
  const std::uint8_t skipped = in.has("hi") ? 16 : 0;
  const DotMode mode = {ir::isSigned(in.type(0)), ir::isSigned(in.type(1)), skipped};
  return in.opcode() == "dp4a" ? lanewise<dotProduct<4>>({}, mode) : lanewise<dotProduct<2>>({}, mode);
}

template <auto Function>
Semantics always(const Instruction& /*instruction*/) {
  return scalar<Function>();
}

constexpr Gate kOfBytes = onlyOn(92, ir::kSm120f);
constexpr std::string_view kBytes = "d:b32, a:b32=, b:b32=";

// clang-format off
constexpr Form kArithmeticRows[] = {
    {"add .u16|u32|u64|s16|s32|s64",    "d, a, b",              kAlways,       kAddition,       as<Primitive::Add, selectAdd>},
    {"add .sat .s32",                   "d, a, b",              kAlways,       kComputes,       always<addSaturating>},
    {"add .u16x2|s16x2",                "d, a=, b=",            since(80, 90), kComputes,       always<addHalves>},
    {"sub .u16|u32|u64|s16|s32|s64",    "d, a, b",              kAlways,       kSubtraction,    as<Primitive::Subtract, selectSubtract>},
    {"sub .sat .s32",                   "d, a, b",              kAlways,       kComputes,       always<subtractSaturating>},
    {"neg .s16|s32|s64",                "d, a",                 kAlways,       kNegation,       as<Primitive::Negate, selectNegate>},
    {"abs .s16|s32|s64",                "d, a",                 kAlways,       kComputes,       as<Primitive::Absolute, selectAbsolute>},

    {"mul.lo .u16|u32|u64|s16|s32|s64", "d, a, b",              kAlways,       kMultiplication, as<Primitive::Multiply, selectMultiplyLow>},
    {"mul.hi .u16|u32|u64|s16|s32|s64", "d, a, b",              kAlways,       kComputes,       as<Primitive::MultiplyHigh, selectMultiplyHigh>},
    {"mul.wide .u16|u32|s16|s32",       "d:wide, a, b",         kAlways,       kMultiplication, as<Primitive::MultiplyWide, selectMultiplyWide>},
    {"mad.lo .u16|u32|u64|s16|s32|s64", "d, a, b, c",           kAlways,       kMultiplyAndAdd, as<Primitive::MultiplyAdd, selectMultiplyAddLow>},
    {"mad.hi .u16|u32|u64|s16|s32|s64", "d, a, b, c",           kAlways,       kComputes,       selectMultiplyAddHigh},
    {"mad.hi .sat .s32",                "d, a, b, c",           kAlways,       kComputes,       always<multiplyAddHighSaturating>},
    {"mad.wide .u16|u32|s16|s32",       "d:wide, a, b, c:wide", kAlways,       kMultiplyAndAdd, as<Primitive::MultiplyAddWide, selectMultiplyAddWide>},
    {"mul24.lo|hi .u32|s32",            "d, a, b",              kAlways,       kComputes,       select24},
    {"mad24.lo|hi .u32|s32",            "d, a, b, c",           kAlways,       kComputes,       select24},
    {"mad24.hi .sat .s32",              "d, a, b, c",           kAlways,       kComputes,       select24},

    {"div .u16|u32|u64|s16|s32|s64",    "d, a, b",              kAlways,       kComputes,       as<Primitive::Divide, selectDivide>},
    {"rem .u16|u32|u64|s16|s32|s64",    "d, a, b",              kAlways,       kComputes,       as<Primitive::Remainder, selectRemainder>},
    {"sad .u16|u32|u64|s16|s32|s64",    "d, a, b, c",           kAlways,       kComputes,       selectAbsoluteDifference},

    {"min .u16|u32|u64|s16|s32|s64",    "d, a, b",              kAlways,       kSelects,        as<Primitive::Minimum, selectMinimum>},
    {"min .u16x2|s16x2",                "d, a=, b=",            since(80, 90), kComputes,       selectExtremumOfParts},
    {"min .relu .s32",                  "d, a, b",              since(80, 90), kComputes,       selectExtremumOfParts},
    {"min .relu .s16x2",                "d, a=, b=",            since(80, 90), kComputes,       selectExtremumOfParts},
    {"max .u16|u32|u64|s16|s32|s64",    "d, a, b",              kAlways,       kSelects,        as<Primitive::Maximum, selectMaximum>},
    {"max .u16x2|s16x2",                "d, a=, b=",            since(80, 90), kComputes,       selectExtremumOfParts},
    {"max .relu .s32",                  "d, a, b",              since(80, 90), kComputes,       selectExtremumOfParts},
    {"max .relu .s16x2",                "d, a=, b=",            since(80, 90), kComputes,       selectExtremumOfParts},

    {"dp4a .u32|s32 .u32|s32",          "d, a, b:1, c",         since(50, 61), kComputes,       as<Primitive::DotProduct, selectDotProduct>},
    {"dp2a.lo|hi .u32|s32 .u32|s32",    "d, a, b:1, c",         since(50, 61), kComputes,       selectDotProduct},

    {"add .sat .u32",                   "d, a, b",              kOfBytes,      kComputes,       selectSumOfParts},
    {"add .sat .u16x2|s16x2",           "d, a=, b=",            kOfBytes,      kComputes,       selectSumOfParts},
    {"add ?sat .u8x4|s8x4",             kBytes,                 kOfBytes,      kComputes,       selectSumOfParts},
    {"sub ?sat .u8x4|s8x4",             kBytes,                 kOfBytes,      kComputes,       selectSumOfParts},
    {"neg .s8x4",                       "d:b32, a:b32=",        kOfBytes,      kComputes,       always<negateBytes>},
    {"min .u8x4",                       kBytes,                 kOfBytes,      kComputes,       selectExtremumOfParts},
    {"min ?relu .s8x4",                 kBytes,                 kOfBytes,      kComputes,       selectExtremumOfParts},
    {"max .u8x4",                       kBytes,                 kOfBytes,      kComputes,       selectExtremumOfParts},
    {"max ?relu .s8x4",                 kBytes,                 kOfBytes,      kComputes,       selectExtremumOfParts},
};
// clang-format on

} // namespace
} // namespace integer

std::span<const Form> integerForms() { return integer::kArithmeticRows; }

} // namespace ptxi::isa

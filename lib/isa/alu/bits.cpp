// Counting and finding bits, and bit fields.

#include "isa/alu/integer_math.h"
#include "isa/table/families.h"
#include "isa/table/lanewise.h"

#include <llvm/Support/SwapByteOrder.h>

#include <utility>

namespace ptxi::isa {
namespace integer {
namespace {

constexpr U32 kNoBit = 0xffffffff;

template <class T>
constexpr U32 countOnes(T a) {
  return std::popcount(a);
}

/// AVX2 cannot count bits, but it can make a float, whose exponent is the count.
template <class T>
constexpr U32 countLeadingZeros(T a) {
  if constexpr (kBits<T> == 32) {
    // With the bit below the highest cleared, rounding cannot carry.
    const auto halved = static_cast<float>(static_cast<S32>((a & ~(a >> 1)) >> 1));
    return std::min<U32>(157 - (std::bit_cast<U32>(halved) >> 23), 32 - (a & 1));
  } else {
    return std::countl_zero(a);
  }
}

template <class T>
T reverseBits(T a) {
  const auto swap = [&](unsigned width, U64 lower) {
    a = (a >> width & static_cast<T>(lower)) | (a & static_cast<T>(lower)) << width;
  };
  swap(1, 0x5555555555555555);
  swap(2, 0x3333333333333333);
  swap(4, 0x0f0f0f0f0f0f0f0f);
  return llvm::sys::getSwappedBytes(a);
}

/// Multiplies and adds polynomials over GF(2).
constexpr U64 multiplyWithoutCarry(U64 a, U64 b, U64 c, Flags<bool> high) {
  for (unsigned bit = 0; bit < 64; ++bit)
    if ((a >> bit & 1) != 0)
      c ^= *high ? b >> 1 >> (63 - bit) : b << bit;
  return c;
}

/// The highest bit that differs from the sign.
template <class T>
constexpr U32 findHighestBit(T a, Flags<bool> asShift) {
  const Unsigned<T> magnitude = std::cmp_less(a, 0) ? ~a : a;
  const U32 shift = countLeadingZeros(magnitude);
  return (shift ^ (*asShift ? 0 : kBits<T> - 1)) | (magnitude == 0 ? kNoBit : 0);
}

/// The |offset|-th set bit, counted up or down from `base`; with offset 0, `base` itself.
constexpr U32 findNthBit(U32 mask, U32 base, S32 offset) {
  if (offset == 0)
    return base < 32 && (mask >> base & 1) != 0 ? base : kNoBit;
  if (static_cast<U32>(offset) == 0x80000000) // Its magnitude overflows in the code that ptxas emits.
    return 0;
  const S32 step = offset > 0 ? 1 : -1;
  for (U32 place = base; place < 32; place += step) {
    if ((mask >> place & 1) == 0)
      continue;
    offset -= step;
    if (offset == 0)
      return place;
  }
  return kNoBit;
}

/// A field's start or length. The manual keeps the low byte, but the hardware does so only for 32 bits.
template <class T>
constexpr U32 fieldBound(U32 operand) {
  return kBits<T> == 32 ? operand & 0xff : operand;
}

template <class T>
constexpr Unsigned<T> extendField(Unsigned<T> a, U32 length) {
  const auto mask = lowBits<Unsigned<T>>(length);
  const Unsigned<T> sign = std::is_signed_v<T> ? mask ^ mask >> 1 : 0;
  return ((a & mask) ^ sign) - sign;
}

template <class T>
constexpr Unsigned<T> extractField(T a, U32 start, U32 length) {
  start = fieldBound<T>(start);
  const T shifted = a >> std::min(start, kBits<T> - 1);
  return extendField<T>(std::is_signed_v<T> || start < kBits<T> ? shifted : 0, fieldBound<T>(length));
}

template <class T>
constexpr T fieldMask(U32 start, U32 length) {
  return start < kBits<T> ? lowBits<T>(length) << start % kBits<T> : 0;
}

template <class T>
constexpr T insertField(T field, T into, U32 start, U32 length) {
  const T mask = fieldMask<T>(fieldBound<T>(start), fieldBound<T>(length));
  return (into & ~mask) | (field << start % kBits<T> & mask);
}

constexpr U32 makeMask(U32 start, U32 length, Flags<bool> wraps) {
  const U32 kept = 31 | (*wraps - 1U);
  return fieldMask<U32>(start & kept, length & kept);
}

template <class T>
constexpr U32 extendLowBits(U32 a, U32 length, Flags<bool> wraps) {
  return extendField<T>(a, *wraps ? length % 32 : length);
}

Semantics selectCountOnes(const Instruction& in) {
  return withWidth(in.type(), []<class T>(T) { return lanewise<countOnes<T>>(); });
}

Semantics selectCountLeadingZeros(const Instruction& in) {
  return withWidth(in.type(), []<class T>(T) { return lanewise<countLeadingZeros<T>>(); });
}

Semantics selectReverseBits(const Instruction& in) {
  return withWidth(in.type(), []<class T>(T) { return lanewise<reverseBits<T>>({Flow::Bitwise}); });
}

Semantics selectFindHighestBit(const Instruction& in) {
  return withWordType(in.type(), [&]<class T>(T) { return lanewise<findHighestBit<T>>({}, in.has("shiftamt")); });
}

Semantics selectMultiplyWithoutCarry(const Instruction& in) { return scalar<multiplyWithoutCarry>({}, in.has("hi")); }

Semantics selectFindNthBit(const Instruction& /*instruction*/) { return scalar<findNthBit>(); }

Semantics selectExtractField(const Instruction& in) {
  return withWordType(in.type(), []<class T>(T) {
    const Traits traits = {Flow::Bitwise, source(1) | source(2)};
    if constexpr (kBits<T> == 32)
      return lanewise<extractField<T>>(traits);
    else
      return scalar<extractField<T>>(traits);
  });
}

Semantics selectInsertField(const Instruction& in) {
  const Traits traits = {Flow::Bitwise, source(2) | source(3)};
  return in.type() == ir::Type::B32 ? lanewise<insertField<U32>>(traits) : scalar<insertField<U64>>(traits);
}

Semantics selectMakeMask(const Instruction& in) { return lanewise<makeMask>({}, in.has("wrap")); }

Semantics selectExtendLowBits(const Instruction& in) {
  const Traits traits = {Flow::Bitwise, source(1)};
  const bool wraps = in.has("wrap");
  return ir::isSigned(in.type()) ? scalar<extendLowBits<S32>>(traits, wraps)
                                 : scalar<extendLowBits<U32>>(traits, wraps);
}

// clang-format off
constexpr Form kBitRows[] = {
    {"popc .b32|b64",                    "d:u32, a",                            since(20, 20), kComputes, selectCountOnes},
    {"clz .b32|b64",                     "d:u32, a",                            since(20, 20), kComputes, selectCountLeadingZeros},
    {"brev .b32|b64",                    "d, a",                                since(20, 20), kComputes, selectReverseBits},
    {"bfind ?shiftamt .u32|u64|s32|s64", "d:u32, a",                            since(20, 20), kComputes, selectFindHighestBit},
    {"fns .b32",                         "d, mask, base, offset",               since(60, 30), kComputes, selectFindNthBit},
    {"bfe .u32|u64|s32|s64",             "d, a, b:u32#0..255, c:u32#0..255",    since(20, 20), kComputes, as<Primitive::ExtractField, selectExtractField>},
    {"bfi .b32|b64",                     "d, a, b, c:u32#0..255, e:u32#0..255", since(20, 20), kPermutes, selectInsertField},
    {"bmsk .clamp|wrap .b32",            "d:u32, a:u32, b:u32",                 since(76, 70), kComputes, selectMakeMask},
    {"szext .clamp|wrap .u32|s32",       "d, a, b:u32",                         since(76, 70), kComputes, selectExtendLowBits},
    {"clmad.lo|hi .u64",                 "d, a, b, c",                          since(93, 80), kComputes, selectMultiplyWithoutCarry},
};
// clang-format on

} // namespace
} // namespace integer

std::span<const Form> bitForms() { return integer::kBitRows; }

} // namespace ptxi::isa

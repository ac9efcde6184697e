// Arithmetic through the carry flag.
//
// The hardware subtracts by adding the complement, and keeps that sum's carry: after sub.cc the flag is set if nothing
// was borrowed. That shows only where a chain mixes additions and subtractions.

#include "isa/alu/integer_math.h"
#include "isa/table/families.h"
#include "isa/table/lanewise.h"

namespace ptxi::isa {
namespace integer {
namespace {

struct ChainMode {
  bool subtracts;
  bool high;
  bool isSigned;
};

template <class T>
using WithCarry = std::pair<T, bool>;

template <class T>
constexpr WithCarry<T> sumLink(T a, T b, bool carry, Flags<ChainMode> mode) {
  const T addend = mode->subtracts ? ~b : b;
  const T partial = a + addend;
  const T sum = partial + carry;
  return {sum, (partial < a) | (sum < partial)};
}

template <class T>
constexpr WithCarry<T> firstSumLink(T a, T b, Flags<ChainMode> mode) {
  return sumLink(a, b, mode->subtracts, mode);
}

template <class T>
constexpr T lastSumLink(T a, T b, bool carry, Flags<ChainMode> mode) {
  return sumLink(a, b, carry, mode).first;
}

constexpr S32 saturatingSumLink(S32 a, S32 b, bool carry, Flags<ChainMode> mode) {
  return saturate32(S64{a} + (mode->subtracts ? ~b : b) + carry);
}

template <class T>
constexpr WithCarry<T> productLink(T a, T b, T c, bool carry, Flags<ChainMode> mode) {
  // A negative factor counts 2^N less than its bits do.
  const auto ifNegative = [](T sign, T value) { return (0 - (sign >> (kBits<T> - 1))) & value; };
  const T high = multiplyHigh(a, b) - (mode->isSigned ? ifNegative(a, b) + ifNegative(b, a) : 0);
  return sumLink<T>(mode->high ? high : a * b, c, carry, mode);
}

template <class T>
constexpr WithCarry<T> firstProductLink(T a, T b, T c, Flags<ChainMode> mode) {
  return productLink(a, b, c, false, mode);
}

/// ptxas takes .sat here, and drops it.
template <class T>
constexpr T lastProductLink(T a, T b, T c, bool carry, Flags<ChainMode> mode) {
  return productLink(a, b, c, carry, mode).first;
}

/// In 16 bits, ptxas widens the factors and keeps the 32-bit instruction, whose high half holds only the sign.
constexpr U16 narrowProductLink(U16 a, U16 b, U16 c, bool carry, Flags<ChainMode> mode) {
  return lastProductLink<U32>(extend(a, 16, mode->isSigned), extend(b, 16, mode->isSigned), c, carry, mode);
}

ChainMode chainModeOf(const Instruction& in) {
  return {in.effects->useOf(2).role == Role::Subtracted, in.has("hi"), ir::isSigned(in.type())};
}

template <class T, auto Link>
Semantics link(const Traits& traits, const ChainMode& mode) {
  if constexpr (kBits<T> == 32)
    return lanewise<Link>(traits, mode);
  else
    return scalar<Link>(traits, mode);
}

template <class T, auto First, auto Middle, auto Last>
Semantics linkOfChain(const Instruction& in) {
  const Traits traits = {.readsCarry = in.effects->readsCarry, .writesCarry = in.effects->writesCarry};
  const ChainMode mode = chainModeOf(in);
  if (!traits.readsCarry)
    return link<T, First>(traits, mode);
  return traits.writesCarry ? link<T, Middle>(traits, mode) : link<T, Last>(traits, mode);
}

Semantics selectSumLink(const Instruction& in) {
  if (in.has("sat"))
    return scalar<saturatingSumLink>({.readsCarry = true}, chainModeOf(in));
  return withWidth(in.type(),
                   [&]<class T>(T) { return linkOfChain<T, firstSumLink<T>, sumLink<T>, lastSumLink<T>>(in); });
}

Semantics selectProductLink(const Instruction& in) {
  if (ir::bitsOf(in.type()) == 16)
    return scalar<narrowProductLink>({.readsCarry = true}, chainModeOf(in));
  return withWidth(in.type(), [&]<class T>(T) {
    return linkOfChain<T, firstProductLink<T>, productLink<T>, lastProductLink<T>>(in);
  });
}

constexpr Effects kStartsChain = {.writesCarry = true};
constexpr Effects kContinuesChain = {.readsCarry = true, .writesCarry = true};
constexpr Effects kEndsChain = {.readsCarry = true};
constexpr Effects subtracting(Effects link) { return link.with(2, Role::Subtracted); }

// clang-format off
constexpr Form kCarryRows[] = {
    {"add .cc .u32|s32|u64@43/20|s64@43/20",        "d, a, b",    since(12, 10), kStartsChain,    selectSumLink},
    {"addc .cc .u32|s32|u64@43/20|s64@43/20",       "d, a, b",    since(12, 10), kContinuesChain, selectSumLink},
    {"addc .u16|u32|u64|s16|s32|s64",               "d, a, b",    since(12, 10), kEndsChain,      selectSumLink},
    {"addc .sat .s32",                              "d, a, b",    since(12, 10), kEndsChain,      selectSumLink},
    {"sub .cc .u32|s32|u64@43/20|s64@43/20",        "d, a, b",    since(12, 10), subtracting(kStartsChain),    selectSumLink},
    {"subc .cc .u32|s32|u64@43/20|s64@43/20",       "d, a, b",    since(13, 10), subtracting(kContinuesChain), selectSumLink},
    {"subc .u16|u32|u64|s16|s32|s64",               "d, a, b",    since(13, 10), subtracting(kEndsChain),      selectSumLink},
    {"subc .sat .s32",                              "d, a, b",    since(13, 10), subtracting(kEndsChain),      selectSumLink},
    {"mad.lo|hi .cc .u32|s32|u64@43/20|s64@43/20",  "d, a, b, c", since(30, 20), kStartsChain,    selectProductLink},
    {"madc.lo|hi .cc .u32|s32|u64@43/20|s64@43/20", "d, a, b, c", since(30, 20), kContinuesChain, selectProductLink},
    {"madc.lo|hi .u16|u32|u64|s16|s32|s64",         "d, a, b, c", since(30, 20), kEndsChain,      selectProductLink},
    {"madc.hi .sat .s32",                           "d, a, b, c", since(30, 20), kEndsChain,      selectProductLink},
};
// clang-format on

} // namespace
} // namespace integer

std::span<const Form> carryForms() { return integer::kCarryRows; }

} // namespace ptxi::isa

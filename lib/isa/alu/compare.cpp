// Comparison and selection, for integers and floating point alike.

#include "isa/alu/comparison.h"
#include "isa/alu/float_mode.h"
#include "isa/alu/primitive.h"
#include "isa/table/families.h"
#include "numeric/host_float.h"

#include <algorithm>

namespace ptxi::isa {
namespace comparisons {
namespace {

using ir::Type;
using numeric::kEqual;
using numeric::kGreater;
using numeric::kLess;
using numeric::kUnordered;

Relations relationsOf(const Instruction& instruction) {
  // Each list counts through the sets of less, equal and greater, from 1.
  const unsigned ordered = instruction.choice({"lt", "eq", "le", "gt", "ne", "ge", "num"});
  if (ordered < 7)
    return ordered + 1;
  const unsigned unordered = instruction.choice({"nan", "ltu", "equ", "leu", "gtu", "neu", "geu"});
  if (unordered < 7)
    return unordered | kUnordered;
  constexpr Relations kUnsigned[] = {kLess, kLess | kEqual, kGreater, kGreater | kEqual};
  return kUnsigned[instruction.choice({"lo", "ls", "hi"})];
}

Comparison comparisonOf(const Instruction& instruction, Type type) {
  return {type, relationsOf(instruction), static_cast<Combine>(instruction.choice({"and", "or", "xor"})),
          instruction.has("ftz")};
}

/// The results for the low and the high halves of a pair; for other types, the result and its complement.
struct Results {
  LaneMask first = 0;
  LaneMask second = 0;
};

Results combined(const Warp& warp, const Op& op, Combine combine, Results results) {
  if (combine == Combine::None) [[likely]]
    return results;
  const LaneMask c = warp.predicate(op.src[2]);
  if (combine == Combine::And)
    return {results.first & c, results.second & c};
  if (combine == Combine::Or)
    return {results.first | c, results.second | c};
  return {results.first ^ c, results.second ^ c};
}

numeric::Relation relate(const Comparison& comparison, std::uint64_t a, std::uint64_t b, unsigned element) {
  if (ir::isFloat(comparison.type)) {
    const numeric::Format format = formatOf(comparison.type);
    a = elementOf(format, a, element);
    b = elementOf(format, b, element);
    return comparison.ftz ? relationOf(format, format.flush(a), format.flush(b)) : relationOf(format, a, b);
  }
  // At the top of the word, and with the sign flipped, signed numbers order as unsigned ones.
  const unsigned unused = 64 - ir::bitsOf(comparison.type);
  const std::uint64_t flip = ir::isSigned(comparison.type) ? std::uint64_t{1} << 63 : 0;
  a = a << unused ^ flip;
  b = b << unused ^ flip;
  return a < b ? kLess : a == b ? kEqual : kGreater;
}

/// Any comparison of any type, lane by lane.
Results compareLanes(const Warp& warp, const Op& op, const Comparison& comparison, LaneMask lanes) {
  const bool pair = isFloatPair(comparison.type);
  Results results;
  for (const unsigned lane : Lanes(lanes)) {
    const std::uint64_t a = warp.read(op.src[0], lane);
    const std::uint64_t b = warp.read(op.src[1], lane);
    const auto holds = [&](unsigned element) {
      return (relate(comparison, a, b, element) & comparison.relations) != 0;
    };
    const bool first = holds(0);
    results.first |= first ? laneBit(lane) : 0;
    results.second |= (pair ? holds(1) : !first) ? laneBit(lane) : 0;
  }
  return combined(warp, op, comparison.combine, results);
}

/// Any comparison of 16-bit floats, in all lanes at once.
Results compareHalves(const Warp& warp, const Op& op, const Comparison& comparison, LaneMask /*lanes*/) {
  const numeric::Format format = formatOf(comparison.type);
  const auto infinity = static_cast<std::int32_t>(format.infinity());
  const auto least = static_cast<std::int32_t>(comparison.ftz ? format.minNormal() : 0);
  const std::uint32_t relations = comparison.relations;
  const auto holds = [&](std::uint32_t a, std::uint32_t b) {
    const auto magnitude = [](std::uint32_t x) { return static_cast<std::int32_t>(x & 0x7fff); };
    const auto rank = [&](std::uint32_t x) {
      const std::int32_t flushed = magnitude(x) < least ? 0 : magnitude(x);
      return (x & 0x8000) != 0 ? -flushed : flushed;
    };
    const std::uint32_t ordered = rank(a) < rank(b) ? kLess : (rank(a) == rank(b) ? kEqual : kGreater);
    return ((std::max(magnitude(a), magnitude(b)) > infinity ? std::uint32_t{kUnordered} : ordered) & relations) != 0;
  };
  const auto* a = warp.row<std::uint32_t>(op.src[0]);
  const auto* b = warp.row<std::uint32_t>(op.src[1]);
  LaneMask low = 0;
  LaneMask high = 0;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    low |= machine::kLaneBits[lane] & -static_cast<LaneMask>(holds(a[lane], b[lane]));
    high |= machine::kLaneBits[lane] & -static_cast<LaneMask>(holds(a[lane] >> 16, b[lane] >> 16));
  }
  return combined(warp, op, comparison.combine, {low, isFloatPair(comparison.type) ? high : ~low});
}

template <auto Compare>
const Op* setPredicatesBy(Warp& warp, const Op& op, LaneMask lanes) {
  const Results results = Compare(warp, op, machine::unpackFlags<Comparison>(op.flags), lanes);
  if (op.destinations().size() > 1)
    warp.setPredicate(op.dst[1], results.second, lanes);
  warp.setPredicate(op.dst[0], results.first, lanes);
  return op.next();
}

template <Relations Test, class T>
bool holds(T a, T b) {
  if constexpr (Test == kLess)
    return a < b;
  else if constexpr (Test == kEqual)
    return a == b;
  else if constexpr (Test == (kLess | kEqual))
    return a <= b;
  else if constexpr (Test == (kLess | kGreater))
    return ((a < b) | (a > b)) != 0;
  else
    return std::isunordered(a, b);
}

[[gnu::noinline]] const Op* setBothPredicates(Warp& warp, const Op& op, LaneMask lanes, LaneMask result) {
  const Results results = combined(warp, op, machine::unpackFlags<Comparison>(op.flags).combine, {result, ~result});
  warp.setPredicate(op.dst[1], results.second, lanes);
  warp.setPredicate(op.dst[0], results.first, lanes);
  return op.next();
}

template <class T, Relations Test, bool Ftz>
const Op* setPredicates(Warp& warp, const Op& op, LaneMask lanes) {
  const auto comparison = machine::unpackFlags<Comparison>(op.flags);
  detail::Input<T> a(warp, op, 0);
  detail::Input<T> b(warp, op, 1);
  if (comparison.swapped)
    std::swap(a, b);
  LaneMask result = 0;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    bool passes = false;
    if constexpr (Ftz)
      passes = holds<Test>(numeric::host::flush(a[lane]), numeric::host::flush(b[lane]));
    else
      passes = holds<Test>(a[lane], b[lane]);
    result |= machine::kLaneBits[lane] & -static_cast<LaneMask>(passes);
  }
  result ^= -static_cast<LaneMask>(comparison.inverted);
  if (!comparison.plain) [[unlikely]]
    return setBothPredicates(warp, op, lanes, result);
  warp.setPredicate(op.dst[0], result, lanes);
  return op.next();
}

/// Whether `test`, perhaps swapped and inverted, is the comparison. If so, notes how.
bool express(Comparison& comparison, Relations test) {
  const Relations possible = kLess | kEqual | kGreater | (ir::isFloat(comparison.type) ? kUnordered : 0);
  const Relations mirrored = (test & (kEqual | kUnordered)) | (test & kLess) << 2 | (test & kGreater) >> 2;
  for (const bool swapped : {false, true})
    for (const bool inverted : {false, true})
      if (comparison.relations == ((swapped ? mirrored : test) ^ (inverted ? possible : 0))) {
        comparison.swapped = swapped;
        comparison.inverted = inverted;
        return true;
      }
  return false;
}

template <class T>
Handler integerTest(Comparison& comparison) {
  if (express(comparison, kEqual))
    return tuned<setPredicates<std::make_unsigned_t<T>, kEqual, false>>();
  express(comparison, kLess);
  return tuned<setPredicates<T, kLess, false>>();
}

template <class T, bool Ftz>
Handler floatTest(Comparison& comparison) {
  if (express(comparison, kLess))
    return tuned<setPredicates<T, kLess, Ftz>>();
  if (express(comparison, kEqual))
    return tuned<setPredicates<T, kEqual, Ftz>>();
  if (express(comparison, kLess | kEqual))
    return tuned<setPredicates<T, kLess | kEqual, Ftz>>();
  if (express(comparison, kLess | kGreater))
    return tuned<setPredicates<T, kLess | kGreater, Ftz>>();
  express(comparison, kUnordered);
  return tuned<setPredicates<T, kUnordered, false>>();
}

Handler testFor(Comparison& comparison) {
  const Type type = comparison.type;
  if (type == Type::F32)
    return comparison.ftz ? floatTest<float, true>(comparison) : floatTest<float, false>(comparison);
  if (ir::isFloat(type))
    return type == Type::F64 ? floatTest<double, false>(comparison) : tuned<setPredicatesBy<compareHalves>>();
  switch (ir::bitsOf(type)) {
  case 16: return ir::isSigned(type) ? integerTest<std::int16_t>(comparison) : integerTest<std::uint16_t>(comparison);
  case 32: return ir::isSigned(type) ? integerTest<std::int32_t>(comparison) : integerTest<std::uint32_t>(comparison);
  default: return ir::isSigned(type) ? integerTest<std::int64_t>(comparison) : integerTest<std::uint64_t>(comparison);
  }
}

Semantics setp(const Instruction& instruction) {
  Comparison comparison = comparisonOf(instruction, instruction.type());
  const ir::Operand& results = instruction.operands.front();
  comparison.plain = comparison.combine == Combine::None &&
                     (!results.is(ir::Operand::Kind::Pair) || results.elements[1].is(ir::Operand::Kind::Absent));
  const Handler handler = testFor(comparison);
  return {.handler = handler,
          .reference = setPredicatesBy<compareLanes>,
          .flags = machine::packFlags(comparison),
          .primitive = Primitive::Compare,
          .pure = comparison.plain};
}

/// True is 1.0 in a floating-point type, and all ones in an integer.
template <auto Compare>
const Op* setNumberBy(Warp& warp, const Op& op, LaneMask lanes) {
  const auto comparison = machine::unpackFlags<Comparison>(op.flags);
  const Results results = Compare(warp, op, comparison, lanes);
  const Type type = op.instruction().type();
  const bool pair = isFloatPair(comparison.type);
  const std::uint32_t ones = pair || ir::bitsOf(type) == 16 ? 0xffff : 0xffffffff;
  const std::uint32_t truth = ir::isFloat(type) ? formatOf(type).one() : ones;
  const LaneMask second = pair ? results.second : 0;
  alignas(64) std::array<std::uint32_t, kWarpSize> numbers;
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    numbers[lane] = ((results.first & machine::kLaneBits[lane]) != 0 ? truth : 0) |
                    ((second & machine::kLaneBits[lane]) != 0 ? truth << 16 : 0);
  machine::assign(warp.row<std::uint32_t>(op.dst[0]), numbers.data(), lanes);
  return op.next();
}

Semantics set(const Instruction& instruction) {
  const Type type = instruction.type(1);
  const bool halves = ir::isFloat(type) && formatOf(type).width() == 16;
  return {.handler = halves ? tuned<setNumberBy<compareHalves>>() : setNumberBy<compareLanes>,
          .reference = setNumberBy<compareLanes>,
          .flags = machine::packFlags(comparisonOf(instruction, type))};
}

std::string checkCombine(const Instruction& instruction) {
  const bool combines = comparisonOf(instruction, Type::None).combine != Combine::None;
  if (combines == instruction.operands.back().is(ir::Operand::Kind::Absent))
    return combines ? ".and, .or and .xor need a predicate as the last operand"
                    : "a predicate as the last operand needs .and, .or or .xor";
  const auto isBrainFloat = [](Type type) { return formatOf(type) == numeric::kBf16; };
  if (instruction.operands.back().is(ir::Operand::Kind::Immediate) &&
      std::ranges::any_of(instruction.mnemonic->types, isBrainFloat))
    return "with .bf16, the predicate must be a register";
  return {};
}

template <class Word>
Word select(Word a, Word b, bool first) {
  return first ? a : b;
}

Semantics selp(const Instruction& instruction) {
  const Traits traits{Flow::Bitwise, source(2)};
  return ir::bitsOf(instruction.type()) == 64 ? lanewise<select<std::uint64_t>>(traits)
                                              : lanewise<select<std::uint32_t>>(traits);
}

template <class Word>
Word selectBySign(Word a, Word b, std::uint32_t c, Flags<Comparison> comparison) {
  return (relate(*comparison, c, 0, 0) & comparison->relations) != 0 ? a : b;
}

Semantics slct(const Instruction& instruction) {
  const Traits traits{Flow::Bitwise, source(2)};
  const Comparison notNegative{instruction.type(1), kGreater | kEqual, Combine::None, instruction.has("ftz")};
  return ir::bitsOf(instruction.type()) == 64 ? scalar<selectBySign<std::uint64_t>>(traits, notNegative)
                                              : scalar<selectBySign<std::uint32_t>>(traits, notNegative);
}

enum class Property : std::uint8_t { Finite, Infinite, Number, NotANumber, Normal, Subnormal, None };

template <class Word>
bool hasProperty(Word x, Flags<Property> property) {
  constexpr numeric::Format kFormat = numeric::host::kFormatOf<Word>;
  switch (*property) {
  case Property::Finite: return kFormat.isFinite(x);
  case Property::Infinite: return kFormat.isInfinite(x);
  case Property::Number: return !kFormat.isNan(x);
  case Property::NotANumber: return kFormat.isNan(x);
  case Property::Normal: // Zeros too.
    return kFormat.isFinite(x) && !kFormat.isSubnormal(x);
  default: return kFormat.isSubnormal(x);
  }
}

Semantics testp(const Instruction& instruction) {
  const auto property =
      static_cast<Property>(instruction.choice({"finite", "infinite", "number", "notanumber", "normal", "subnormal"}));
  if (property == Property::None) // ptxas accepts that, and compiles it to nothing.
    return {.handler = [](Warp& /*warp*/, const Op& op, LaneMask /*lanes*/) { return op.next(); },
            .flow = Flow::Custom};
  return instruction.type() == Type::F64 ? scalar<hasProperty<std::uint64_t>>({}, property)
                                         : scalar<hasProperty<std::uint32_t>>({}, property);
}

// The comparisons that each kind of type has, and the ways to combine them with a predicate.
#define PTXI_ON_BITS " .eq|ne ?and|or|xor "
#define PTXI_ON_SIGNED " .eq|ne|lt|le|gt|ge ?and|or|xor "
#define PTXI_ON_UNSIGNED " .eq|ne|lt|le|gt|ge|lo|ls|hi|hs ?and|or|xor "
#define PTXI_ON_FLOATS " .eq|ne|lt|le|gt|ge|equ|neu|ltu|leu|gtu|geu|num|nan ?and|or|xor "

constexpr std::string_view kToTwoPredicates = "p_|q_?, a, b, !c:pred?";
constexpr std::string_view kToPredicate = "p_, a, b, !c:pred?";
constexpr std::string_view kToNumber = "d, a:1, b:1, !c:pred?";

// clang-format off
constexpr Form kForms[] = {
    {"setp" PTXI_ON_BITS ".b16|b32|b64",     kToTwoPredicates, kAlways,       kCompares, setp, checkCombine},
    {"setp" PTXI_ON_SIGNED ".s16|s32|s64",   kToTwoPredicates, kAlways,       kCompares, setp, checkCombine},
    {"setp" PTXI_ON_UNSIGNED ".u16|u32|u64", kToTwoPredicates, kAlways,       kCompares, setp, checkCombine},
    {"setp" PTXI_ON_FLOATS "?ftz .f32",      kToTwoPredicates, kAlways,       kCompares, setp, checkCombine},
    {"setp" PTXI_ON_FLOATS ".f64",           kToTwoPredicates, since(10, 13), kCompares, setp, checkCombine},
    {"setp" PTXI_ON_FLOATS "?ftz .f16",      kToPredicate,     since(42, 53), kCompares, setp, checkCombine},
    {"setp" PTXI_ON_FLOATS "?ftz .f16x2",    kToTwoPredicates, since(42, 53), kCompares, setp, checkCombine},
    {"setp" PTXI_ON_FLOATS ".bf16",          kToPredicate,     since(78, 90), kCompares, setp, checkCombine},
    {"setp" PTXI_ON_FLOATS ".bf16x2",        kToTwoPredicates, since(78, 90), kCompares, setp, checkCombine},

    {"set" PTXI_ON_BITS ".u32|s32|f32|f16@42/53|bf16@78/90 .b16|b32|b64",     kToNumber, kAlways, kCompares, set, checkCombine},
    {"set" PTXI_ON_SIGNED ".u32|s32|f32|f16@42/53|bf16@78/90 .s16|s32|s64",   kToNumber, kAlways, kCompares, set, checkCombine},
    {"set" PTXI_ON_UNSIGNED ".u32|s32|f32|f16@42/53|bf16@78/90 .u16|u32|u64", kToNumber, kAlways, kCompares, set, checkCombine},
    {"set" PTXI_ON_FLOATS "?ftz .u32|s32|f32|f16@42/53 .f32", kToNumber, kAlways,       kCompares, set, checkCombine},
    {"set" PTXI_ON_FLOATS ".u32|s32|f32|f16@42/53 .f64",      kToNumber, since(10, 13), kCompares, set, checkCombine},
    {"set" PTXI_ON_FLOATS "?ftz .f16 .f16",                   kToNumber, since(42, 53), kCompares, set, checkCombine},
    {"set" PTXI_ON_FLOATS "?ftz .u16|s16|u32|s32 .f16",       kToNumber, since(65, 53), kCompares, set, checkCombine},
    {"set" PTXI_ON_FLOATS "?ftz .f16x2|u32@65/53|s32@65/53 .f16x2", kToNumber, since(42, 53), kCompares, set, checkCombine},
    {"set" PTXI_ON_FLOATS ".bf16 .f16|bf16|f32|f64",          kToNumber, since(78, 90), kCompares, set, checkCombine},
    {"set" PTXI_ON_FLOATS ".u16|s16|u32|s32 .bf16",           kToNumber, since(78, 90), kCompares, set, checkCombine},
    {"set" PTXI_ON_FLOATS ".bf16x2|u32|s32 .bf16x2",          kToNumber, since(78, 90), kCompares, set, checkCombine},

    {"selp .b16|b32|b64|u16|u32|u64|s16|s32|s64|f32|f64",           "d, a, b, !c:pred", kAlways,       kSelects,  as<Primitive::Select, selp>},
    {"slct .b16|b32|b64|u16|u32|u64|s16|s32|s64|f32|f64 .s32",      "d, a, b, c:1",     kAlways,       kSelects,  slct},
    {"slct ?ftz .b16|b32|b64|u16|u32|u64|s16|s32|s64|f32|f64 .f32", "d, a, b, c:1",     kAlways,       kSelects,  slct},
    {"testp ?finite|infinite|number|notanumber|normal|subnormal .f32|f64", "p, a",      since(20, 20), kCompares, testp},
};
// clang-format on

#undef PTXI_ON_BITS
#undef PTXI_ON_SIGNED
#undef PTXI_ON_UNSIGNED
#undef PTXI_ON_FLOATS

} // namespace
} // namespace comparisons

std::span<const Form> compareForms() { return comparisons::kForms; }

} // namespace ptxi::isa

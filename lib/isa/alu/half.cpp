// f16 and bf16 arithmetic, alone and in pairs.

#include "isa/alu/float_mode.h"
#include "isa/alu/primitive.h"
#include "isa/table/families.h"
#include "numeric/host_small_float.h"

namespace ptxi::isa {
namespace halves {
namespace {

namespace gpu = numeric::gpu;
using numeric::host::BrainFloat;
using numeric::host::Half;
using std::uint32_t;

// A float has more than twice their precision, so rounding a sum or a product first to float does no harm.
float sum(float a, float b) { return a + b; }
float difference(float a, float b) { return a - b; }
float product(float a, float b) { return a * b; }

template <class Element, auto Operation, class... Words>
uint32_t onOne(Words... operands) {
  return Element::narrow(Operation(Element::widen(operands)...));
}

template <class Element, auto Operation, class... Words>
uint32_t onPair(Words... operands) {
  return onOne<Element, Operation>(operands...) | onOne<Element, Operation>(operands >> 16 ...) << 16;
}

template <class Element, auto Operation, class... Words>
Semantics inFloat(ir::Type type) {
  return isFloatPair(type) ? lanewise<onPair<Element, Operation, Words...>>()
                           : lanewise<onOne<Element, Operation, Words...>>();
}

/// What a lane function needs to apply any modifier.
struct Modified {
  using Flags = detail::SoftFlags;
  explicit Modified(const Flags& flags) : format(flags.format), mode(flags.mode), kept(flags.pair ? ~0U : 0xffff) {}

  template <class Operation, class... Words>
  uint32_t onElements(Operation operation, Words... operands) const {
    return (operation(operands...) | operation(operands >> 16 ...) << 16) & kept;
  }

  numeric::host::SmallFormat format;
  numeric::FloatMode mode;
  uint32_t kept;
};

template <auto Operation, class... Words>
struct Clamped {
  static uint32_t run(Words... operands, Prepared<Modified> how) {
    return how->onElements(
        [&](Words... x) { return how->format.narrow(Operation(how->format.widen(x)...), how->mode); }, operands...);
  }
};

uint32_t absolute(uint32_t a, Prepared<Modified> how) {
  return how->onElements([&](uint32_t x) { return how->format.absolute(x, how->mode); }, a);
}

uint32_t negated(uint32_t a, Prepared<Modified> how) {
  return how->onElements([&](uint32_t x) { return how->format.negate(x, how->mode); }, a);
}

template <bool Greater>
uint32_t extremum(uint32_t a, uint32_t b, Prepared<Modified> how) {
  return how->onElements([&](uint32_t x, uint32_t y) { return how->format.extremum(Greater, x, y, how->mode); }, a, b);
}

template <auto General, auto Function>
Semantics withAnyModifiers(const Instruction& instruction) {
  return vectorisedAs<Function>(softFloat<General>(instruction));
}

template <auto General, auto ForHalf, auto ForBrainFloat, class... Words>
Semantics arithmetic(const Instruction& instruction) {
  const numeric::FloatMode mode = floatModeOf(instruction);
  const ir::Type type = instruction.type();
  if (mode.ftz || mode.oob)
    return softFloat<General>(instruction);
  if (mode != numeric::FloatMode{})
    return formatOf(type) == numeric::kF16
               ? withAnyModifiers<General, Clamped<ForHalf, Words...>::run>(instruction)
               : withAnyModifiers<General, Clamped<ForBrainFloat, Words...>::run>(instruction);
  return formatOf(type) == numeric::kF16 ? inFloat<Half, ForHalf, Words...>(type)
                                         : inFloat<BrainFloat, ForBrainFloat, Words...>(type);
}

constexpr auto kAdd = as<Primitive::Add, arithmetic<gpu::add, sum, sum, uint32_t, uint32_t>>;
constexpr auto kSubtract =
    as<Primitive::Subtract, arithmetic<gpu::subtract, difference, difference, uint32_t, uint32_t>>;
constexpr auto kMultiply = as<Primitive::Multiply, arithmetic<gpu::multiply, product, product, uint32_t, uint32_t>>;
constexpr auto kMultiplyAdd =
    as<Primitive::MultiplyAdd,
       arithmetic<gpu::fusedMultiplyAdd, Half::multiplyAdd, BrainFloat::multiplyAdd, uint32_t, uint32_t, uint32_t>>;

constexpr auto kAbsolute = withAnyModifiers<gpu::absolute, absolute>;
constexpr auto kNegate = withAnyModifiers<gpu::negate, negated>;
constexpr auto kMinimum = withAnyModifiers<gpu::minimum, extremum<false>>;
constexpr auto kMaximum = withAnyModifiers<gpu::maximum, extremum<true>>;

/// fma.rz, .rm or .rp on one bf16, as ptxas compiles it: on f16, by way of f32, and without .relu or .oob.
uint32_t miscompiledMultiplyAdd(uint32_t a, uint32_t b, uint32_t c, Flags<numeric::Rounding> rounding) {
  using numeric::host::fromBits, numeric::host::toBits;
  const auto widened = [](uint32_t x) { return toBits(Half::widen(x)); };
  return Half::narrow(
      fromBits<float>(gpu::fusedMultiplyAdd(numeric::kF32, widened(a), widened(b), widened(c), {*rounding})));
}

/// The manual has only .rn. ptxas accepts the other modes for bf16, and for a pair ignores them.
Semantics directedMultiplyAdd(const Instruction& instruction) {
  numeric::FloatMode mode = floatModeOf(instruction);
  if (!isFloatPair(instruction.type()))
    return scalar<miscompiledMultiplyAdd>({}, mode.rounding);
  mode.rounding = numeric::Rounding::Nearest;
  return detail::softFloatOn<gpu::fusedMultiplyAdd, uint32_t>({numeric::kBf16, mode, true});
}

// clang-format off
constexpr Form kForms[] = {
    {"add ?rn ?ftz ?sat .f16|f16x2",                   "d, a, b",    since(42, 53), kAddition,       kAdd},
    {"add ?rn .bf16|bf16x2",                           "d, a, b",    since(78, 90), kAddition,       kAdd},
    {"sub ?rn ?ftz ?sat .f16|f16x2",                   "d, a, b",    since(42, 53), kSubtraction,    kSubtract},
    {"sub ?rn .bf16|bf16x2",                           "d, a, b",    since(78, 90), kSubtraction,    kSubtract},
    {"mul ?rn ?ftz ?sat .f16|f16x2",                   "d, a, b",    since(42, 53), kMultiplication, kMultiply},
    {"mul ?rn .bf16|bf16x2",                           "d, a, b",    since(78, 90), kMultiplication, kMultiply},
    {"fma .rn ?ftz|oob@81/90 ?sat|relu@70/80 .f16|f16x2", "d, a, b, c", since(42, 53), kComputes,       kMultiplyAdd},
    {"fma .rn ?oob@81/90 ?relu .bf16|bf16x2",          "d, a, b, c", since(70, 80), kComputes,       kMultiplyAdd},
    {"fma .rz|rm|rp ?oob@81/90 ?relu .bf16|bf16x2",    "d, a, b, c", since(70, 80), kComputes,       directedMultiplyAdd},
    {"abs ?ftz .f16|f16x2",                            "d, a",       since(65, 53), kComputes,       kAbsolute},
    {"abs .bf16|bf16x2",                               "d, a",       since(70, 80), kComputes,       kAbsolute},
    {"neg ?ftz .f16|f16x2",                            "d, a",       since(60, 53), kNegation,       kNegate},
    {"neg .bf16|bf16x2",                               "d, a",       since(70, 80), kNegation,       kNegate},
    {"min ?ftz ?NaN .f16|f16x2",                       "d, a, b",    since(70, 80), kComputes,       kMinimum},
    {"min ?ftz ?NaN .xorsign .abs .f16|f16x2",         "d, a, b",    since(72, 86), kComputes,       kMinimum},
    {"min ?NaN .bf16|bf16x2",                          "d, a, b",    since(70, 80), kComputes,       kMinimum},
    {"min ?NaN .xorsign .abs .bf16|bf16x2",            "d, a, b",    since(72, 86), kComputes,       kMinimum},
    {"max ?ftz ?NaN .f16|f16x2",                       "d, a, b",    since(70, 80), kComputes,       kMaximum},
    {"max ?ftz ?NaN .xorsign .abs .f16|f16x2",         "d, a, b",    since(72, 86), kComputes,       kMaximum},
    {"max ?NaN .bf16|bf16x2",                          "d, a, b",    since(70, 80), kComputes,       kMaximum},
    {"max ?NaN .xorsign .abs .bf16|bf16x2",            "d, a, b",    since(72, 86), kComputes,       kMaximum},
};
// clang-format on

} // namespace
} // namespace halves

std::span<const Form> halfForms() { return halves::kForms; }

} // namespace ptxi::isa

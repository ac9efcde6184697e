// f16 and bf16 arithmetic, alone and in pairs.

#include "isa/alu/float_mode.h"
#include "isa/alu/primitive.h"
#include "isa/table/families.h"
#include "numeric/host_float.h"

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

template <auto General, auto ForHalf, auto ForBrainFloat, class... Words>
Semantics arithmetic(const Instruction& instruction) {
  if (floatModeOf(instruction) != numeric::FloatMode{})
    return softFloat<General>(instruction);
  const ir::Type type = instruction.type();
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
    {"abs ?ftz .f16|f16x2",                            "d, a",       since(65, 53), kComputes,       softFloat<gpu::absolute>},
    {"abs .bf16|bf16x2",                               "d, a",       since(70, 80), kComputes,       softFloat<gpu::absolute>},
    {"neg ?ftz .f16|f16x2",                            "d, a",       since(60, 53), kNegation,       softFloat<gpu::negate>},
    {"neg .bf16|bf16x2",                               "d, a",       since(70, 80), kNegation,       softFloat<gpu::negate>},
    {"min ?ftz ?NaN .f16|f16x2",                       "d, a, b",    since(70, 80), kComputes,       softFloat<gpu::minimum>},
    {"min ?ftz ?NaN .xorsign .abs .f16|f16x2",         "d, a, b",    since(72, 86), kComputes,       softFloat<gpu::minimum>},
    {"min ?NaN .bf16|bf16x2",                          "d, a, b",    since(70, 80), kComputes,       softFloat<gpu::minimum>},
    {"min ?NaN .xorsign .abs .bf16|bf16x2",            "d, a, b",    since(72, 86), kComputes,       softFloat<gpu::minimum>},
    {"max ?ftz ?NaN .f16|f16x2",                       "d, a, b",    since(70, 80), kComputes,       softFloat<gpu::maximum>},
    {"max ?ftz ?NaN .xorsign .abs .f16|f16x2",         "d, a, b",    since(72, 86), kComputes,       softFloat<gpu::maximum>},
    {"max ?NaN .bf16|bf16x2",                          "d, a, b",    since(70, 80), kComputes,       softFloat<gpu::maximum>},
    {"max ?NaN .xorsign .abs .bf16|bf16x2",            "d, a, b",    since(72, 86), kComputes,       softFloat<gpu::maximum>},
};
// clang-format on

} // namespace
} // namespace halves

std::span<const Form> halfForms() { return halves::kForms; }

} // namespace ptxi::isa

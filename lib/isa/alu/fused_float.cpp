// From sm_100 on, one instruction does the work of two on f32: on both halves of a pair, after widening 16-bit
// operands, or on three operands.

#include "isa/alu/float_mode.h"
#include "isa/table/families.h"
#include "numeric/host_float.h"
#include "numeric/soft_float.h"

namespace ptxi::isa {
namespace fused {
namespace {

namespace gpu = numeric::gpu;
namespace host = numeric::host;
using numeric::FloatMode;
using numeric::kF32;
using std::uint32_t, std::uint64_t;

template <auto Operation, class... Pairs>
uint64_t onBothHalves(FloatMode mode, Pairs... operands) {
  return Operation(kF32, elementOf(kF32, operands, 0)..., mode) | Operation(kF32, elementOf(kF32, operands, 1)..., mode)
                                                                      << 32;
}

template <auto Operation>
uint64_t onTwoPairs(uint64_t a, uint64_t b, Flags<FloatMode> mode) {
  return onBothHalves<Operation>(*mode, a, b);
}

uint64_t multiplyAddPairs(uint64_t a, uint64_t b, uint64_t c, Flags<FloatMode> mode) {
  return onBothHalves<gpu::fusedMultiplyAdd>(*mode, a, b, c);
}

template <auto Function>
Semantics withMode(const Instruction& instruction) {
  return scalar<Function>({}, floatModeOf(instruction));
}

template <auto Operation, class... Pairs>
uint64_t onHostPairs(Pairs... operands) {
  const auto half = [&](unsigned shift) -> uint64_t {
    return host::toBits(Operation(host::fromBits<float>(operands >> shift)...));
  };
  return half(0) | half(32) << 32;
}

/// Without modifiers, `Quick` does the work of `General`.
template <auto General, auto Quick, auto Avx2Quick = Quick>
Semantics usuallyOnHost(const Instruction& instruction) {
  const Semantics general = withMode<General>(instruction);
  return floatModeOf(instruction) == FloatMode{} ? vectorisedAs<Quick, Avx2Quick>(general) : general;
}

template <auto General, auto OnHost>
constexpr auto kOnTwoPairs = usuallyOnHost<onTwoPairs<General>, onHostPairs<OnHost, uint64_t, uint64_t>>;
constexpr auto kMultiplyAddPairs =
    usuallyOnHost<multiplyAddPairs, onHostPairs<host::emulatedMultiplyAdd<float>, uint64_t, uint64_t, uint64_t>,
                  onHostPairs<host::fusedMultiplyAdd<float>, uint64_t, uint64_t, uint64_t>>;

struct Mixture {
  numeric::Format narrow;
  FloatMode mode;

  numeric::Bits widen(uint32_t x) const { return numeric::convert(kF32, narrow, elementOf(narrow, x, 0)); }
};

template <auto Operation>
uint32_t onWidened(uint32_t a, uint32_t c, Flags<Mixture> how) {
  return Operation(kF32, how->widen(a), c, how->mode);
}

uint32_t multiplyAddWidened(uint32_t a, uint32_t b, uint32_t c, Flags<Mixture> how) {
  return gpu::fusedMultiplyAdd(kF32, how->widen(a), how->widen(b), c, how->mode);
}

template <auto Function>
Semantics mixed(const Instruction& instruction) {
  return scalar<Function>({}, Mixture{formatOf(instruction.type(1)), floatModeOf(instruction)});
}

template <auto Extreme, bool Absolute>
uint32_t extremeOfThree(uint32_t a, uint32_t b, uint32_t c, Flags<FloatMode> mode) {
  const auto taken = [](uint32_t x) { return Absolute ? kF32.magnitude(x) : x; };
  return Extreme(kF32, Extreme(kF32, taken(a), taken(b), *mode), taken(c), *mode);
}

template <auto Extreme>
float hostExtremeOfThree(float a, float b, float c) {
  return Extreme(Extreme(a, b), c);
}

template <auto Extreme, auto OnHost>
Semantics ofThree(const Instruction& instruction) {
  return instruction.has("abs")
             ? withMode<extremeOfThree<Extreme, true>>(instruction)
             : usuallyOnHost<extremeOfThree<Extreme, false>, hostExtremeOfThree<OnHost>>(instruction);
}

// clang-format off
constexpr Form kForms[] = {
    {"add ?rn|rz|rm|rp ?ftz .f32x2",         "d, a, b",        since(86, 100), kComputes, kOnTwoPairs<gpu::add, host::add<float>>},
    {"sub ?rn|rz|rm|rp ?ftz .f32x2",         "d, a, b",        since(86, 100), kComputes, kOnTwoPairs<gpu::subtract, host::subtract<float>>},
    {"mul ?rn|rz|rm|rp ?ftz .f32x2",         "d, a, b",        since(86, 100), kComputes, kOnTwoPairs<gpu::multiply, host::multiply<float>>},
    {"fma .rn|rz|rm|rp ?ftz .f32x2",         "d, a, b, c",     since(86, 100), kComputes, kMultiplyAddPairs},
    {"add ?rn|rz|rm|rp ?sat .f32 .f16|bf16", "d, a:1, c",      since(86, 100), kComputes, mixed<onWidened<gpu::add>>},
    {"sub ?rn|rz|rm|rp ?sat .f32 .f16|bf16", "d, a:1, c",      since(86, 100), kComputes, mixed<onWidened<gpu::subtract>>},
    {"fma .rn|rz|rm|rp ?sat .f32 .f16|bf16", "d, a:1, b:1, c", since(86, 100), kComputes, mixed<multiplyAddWidened>},
    {"min ?ftz ?NaN ?abs .f32",              "d, a, b, c",     since(88, 100), kComputes, ofThree<gpu::minimum, host::minimum<float>>},
    {"max ?ftz ?NaN ?abs .f32",              "d, a, b, c",     since(88, 100), kComputes, ofThree<gpu::maximum, host::maximum<float>>},
};
// clang-format on

} // namespace
} // namespace fused

std::span<const Form> fusedFloatForms() { return fused::kForms; }

} // namespace ptxi::isa

// add, sub, mul and fma on four narrow floats.

#include "isa/alu/float_mode.h"
#include "isa/table/families.h"
#include "machine/warp/definedness.h"
#include "numeric/narrow_float.h"
#include "numeric/soft_float.h"

namespace ptxi::isa {
namespace quad {
namespace {

using ir::Type;
using numeric::Bits;
using numeric::kF64;
using std::uint32_t;

struct Types {
  Type result; ///< Also that of the addend.
  Type a;
  Type b;
  bool satfinite;
};

constexpr unsigned kElements = 4;

Bits widened(Type type, uint32_t packed, unsigned index) {
  const unsigned bits = ir::bitsOf(type) / kElements;
  const Bits element = packed >> index * bits & machine::lowBits(bits);
  if (type == Type::UE8M0x4)
    return numeric::fromUe8m0(kF64, element);
  const numeric::Format format = formatOf(type);
  return numeric::convert(kF64, format, element & machine::lowBits(format.width()));
}

/// Each element of the result is a * factor(i) + addend(i), whose terms are given as f64.
template <class Factor, class Addend>
uint32_t eachElement(uint32_t a, const Types& types, Factor factor, Addend addend) {
  uint32_t result = 0;
  for (unsigned i = 0; i < kElements; ++i)
    result |= numeric::narrowMultiplyAdd(formatOf(types.result), widened(types.a, a, i), factor(i), addend(i),
                                         types.satfinite)
              << 8 * i;
  return result;
}

template <bool Subtracts>
uint32_t sum(uint32_t a, uint32_t c, Flags<Types> types) {
  return eachElement(
      a, *types, [](unsigned) { return kF64.one(); },
      [&](unsigned i) { return widened(types->result, c, i) ^ kF64.sign(Subtracts); });
}

uint32_t fusedProduct(uint32_t a, uint32_t b, uint32_t c, Flags<Types> types) {
  return eachElement(
      a, *types, [&](unsigned i) { return widened(types->b, b, i); },
      [&](unsigned i) { return widened(types->result, c, i); });
}

uint32_t product(uint32_t a, uint32_t b, Flags<Types> types) {
  constexpr uint32_t kNegativeZeros = 0x80808080;
  return fusedProduct(a, b, kNegativeZeros, types);
}

template <auto Function>
Semantics computes(const Instruction& instruction) {
  return scalar<Function>(
      {}, Types{instruction.type(0), instruction.type(1), instruction.type(2), instruction.has("satfinite")});
}

constexpr Gate kGate = onlyOn(94, ir::kSm100a | ir::kSm103a);

#define PTXI_RESULT " ?rn ?satfinite .e4m3x4|e5m2x4"
#define PTXI_SOURCE " .e2m1x4|e2m1p4x4|e2m3x4|e3m2x4|e4m3x4|e5m2x4|ue8m0x4"

// clang-format off
constexpr Form kForms[] = {
    {"add" PTXI_RESULT PTXI_SOURCE,             "d, a:1, c",      kGate, kComputes, computes<sum<false>>},
    {"sub" PTXI_RESULT PTXI_SOURCE,             "d, a:1, c",      kGate, kComputes, computes<sum<true>>},
    {"mul" PTXI_RESULT PTXI_SOURCE PTXI_SOURCE, "d, a:1, b:2",    kGate, kComputes, computes<product>},
    {"fma" PTXI_RESULT PTXI_SOURCE PTXI_SOURCE, "d, a:1, b:2, c", kGate, kComputes, computes<fusedProduct>},
};
// clang-format on

#undef PTXI_RESULT
#undef PTXI_SOURCE

} // namespace
} // namespace quad

std::span<const Form> narrowArithmeticForms() { return quad::kForms; }

} // namespace ptxi::isa

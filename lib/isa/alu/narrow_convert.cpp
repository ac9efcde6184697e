// cvt to and from the 4-, 6- and 8-bit formats of block scaling, and with stochastic rounding.

#include "isa/alu/conversion.h"
#include "isa/table/families.h"
#include "machine/warp/definedness.h"
#include "numeric/narrow_float.h"
#include "numeric/soft_float.h"

#include <llvm/Support/MathExtras.h>

namespace ptxi::isa {
namespace narrow {
namespace {

using ir::Type;
using std::uint32_t;

uint32_t convertElement(const Conversion& how, uint32_t x) {
  if (how.from == Type::UE8M0x2)
    return numeric::fromUe8m0(formatOf(how.to), x);
  const numeric::Format from = formatOf(how.from);
  if (how.to == Type::UE8M0x2)
    return numeric::toUe8m0(from, x, how.mode);
  return numeric::gpu::convert(formatOf(how.to), from, elementOf(from, x, 0), how.mode);
}

/// The first operand goes into the high half.
uint32_t convertTwo(uint32_t a, uint32_t b, Flags<Conversion> how) {
  return convertElement(*how, a) << ir::bitsOf(how->to) / 2 | convertElement(*how, b);
}

uint32_t convertPair(uint32_t pair, Flags<Conversion> how) {
  const unsigned bits = ir::bitsOf(how->from) / 2;
  return convertTwo(pair >> bits & machine::lowBits(bits), pair & machine::lowBits(bits), how);
}

/// Each element becomes a .bf16, and is then multiplied by its own .ue8m0.
uint32_t convertAndScale(uint32_t pair, uint32_t scales, Flags<Conversion> how) {
  using numeric::kF64;
  const numeric::Format from = formatOf(how->from);
  const auto scaled = [&](unsigned index) -> uint32_t {
    const numeric::Bits element = pair >> index * ir::bitsOf(how->from) / 2 & machine::lowBits(from.width());
    const numeric::Bits product = numeric::multiply(kF64, numeric::convert(kF64, from, element),
                                                    numeric::fromUe8m0(kF64, scales >> 8 * index & 0xff));
    return kF64.isNan(product) ? numeric::kBf16.nan() : numeric::gpu::convert(numeric::kBf16, kF64, product, how->mode);
  };
  return scaled(1) << 16 | scaled(0);
}

uint32_t roundTwo(uint32_t a, uint32_t b, uint32_t random, Flags<Conversion> how) {
  const numeric::Format to = formatOf(how->to);
  const unsigned bits = numeric::kF32.fractionBits - to.fractionBits;
  const auto rounded = [&](uint32_t x, uint32_t half) -> uint32_t {
    return numeric::convertStochastically(to, x, half & machine::lowBits(bits), bits, how->mode);
  };
  return rounded(a, random >> 16) << 16 | rounded(b, random);
}

/// Each pair of operands shares 16 random bits, which the first takes in reverse. The manual does not say which; these
/// are the ones that the probes of meta-pytorch/ptxv found on a GB300.
uint32_t roundFour(const std::array<uint32_t, 4>& operands, uint32_t random, const Conversion& how) {
  const unsigned bits = ir::bitsOf(how.to) / 4;
  uint32_t result = 0;
  for (unsigned index = 0; index < operands.size(); ++index) {
    const uint32_t word = index < 2 ? random : random << 2 * bits;
    const auto shared = static_cast<std::uint16_t>(bits == 8 ? word >> 16 : (word >> 24) << 8 | (word >> 8 & 0xff));
    const uint32_t own = index % 2 == 0 ? llvm::reverseBits(shared) : shared;
    result = result << bits | numeric::convertStochastically(formatOf(how.to), operands[index], own, 16, how.mode);
  }
  return result;
}

const Op* roundFourInLanes(Warp& warp, const Op& op, LaneMask lanes) {
  for (const unsigned lane : Lanes(lanes)) {
    const auto source = [&](std::size_t index) { return static_cast<uint32_t>(warp.read(op.sources()[index], lane)); };
    warp.write(
        op.dst[0], lane,
        roundFour({source(0), source(1), source(2), source(3)}, source(4), machine::unpackFlags<Conversion>(op.flags)));
  }
  return op.next();
}

template <auto Function>
Semantics converts(const Instruction& instruction) {
  return scalar<Function>({}, conversionOf(instruction));
}

template <auto Function>
Semantics convertsQuickly(const Instruction& instruction) {
  return withSmallTypesVectorised(converts<Function>(instruction));
}

Semantics roundsFour(const Instruction& instruction) {
  return {.handler = roundFourInLanes, .flags = machine::packFlags(conversionOf(instruction))};
}

constexpr Gate kStochastic = onlyOn(87, ir::kSm100a | ir::kSm103a);

// clang-format off
constexpr Form kForms[] = {
    {"cvt .rn .satfinite ?relu .e2m1x2|e2m3x2|e3m2x2 .f32",          "d, a:1, b:1", onlyOn(86, kBlackwellFamilies), kComputes, convertsQuickly<convertTwo>},
    // The manual dates this one to 9.1 too, but the ptxas of CUDA 13.0 takes it.
    {"cvt .rn .satfinite ?relu .e2m1x2 .f16x2",                      "d, a:1",      onlyOn(86, kBlackwellFamilies), kComputes, convertsQuickly<convertPair>},
    {"cvt .rn .satfinite ?relu .e2m1x2 .bf16x2",                     "d, a:1",      onlyOn(91, kBlackwellFamilies), kComputes, convertsQuickly<convertPair>},
    {"cvt .rn .satfinite ?relu .e2m3x2|e3m2x2 .f16x2|bf16x2",         "d, a:1",      onlyOn(91, kBlackwellFamilies), kComputes, convertsQuickly<convertPair>},
    {"cvt .rn .satfinite ?relu .e4m3x2|e5m2x2 .bf16x2",              "d, a:1",      onlyOn(91, kBlackwellFamilies), kComputes, convertsQuickly<convertPair>},
    {"cvt .rn ?relu .f16x2 .e2m1x2|e2m3x2|e3m2x2",                   "d, a:1",      onlyOn(86, kBlackwellFamilies), kComputes, convertsQuickly<convertPair>},
    {"cvt .rn ?relu ?satfinite .bf16x2 .e2m1x2|e2m3x2|e3m2x2|e4m3x2|e5m2x2", "d, a:1", onlyOn(92, kBlackwellFamilies), kComputes, convertsQuickly<convertPair>},
    {"cvt .rn ?relu ?satfinite .scaled::n2::ue8m0 .bf16x2 .e2m1x2|e2m3x2|e3m2x2|e4m3x2|e5m2x2", "d, a:1, scales:b16",
     onlyOn(92, kBlackwellFamilies), kComputes, converts<convertAndScale>},
    {"cvt .rz|rp ?satfinite .ue8m0x2 .f32",                          "d, a:1, b:1", onlyOn(86, kBlackwellFamilies), kComputes, convertsQuickly<convertTwo>},
    {"cvt .rz|rp ?satfinite .ue8m0x2 .bf16x2",                       "d, a:1",      onlyOn(86, kBlackwellFamilies), kComputes, convertsQuickly<convertPair>},
    {"cvt .rn .bf16x2 .ue8m0x2",                                     "d, a:1",      onlyOn(86, kBlackwellFamilies), kComputes, convertsQuickly<convertPair>},
    {"cvt .rs ?relu ?satfinite .f16x2|bf16x2 .f32",                  "d, a:1, b:1, random:b32=", kStochastic, kComputes, converts<roundTwo>},
    {"cvt .rs ?relu .satfinite .e2m1x4|e2m3x4|e3m2x4|e4m3x4|e5m2x4 .f32", "d, a:1{4}, random:b32=", kStochastic, kComputes, roundsFour},
};
// clang-format on

} // namespace
} // namespace narrow

std::span<const Form> narrowConvertForms() { return narrow::kForms; }

} // namespace ptxi::isa

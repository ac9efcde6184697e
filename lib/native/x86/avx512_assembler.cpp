#if defined(PTXI_HAS_XBYAK)

#include "native/x86/x86_assembler.h"
#include "numeric/format.h"

namespace ptxi::native {
namespace {

using Xbyak::Opmask;
using Xbyak::Ymm;
using Xbyak::Zmm;

/// The immediates of vpcmp, for each set of numeric::Relation.
constexpr std::array<std::uint8_t, 8> kIntegerPredicates = {3, 1, 0, 2, 6, 4, 5, 7};
/// The immediates of vrange.
constexpr std::uint8_t kLesser = 4;
constexpr std::uint8_t kGreater = 5;

class Avx512Assembler final : public X86Assembler {
  void putBody(const Steps& steps) override {
    for (const Step& step : steps.steps)
      put(step);
  }

  Xbyak::Address at(std::uint64_t immediate) const {
    const auto place = machine::unpackFlags<Place>(immediate);
    return ptr[rowAt(place) + (place.laneBytes != 0 ? place.firstLane * place.laneBytes : place.firstLane / 8)];
  }

  void put(const Step& step) {
    if (givesMask(step.opcode))
      putMask(step);
    else if (givesNothing(step.opcode))
      putStore(step);
    else if (step.opcode >= Opcode::FloatAdd && step.opcode <= Opcode::HalfFromFloat)
      putFloat(step);
    else
      putVector(step);
  }

  /// The last source of an instruction bears its rounding. The host's own is to nearest.
  Zmm withRounding(const Zmm& source, std::uint64_t immediate) const {
    switch (static_cast<numeric::Rounding>(immediate)) {
    case numeric::Rounding::Zero: return source | T_rz_sae;
    case numeric::Rounding::Down: return source | T_rd_sae;
    case numeric::Rounding::Up: return source | T_ru_sae;
    default: return source;
    }
  }

  /// Xbyak 6 refuses a rounding on this instruction, so it is written into the last byte of the EVEX prefix.
  void putAddProduct(const Step& step) {
    constexpr std::uint8_t kVectorLength = 0x60;
    constexpr std::uint8_t kHasRounding = 0x10;
    const Zmm d(step.result);
    const Zmm b(step.arguments[1]);
    const Zmm c(step.arguments[2]);
    const std::size_t last = getSize() + 3;
    step.wide ? vfmadd231pd(d, b, c) : vfmadd231ps(d, b, c);
    if (static_cast<numeric::Rounding>(step.immediate) != numeric::Rounding::Nearest)
      rewrite(last, (getCode()[last] & ~kVectorLength) | kHasRounding | (kRoundings[step.immediate] & 3) << 5, 1);
  }

  void putVector(const Step& step) {
    const Zmm d(step.result);
    const Zmm a(step.arguments[0]);
    const Zmm b(step.arguments[1]);
    const Zmm c(step.arguments[2]);
    if (putCommon(step, d, a, b))
      return;
    switch (step.opcode) {
    case Opcode::Load: return vmovdqu32(d, at(step.immediate));
    case Opcode::UpperHalf: return vextracti64x4(Ymm(step.result), a, 1);
    case Opcode::LowerHalves: return vinserti64x4(d, a, Ymm(step.arguments[1]), 1);
    case Opcode::Extend: return vpmovzxdq(d, Ymm(step.arguments[0]));
    case Opcode::ExtendSigned: return vpmovsxdq(d, Ymm(step.arguments[0]));
    case Opcode::Blend: {
      const Zmm masked = d | Opmask(step.arguments[2]);
      return step.wide ? vpblendmq(masked, a, b) : vpblendmd(masked, a, b);
    }
    case Opcode::LookUp3: return vpternlogd(d, b, c, step.immediate);
    case Opcode::PermuteWords: return vpermt2d(d, b, c);
    case Opcode::FloatAddProduct: return putAddProduct(step);
    case Opcode::FloatUnlessNan: return vfixupimmps(d, b, c, 0);
    default: llvm_unreachable("not a vector operation");
    }
  }

  void putFloat(const Step& step) {
    const Zmm d(step.result);
    const Zmm a(step.arguments[0]);
    const Zmm b(step.arguments[1]);
    const Zmm only = withRounding(a, step.immediate);
    const Ymm lower(step.result);
    const bool wide = step.wide;
    if (putCommon(step, d, a, withRounding(b, step.immediate)))
      return;
    switch (step.opcode) {
    case Opcode::FloatSquareRoot: return wide ? vsqrtpd(d, only) : vsqrtps(d, only);
    case Opcode::FloatReciprocal14: return wide ? vrcp14pd(d, a) : vrcp14ps(d, a);
    case Opcode::FloatMinimum: return wide ? vrangepd(d, a, b, kLesser) : vrangeps(d, a, b, kLesser);
    case Opcode::FloatMaximum: return wide ? vrangepd(d, a, b, kGreater) : vrangeps(d, a, b, kGreater);
    case Opcode::FloatRound:
      return wide ? vrndscalepd(d, a, kRoundings[step.immediate]) : vrndscaleps(d, a, kRoundings[step.immediate]);
    case Opcode::FloatFromInteger: return wide ? vcvtuqq2pd(d, only) : vcvtudq2ps(d, only);
    case Opcode::FloatFromSigned: return wide ? vcvtqq2pd(d, only) : vcvtdq2ps(d, only);
    case Opcode::IntegerFromFloat: return wide ? vcvtpd2uqq(d, only) : vcvtps2udq(d, only);
    case Opcode::SignedFromFloat: return wide ? vcvtpd2qq(d, only) : vcvtps2dq(d, only);
    case Opcode::DoubleFromFloat: return vcvtps2pd(d, Ymm(step.arguments[0]));
    case Opcode::FloatFromDouble: return vcvtpd2ps(lower, only);
    case Opcode::FloatFromHalf: vpmovdw(lower, a); return vcvtph2ps(d, lower);
    case Opcode::HalfFromFloat: vcvtps2ph(lower, a, 0); return vpmovzxwd(d, lower);
    default: llvm_unreachable("not a floating-point operation");
    }
  }

  void putMask(const Step& step) {
    const Opmask d(step.result);
    const auto mask = [&](std::size_t index) { return Opmask(step.arguments[index]); };
    const Zmm a(step.arguments[0]);
    const Zmm b(step.arguments[1]);
    const bool wide = step.wide;
    switch (step.opcode) {
    case Opcode::ActiveLanes: rorx(eax, edx, step.immediate); return kmovw(d, eax);
    case Opcode::LoadMask: return kmovw(d, at(step.immediate));
    case Opcode::Compare:
    case Opcode::CompareSigned: {
      const std::uint8_t predicate = kIntegerPredicates[step.immediate];
      if (step.opcode == Opcode::Compare)
        return wide ? vpcmpuq(d, a, b, predicate) : vpcmpud(d, a, b, predicate);
      return wide ? vpcmpq(d, a, b, predicate) : vpcmpd(d, a, b, predicate);
    }
    case Opcode::FloatCompare:
      return wide ? vcmppd(d, a, b, kFloatPredicates[step.immediate])
                  : vcmpps(d, a, b, kFloatPredicates[step.immediate]);
    case Opcode::MaskAnd: return kandw(d, mask(0), mask(1));
    case Opcode::MaskOr: return korw(d, mask(0), mask(1));
    case Opcode::MaskXor: return kxorw(d, mask(0), mask(1));
    case Opcode::MaskNot: return knotw(d, mask(0));
    case Opcode::MaskUpperHalf: return kshiftrw(d, mask(0), 8);
    case Opcode::MaskFromHalves: return kunpckbw(d, mask(1), mask(0));
    default: llvm_unreachable("not an operation on masks");
    }
  }

  void putStore(const Step& step) {
    const Xbyak::Address place = at(step.immediate);
    switch (step.opcode) {
    case Opcode::Store: {
      const Xbyak::Address masked = place | Opmask(step.arguments[1]);
      return step.wide ? vmovdqu64(masked, Zmm(step.arguments[0])) : vmovdqu32(masked, Zmm(step.arguments[0]));
    }
    case Opcode::StoreMask:
      kunpckwd(k0, Opmask(step.arguments[1]), Opmask(step.arguments[0]));
      kmovd(eax, k0);
      xor_(eax, place);
      and_(eax, edx);
      return xor_(place, eax);
    case Opcode::Spill: return vmovdqu32(place, Zmm(step.arguments[0]));
    case Opcode::SpillMask: return kmovw(place, Opmask(step.arguments[0]));
    default: llvm_unreachable("not a store");
    }
  }
};

} // namespace

std::unique_ptr<Assembler> makeAvx512Assembler() { return std::make_unique<Avx512Assembler>(); }

} // namespace ptxi::native

#endif

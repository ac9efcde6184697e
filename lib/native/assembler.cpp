#include "native/assembler.h"

#if defined(PTXI_HAS_XBYAK)

#include "machine/warp/rows.h"
#include "numeric/format.h"
#include "support/processor.h"

#define XBYAK_NO_OP_NAMES
#include <xbyak/xbyak.h>

namespace ptxi::native {
namespace {

using Xbyak::Opmask;
using Xbyak::Ymm;
using Xbyak::Zmm;

/// The immediates of vpcmp and of vcmp, for each set of numeric::Relation.
constexpr std::array<std::uint8_t, 8> kIntegerPredicates = {3, 1, 0, 2, 6, 4, 5, 7};
constexpr std::array<std::uint8_t, 16> kFloatPredicates = {0x0b, 0x11, 0x00, 0x12, 0x1e, 0x0c, 0x1d, 0x07,
                                                           0x03, 0x19, 0x08, 0x1a, 0x16, 0x04, 0x15, 0x0f};
/// The immediates of vrndscale, for each numeric::Rounding. Their two low bits are the processor's rounding control.
constexpr std::array<std::uint8_t, 4> kRoundings = {8, 11, 9, 10};
/// The immediates of vrange.
constexpr std::uint8_t kLesser = 4;
constexpr std::uint8_t kGreater = 5;

/// A handler gets the warp in rdi and the lanes in edx. It keeps the banks in r8, rsi, r9 and r10 and its constants in
/// r11, and may use rax and rcx within a step. It calls nothing, so nothing has to unwind it.
class X86Assembler final : public Assembler, Xbyak::CodeGenerator {
public:
  X86Assembler() : CodeGenerator(Xbyak::DEFAULT_MAX_CODE_SIZE, Xbyak::AutoGrow) {}

  std::size_t addSteps(const Steps& steps, const machine::Op* next) override {
    Xbyak::Label constants;
    L(constants);
    putConstants(steps);
    const std::size_t entry = beginHandler();
    for (std::uint32_t bank = 0; bank < machine::kBankCount; ++bank)
      mov(baseOf(bank), ptr[rdi + offsetof(machine::Rows, banks) + bank * sizeof(void*)]);
    lea(r11, ptr[rip + constants]);
    if (steps.stackBytes != 0) {
      push(rbp);
      mov(rbp, rsp);
      sub(rsp, steps.stackBytes);
      and_(rsp, -kVectorBytes);
    }
    for (const Step& step : steps.steps)
      put(step);
    if (steps.stackBytes != 0)
      leave();
    vzeroupper();
    mov(rax, reinterpret_cast<std::uintptr_t>(next));
    ret();
    return entry;
  }

  std::size_t addClosure(Closure function, const void* context) override {
    const std::size_t entry = beginHandler();
    mov(rcx, reinterpret_cast<std::uintptr_t>(context));
    mov(rax, reinterpret_cast<std::uintptr_t>(function));
    jmp(rax);
    return entry;
  }

  bool finish() override { return setProtectModeRE(false); }
  machine::Handler handlerAt(std::size_t place) const override {
    return reinterpret_cast<machine::Handler>(const_cast<std::uint8_t*>(getCode()) + place);
  }

private:
  /// There is always some padding, since clang's UBSan reads the bytes before a function.
  std::size_t beginHandler() {
    constexpr std::size_t kAlignment = 16;
    do
      int3();
    while (getSize() % kAlignment != 0);
    return getSize();
  }

  void putConstants(const Steps& steps) {
    constants_.clear();
    for (const Step& step : steps.steps)
      if (step.opcode == Opcode::Constant && constants_.insert({{step.immediate, 0}, constants_.size()}).second)
        dq(step.immediate);
  }

  Xbyak::Reg64 baseOf(std::uint32_t area) const { return std::array{r8, rsi, r9, r10, rsp}[area]; }

  Xbyak::Address at(std::uint64_t immediate) const {
    const auto place = machine::unpackFlags<Place>(immediate);
    return ptr[baseOf(place.area) + place.offset];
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
    const bool wide = step.wide;
    switch (step.opcode) {
    case Opcode::Load: return vmovdqu32(d, at(step.immediate));
    case Opcode::Constant: return vpbroadcastq(d, ptr[r11 + 8 * constants_.lookup({step.immediate, 0})]);
    case Opcode::Table: mov(rax, step.immediate); return vmovdqu32(d, ptr[rax]);
    case Opcode::FrameBase: {
      mov(rax, ptr[rdi + offsetof(machine::Rows, frame)]);
      const Xbyak::Address base = ptr[rax + offsetof(machine::Frame, localBase)];
      return wide ? vpbroadcastq(d, base) : vpbroadcastd(d, base);
    }
    case Opcode::Move: return vmovdqa32(d, a);
    case Opcode::Add: return wide ? vpaddq(d, a, b) : vpaddd(d, a, b);
    case Opcode::Subtract: return wide ? vpsubq(d, a, b) : vpsubd(d, a, b);
    case Opcode::Multiply: return wide ? vpmullq(d, a, b) : vpmulld(d, a, b);
    case Opcode::MultiplyLowWords: return vpmuludq(d, a, b);
    case Opcode::MultiplyLowWordsSigned: return vpmuldq(d, a, b);
    case Opcode::MultiplyAddHalves: return vpmaddwd(d, a, b);
    case Opcode::Absolute: return wide ? vpabsq(d, a) : vpabsd(d, a);
    case Opcode::Minimum: return wide ? vpminuq(d, a, b) : vpminud(d, a, b);
    case Opcode::MinimumSigned: return wide ? vpminsq(d, a, b) : vpminsd(d, a, b);
    case Opcode::Maximum: return wide ? vpmaxuq(d, a, b) : vpmaxud(d, a, b);
    case Opcode::MaximumSigned: return wide ? vpmaxsq(d, a, b) : vpmaxsd(d, a, b);
    case Opcode::And: return vpandd(d, a, b);
    case Opcode::Or: return vpord(d, a, b);
    case Opcode::Xor: return vpxord(d, a, b);
    case Opcode::ShiftLeft: return wide ? vpsllvq(d, a, b) : vpsllvd(d, a, b);
    case Opcode::ShiftRight: return wide ? vpsrlvq(d, a, b) : vpsrlvd(d, a, b);
    case Opcode::ShiftRightSigned: return wide ? vpsravq(d, a, b) : vpsravd(d, a, b);
    case Opcode::ShiftHalvesRight: return vpsrlw(d, a, step.immediate);
    case Opcode::ShiftHalvesRightSigned: return vpsraw(d, a, step.immediate);
    case Opcode::ShuffleBytes: return vpshufb(d, a, b);
    case Opcode::UpperHalf: return vextracti64x4(Ymm(step.result), a, 1);
    case Opcode::Extend: return vpmovzxdq(d, Ymm(step.arguments[0]));
    case Opcode::ExtendSigned: return vpmovsxdq(d, Ymm(step.arguments[0]));
    case Opcode::Blend: {
      const Zmm masked = d | Opmask(step.arguments[2]);
      return wide ? vpblendmq(masked, a, b) : vpblendmd(masked, a, b);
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
    const Zmm last = withRounding(b, step.immediate);
    const Ymm lower(step.result);
    const bool wide = step.wide;
    switch (step.opcode) {
    case Opcode::FloatAdd: return wide ? vaddpd(d, a, last) : vaddps(d, a, last);
    case Opcode::FloatSubtract: return wide ? vsubpd(d, a, last) : vsubps(d, a, last);
    case Opcode::FloatMultiply: return wide ? vmulpd(d, a, last) : vmulps(d, a, last);
    case Opcode::FloatDivide: return wide ? vdivpd(d, a, last) : vdivps(d, a, last);
    case Opcode::FloatSquareRoot: return wide ? vsqrtpd(d, only) : vsqrtps(d, only);
    case Opcode::FloatReciprocal14: return wide ? vrcp14pd(d, a) : vrcp14ps(d, a);
    case Opcode::FloatMinimum: return wide ? vrangepd(d, a, b, kLesser) : vrangeps(d, a, b, kLesser);
    case Opcode::FloatMaximum: return wide ? vrangepd(d, a, b, kGreater) : vrangeps(d, a, b, kGreater);
    case Opcode::FloatIfLess: return wide ? vminpd(d, a, b) : vminps(d, a, b);
    case Opcode::FloatIfGreater: return wide ? vmaxpd(d, a, b) : vmaxps(d, a, b);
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

  /// The index of each in the current handler's. Keys of one integer would reserve two of its values.
  llvm::DenseMap<std::pair<std::uint64_t, unsigned>, unsigned> constants_;
};

} // namespace

std::unique_ptr<Assembler> Assembler::forHost() { return useAvx512() ? std::make_unique<X86Assembler>() : nullptr; }

} // namespace ptxi::native

#else

std::unique_ptr<ptxi::native::Assembler> ptxi::native::Assembler::forHost() { return nullptr; }

#endif

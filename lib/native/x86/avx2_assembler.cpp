#if defined(PTXI_HAS_XBYAK)

#include "native/x86/x86_assembler.h"
#include "numeric/gpu_float.h"

namespace ptxi::native {
namespace {

/// The steps run for each half of the warp in turn, with its first lane in ecx and its active lanes in edx.
///
/// Masked stores are very slow on AMD's processors. So a whole warp gets a copy of the steps with plain stores, and the
/// other copy blends each row with what it held. The first copy also only notes whether it has stored a NaN, which is
/// rare, and then repairs all floats that it has stored.
class Avx2Assembler final : public X86Assembler {
public:
  Avx2Assembler() {
    for (const unsigned words : {1, 2}) {
      shifts_[words - 1] = getSize();
      for (unsigned i = 0; i < kWarpSize * words; ++i)
        dd(kWarpSize - 1 - i / words);
    }
    nans_ = getSize();
    for (unsigned i = 0; i < kHalfWarp / 2; ++i)
      dd(numeric::kF32.nan());
    lowHalves_ = getSize();
    for (unsigned i = 0; i < 4; ++i)
      dq(0x0d0c'0908'0504'0100);
  }

private:
  using Ymm = Xbyak::Ymm;
  using Xmm = Xbyak::Xmm;

  static constexpr unsigned kHalfWarp = kWarpSize / 2;

  void putBody(const Steps& steps) override {
    Xbyak::Label partial;
    Xbyak::Label done;
    xor_(ecx, ecx);
    cmp(edx, -1);
    jne(partial, T_NEAR);
    putForWholeWarp(steps, done);
    L(partial);
    putForSomeLanes(steps);
    L(done);
  }

  void putForWholeWarp(const Steps& steps, const Xbyak::Label& done) {
    const bool storesFloats = std::ranges::count(steps.steps, Opcode::StoreFloats, &Step::opcode) != 0;
    mov(rdx, 0xffff'0000'0000'ffff);
    if (storesFloats)
      for (const Ymm& sawNan : sawNan_)
        vxorps(sawNan, sawNan, sawNan);
    putLoop(steps, false);
    if (!storesFloats)
      return jmp(done, T_NEAR);
    vorps(spare_, sawNan_[0], sawNan_[1]);
    vtestps(spare_, spare_);
    jz(done, T_NEAR);
    for (const Step& step : steps.steps) {
      if (step.opcode != Opcode::StoreFloats)
        continue;
      const auto place = machine::unpackFlags<Place>(step.immediate);
      for (const unsigned half : {0U, kHalfWarp}) {
        const Xbyak::Address floats = ptr[rowAt(place) + (half + place.firstLane) * place.laneBytes];
        vmovups(ymm0, floats);
        putRepair(ymm0);
        vmovups(floats, repaired_);
      }
    }
    jmp(done, T_NEAR);
  }

  void putForSomeLanes(const Steps& steps) {
    mov(eax, edx);
    not_(eax);
    vmovd(Xmm(inactive_.getIdx()), eax);
    vpbroadcastd(inactive_, Xmm(inactive_.getIdx()));
    mov(eax, edx);
    shr(eax, kHalfWarp);
    shl(rax, kWarpSize + kHalfWarp);
    movzx(edx, dx);
    or_(rdx, rax);
    putLoop(steps, true);
  }

  /// The lanes of the second half wait in the upper half of rdx.
  void putLoop(const Steps& steps, bool blends) {
    Xbyak::Label again;
    L(again);
    for (const Step& step : steps.steps)
      givesNothing(step.opcode) ? putStore(step, blends) : putVector(step);
    mov(ecx, kHalfWarp);
    shr(rdx, kWarpSize);
    jnz(again, T_NEAR);
  }

  void putRepair(const Ymm& floats) {
    vcmpunordps(repaired_, floats, floats);
    vblendvps(repaired_, floats, ptr[dataAt(nans_)], repaired_);
  }

  /// The lanes of a place in an array with `laneBytes` for each.
  Xbyak::Address lanesOf(const Xbyak::RegExp& array, const Place& place, int laneBytes) const {
    return laneBytes == 0 ? ptr[array] : ptr[array + rcx * laneBytes + place.firstLane * laneBytes];
  }
  Xbyak::Address at(const Place& place) const { return lanesOf(rowAt(place), place, place.laneBytes); }

  /// From a LaneMask in each word of `bits`.
  void putMask(const Ymm& d, const Ymm& bits, const Place& place, bool wide) {
    vpsllvd(d, bits, lanesOf(dataAt(shifts_[wide ? 1 : 0]), place, wide ? 8 : 4));
  }

  void putVector(const Step& step) {
    constexpr std::uint8_t kEvenQuartersFirst = 0xd8;
    const Ymm d(step.result);
    const Ymm a(step.arguments[0]);
    const Ymm b(step.arguments[1]);
    const Ymm c(step.arguments[2]);
    const Xmm lowerD(step.result);
    const Xmm lowerA(step.arguments[0]);
    const bool wide = step.wide;
    const auto place = machine::unpackFlags<Place>(step.immediate);
    if (putCommon(step, d, a, b))
      return;
    switch (step.opcode) {
    case Opcode::Load: return vmovups(d, at(place));
    case Opcode::LoadMask: vpbroadcastd(d, at(place)); return putMask(d, d, place, false);
    case Opcode::UpperHalf: return vextracti128(lowerD, a, 1);
    case Opcode::LowerHalves: return vinserti128(d, a, Xmm(step.arguments[1]), 1);
    case Opcode::PickWords:
      vshufps(d, a, b, step.immediate == 0 ? 0x88 : 0xdd);
      return vpermq(d, d, kEvenQuartersFirst);
    case Opcode::Extend: return vpmovzxdq(d, lowerA);
    case Opcode::ExtendSigned: return vpmovsxdq(d, lowerA);
    case Opcode::Blend: return wide ? vblendvpd(d, a, b, c) : vblendvps(d, a, b, c);
    case Opcode::FloatSquareRoot: return wide ? vsqrtpd(d, a) : vsqrtps(d, a);
    case Opcode::FloatRound:
      return wide ? vroundpd(d, a, kRoundings[step.immediate]) : vroundps(d, a, kRoundings[step.immediate]);
    case Opcode::FloatFromSigned: return vcvtdq2ps(d, a);
    case Opcode::SignedFromFloat: return vcvttps2dq(d, a);
    case Opcode::DoubleFromFloat: return vcvtps2pd(d, lowerA);
    case Opcode::FloatFromDouble: return vcvtpd2ps(lowerD, a);
    case Opcode::FloatFromHalf:
      vpshufb(d, a, ptr[dataAt(lowHalves_)]);
      vpermq(d, d, kEvenQuartersFirst);
      return vcvtph2ps(d, lowerD);
    case Opcode::HalfFromFloat: vcvtps2ph(lowerD, a, 0); return vpmovzxwd(d, lowerD);
    case Opcode::FloatAddProduct: return wide ? vfmadd231pd(d, b, c) : vfmadd231ps(d, b, c);
    case Opcode::CompareSigned:
      if (step.immediate == numeric::kEqual)
        return wide ? vpcmpeqq(d, a, b) : vpcmpeqd(d, a, b);
      return wide ? vpcmpgtq(d, a, b) : vpcmpgtd(d, a, b);
    case Opcode::FloatCompare:
      return wide ? vcmppd(d, a, b, kFloatPredicates[step.immediate])
                  : vcmpps(d, a, b, kFloatPredicates[step.immediate]);
    default: llvm_unreachable("it has a substitute");
    }
  }

  void putStore(const Step& step, bool blends) {
    const auto place = machine::unpackFlags<Place>(step.immediate);
    const Ymm value(step.arguments[0]);
    if (step.opcode == Opcode::StoreMask)
      return putStoreMask(value, Ymm(step.arguments[1]), at(place));
    const bool isFloats = step.opcode == Opcode::StoreFloats;
    if (isFloats && !blends) {
      // All ones are a NaN too, so they stay.
      const Ymm& sawNan = sawNan_[place.firstLane == 0 ? 0 : 1];
      vcmpunordps(sawNan, sawNan, value);
    }
    if (step.opcode == Opcode::Spill || !blends)
      return vmovups(at(place), value);
    if (isFloats)
      putRepair(value);
    putMask(spare_, inactive_, place, step.wide);
    vblendvps(spare_, isFloats ? repaired_ : value, at(place), spare_);
    vmovups(at(place), spare_);
  }

  /// It writes the whole word, from which the next load can then be forwarded.
  void putStoreMask(const Ymm& low, const Ymm& high, const Xbyak::Address& predicate) {
    vmovmskps(eax, low);
    vmovmskps(edi, high);
    shl(edi, 8);
    or_(eax, edi);
    shlx(eax, eax, ecx);
    xor_(eax, predicate);
    and_(eax, edx);
    xor_(predicate, eax);
  }

  const Ymm spare_{kAvx2Vectors};
  const Ymm inactive_{kAvx2Vectors + 1};
  const Ymm repaired_{kAvx2Vectors + 2};
  /// A whole warp has no other use for those. There are two, so that each comparison need not wait for the last.
  const std::array<Ymm, 2> sawNan_ = {inactive_, repaired_};
  /// Where the tables lie. These bring each lane's bit to the top of its word, or of both words of its double word.
  std::array<std::size_t, 2> shifts_{};
  std::size_t nans_ = 0;
  /// For vpshufb, the low half of each word.
  std::size_t lowHalves_ = 0;
};

} // namespace

std::unique_ptr<Assembler> makeAvx2Assembler() { return std::make_unique<Avx2Assembler>(); }

} // namespace ptxi::native

#endif

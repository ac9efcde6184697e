#if defined(PTXI_HAS_XBYAK)

#include "native/x86/x86_assembler.h"

namespace ptxi::native {

X86Assembler::X86Assembler() : CodeGenerator(Xbyak::DEFAULT_MAX_CODE_SIZE, Xbyak::AutoGrow) { L(start_); }

std::size_t X86Assembler::addSteps(const Steps& steps, const machine::Op* next) {
  std::array<bool, Place::kStack + 1> isUsed{};
  for (const Step& step : steps.steps) {
    if (step.opcode == Opcode::Constant && constants_.insert({{step.immediate, 0}, getSize()}).second)
      dq(step.immediate);
    if (hasPlace(step.opcode))
      isUsed[machine::unpackFlags<Place>(step.immediate).area] = true;
  }
  const std::size_t entry = beginHandler();
  const bool usesLocals = isUsed[static_cast<std::size_t>(machine::Bank::Locals)];
  if (usesLocals)
    push(rbx);
  for (std::uint32_t bank = 0; bank < machine::kBankCount; ++bank)
    if (isUsed[bank])
      mov(baseOf(bank), ptr[rdi + offsetof(machine::Rows, banks) + bank * sizeof(void*)]);
  lea(r11, ptr[rip + start_]);
  if (steps.stackBytes != 0) {
    push(rbp);
    mov(rbp, rsp);
    sub(rsp, steps.stackBytes);
    and_(rsp, -kMostVectorBytes);
  }
  if (std::ranges::count(steps.steps, Opcode::FrameBase, &Step::opcode) != 0) {
    mov(rax, ptr[rdi + offsetof(machine::Rows, frame)]);
    mov(rax, ptr[rax + offsetof(machine::Frame, localBase)]);
    mov(frameBase(), rax);
  }
  putBody(steps);
  if (steps.stackBytes != 0)
    leave();
  if (usesLocals)
    pop(rbx);
  vzeroupper();
  mov(rax, reinterpret_cast<std::uintptr_t>(next));
  ret();
  return entry;
}

std::size_t X86Assembler::addClosure(Closure function, const void* context) {
  const std::size_t entry = beginHandler();
  mov(rcx, reinterpret_cast<std::uintptr_t>(context));
  mov(rax, reinterpret_cast<std::uintptr_t>(function));
  jmp(rax);
  return entry;
}

bool X86Assembler::finish() {
  calcJmpAddress();
  return setProtectModeRE(false);
}

machine::Handler X86Assembler::handlerAt(std::size_t place) const {
  return reinterpret_cast<machine::Handler>(const_cast<std::uint8_t*>(getCode()) + place);
}

/// There is always some padding, since clang's UBSan reads the bytes before a function.
std::size_t X86Assembler::beginHandler() {
  constexpr std::size_t kAlignment = 16;
  do
    int3();
  while (getSize() % kAlignment != 0);
  return getSize();
}

bool X86Assembler::putCommon(const Step& step, const Xbyak::Ymm& d, const Xbyak::Ymm& a, const Xbyak::Ymm& b) {
  const bool wide = step.wide;
  switch (step.opcode) {
  case Opcode::Constant: vpbroadcastq(d, ptr[dataAt(constants_.lookup({step.immediate, 0}))]); break;
  case Opcode::Table:
    mov(rax, step.immediate);
    vmovups(d, ptr[rax]);
    break;
  case Opcode::FrameBase: wide ? vpbroadcastq(d, frameBase()) : vpbroadcastd(d, frameBase()); break;
  case Opcode::Move: vmovaps(d, a); break;
  case Opcode::Add: wide ? vpaddq(d, a, b) : vpaddd(d, a, b); break;
  case Opcode::Subtract: wide ? vpsubq(d, a, b) : vpsubd(d, a, b); break;
  case Opcode::Multiply: wide ? vpmullq(d, a, b) : vpmulld(d, a, b); break;
  case Opcode::MultiplyLowWords: vpmuludq(d, a, b); break;
  case Opcode::MultiplyLowWordsSigned: vpmuldq(d, a, b); break;
  case Opcode::MultiplyAddHalves: vpmaddwd(d, a, b); break;
  case Opcode::Absolute: wide ? vpabsq(d, a) : vpabsd(d, a); break;
  case Opcode::Minimum: wide ? vpminuq(d, a, b) : vpminud(d, a, b); break;
  case Opcode::MinimumSigned: wide ? vpminsq(d, a, b) : vpminsd(d, a, b); break;
  case Opcode::Maximum: wide ? vpmaxuq(d, a, b) : vpmaxud(d, a, b); break;
  case Opcode::MaximumSigned: wide ? vpmaxsq(d, a, b) : vpmaxsd(d, a, b); break;
  case Opcode::And: vandps(d, a, b); break;
  case Opcode::AndNot: vandnps(d, a, b); break;
  case Opcode::Or: vorps(d, a, b); break;
  case Opcode::Xor: vxorps(d, a, b); break;
  case Opcode::ShiftLeft: wide ? vpsllvq(d, a, b) : vpsllvd(d, a, b); break;
  case Opcode::ShiftRight: wide ? vpsrlvq(d, a, b) : vpsrlvd(d, a, b); break;
  case Opcode::ShiftRightSigned: wide ? vpsravq(d, a, b) : vpsravd(d, a, b); break;
  case Opcode::ShiftHalvesRight: vpsrlw(d, a, step.immediate); break;
  case Opcode::ShiftHalvesRightSigned: vpsraw(d, a, step.immediate); break;
  case Opcode::ShuffleBytes: vpshufb(d, a, b); break;
  case Opcode::FloatAdd: wide ? vaddpd(d, a, b) : vaddps(d, a, b); break;
  case Opcode::FloatSubtract: wide ? vsubpd(d, a, b) : vsubps(d, a, b); break;
  case Opcode::FloatMultiply: wide ? vmulpd(d, a, b) : vmulps(d, a, b); break;
  case Opcode::FloatDivide: wide ? vdivpd(d, a, b) : vdivps(d, a, b); break;
  case Opcode::FloatIfLess: wide ? vminpd(d, a, b) : vminps(d, a, b); break;
  case Opcode::FloatIfGreater: wide ? vmaxpd(d, a, b) : vmaxps(d, a, b); break;
  default: return false;
  }
  return true;
}

} // namespace ptxi::native

#endif

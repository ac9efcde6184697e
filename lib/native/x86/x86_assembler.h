#pragma once

// What the assemblers for AVX2 and AVX-512 share. Include it only where the build has Xbyak.

#include "machine/warp/rows.h"
#include "native/assembler.h"

#define XBYAK_NO_OP_NAMES
#include <xbyak/xbyak.h>

namespace ptxi::native {

/// The immediates of vcmp, for each set of numeric::Relation.
inline constexpr std::array<std::uint8_t, 16> kFloatPredicates = {0x0b, 0x11, 0x00, 0x12, 0x1e, 0x0c, 0x1d, 0x07,
                                                                  0x03, 0x19, 0x08, 0x1a, 0x16, 0x04, 0x15, 0x0f};
/// The immediates of vround and vrndscale, for each numeric::Rounding. Their two low bits are the processor's rounding
/// control.
inline constexpr std::array<std::uint8_t, 4> kRoundings = {8, 11, 9, 10};

/// A handler gets the warp in rdi and the lanes in edx. It keeps the banks in r8, rsi, r9, r10 and rbx, and the start
/// of all code and data in r11. A step may use rax and rdi. It calls nothing, so nothing has to unwind it.
class X86Assembler : public Assembler, protected Xbyak::CodeGenerator {
public:
  std::size_t addSteps(const Steps& steps, const machine::Op* next) final;
  std::size_t addClosure(Closure function, const void* context) final;
  bool finish() final;
  machine::Handler handlerAt(std::size_t place) const final;

protected:
  X86Assembler();

  /// All that lies between a handler's prologue and its epilogue.
  virtual void putBody(const Steps& steps) = 0;

  /// Puts a step whose instructions differ only in the width of their registers, and returns whether it was one.
  bool putCommon(const Step& step, const Xbyak::Ymm& d, const Xbyak::Ymm& a, const Xbyak::Ymm& b);

  Xbyak::RegExp rowAt(const Place& place) const { return baseOf(place.area) + place.offset; }
  /// What was put at that position.
  Xbyak::RegExp dataAt(std::size_t position) const { return r11 + position; }

private:
  std::size_t beginHandler();
  Xbyak::Reg64 baseOf(std::uint32_t area) const { return std::array{r8, rsi, r9, r10, rbx, rsp}[area]; }

  /// In the red zone, which is free for a function that calls nothing.
  Xbyak::Address frameBase() const { return ptr[rsp - 8]; }

  Xbyak::Label start_;
  /// The position of each. Keys of one integer would reserve two of its values.
  llvm::DenseMap<std::pair<std::uint64_t, unsigned>, std::size_t> constants_;
};

std::unique_ptr<Assembler> makeAvx2Assembler();
std::unique_ptr<Assembler> makeAvx512Assembler();

} // namespace ptxi::native

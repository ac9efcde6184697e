// The quick ways of running an instruction must give the bits of the general way, which the GPU's recordings check.
#include "kernel_run.h"
#include "support/text.h"

#include <gtest/gtest.h>

namespace ptxi::runtime {
namespace {

/// `apart` goes between two instructions, or before a shuffle, and keeps the quick way from being taken.
void expectSameBits(const std::string& before, std::string_view apart, const std::string& after) {
  const std::string start = "mul.lo.u32 %r0, %t, 0x9e3779b9; xor.b32 %r0, %r0, %x; add.u32 %r1, %r0, %t;"
                            "mov.b64 %a0, {%r0, %r1}; mov.b64 %a1, {%r1, %r0}; setp.ne.u32 %p0, %t, 99;\n";
  const std::string end = "\nskip: mov.b64 {%r5, %r6}, %a1; mad.lo.u32 %r5, %r5, 3, %r6; mad.lo.u32 %r5, %r5, 3, %r0;"
                          "mad.lo.u32 %r5, %r5, 3, %r1; st.u32 [%mine], %r5;";
  const KernelRun general = runKernel({.body = concat(start, before, apart, after, end), .blocks = 2});
  EXPECT_EQ(general.verdict(), "clean") << general.text();
  for (const findings::Checks checks : {findings::Checks::all(), findings::Checks::none()})
    EXPECT_EQ(runKernel({.body = concat(start, before, after, end), .blocks = 2, .options = {.checks = checks}}).out,
              general.out)
        << before << after;
}

TEST(QuickOps, PairsGiveWhatTheirOpsDoApart) {
  for (const std::string_view lanes : {"", "setp.lt.u32 %p1, %laneid0, 11; @%p1 bra skip;"}) {
    const std::string branch = concat(".reg .b32 %laneid0; mov.u32 %laneid0, %laneid;", lanes);
    for (const std::string_view first : {"shl.b32 %r2, %r0, 5;", "shr.u32 %r2, %r0, 13;"})
      for (const std::string_view second : {"and.b32", "or.b32", "xor.b32", "add.u32"})
        for (const std::string_view operands : {" %r1, %r2, %r1;", " %r0, %r0, %r2;", " %r1, %r2, %r2;"})
          expectSameBits(concat(branch, first), "@%p0 ", concat(second, operands));
    for (const std::string_view first :
         {"shl.b64 %a2, %a0, 35;", "mul.wide.u32 %a2, %r0, %r1;", "mul.wide.s32 %a2, %r0, %r1;"})
      expectSameBits(concat(branch, first), "@%p0 ", "add.u64 %a1, %a1, %a2;");
  }
}

TEST(QuickOps, ShufflesByAConstantGiveWhatThoseByARegisterDo) {
  for (const std::string_view mode : {"up", "down", "bfly", "idx"})
    for (unsigned delta = 0; delta < kWarpSize; ++delta)
      // A register that is written twice is not known to be the same in all lanes.
      expectSameBits(concat("mov.u32 %r3, ", delta, ';'), "add.u32 %r3, %r3, 0;",
                     concat("shfl.sync.", mode, ".b32 %r0|%p2, %r0, %r3, ", mode == "up" ? 0 : 31,
                            ", -1; selp.u32 %r1, %r1, 0, %p2;"));
}

TEST(QuickOps, AnAtomicGivesTheSameBitsInItsSecondRound) {
  const std::string corners = ".const .b32 corners[8] = {0, 0x80000000, 1, 0x807fffff, 0x00800000, 0x7f800000, "
                              "0xff800000, 0x7f800001}; .shared .b32 cells[32];";
  for (const std::string_view atomic : {"add.f32 %r4, [%a1], %r2;", "cas.b32 %r4, [%a1], %r2, %t;"})
    for (const std::string_view place :
         {"mov.u64 %a1, %mine;", "cvta.shared.u64 %a1, cells; mad.wide.u32 %a1, %t, 4, %a1;"}) {
      const auto inRounds = [&](unsigned rounds, unsigned half) {
        const std::string body =
            concat("mov.u32 %r5, corners; and.b32 %r0, %t, 7; mad.lo.u32 %r0, %r0, 4, %r5; ld.const.b32 %r1, [%r0];"
                   "shr.u32 %r0, %t, 3; mad.lo.u32 %r0, %r0, 4, %r5; ld.const.b32 %r2, [%r0+",
                   16 * half, "];", place, "mov.u32 %r3, ", rounds, "; again: st.b32 [%a1], %r1; atom.", atomic,
                   "sub.u32 %r3, %r3, 1; setp.ne.u32 %p0, %r3, 0; @%p0 bra again;"
                   "ld.b32 %r6, [%a1]; mad.lo.u32 %r6, %r4, 2, %r6; st.b32 [%mine], %r6;");
        // One warp, since a second would find the quick way already open.
        return runKernel({.body = body, .declarations = corners});
      };
      for (const unsigned half : {0, 1}) {
        const KernelRun quick = inRounds(2, half);
        EXPECT_EQ(quick.verdict(), "clean");
        EXPECT_EQ(quick.out, inRounds(1, half).out) << atomic << place;
      }
    }
}

} // namespace
} // namespace ptxi::runtime

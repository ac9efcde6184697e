// Each case is a kernel and the verdict that the PTX ISA's rules give it. The verdicts are model-labelled.
#include "kernel_run.h"

#include <gtest/gtest.h>

namespace ptxi::runtime {
namespace {

struct Verdict {
  const char* why;
  const char* target;
  unsigned threads;
  const char* expected;
  const char* body;
};

void expectVerdicts(std::span<const Verdict> cases) {
  const std::string declarations = R"(
    .shared .align 16 .b32 tile[32]; .shared .b32 neighbour[32]; .const .b32 fixed = 1;
    .extern .func (.param .b64 r) malloc(.param .b64 size); .extern .func free(.param .b64 p);)";
  for (const Verdict& each : cases)
    for (const auto schedule : {schedule::Schedule::Default, schedule::Schedule::Reverse, schedule::Schedule::Random}) {
      const KernelRun run = runKernel({each.body, declarations, each.target, each.threads, 1, {.schedule = schedule}});
      EXPECT_EQ(run.verdict(), each.expected) << each.why << ", schedule " << static_cast<int>(schedule) << "\n"
                                              << run.text();
    }
}

// clang-format off
TEST(Findings, Memory) {
  const Verdict cases[] = {
    {"a false guard keeps a wild access from happening", "sm_75", 32, "clean",
     "setp.gt.u32 %p0, %t, 99; mov.u64 %a0, 3; @%p0 ld.global.u32 %r0, [%a0];"},
    {"a null pointer", "sm_75", 32, "error: out-of-bounds", "mov.u64 %a0, 0; ld.u32 %r0, [%a0]; trap;"},
    {"a near miss does not stop the kernel", "sm_75", 32, "error: out-of-bounds, error: trap",
     "ld.global.u32 %r0, [%mine+4]; trap;"},
    {"a neighbour does not hide an overrun", "sm_75", 1, "error: out-of-bounds",
     "st.shared.u32 [neighbour], 0; st.shared.u32 [tile+128], 0;"},
    {"only the final address counts", "sm_75", 1, "clean",
     "mov.u32 %r0, tile; sub.u32 %r0, %r0, 4096; st.shared.u32 [%r0+4096], 0;"},
    {"the same instruction goes wrong later", "sm_75", 32, "error: out-of-bounds",
     "mov.u32 %r1, 0; again: ld.global.u32 %r0, [%mine]; add.u64 %mine, %mine, 4; add.u32 %r1, %r1, 1;"
     "setp.lt.u32 %p0, %r1, 2; @%p0 bra again;"},
    {"a vector needs its whole alignment", "sm_75", 1, "error: misaligned", "ld.shared.v2.u32 {%r0, %r1}, [tile+4];"},
    {"constants are read-only", "sm_75", 1, "error: out-of-bounds", "cvta.const.u64 %a0, fixed; st.u32 [%a0], 0;"},
    {"a shared pointer is no global one", "sm_75", 1, "error: out-of-bounds",
     "cvta.shared.u64 %a0, tile; st.global.u32 [%a0], 0;"},
    {"use after free", "sm_75", 1, "error: out-of-bounds",
     "mov.u64 %a1, 8; call (%a0), malloc, (%a1); call free, (%a0); st.u32 [%a0], 0;"},
    {"a second free", "sm_75", 1, "error: invalid-free",
     "mov.u64 %a1, 8; call (%a0), malloc, (%a1); call free, (%a0); call free, (%a0);"},
    {"free of a buffer", "sm_75", 1, "error: invalid-free", "call free, (%out);"},
    {"malloc fails beyond the heap, and null may be freed", "sm_75", 1, "clean",
     "mov.u64 %a1, 1 << 30; call (%a0), malloc, (%a1); setp.ne.u64 %p0, %a0, 0; @%p0 trap; call free, (%a0);"},
  };
  expectVerdicts(cases);
}

TEST(Findings, UndefinedValues) {
  const Verdict cases[] = {
    {"arithmetic and shared stores only pass it on", "sm_75", 1, "clean", "add.u32 %r1, %r0, 1; st.shared.u32 [tile], %r1;"},
    {"it survives shared memory", "sm_75", 1, "error: uninitialized",
     "st.shared.u32 [tile], %r0; ld.shared.u32 %r1, [tile]; st.global.u32 [%mine], %r1;"},
    {"a guard", "sm_75", 32, "error: uninitialized", "@%p0 mov.u32 %r0, 1;"},
    {"an address", "sm_75", 1, "error: uninitialized", "and.b32 %r0, %r0, 4; mov.u32 %r1, tile; add.u32 %r1, %r1, %r0; st.shared.u32 [%r1], 0;"},
    {"the carry flag", "sm_75", 32, "error: uninitialized", "addc.u32 %r0, %t, 0; st.global.u32 [%mine], %r0;"},
    {"AND with 0 and OR with 1 discard it", "sm_75", 32, "clean",
     "and.b32 %r1, %r0, 0xffff; or.b32 %r1, %r1, 0xffff; st.global.u32 [%mine], %r1;"},
    {"one bit is enough", "sm_75", 32, "error: uninitialized",
     "and.b32 %r1, %r0, 0x1ffff; or.b32 %r1, %r1, 0xffff; st.global.u32 [%mine], %r1;"},
    {"XOR of two does not cancel", "sm_75", 32, "error: uninitialized", "xor.b32 %r2, %r0, %r1; st.global.u32 [%mine], %r2;"},
    {"a shift drops it", "sm_75", 32, "clean", "shl.b32 %r1, %r0, 16; shl.b32 %r1, %r1, 16; st.global.u32 [%mine], %r1;"},
    {"a sum spoils only higher bits", "sm_75", 32, "clean", "shl.b32 %r1, %r0, 8; add.u32 %r1, %r1, %t; st.global.u8 [%mine], %r1;"},
    {"a float times 0 keeps it", "sm_75", 32, "error: uninitialized", "mul.f32 %r1, %r0, 0f00000000; st.global.u32 [%mine], %r1;"},
    {"a false predicate settles an AND", "sm_75", 32, "clean", "setp.gt.u32 %p1, %t, 99; and.pred %p2, %p0, %p1; @%p2 trap;"},
    {"a byte stored leaves padding, which may be copied", "sm_75", 1, "clean",
     "st.shared.u8 [tile], 1; ld.shared.u32 %r0, [tile]; st.global.u32 [%mine], %r0;"},
    {"but not computed with", "sm_75", 1, "error: uninitialized",
     "st.shared.u8 [tile], 1; ld.shared.u32 %r0, [tile]; add.u32 %r0, %r0, 1; st.global.u32 [%mine], %r0;"},
    {"and stays undefined in global memory", "sm_75", 1, "error: uninitialized",
     "st.shared.u8 [tile], 1; ld.shared.u32 %r0, [tile]; st.global.u32 [%mine], %r0;"
     "ld.global.u8 %r1, [%mine+1]; setp.eq.u32 %p0, %r1, 7; @%p0 ret;"},
    {"an atomic sum into nothing", "sm_75", 1, "error: uninitialized",
     "red.shared.add.u32 [tile], 1; ld.shared.u32 %r0, [tile]; st.global.u32 [%mine], %r0;"},
    {"a shuffle from a lane that is not there", "sm_75", 7, "error: uninitialized",
     "shfl.sync.down.b32 %r0, %t, 1, 31, -1; st.global.u32 [%mine], %r0;"},
    {"a ballot keeps it to its own bit", "sm_75", 32, "clean",
     "setp.ne.u32 %p1, %t, 31; @%p1 setp.eq.u32 %p0, %t, 0; vote.sync.ballot.b32 %r0, %p0, -1; st.global.u16 [%mine], %r0;"},
  };
  expectVerdicts(cases);
}

TEST(Findings, MemberMasks) {
  const char* bothArms = "setp.lt.u32 %p0, %t, 16; @%p0 bra low; shfl.sync.bfly.b32 %r0, %t, 16, 31, -1; bra done;"
                         "low: shfl.sync.bfly.b32 %r0, %t, 16, 31, -1; done: and.b32 %r0, %r0, 0; st.global.u32 [%mine], %r0;";
  const char* skipped = "setp.ge.u32 %p0, %t, 5; @%p0 bra after; bar.warp.sync -1; after: st.global.u32 [%mine], 1;";
  const Verdict cases[] = {
    {"a lane outside its own mask", "sm_75", 32, "error: member-mask", "bar.warp.sync 0xffff;"},
    {"tiles with their own masks", "sm_61", 32, "clean", "and.b32 %r0, %t, 24; shl.b32 %r0, 255, %r0; bar.warp.sync %r0;"},
    {"opposite arms pair up", "sm_75", 32, "clean", bothArms},
    {"but not before Volta", "sm_61", 32, "error: member-mask, error: member-mask", bothArms},
    {"missing lanes count as exited", "sm_75", 7, "clean", "bar.warp.sync -1;"},
    {"but not before Volta", "sm_61", 7, "error: member-mask", "bar.warp.sync -1;"},
    {"named lanes that only return", "sm_75", 32, "clean", "setp.ge.u32 %p0, %t, 5; @%p0 bra done; bar.warp.sync -1; done: ret;"},
    {"named lanes that work on", "sm_75", 7, "warning: member-mask", skipped},
    {"named lanes that wait at a barrier", "sm_75", 32, "error: member-mask", "setp.lt.u32 %p0, %t, 5; @%p0 bar.warp.sync -1; bar.sync 0;"},
    {"named lanes that give another mask", "sm_75", 32, "error: member-mask",
     "setp.lt.u32 %p0, %t, 16; selp.b32 %r0, 0xffff, -1, %p0; bar.warp.sync %r0;"},
    {"named lanes that finish another collective first", "sm_75", 32, "clean",
     "setp.lt.u32 %p0, %t, 16; @%p0 bar.warp.sync 0xffff; bar.warp.sync -1;"},
    {"different operations do not pair up", "sm_75", 32, "error: member-mask",
     "setp.lt.u32 %p0, %t, 16; @%p0 shfl.sync.up.b32 %r0, %t, 1, 0, -1; @!%p0 shfl.sync.down.b32 %r0, %t, 1, 31, -1;"},
  };
  expectVerdicts(cases);
}

TEST(Findings, BarriersAndProgress) {
  const char* lock = "spin: atom.acquire.gpu.global.exch.b32 %r0, [%out], 1; setp.ne.u32 %p0, %r0, 0; @%p0 bra spin;"
                     "atom.release.gpu.global.exch.b32 %r0, [%out], 0;";
  const Verdict cases[] = {
    {"two aligned barriers", "sm_75", 64, "error: barrier-divergence", "setp.lt.u32 %p0, %t, 32; @%p0 bar.sync 0; @!%p0 bar.sync 0;"},
    {"two that are not aligned", "sm_75", 32, "clean", "setp.lt.u32 %p0, %t, 9; @%p0 barrier.sync 0; @!%p0 barrier.sync 0;"},
    {"a guarded barrier before Volta", "sm_61", 32, "error: barrier-divergence", "setp.lt.u32 %p0, %t, 9; @%p0 bar.sync 0; st.global.u32 [%mine], 1;"},
    {"and after", "sm_75", 32, "warning: barrier-divergence", "setp.lt.u32 %p0, %t, 9; @%p0 bar.sync 0; st.global.u32 [%mine], 1;"},
    {"an exit releases a barrier", "sm_61", 96, "clean", "setp.ge.u32 %p0, %t, 40; @%p0 exit; bar.sync 0;"},
    {"but does not lower a count", "sm_75", 64, "error: deadlock", "setp.ge.u32 %p0, %t, 32; @%p0 exit; bar.sync 1, 64;"},
    {"an arrival outlives its warp", "sm_75", 64, "clean", "setp.ge.u32 %p0, %t, 32; @%p0 bar.arrive 1, 64; @!%p0 bar.sync 1, 64;"},
    {"a lock within a warp", "sm_75", 96, "clean", lock},
    {"a loop that does nothing", "sm_75", 32, "error: deadlock", "forever: bra forever;"},
    {"a flag that nobody sets", "sm_75", 64, "error: deadlock",
     "spin: ld.volatile.global.u32 %r0, [%out]; setp.eq.u32 %p0, %r0, 0; @%p0 bra spin;"},
    {"the same with a barrier in the loop", "sm_75", 64, "error: deadlock",
     "spin: ld.volatile.global.u32 %r0, [%out]; setp.eq.u32 %p0, %r0, 0; bar.sync 0; @%p0 bra spin;"},
    {"a loop that counts while it waits for its own warp", "sm_75", 32, "clean",
     "mov.u32 %r1, 0; setp.eq.u32 %p1, %t, 0; @%p1 bra set;"
     "spin: add.u32 %r1, %r1, 1; ld.acquire.cta.global.u32 %r0, [%out]; setp.eq.u32 %p0, %r0, 0; @%p0 bra spin;"
     "set: @%p1 st.release.cta.global.u32 [%out], 1;"},
    {"a loop that waits for the clock", "sm_75", 32, "clean", "spin: mov.u32 %r0, %clock; setp.lt.u32 %p0, %r0, 9999; @%p0 bra spin;"},
  };
  expectVerdicts(cases);
}
// clang-format on

TEST(Findings, RepeatsFoldIntoOneThatNamesTheOrigin) {
  const KernelRun run = runKernel({.body = "ld.shared.u32 %r0, [tile+8];\nst.global.u32 [%mine], %r0;",
                                   .declarations = ".shared .b32 tile[4];",
                                   .threads = 64,
                                   .blocks = 3});
  ASSERT_EQ(run.outcome.findings.size(), 1U);
  EXPECT_EQ(run.outcome.findings[0].count, 6U);
  EXPECT_NE(run.text().find("offset 8 of shared variable 'tile'"), std::string::npos) << run.text();
}

TEST(Findings, AnUndefinedValueIsFollowedThroughStraightCode) {
  const KernelText kernel = {.body = "ld.shared.u32 %r0, [cell]; shl.b32 %r1, %r0, 1; xor.b32 %r2, %r1, %t;"
                                     "and.b32 %r3, %r2, 1; st.u32 [%mine], %r3; st.u32 [%mine], %r2;",
                             .declarations = ".shared .b32 cell;",
                             .blocks = 2};
  const KernelRun run = runKernel(kernel);
  ASSERT_EQ(run.verdict(), "error: uninitialized");
  EXPECT_EQ(run.outcome.findings.front().count, 2);
  EXPECT_EQ(run.outcome.statistics.warpInstructions, 2 * 12);
}

TEST(Findings, AGuardedReturnMayLeaveItsResultUndefined) {
  const KernelRun run = runKernel({.body = "call (%r0), f, (%t); st.u32 [%mine], %r0;",
                                   .declarations = ".func (.reg .b32 y) f(.reg .b32 x) { .reg .pred p;"
                                                   "setp.lt.u32 p, x, 4; @p ret; add.u32 y, x, 1; }"});
  ASSERT_EQ(run.verdict(), "error: uninitialized");
  EXPECT_EQ(run.outcome.findings.front().lanes, 0xf);
}

TEST(Findings, StepsAreCountedUpToAFault) {
  const KernelRun run = runKernel({.body = "ld.u32 %r0, [%mine+1]; add.u32 %r1, %r0, 1; st.u32 [%mine], %r1;"});
  EXPECT_EQ(run.verdict(), "error: misaligned");
  EXPECT_EQ(run.outcome.statistics.warpInstructions, 7);
}

TEST(Findings, ASpentBudgetIsNoDeadlock) {
  KernelText kernel{"mov.u32 %r0, 0; again: add.u32 %r0, %r0, 1; bra again;"};
  kernel.options.limits.stepsPerWarp = 50'000;
  EXPECT_EQ(runKernel(kernel).verdict(), "gave up");
}

} // namespace
} // namespace ptxi::runtime

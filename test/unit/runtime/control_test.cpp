#include "kernel_run.h"

#include <gtest/gtest.h>

namespace ptxi::runtime {
namespace {

constexpr const char* kBothPolicies[] = {"sm_61", "sm_75"};

TEST(Divergence, LanesRejoinAfterALoopOfDifferentLengths) {
  for (const char* target : kBothPolicies) {
    const KernelRun run = runKernel({.body = R"(
      mov.u32 %r0, 0;
      again: add.u32 %r0, %r0, 1; setp.le.u32 %p0, %r0, %t; @%p0 bra again;
      activemask.b32 %r1; xor.b32 %r1, %r1, %r0; st.global.u32 [%mine], %r1;)",
                                     .target = target});
    EXPECT_EQ(run.out, tabulated(32, [](unsigned t) { return ~(t + 1); })) << target;
    EXPECT_EQ(run.outcome.statistics.divergentBranches, 31U);
  }
}

TEST(Divergence, TheJoinMayComeEarlierInTheText) {
  const KernelRun run = runKernel({.body = R"(
    bra start;
    meet: activemask.b32 %r0; st.global.u32 [%mine], %r0; ret;
    start: setp.lt.u32 %p0, %t, 5; @%p0 bra few;
    bra meet;
    few: add.u32 %r1, %t, 1; bra meet;)"});
  EXPECT_EQ(run.out, std::vector<std::uint32_t>(32, 0xffffffff));
}

TEST(Divergence, AnEarlyReturnDoesNotPutOffTheJoin) {
  for (const char* target : kBothPolicies) {
    const KernelRun run = runKernel({.body = R"(
      setp.ge.u32 %p0, %t, 16; @%p0 bra meet;
      setp.lt.u32 %p1, %t, 4; @%p1 bra done;
      add.u32 %r1, %t, 1;
      meet: activemask.b32 %r0; bar.sync 0; st.global.u32 [%mine], %r0;
      done: ret;)",
                                     .target = target});
    EXPECT_EQ(run.verdict(), "clean") << run.text();
    EXPECT_EQ(run.out, tabulated(32, [](unsigned t) { return t < 4 ? 0 : 0xfffffff0; })) << target;
  }
}

TEST(Divergence, IndexedBranchesTakeEachLaneItsOwnWay) {
  const std::string body = R"(
    rem.u32 %r0, %t, MODULUS;
    ways: .branchtargets a, b, c;
    brx.idx %r0, ways;
    a: mov.u32 %r1, 10; bra done;
    b: mov.u32 %r1, 20; bra done;
    c: mov.u32 %r1, 30;
    done: st.global.u32 [%mine], %r1;)";
  const auto with = [&](const char* modulus) { return std::string(body).replace(body.find("MODULUS"), 7, modulus); };
  EXPECT_EQ(runKernel({with("3")}).out, tabulated(32, [](unsigned t) { return 10 + t % 3 * 10; }));
  EXPECT_EQ(runKernel({with("4")}).verdict(), "error: out-of-bounds");
}

TEST(Calls, RecursionDiffersFromLaneToLane) {
  const KernelText kernel{.body = "call (%r0), triangle, (%t); st.global.u32 [%mine], %r0;", .declarations = R"(
    .func (.reg .b32 sum) triangle(.reg .b32 n) {
      .reg .pred zero; .reg .b32 less; .local .b32 kept;
      mov.u32 sum, 0; setp.eq.u32 zero, n, 0; @zero ret;
      st.local.u32 [kept], n; sub.u32 less, n, 1;
      call (sum), triangle, (less);
      ld.local.u32 less, [kept]; add.u32 sum, sum, less;
    })"};
  EXPECT_EQ(runKernel(kernel).out, tabulated(32, [](unsigned t) { return t * (t + 1) / 2; }));

  KernelText shallow = kernel;
  shallow.options.limits.callDepth = 31;
  EXPECT_EQ(runKernel(shallow).verdict(), "gave up");
}

TEST(Calls, EachLaneFollowsItsOwnPointer) {
  const std::string functions = R"(
    .func (.param .b32 y) twice(.param .b32 x) { .reg .b32 v; ld.param.b32 v, [x]; shl.b32 v, v, 1; st.param.b32 [y], v; }
    .func (.param .b32 y) square(.param .b32 x) { .reg .b32 v; ld.param.b32 v, [x]; mul.lo.u32 v, v, v; st.param.b32 [y], v; }
    .global .u64 table[2] = {twice, square};)";
  const std::string call = R"(
    { .param .b32 in, result; shape: .callprototype (.param .b32 _) _ (.param .b32 _);
      st.param.b32 [in], %t; call (result), %a1, (in), shape; ld.param.b32 %r1, [result]; }
    st.global.u32 [%mine], %r1;)";
  const std::string lookUp =
      "and.b32 %r0, %t, 1; mov.u64 %a0, table; mad.wide.u32 %a0, %r0, 8, %a0; ld.global.u64 %a1, [%a0];";
  EXPECT_EQ(runKernel({lookUp + call, functions}).out,
            tabulated(32, [](unsigned t) { return t % 2 != 0 ? t * t : 2 * t; }));
  EXPECT_EQ(runKernel({"mov.u64 %a1, 0;" + call, functions}).verdict(), "error: out-of-bounds");
}

TEST(Stack, AllocaIsBoundedAndRestored) {
  const KernelRun run = runKernel({R"(
    stacksave.u64 %a0; alloca.u64 %a1, 8, 8; st.local.u32 [%a1+4], %t; ld.local.u32 %r0, [%a1+4];
    st.global.u32 [%mine], %r0;
    st.local.u32 [%a1+8], 0;
    stackrestore.u64 %a0; alloca.u64 %a2, 8, 8; setp.ne.u64 %p0, %a1, %a2; @%p0 trap;)"});
  EXPECT_EQ(run.out, tabulated(32, [](unsigned t) { return t; }));
  EXPECT_EQ(run.verdict(), "error: out-of-bounds");
}

TEST(Runtime, ReservedSharedMemoryIsThereForWhoeverAsks) {
  const KernelRun run = runKernel({.body = "mov.u32 %r0, %reserved_smem_offset_1; mad.lo.u32 %r0, %t, 4, %r0;"
                                           "mov.u32 %r1, %reserved_smem_offset_end; st.shared.u32 [%r0], %r1;"
                                           "ld.shared.u32 %r2, [%r0]; st.u32 [%mine], %r2;"});
  EXPECT_EQ(run.verdict(), "clean");
  EXPECT_EQ(run.out, std::vector<std::uint32_t>(32, 288)); // As on an H200.
}

TEST(Runtime, CornersAreThoseOfAnH200) {
  const KernelRun run =
      runKernel({.body = R"(
    add.u32 %r0, %t, 100; st.shared.u32 [s], %r0; st.global.u32 [%out], %r0;
    ld.shared.u32 %r1, [s]; st.global.u32 [%out+4], %r1;
    mov.u32 %r2, %total_smem_size; st.global.u32 [%out+8], %r2;
    mov.u64 %a0, 0; call (%a1), malloc, (%a0); setp.ne.u64 %p0, %a1, 0; selp.u32 %r3, 1, 0, %p0;
    st.global.u32 [%out+12], %r3;)",
                 .declarations = ".shared .b32 s[100]; .extern .func (.param .b64 r) malloc(.param .b64 n);",
                 .options = {.checks = findings::Checks::none()}});
  EXPECT_EQ(std::vector(run.out.begin(), run.out.begin() + 4), (std::vector<std::uint32_t>{100, 100, 512, 1}));
}

TEST(Runtime, PrintfFormatsAsC) {
  // "%*d|%-4x|%.1f|%s|%y\n"
  const KernelRun run = runKernel({.body = R"(
    .local .align 8 .b8 values[32];
    st.local.v2.u32 [values], {4, -7}; st.local.u32 [values+8], 255; st.local.f64 [values+16], 2.5;
    st.local.u64 [values+24], 0;
    cvta.global.u64 %a0, format; cvta.local.u64 %a1, values;
    call (%r0), vprintf, (%a0, %a1); st.global.u32 [%mine], %r0;)",
                                   .declarations = R"(
    .extern .func (.param .b32 r) vprintf(.param .b64 f, .param .b64 a);
    .global .b8 format[] = {37,42,100,124,37,45,52,120,124,37,46,49,102,124,37,115,124,37,121,10,0};)",
                                   .threads = 1});
  EXPECT_EQ(run.outcome.printed, "  -7|ff  |2.5|(null)|%y\n");
  EXPECT_EQ(run.out[0], 5U);
}

} // namespace
} // namespace ptxi::runtime

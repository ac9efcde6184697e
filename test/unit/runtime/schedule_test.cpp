#include "kernel_run.h"

#include <gtest/gtest.h>

#include <set>

namespace ptxi::runtime {
namespace {

/// Each thread takes a ticket, so the result is the order in which they ran.
KernelText tickets(schedule::Schedule schedule, std::uint64_t seed) {
  return {.body = "atom.global.add.u32 %r0, [next], 1; st.global.u32 [%mine], %r0;",
          .declarations = ".global .u32 next;",
          .threads = 64,
          .blocks = 4,
          .options = {.schedule = schedule, .seed = seed}};
}

TEST(Schedule, TheDefaultAscendsAndReverseDescends) {
  EXPECT_EQ(runKernel(tickets(schedule::Schedule::Default, 0)).out, tabulated(256, [](unsigned t) { return t; }));
  EXPECT_EQ(runKernel(tickets(schedule::Schedule::Reverse, 0)).out, tabulated(256, [](unsigned t) { return t ^ 224; }));
}

TEST(Schedule, ASeedFixesARandomOrder) {
  std::set<std::vector<std::uint32_t>> orders;
  for (std::uint64_t seed = 1; seed <= 5; ++seed) {
    const auto order = runKernel(tickets(schedule::Schedule::Random, seed)).out;
    EXPECT_EQ(runKernel(tickets(schedule::Schedule::Random, seed)).out, order);
    orders.insert(order);
  }
  EXPECT_EQ(orders.size(), 5U);
}

TEST(Schedule, WatchingTheStepsChangesNoOrder) {
  struct Watcher : machine::Observer {
    Interests interests() const override { return {.steps = true}; }
  } watcher;
  for (std::uint64_t seed = 0; seed <= 10; ++seed) {
    KernelText kernel = tickets(seed == 0 ? schedule::Schedule::Default : schedule::Schedule::Random, seed);
    // The first slice of the default schedule runs out between the loop and the barrier.
    kernel.body =
        "mov.u32 %r0, 0; again: add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, 1363; @%p0 bra again; bar.sync 0;" +
        kernel.body;
    const auto unwatched = runKernel(kernel).out;
    kernel.options.observers = {&watcher};
    EXPECT_EQ(runKernel(kernel).out, unwatched) << seed;
  }
}

TEST(Schedule, BlocksWaitForEachOtherOnlyIfAllFitOnTheDevice) {
  KernelText kernel{.body = R"(
    red.release.gpu.global.add.u32 [arrived], 1;
    spin: ld.acquire.gpu.global.u32 %r0, [arrived]; setp.lt.u32 %p0, %r0, 6 * 32; @%p0 bra spin;
    st.global.u32 [%mine], %r0;)",
                    .declarations = ".global .u32 arrived;",
                    .blocks = 6};
  EXPECT_EQ(runKernel(kernel).out, std::vector<std::uint32_t>(192, 192));
  kernel.amend = [](arch::Arch& arch) {
    arch.multiprocessors = 1;
    arch.maxBlocksPerMultiprocessor = 5;
  };
  EXPECT_EQ(runKernel(kernel).verdict(), "error: deadlock");
}

/// Long enough for more threads to start. Every block prints and has a finding, and block `trapAt` traps.
KernelText busyBlocks(unsigned threads, unsigned trapAt) {
  return {.body = R"(
    mov.u32 %r0, 0; again: add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, 500; @%p0 bra again;
    red.global.add.u32 [total], %t; mul.lo.u32 %r0, %r0, %t; st.global.u32 [%mine], %r0;
    .local .b32 value; st.local.u32 [value], %x; st.local.u32 [value+4], 0;
    cvta.global.u64 %a0, format; cvta.local.u64 %a1, value;
    mov.u32 %r1, %laneid; setp.eq.u32 %p1, %r1, 0; @%p1 call (%r2), vprintf, (%a0, %a1);
    setp.eq.u32 %p2, %x, )" +
                  std::to_string(trapAt) + "; @%p2 trap;",
          .declarations = R"(.extern .func (.param .b32 r) vprintf(.param .b64 f, .param .b64 a);
                             .global .b8 format[] = {37, 100, 32, 0}; .global .u32 total;)",
          .blocks = 200,
          .options = {.threads = threads}};
}

TEST(Threads, GiveTheResultsAndFindingsOfOne) {
  for (const unsigned trapAt : {999, 150}) {
    const KernelRun one = runKernel(busyBlocks(1, trapAt));
    const KernelRun four = runKernel(busyBlocks(4, trapAt));
    EXPECT_TRUE(one.outcome.printed.ends_with(trapAt == 999 ? " 198 199 " : " 149 150 "));
    EXPECT_EQ(four.outcome.printed, one.outcome.printed);
    EXPECT_EQ(four.text(), one.text());
    EXPECT_EQ(four.outcome.statistics.warpInstructions, one.outcome.statistics.warpInstructions);
    EXPECT_TRUE(std::equal(one.out.begin(), one.out.begin() + 150 * 32, four.out.begin()));
  }
}

TEST(Interrupt, SaysWhereEachWarpStood) {
  std::atomic<bool> stop = false;
  KernelText kernel{"mov.u32 %r0, 0; again: add.u32 %r0, %r0, 1; bra again;"};
  kernel.options.progress = [&](const schedule::Progress&) { stop = true; };
  kernel.options.interrupt = &stop;
  const KernelRun run = runKernel(kernel);
  EXPECT_EQ(run.outcome.end, schedule::Outcome::End::Interrupted);
  EXPECT_NE(run.text().find("in warp 0 of block (0,0,0), lanes 0-31 are at line"), std::string::npos) << run.text();
}

} // namespace
} // namespace ptxi::runtime

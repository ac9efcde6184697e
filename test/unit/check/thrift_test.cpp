// What the race checker leaves out or packs, to save time and memory, must not change its verdict.
#include "race_kernel.h"
#include "support/setting.h"
#include "support/text.h"

#include <gtest/gtest.h>

namespace ptxi::check {
namespace {

std::string findingsOf(const schedule::Outcome& outcome) {
  EXPECT_EQ(outcome.end, schedule::Outcome::End::Completed);
  std::string text;
  for (const findings::Finding& finding : outcome.findings)
    text += render(toDiagnostic(finding));
  return text;
}

/// Block 0 reads a word through the parameter `in`. Block 1 then stores to `to`, which `code` computes from `other`, a
/// second pointer to the same buffer, or from `table`, which points to another buffer that holds that pointer.
std::string raceAfterRead(std::string_view code) {
  const std::string text = concat(R"(.version 8.8
.target sm_90
.address_size 64
.func put(.reg .b64 to) { st.u32 [to], 1; }
.entry k(.param .u64 in, .param .align 8 .b8 both[16]) {
  .reg .b32 b, v, low, high; .reg .b64 from, to, other, table, x; .reg .pred first;
  mov.u32 b, %ctaid.x; setp.eq.u32 first, b, 0;
  ld.param.u64 from, [in]; ld.param.u64 table, [both]; ld.param.u64 other, [both+8];
  @first ld.u32 v, [from];
  @first ret;
)",
                                  code, "\n}");
  const auto module = assemble::assemble(std::make_shared<SourceFile>("k.ptx", text)).module;
  runtime::Context context(arch::archFor(module->target));
  const machine::Region& data = context.memory().allocate({"data", 64, true});
  machine::Region& table = context.memory().allocate({"table", 64, true});
  machine::GlobalMemory::write(table, 0, runtime::argument(data.base));
  const schedule::Launch launch = {
      .kernel = runtime::findKernel(*module),
      .grid = {2},
      .block = {1},
      .arguments = {runtime::argument(data.base), runtime::argument(std::array{table.base, data.base})}};
  return findingsOf(context.launch(*context.load(module), launch, {}));
}

TEST(WriteTargets, AreFoundHoweverThePointerTravels) {
  for (const std::string_view code : {
           "st.u32 [other], 1;",
           "cvta.to.global.u64 x, other; sub.u32 b, b, 1; mad.wide.u32 to, b, 4, x; atom.global.add.u32 v, [to], 1;",
           "selp.b64 to, table, other, first; st.u32 [to], 1;",
           "sub.u64 x, other, table; add.u64 to, table, x; st.u32 [to], 1;",
           "ld.u64 to, [table]; st.u32 [to], 1;",
           "ld.v2.u32 {low, high}, [table]; mov.b64 to, {low, high}; st.u32 [to], 1;",
           "ld.param.v2.u32 {low, high}, [both+8]; mov.b64 to, {low, high}; st.u32 [to], 1;",
           "mov.b64 {v, high}, other; cvt.u64.u32 x, high; shl.b64 x, x, 32; mad.wide.u32 x, v, 1, x; st.u32 [x], 1;",
           "mov.u64 x, both; ld.param.u64 to, [x+8]; st.u32 [to], 1;",
           "call put, (other);",
       })
    EXPECT_NE(raceAfterRead(code).find("races with a load by another block"), std::string::npos) << code;
  EXPECT_EQ(raceAfterRead("st.u32 [table+8], 1;"), "");
}

TEST(WriteTargets, AStrayWriteMakesTheCheckIncomplete) {
  const auto module = assemble::assemble(std::make_shared<SourceFile>("k.ptx", R"(.version 8.8
.target sm_90
.address_size 64
.entry k(.param .u64 in, .param .u64 out, .param .u32 index) {
  .reg .b32 v, i; .reg .b64 from, to;
  ld.param.u64 from, [in]; ld.param.u64 to, [out]; ld.param.u32 i, [index];
  ld.u32 v, [from]; mad.wide.u32 to, i, 4, to; st.u32 [to], v;
})"))
                          .module;
  runtime::Context context(arch::archFor(module->target));
  const runtime::Allocation out = context.allocate({"out", 64, true});
  const runtime::Allocation in = context.allocate({"in", 64, true});
  const auto shortfallsAt = [&](std::uint32_t index) {
    const schedule::Launch launch = {
        .kernel = runtime::findKernel(*module),
        .block = {1},
        .arguments = {runtime::argument(in->base), runtime::argument(out->base), runtime::argument(index)}};
    return context.launch(*context.load(module), launch, {}).shortfalls.size();
  };
  EXPECT_EQ(shortfallsAt(0), 0);
  EXPECT_EQ(shortfallsAt((in->base - out->base) / 4), 1);
}

/// Stores one word from each of 16,384 threads, scattered over 1 MiB, and then runs `ending`.
RaceKernel scatterThen(std::string_view ending) {
  return {.body = concat("mad.lo.u32 x, b, 64, t; mul.lo.u32 y, x, 40503; and.b32 y, y, 16383;"
                         "mad.wide.u32 a, y, 64, G; st.u32 [a], t;\n",
                         ending),
          .blocks = 256,
          .globalBytes = 1 << 20};
}

/// 16,384 threads run `access` with `a` at one of 1,024 words and `x` as its number. The last of them then runs
/// `ending`.
RaceKernel crowd(std::string_view access, std::string_view ending = "") {
  return {.body = concat("mad.lo.u32 y, b, 64, t; setp.eq.u32 p, y, 16383; mul.lo.u32 x, y, 40503; shr.u32 x, x, 3; "
                         "and.b32 x, x, 1023;"
                         "mad.wide.u32 a, x, 1024, G;",
                         access, "@!p ret;", ending),
          .blocks = 256,
          .globalBytes = 1 << 20};
}

std::string findingsOf(const RaceKernel& kernel) { return findingsOf(kernel.run(kernel.assemble(), {.threads = 1})); }

bool needsHistory(const RaceKernel& kernel) {
  schedule::RunOptions options = {.threads = 1};
  options.limits.raceMemory = 1024;
  return !kernel.run(kernel.assemble(), options).shortfalls.empty();
}

TEST(SparedBuffers, StoresOfOneValueNeedNoHistory) {
  EXPECT_FALSE(needsHistory(crowd("st.u32 [a], 7;", "st.u32 [G], 7;")));
  EXPECT_TRUE(needsHistory(crowd("st.u32 [a], x;")));
  for (const std::string_view ending : {"st.u32 [G], 8;", "st.u8 [G+1], 7;", "st.u32 [G], b;", "red.add.u32 [G], 7;",
                                        "ld.u32 v, [G]; setp.eq.u32 q, v, 9; @q trap;"})
    EXPECT_NE(findingsOf(crowd("st.u32 [a], 7;", ending)).find("error"), std::string::npos) << ending;
  EXPECT_NE(findingsOf(crowd("st.u32 [a], b;")).find("error"), std::string::npos);
}

TEST(SparedBuffers, VolatileLoadsBesideAtomicsNeedNoHistory) {
  constexpr std::string_view kUpdate = "ld.volatile.u32 v, [a]; atom.max.u32 v, [a], v;";
  EXPECT_FALSE(needsHistory(crowd(kUpdate)));
  for (const std::string_view ending : {"st.u32 [G], 8;", "ld.volatile.u8 v, [G];"})
    EXPECT_NE(findingsOf(crowd(kUpdate, ending)).find("error"), std::string::npos) << ending;
}

TEST(StoresOfTheSameValue, RaceOnlyWithOtherValuesAndWithReads) {
  EXPECT_EQ(findingsOf(crowd("st.u32 [a], x;")), "");
  for (const std::string_view ending : {"st.u32 [a], 5000;", "ld.u32 v, [a]; setp.eq.u32 q, v, 5000; @q trap;"})
    EXPECT_NE(findingsOf(crowd("st.u32 [a], x;", ending)).find("error"), std::string::npos) << ending;
}

TEST(StoresOfTheSameValue, StayExemptWhereTheLaterBlockChangesOnlyOtherBytes) {
  const RaceKernel kernel = {.body = "@b0 st.u32 [G+4], 7; mov.u32 x, 7; @b1 st.v2.u32 [G], {t, x};"
                                     "@b1 st.v2.u32 [G], {b, x}; @b1 st.v2.u32 [G], {x, x};",
                             .threads = 1,
                             .blocks = 2};
  EXPECT_EQ(findingsOf(kernel), "");
}

TEST(Budget, ACheckThatOutgrowsItSaysSoAndInventsNothing) {
  const RaceKernel kernel = scatterThen("setp.eq.u32 p, b, 255; @p ld.u32 v, [G];");
  schedule::RunOptions options = {.threads = 1};
  const schedule::Outcome whole = kernel.run(kernel.assemble(), options);
  EXPECT_NE(findingsOf(whole).find("by thread 0 of block (0,0,0)"), std::string::npos);
  EXPECT_TRUE(whole.shortfalls.empty());

  options.limits.raceMemory = 64 << 10;
  const schedule::Outcome cut = kernel.run(kernel.assemble(), options);
  EXPECT_EQ(findingsOf(cut), "");
  ASSERT_EQ(cut.shortfalls.size(), 1);
  EXPECT_EQ(cut.shortfalls.front().setting, Setting::MaxRaceMemory);
}

TEST(Budget, ScatteredWordsAndBytesTakeLessThanSixTimesTheirBuffer) {
  constexpr unsigned kBytes = 1 << 17;
  for (const unsigned size : {4, 1}) {
    const RaceKernel kernel = {.body = concat("mad.lo.u32 x, b, 256, t; mul.lo.u32 y, x, 40503; and.b32 y, y, ",
                                              kBytes / size - 1, "; mad.wide.u32 a, y, ", size, ", G; st.u", 8 * size,
                                              " [a], t;"),
                               .threads = 256,
                               .blocks = kBytes / size / 256,
                               .globalBytes = kBytes};
    schedule::RunOptions options = {.threads = 1};
    options.limits.raceMemory = 6 * kBytes;
    EXPECT_TRUE(kernel.run(kernel.assemble(), options).shortfalls.empty()) << size;
  }
}

/// Each block takes a lock of its own and stores under it. The last then takes lock 0, and reads what `block` stored.
std::string readUnderFirstLock(unsigned block) {
  constexpr unsigned kLocks = 17000;
  const RaceKernel kernel = {
      .body =
          concat("mad.wide.u32 a, b, 8, G; st.u32 [a+4], 1; st.release.gpu.u32 [a], 1; setp.ne.u32 p, b, ", kLocks - 1,
                 "; @p ret; wait: ld.acquire.gpu.u32 v, [G]; setp.eq.u32 p, v, 0; @p bra wait; ld.u32 v, [G+",
                 8 * block + 4, "];"),
      .threads = 1,
      .blocks = kLocks,
      .globalBytes = 8 * kLocks};
  return findingsOf(kernel.run(kernel.assemble(), {}));
}

TEST(ReleaseSequences, StayApartHoweverManyThereAre) {
  EXPECT_EQ(readUnderFirstLock(0), "");
  EXPECT_NE(readUnderFirstLock(1).find("races with a store"), std::string::npos);
}

TEST(ThreadsOfTheHost, GiveOneVerdict) {
  // Whether the second block's store finds the first block's load or only its store is a matter of timing.
  for (const std::string_view first : {"ld.u32 v, [G+4]; setp.eq.u32 q, v, 9; @q trap;", "st.u32 [G+4], 1;", ""}) {
    const RaceKernel kernel =
        scatterThen(concat("@!t0 ret; setp.eq.u32 p, b, 255; @p st.u32 [G+4], 2; setp.ne.u32 p, b, 254; @p ret;", first,
                           "st.u32 [G+4], 2;"));
    for (const unsigned threads : {1, 2, 5}) {
      const schedule::Outcome outcome = kernel.run(kernel.assemble(), {.threads = threads});
      EXPECT_EQ(findingsOf(outcome).find("error") != std::string::npos, !first.empty()) << first << threads;
    }
  }
}

} // namespace
} // namespace ptxi::check

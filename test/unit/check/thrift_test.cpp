// What the race checker leaves out or condenses, to save time and memory, must not change its verdict.
#include "race_kernel.h"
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

/// Scatters eight stores over each of 32,768 lines: enough for every kind of condensing.
constexpr unsigned kScatteredWords = 1 << 18;

std::string scatterThen(unsigned blocks, std::string_view ending) {
  const unsigned threads = blocks * 256;
  const RaceKernel kernel = {.body = concat("mad.lo.u32 x, b, 256, t;\nmore: mul.lo.u32 y, x, 40503; and.b32 y, y, ",
                                            kScatteredWords - 1,
                                            "; mad.wide.u32 a, y, 16, G; st.u32 [a], t;\nadd.u32 x, x, ", threads,
                                            "; setp.lt.u32 p, x, ", kScatteredWords, "; @p bra more;\n", ending),
                             .threads = 256,
                             .blocks = blocks,
                             .globalBytes = 16 * kScatteredWords};
  return findingsOf(kernel.run(kernel.assemble(), {.threads = 1}));
}

TEST(Condensing, KeepsWhatEndedBlocksDid) {
  EXPECT_NE(scatterThen(1024, "setp.eq.u32 p, b, 1023; @p ld.u32 v, [G];").find("races with a store by another block"),
            std::string::npos);
}

TEST(Condensing, StillTellsAnAcquireFromNone) {
  const std::string signal = "bar.sync 0; @!t0 ret; membar.gl; ";
  const std::string read = "atom.add.u32 v, [G+4], 1; setp.ne.u32 p, v, 1023; @p ret; membar.gl; ld.u32 v, [G];";
  EXPECT_EQ(scatterThen(1024, signal + read), "");
  EXPECT_NE(
      scatterThen(1024, signal + "setp.eq.u32 p, b, 1023; @p ld.u32 v, [G]; red.add.u32 [G+4], 1;").find("data-race"),
      std::string::npos);
}

TEST(Condensing, LeavesABlockItsOwnAccesses) {
  EXPECT_EQ(scatterThen(1, "@t0 ld.u32 v, [G];"), "");
  EXPECT_NE(scatterThen(2, "@b1 ld.u32 v, [G];").find("data-race"), std::string::npos);
}

TEST(Condensing, PassesOrderAlongVeryManyFlags) {
  const RaceKernel kernel = {.body = "mad.wide.u32 a, b, 4, G; @b0 st.u32 [G], 1; @b0 bra own;"
                                     "wait: ld.acquire.gpu.u32 v, [a]; setp.eq.u32 p, v, 0; @p bra wait;"
                                     "own: ld.u32 v, [G]; st.release.gpu.u32 [a+4], 1;",
                             .threads = 1,
                             .blocks = 17000,
                             .globalBytes = 4 * 17001};
  EXPECT_EQ(findingsOf(kernel.run(kernel.assemble(), {})), "");
}

} // namespace
} // namespace ptxi::check

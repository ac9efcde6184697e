// Each pass must really be used when it is on, and not when it is off. The tests put a counter into the handler that
// the pass is meant to bypass.
#include "../schedule/test_kernel.h"
#include "support/processor.h"

#include <gtest/gtest.h>

namespace ptxi::lower {
namespace {

using machine::Handler;
using machine::Op;
using schedule::TestKernel;

Handler spiedHandler = nullptr;
unsigned spiedCalls = 0;

void spyOn(const Handler& handler) {
  spiedCalls = 0;
  spiedHandler = std::exchange(const_cast<Handler&>(handler), [](machine::Warp& warp, const Op& op, LaneMask lanes) {
    ++spiedCalls;
    return spiedHandler(warp, op, lanes);
  });
}

const Op& opNamed(const machine::Kernel& kernel, std::string_view mnemonic) {
  for (const Op& op : kernel.entry->ops)
    if (op.instruction().mnemonic->text == mnemonic && !op.detail->auxiliary)
      return op;
  throw std::logic_error(concat("no ", mnemonic));
}

/// How often the handler that `pick` takes from the op is called, in 2 blocks of 4 warps.
unsigned callsOf(const std::string& body, std::string_view mnemonic, const Handler& (*pick)(const Op&),
                 const Options& options) {
  TestKernel kernel(body, ".shared .align 8 .b32 tile[256];", 128, 2);
  spyOn(pick(opNamed(kernel.lowered(options), mnemonic)));
  const bool checked = options.instrumentation != Instrumentation::None;
  kernel.run({.checks = checked ? findings::Checks::all() : findings::Checks::none(), .passes = options.passes});
  return spiedCalls;
}

const Handler& issued(const Op& op) { return op.handler; }
const Handler& selected(const Op& op) { return op.detail->semantics.handler; }
const Handler& inBasicBlock(const Op& op) { return op.inBasicBlock; }

constexpr unsigned kWarps = 8;

class EachPass : public testing::TestWithParam<Instrumentation> {
protected:
  /// Native code would bypass the counters. test/unit/native shows that it is used.
  static Options allPasses() { return {GetParam(), Passes::all().without(Pass::NativeCode)}; }
  static Options without(Pass pass) { return {GetParam(), allPasses().passes.without(pass)}; }
};

TEST_P(EachPass, VectoriseReplacesTheReferenceHandler) {
  for (const std::string mnemonic : {"sub.u32", "mul.f32", "div.approx.f32", "setp.lt.u32"}) {
    TestKernel kernel(concat(mnemonic, mnemonic.starts_with("setp") ? " %p0" : " %r0", ", %t, %t;"));
    const Op& fast = opNamed(kernel.lowered(allPasses()), mnemonic);
    const Op& plain = opNamed(kernel.lowered(without(Pass::Vectorise)), mnemonic);
    EXPECT_NE(fast.handler, fast.detail->semantics.reference) << mnemonic;
    EXPECT_EQ(plain.handler, fast.detail->semantics.reference) << mnemonic;
  }
}

TEST_P(EachPass, HoistComputesAValueOnceForWhatItDependsOn) {
  EXPECT_EQ(callsOf("sub.u32 %r0, %y, 1;", "sub.u32", selected, allPasses()), 1);
  EXPECT_EQ(callsOf("sub.u32 %r0, %b, 1;", "sub.u32", selected, allPasses()), 2);
  EXPECT_EQ(callsOf("sub.u32 %r0, %x, 1;", "sub.u32", selected, allPasses()), 4);
  EXPECT_EQ(callsOf("sub.u32 %r0, %y, 1;", "sub.u32", inBasicBlock, allPasses()), 0);
  EXPECT_EQ(callsOf("sub.u32 %r0, %y, 1;", "sub.u32", inBasicBlock, without(Pass::Hoist)), kWarps);
}

TEST_P(EachPass, PackRowsReusesTheStorageOfADeadRegister) {
  TestKernel kernel("not.b32 %r0, %t; neg.s32 %r1, %r0; abs.s32 %r2, %r1; st.u32 [%mine], %r2;");
  const auto shares = [&](const Options& options) {
    const machine::Kernel& lowered = kernel.lowered(options);
    return opNamed(lowered, "abs.s32").dst[0].offset == opNamed(lowered, "not.b32").dst[0].offset;
  };
  EXPECT_TRUE(shares(allPasses()));
  EXPECT_FALSE(shares(without(Pass::PackRows)));
  EXPECT_FALSE(shares({Instrumentation::Debug}));
}

TEST_P(EachPass, PackRowsLeavesNoGapsInTheFrame) {
  std::string body = ".reg .b32 %v<101>; mov.u32 %v0, %t;";
  for (unsigned i = 0; i < 100; ++i)
    body += concat("mad.lo.u32 %v", i + 1, ", %v", i, ", 3, 1;");
  TestKernel kernel(body + "st.u32 [%mine], %v100;");
  constexpr std::uint32_t kRow = bytesOf(machine::RowKind::Word);
  EXPECT_LT(kernel.lowered(allPasses()).entry->frameBytes, 10 * kRow);
  EXPECT_GT(kernel.lowered(without(Pass::PackRows)).entry->frameBytes, 100 * kRow);
}

TEST_P(EachPass, RefinedHandlersFallBackOnlyUntilTheyKnowTheirRegion) {
  const std::string fixed =
      "mov.u32 %r1, tile; mad.lo.u32 %r2, %x, 4, %r1; st.shared.b32 [%r2], %t; ld.shared.b32 %r0, [%r2];";
  // Without AVX2, each warp of a block learns its own addresses.
  const unsigned learners = useAvx2() ? 1 : 4;
  struct Case {
    std::string body;
    std::string_view mnemonic;
    unsigned fallbacks;
  };
  const std::vector<Case> cases = {
      {"ld.global.u32 %r0, [%mine];", "ld.global.u32", 1},
      {"st.global.u32 [%mine], %t;", "st.global.u32", 1},
      {"shr.u32 %r1, %t, 3; mad.wide.u32 %a0, %r1, 4, %out; ld.global.u32 %r0, [%a0];", "ld.global.u32", 1},
      {fixed, "st.shared.b32", learners},
      {fixed, "ld.shared.b32", learners},
      {"shfl.sync.bfly.b32 %r0, %t, 1, 31, -1;", "shfl.sync.bfly.b32", 0}};
  for (const Case& each : cases) {
    EXPECT_EQ(callsOf(each.body, each.mnemonic, selected, allPasses()), each.fallbacks) << each.body;
    EXPECT_EQ(callsOf(each.body, each.mnemonic, inBasicBlock, without(Pass::Refine)), kWarps) << each.body;
  }
}

TEST_P(EachPass, RefineSpecialisesBarriersAndReturns) {
  TestKernel kernel("bar.sync 0; ret;");
  for (const std::string_view mnemonic : {"bar.sync", "ret"}) {
    const Op& refined = opNamed(kernel.lowered(allPasses()), mnemonic);
    EXPECT_NE(refined.handler, selected(refined)) << mnemonic;
    EXPECT_EQ(opNamed(kernel.lowered(without(Pass::Refine)), mnemonic).handler, selected(refined)) << mnemonic;
  }
}

/// The general path to memory rewrites the op's site, which wipes out a mark left in a field that only locals use.
struct RegionLookups : machine::Observer {
  void onAccess(machine::Warp& warp, const Op& op, const machine::Access& /*access*/,
                const machine::Footprint& /*footprint*/) override {
    count += std::exchange(warp.sites[op.site].storage, 1) == 0 ? 1 : 0;
  }
  unsigned count = 0;
};

TEST(CacheRegions, LooksARegionUpOnlyOnce) {
  for (const std::string_view access : {"ld.global.u8 %r0, [%mine];", "st.global.v2.u8 [%mine], {%t, %t};",
                                        "ld.volatile.u32 %r0, [%mine];", "atom.add.u32 %r0, [%out], 1;"})
    for (const bool cached : {true, false}) {
      RegionLookups lookups;
      TestKernel(access, "", 128, 2)
          .run({.observers = {&lookups}, .passes = cached ? Passes::all() : Passes::all().without(Pass::CacheRegions)});
      EXPECT_EQ(lookups.count, cached ? 1 : kWarps) << access;
    }
}

TEST_P(EachPass, BasicBlocksBypassTheIssueOfSingleOps) {
  EXPECT_EQ(callsOf("sub.u32 %r0, %t, 1;", "sub.u32", issued, allPasses()), 0);
  EXPECT_EQ(callsOf("sub.u32 %r0, %t, 1;", "sub.u32", issued, without(Pass::BasicBlocks)), kWarps);
}

TEST_P(EachPass, ARegisterThatEveryPathWritesNeedsNoLookAtItsDefinedness) {
  const auto callsAfter = [](std::string_view otherSide) {
    return callsOf(concat("setp.lt.u32 %p0, %x, 32; @%p0 bra other; mov.u32 %r1, 1; bra met; other: ", otherSide,
                          "met: sub.u32 %r0, %r1, %t;"),
                   "sub.u32", issued, allPasses());
  };
  EXPECT_EQ(callsAfter("mov.u32 %r1, 2;"), 0);
  EXPECT_EQ(callsAfter("@%p0 mov.u32 %r1, 2;"), GetParam() == Instrumentation::None ? 0 : kWarps);
}

TEST_P(EachPass, ASuperinstructionDoesTheWorkOfItsSecondOp) {
  const std::vector<std::pair<std::string, std::string_view>> pairs = {
      {"shl.b32 %r0, %t, 3; xor.b32 %r1, %r0, %t;", "xor.b32"},
      {"shl.b32 %r0, %t, 3; add.s32 %r1, %t, %r0;", "add.s32"},
      {"shr.u32 %r0, %t, 3; and.b32 %r1, %r0, 7;", "and.b32"},
      {"shr.u32 %r0, %t, 3; or.b32 %r1, %r0, 7;", "or.b32"},
      {"shl.b64 %a0, %mine, 2; add.u64 %a1, %a0, %out;", "add.u64"},
      {"mul.wide.u32 %a0, %t, 4; add.u64 %a1, %a0, %out;", "add.u64"},
      {"mul.wide.s32 %a0, %t, 4; add.s64 %a1, %out, %a0;", "add.s64"}};
  for (const auto& [body, second] : pairs) {
    EXPECT_EQ(callsOf(body, second, inBasicBlock, allPasses()), 0) << body;
    EXPECT_EQ(callsOf(body, second, issued, allPasses()), 0) << body;
    EXPECT_EQ(callsOf(body, second, inBasicBlock, without(Pass::Superinstructions)), kWarps) << body;
  }
}

INSTANTIATE_TEST_SUITE_P(Passes, EachPass, testing::Values(Instrumentation::None, Instrumentation::Checks),
                         [](const auto& each) {
                           return each.param == Instrumentation::None ? "Unchecked" : "Checked";
                         });

TEST(Passes, AnySubsetGivesTheSameResultInTheSameSteps) {
  const auto runWith = [](Passes passes) {
    TestKernel kernel(R"(mov.u32 %r1, tile; mad.lo.u32 %r2, %x, 4, %r1; shl.b32 %r3, %t, 3; xor.b32 %r4, %r3, %b;
      st.shared.b32 [%r2], %r4; bar.sync 0; xor.b32 %r5, %r2, 132; ld.shared.b32 %r6, [%r5];
      shfl.sync.bfly.b32 %r7, %r6, 5, 31, -1; setp.lt.u32 %p0, %x, 40; @%p0 bra over; cvt.rn.f32.u32 %r7, %r7;
      over: atom.add.u32 %r8, [next], 1; add.u32 %r9, %r8, %r7; st.global.u32 [%mine], %r9;)",
                      ".shared .align 256 .b32 tile[64]; .global .u32 next;", 64, 3);
    const std::uint64_t steps = kernel.run({.passes = passes}).statistics.threadInstructions;
    return std::pair(steps, kernel.out());
  };
  const auto expected = runWith(Passes::none());
  for (unsigned subset = 1; subset < 1U << kPassNames.size(); ++subset) {
    Passes passes = Passes::none();
    for (unsigned pass = 0; pass < kPassNames.size(); ++pass)
      passes = (subset >> pass & 1) != 0 ? passes.with(static_cast<Pass>(pass)) : passes;
    EXPECT_EQ(runWith(passes), expected) << subset;
  }
}

TEST(Passes, AreParsedByName) {
  EXPECT_EQ(Passes::parse("none"), Passes::none());
  EXPECT_EQ(Passes::parse("all"), Passes::all());
  EXPECT_EQ(Passes::parse("hoist,basic-blocks"), Passes::none().with(Pass::Hoist).with(Pass::BasicBlocks));
  EXPECT_THROW(Passes::parse("hoist,unroll"), Error);
}

} // namespace
} // namespace ptxi::lower

#include "repl/display/display.h"
#include "test/unit/repl/dialogue.h"

#include <numeric>

namespace ptxi::repl {
namespace {

TEST_F(Dialogue, ValuesLastFromOneInputToTheNext) {
  type(":set x u32 lane * 3\n"
       R"(asm("popc.b32 %0, %1;" : "=r"(n) : "r"(x));)");
  type(R"(asm("add.u32 %0, %0, 10;" : "+r"(n));)");
  EXPECT_EQ(valueOf("n", 5), 14);
  EXPECT_EQ(repl.status(), Status::Ok);
}

TEST_F(Dialogue, AnInputThatFaultsChangesNothing) {
  type(":set x 7\n:buffer b u32[1]:5");
  type(R"(asm volatile("mov.u32 %0, 8; st.global.u32 [b], 9; trap;" : "=r"(x));)");
  type("ld.global.u32 kept, [b];");
  EXPECT_EQ(valueOf("x", 0), 7);
  EXPECT_EQ(valueOf("kept", 0), 5);
  EXPECT_EQ(repl.status(), Status::Finding);
}

TEST_F(Dialogue, UndoRestoresRegistersAndMemory) {
  type(":threads 1\n:buffer b u32[100000]:5\nmov.u32 r, 1;\n:run\nmov.u32 r, 2; st.global.u32 [b+300000], 9;\n:undo");
  type("ld.global.u32 kept, [b+300000];");
  EXPECT_EQ(valueOf("r", 0), 1);
  EXPECT_EQ(valueOf("kept", 0), 5);
}

TEST_F(Dialogue, AGuardedOutputIsUndefinedInTheOtherLanes) {
  type(R"(asm("{ .reg .pred p; setp.eq.u32 p, %1, 0; @p mov.u32 %0, 1; }" : "=r"(y) : "r"(x));)");
  EXPECT_EQ(valueOf("y", 0), 1);
  EXPECT_EQ(valueOf("y", 1), std::nullopt);
}

TEST_F(Dialogue, TheCarryAndOpenScopesLast) {
  type(R"(asm volatile("{ .reg .u32 t; add.cc.u32 t, %0, -1;" :: "r"(x));)");
  type(R"(asm volatile("addc.u32 %0, t, 0; }" : "=r"(y));)");
  EXPECT_EQ(valueOf("y", 0), 0xffffffff);
  EXPECT_EQ(valueOf("y", 9), 9);
}

TEST_F(Dialogue, WhyFollowsAShuffleToItsSource) {
  type("shfl.sync.bfly.b32 y, x, 4, 31, -1;\n:why y 1");
  EXPECT_TRUE(mentions(said, "y = 5, from lane 5")) << said;
}

TEST_F(Dialogue, ControlCharactersAreNotEchoed) {
  type(":print \x1b]0;title\x07\nmov.u32 \xc2\x9b, 1;");
  EXPECT_EQ(said.find_first_of("\x1b\x07\x9b"), std::string::npos) << said;
  EXPECT_EQ(repl.status(), Status::Invalid);
}

TEST_F(Dialogue, WithNoCompilerCodeThatMattersIsRefused) {
  type(R"(for (int i = 0; i < 3; ++i) asm("add.u32 %0, %0, 1;" : "+r"(x));)");
  EXPECT_EQ(repl.status(), Status::Unsupported);
  EXPECT_TRUE(mentions(said, "install clang")) << said;
  EXPECT_EQ(valueOf("x", 0), std::nullopt);
}

TEST_F(Dialogue, WithNoCompilerAPlainFunctionStillRuns) {
  type(R"(__device__ int f(int x) { int n = 0; asm("popc.b32 %0, %1;" : "=r"(n) : "r"(x)); return n + 1; })");
  EXPECT_EQ(valueOf("n", 7), 3);
  EXPECT_EQ(repl.status(), Status::Ok);
}

TEST_F(Dialogue, ALargeBufferKeepsStoresButNotThoseThatWereTakenBack) {
  const auto wordAt = [&](unsigned offset) {
    type(concat("ld.global.u32 x, [p + ", offset, "];"));
    return valueOf("x", 0);
  };
  for (const std::string_view spec : {"u32[100000]:7", "u32[100000]"}) {
    type(concat(":buffer p ", spec));
    const std::optional<std::uint64_t> untouched = wordAt(0);
    type("st.global.u32 [p + 40000], 1;");
    type("st.global.u32 [p + 80000], 2;");
    type(":undo");
    type("st.global.u32 [p + 120000], 3; trap;");
    EXPECT_EQ(wordAt(40000), 1);
    EXPECT_EQ(wordAt(80000), untouched);
    EXPECT_EQ(wordAt(120000), untouched);
    type(":buffer tile shared u32[8]:9\n"
         "cp.async.bulk.global.shared::cta.bulk_group [p + 16368], [tile], 32;\n"
         "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;\n:run\n"
         "st.global.u32 [p + 16384], 4;\n:undo");
    EXPECT_EQ(wordAt(16384), 9) << "a copy across two pages";
  }
}

TEST_F(Dialogue, CodeForAPairOfBlocksGetsAnIdlePeer) {
  type(":arch sm_100a\n:buffer tile shared u32[2048]:5\n:set d u64 tile >> 4 | 8 << 16 | 16ull << 32 | 1ull << 46\n"
       ":mbarrier done 1\n"
       "elect.sync _|one, -1; @one tcgen05.cp.cta_group::2.128x128b [t], d;\n"
       "@one tcgen05.commit.cta_group::2.mbarrier::arrive::one.shared::cluster.b64 [done];\n"
       "W: mbarrier.try_wait.parity.shared.b64 over, [done], 0; @!over bra W;\n"
       "tcgen05.ld.sync.aligned.32x32b.x1.b32 {x}, [t]; tcgen05.wait::ld.sync.aligned;");
  EXPECT_EQ(repl.status(), Status::Ok) << said;
  EXPECT_EQ(valueOf("x", 31), 5);
}

TEST_F(Dialogue, TakesTheFormsOfTheNewestPtx) {
  type("mov.b32 a, 0x01ff; mov.b32 b, 0x0102; add.sat.u8x4 x, a, b;");
  EXPECT_EQ(valueOf("x", 0), 0x02ff) << said;
}

TEST_F(Dialogue, AnOperandThatIsNotEvaluatedCannotFail) {
  type(":set x lane ? 32 / lane : 7\n:set y lane > 0 && 32 / lane > 1");
  EXPECT_EQ(valueOf("x", 0), 7) << said;
  EXPECT_EQ(valueOf("x", 4), 8);
  EXPECT_EQ(valueOf("y", 0), 0);
  EXPECT_EQ(valueOf("y", 16), 1);
}

TEST_F(Dialogue, RandomValuesFillTheirType) {
  type(":set w b128 random\n:set q pred random");
  EXPECT_NE(repl.state().find("w")->at(31).high, 0);
  EXPECT_EQ(repl.state().find("q")->type, ir::Type::Pred);
  EXPECT_NE(repl.state().find("q")->trueLanes(0), kAllLanes);
}

TEST_F(Dialogue, NoPartOfACommandIsDropped) {
  type(":set b [lane+1, 2]\n:mbarrier m parity=0 4");
  EXPECT_EQ(repl.state().find("b"), nullptr);
  EXPECT_EQ(repl.state().findBuffer("m"), nullptr);
}

TEST_F(Dialogue, PythonThatBuildsATemplateJumpsAndKnowsZero) {
  type(R"py(s = "mov.u32 $0, 0;"
k = 0.0
for i in range(9):
    if i == 0: continue
    if i == 3: break
    s += "add.u32 $0, $0, 100;" if k else f"add.u32 $0, $0, {i};"
y = tl.inline_asm_elementwise(s, "=r,r", [x], dtype=tl.int32, is_pure=True, pack=1)
)py");
  EXPECT_EQ(valueOf("y", 0), 3) << said;
}

TEST(PagedBytes, VersionsShareThePagesThatAreEqual) {
  std::vector<std::uint8_t> bytes(3 * PagedBytes::kPageBytes + 5);
  std::iota(bytes.begin(), bytes.end(), 0);
  const PagedBytes before(bytes);
  bytes[PagedBytes::kPageBytes] = 7;
  const PagedBytes after(bytes, &before);
  EXPECT_EQ(after.flat(), bytes);
  EXPECT_TRUE(after.sharesPage(before, 0) && after.sharesPage(before, bytes.size() - 1));
  EXPECT_FALSE(after.sharesPage(before, PagedBytes::kPageBytes));
}

TEST(Display, PackedValuesShowTheirLowestPartFirst) {
  const std::string text = formatHeld(Held::of(0x40003c00), parseView("f16x2", ir::Type::B32));
  EXPECT_LT(text.find('1'), text.find('2')) << text;
  EXPECT_EQ(formatHeld(Held(), {}), "?");
}

TEST(Display, EqualLanesBecomeRanges) {
  std::vector<Held> lanes(kWarpSize, Held::of(20));
  lanes[0] = Held::of(10);
  EXPECT_EQ(summarise(lanes, {}, 80), "lane 0: 10   lanes 1-31: 20");
}

} // namespace
} // namespace ptxi::repl

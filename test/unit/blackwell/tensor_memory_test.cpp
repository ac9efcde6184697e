// Allocation, loads and stores of tensor memory, and the rules for their order.

#include "bench.h"
#include "support/text.h"

#include <gtest/gtest.h>

namespace ptxi::blackwell {
namespace {

constexpr std::string_view kStore = "tcgen05.st.sync.aligned.32x32b.x1.b32 [%r15], {%t};";
constexpr std::string_view kLoad = "tcgen05.ld.sync.aligned.32x32b.x1.b32 {%r0}, [%r15];";
constexpr std::string_view kWaitForStores = "tcgen05.wait::st.sync.aligned;";
constexpr std::string_view kWaitForLoads = "tcgen05.wait::ld.sync.aligned;";
constexpr std::string_view kFree = "bar.sync 0; @%p0 tcgen05.dealloc.cta_group::1.sync.aligned.b32 %tmem, 32;";
constexpr std::string_view kProduct = "@%p1 tcgen05.mma.cta_group::1.kind::f16 [%tmem], %a0, %a0, 0x8020010, 0;";
constexpr std::string_view kCommit =
    "@%p1 tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [bar];";
constexpr std::string_view kWait = "W: mbarrier.try_wait.parity.shared.b64 %p3, [bar], 0; @!%p3 bra W;";

/// `code` finds 32 columns at %tmem, its warp's lanes of them at %r15, zeros in shared memory with the descriptor %a0,
/// %p0 set in the first warp and %p1 in the first thread.
KernelResult withColumns(const std::string& code, unsigned threads = 32, std::string_view end = kFree,
                         const std::string& target = "sm_100a") {
  return Kernel{concat(R"(setp.lt.u32 %p0, %t, 32; setp.eq.u32 %p1, %t, 0;
    @%p0 tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [slot], 32;
    @%p1 mbarrier.init.shared.b64 [bar], 1; @%p1 st.bulk.shared::cta [%smem], 16384, 0;
    fence.proxy.async; bar.sync 0; ld.shared.u32 %tmem, [slot];
    shr.u32 %r0, %smem, 4; or.b32 %r0, %r0, 0x80000; mov.b64 %a0, {%r0, 0x4020};
    and.b32 %r15, %t, 96; mad.lo.u32 %r15, %r15, 65536, %tmem; mad.wide.u32 %a1, %t, 16, %data;
)",
                       code, '\n', end),
                std::vector<std::uint32_t>(4 * threads), target, threads}
      .run();
}

template <class... Parts>
std::string verdictOf(unsigned threads, const Parts&... parts) {
  return withColumns(concat(parts...), threads).verdict;
}

/// Four registers of each thread, loaded from cells that each hold 100 times their lane plus their column.
std::vector<std::uint32_t> loaded(std::string_view instruction, const std::string& target = "sm_100a") {
  std::string code;
  for (unsigned column = 0; column < 16; ++column)
    code += concat("mad.lo.u32 %r0, %t, 100, ", column, "; tcgen05.st.sync.aligned.32x32b.x1.b32 [%r15+", column,
                   "], {%r0};");
  const KernelResult result = withColumns(
      concat(code, kWaitForStores, instruction, "st.v4.b32 [%a1], {%r0, %r1, %r2, %r3};"), 32, kFree, target);
  EXPECT_EQ(result.verdict, "");
  return result.words;
}

std::vector<std::uint32_t> ofThread(unsigned thread, const std::vector<std::uint32_t>& words) {
  return {words.begin() + 4 * thread, words.begin() + 4 * thread + 4};
}

TEST(TensorLoad, EachShapeHasTheLayoutOfTheManual) {
  using Words = std::vector<std::uint32_t>;
  const auto load = [](std::string_view shape, std::string_view rest) {
    return ofThread(23, loaded(concat("tcgen05.ld.sync.aligned.", shape, ".b32 {%r0, %r1, %r2, %r3}, ", rest, ';')));
  };
  EXPECT_EQ(load("32x32b.x4", "[%r15+1]"), (Words{2301, 2302, 2303, 2304}));
  EXPECT_EQ(load("16x64b.x4", "[%r15]"), (Words{1301, 1303, 1305, 1307}));
  EXPECT_EQ(load("16x128b.x2", "[%r15]"), (Words{503, 1303, 507, 1307}));
  EXPECT_EQ(load("16x256b.x1", "[%r15+0x100000]"), (Words{2106, 2107, 2906, 2907}));
  EXPECT_EQ(load("16x32bx2.x4", "[%r15], 9"), (Words{709, 710, 711, 712}));
  EXPECT_EQ(load("16x256b.x1.pack::16b", "[%r15]"),
            (Words{513 << 16 | 512, 515 << 16 | 514, 1313 << 16 | 1312, 1315 << 16 | 1314}));
}

TEST(TensorLoad, ReducesWhatItLoads) {
  const auto words = loaded("tcgen05.ld.red.sync.aligned.32x32b.x2.max.u32 {%r0, %r1}, %r2, [%r15+3];"
                            "tcgen05.ld.red.sync.aligned.32x32b.x2.min.abs.f32 {%r4, %r5}, %r3, [%r15+5];",
                            "sm_103a");
  EXPECT_EQ(ofThread(2, words), (std::vector<std::uint32_t>{203, 204, 204, 205}));
}

TEST(TensorStore, WritesWhereTheLoadOfItsShapeReads) {
  const auto stored = [](std::string_view shape, std::string_view offset = "") {
    return loaded(concat("mul.lo.u32 %r0, %t, 10; add.u32 %r1, %r0, 1; tcgen05.st.sync.aligned.", shape,
                         ".b32 [%r15], ", offset, "{%r0, %r1};", kWaitForStores,
                         "tcgen05.ld.sync.aligned.32x32b.x4.b32 {%r0, %r1, %r2, %r3}, [%r15];"));
  };
  using Words = std::vector<std::uint32_t>;
  EXPECT_EQ(ofThread(7, stored("32x32b.x2")), (Words{70, 71, 702, 703}));
  EXPECT_EQ(ofThread(13, stored("16x128b.x1")), (Words{201, 211, 221, 231}));
  EXPECT_EQ(ofThread(7, stored("16x32bx2.x2", "3, ")), (Words{70, 71, 702, 230}));
  EXPECT_EQ(ofThread(23, stored("16x32bx2.x2", "3, ")), (Words{2300, 2301, 2302, 2303}));
}

TEST(TensorStore, UnpacksIntoTwoColumns) {
  const auto words =
      loaded("mov.b32 %r0, 0x70005; tcgen05.st.sync.aligned.32x32b.x1.unpack::16b.b32 [%r15+1], {%r0};"
             "tcgen05.wait::st.sync.aligned; tcgen05.ld.sync.aligned.32x32b.x4.b32 {%r0, %r1, %r2, %r3}, [%r15];");
  EXPECT_EQ(ofThread(1, words), (std::vector<std::uint32_t>{100, 5, 7, 103}));
}

TEST(TensorMemory, HasBoundsAndUndefinedCells) {
  EXPECT_EQ(verdictOf(32, kLoad, "st.u32 [%a1], %r0;"), "undefined-value");
  EXPECT_EQ(verdictOf(32, "add.u32 %r15, %r15, 32;", kStore, kWaitForStores), "tensor-memory-not-allocated");
  EXPECT_EQ(verdictOf(32, "add.u32 %r15, %r15, 512;", kLoad), "tensor-memory-out-of-range");
  EXPECT_EQ(verdictOf(32, "add.u32 %r15, %r15, 0x100000;", kLoad), "tensor-memory-out-of-range");
  EXPECT_EQ(verdictOf(32, "add.u32 %r15, %r15, 0x200000;", kLoad), "tensor-lanes-of-other-warp");
  EXPECT_EQ(verdictOf(64, "mov.u32 %r15, %tmem;", kStore, kWaitForStores), "tensor-lanes-implied");
  EXPECT_EQ(verdictOf(32, "add.u32 %r15, %r15, %t;", kLoad), "tensor-operands-differ");
}

TEST(TensorMemory, IsAllocatedAlikeByBothBlocksOfAPair) {
  const Kernel kernel = {.body = ".shared .b32 held; shl.b32 %r1, 32, %rank;"
                                 "tcgen05.alloc.cta_group::2.sync.aligned.shared::cta.b32 [held], %r1; "
                                 "barrier.cluster.arrive; barrier.cluster.wait;",
                         .words = {0},
                         .blocks = 2,
                         .cluster = 2};
  EXPECT_EQ(kernel.run().verdict, "bad-tensor-allocation");
}

TEST(TensorMemory, IsAllocatedAndFreedByTheRules) {
  const auto allocate = [](unsigned columns) {
    return concat("mov.u32 %r1, ", columns, "; tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [slot], %r1;");
  };
  EXPECT_EQ(withColumns("", 32, "").verdict, "tensor-memory-leaked");
  EXPECT_EQ(verdictOf(32, kFree), "bad-tensor-deallocation");
  EXPECT_EQ(verdictOf(32, allocate(48)), "bad-tensor-allocation");
  EXPECT_EQ(verdictOf(32, "tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned;", allocate(32)),
            "bad-tensor-allocation");
  EXPECT_EQ(verdictOf(32, allocate(512)), "tensor-memory-exhausted");
  EXPECT_EQ((Kernel{"tcgen05.alloc.cta_group::2.sync.aligned.shared::cta.b32 [slot], 32;", {0}}.run().verdict),
            "block-has-no-peer");
  const std::string afterTheOtherWarp =
      concat("bar.sync 0; @%p0 bra A; tcgen05.dealloc.cta_group::1.sync.aligned.b32 %tmem, 32; ret; A:", allocate(512),
             "tcgen05.dealloc.cta_group::1.sync.aligned.b32 0, 512;");
  EXPECT_EQ(withColumns(afterTheOtherWarp, 64, "").verdict, "");
}

TEST(TensorMemory, AnExclusiveAllocationIsTheOnlyOne) {
  const std::string allocate = "tcgen05.alloc.exclusive.cta_group::1.sync.aligned.shared::cta.b32 [slot], 96;";
  const auto freeing = [&](std::string_view how, unsigned columns) {
    return Kernel{concat(allocate, "tcgen05.dealloc", how, ".cta_group::1.sync.aligned.b32 0, ", columns, ";"), {0}}
        .run()
        .verdict;
  };
  EXPECT_EQ(freeing(".exclusive", 96), "");
  EXPECT_EQ(freeing("", 96), "bad-tensor-deallocation");
  EXPECT_TRUE(freeing(".exclusive", 32).starts_with("bad-tensor-deallocation"));
  EXPECT_EQ(verdictOf(32, allocate), "tensor-memory-exhausted");
  EXPECT_EQ(
      (Kernel{allocate + "tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [slot], 32;", {0}}.run().verdict),
      "tensor-memory-exhausted");
}

TEST(TensorOrder, ALoadMustWaitForTheStoreBeforeIt) {
  const KernelResult early = withColumns(concat("tcgen05.st.sync.aligned.32x32b.x1.b32 [%r15], {%smem};",
                                                kWaitForStores, kStore, kLoad, "st.u32 [%a1], %r0;", kWaitForStores));
  EXPECT_EQ(early.verdict, "tensor-memory-race");
  EXPECT_EQ(early.words[4 * 5], 5U);
  EXPECT_EQ(withColumns(concat(kStore, kWaitForStores, kLoad, "st.u32 [%a1], %r0;")).words[4 * 5], 5U);
}

TEST(TensorOrder, AProductIsDoneOnlyAfterItsCommit) {
  EXPECT_EQ(verdictOf(128, kProduct, kProduct, kCommit, kWait, kLoad), "");
  EXPECT_EQ(verdictOf(128, kProduct, kCommit, "bar.sync 0;", kLoad, kWait), "tensor-memory-race");
  EXPECT_EQ(verdictOf(128, kCommit, kProduct, kWait, kLoad), "tensor-memory-race tensor-memory-race")
      << "the load and the release";
  EXPECT_EQ(verdictOf(32, kProduct, "bar.warp.sync -1; setp.eq.u32 %p1, %t, 1;", kCommit, kWait), "tensor-memory-race")
      << "another thread commits";
  EXPECT_EQ(verdictOf(32, kProduct, kCommit, "@%p1 st.shared.u32 [%smem], 1;", kWait), "missing-async-wait");
  EXPECT_EQ(verdictOf(32, "@%p1 st.shared.u32 [%smem], 1;", kProduct, kCommit, kWait), "tcgen05-operand-not-fenced");
}

TEST(TensorOrder, AProductHoldsEachPieceOfItsOperandsAndNoMore) {
  const auto storingAt = [](unsigned offset) {
    return verdictOf(32, kProduct, kCommit, "@%p1 st.shared.u32 [%smem+", offset, "], 1;", kWait);
  };
  // Every eight rows of A take 256 bytes out of 512.
  for (const unsigned offset : {252, 7932})
    EXPECT_EQ(storingAt(offset), "missing-async-wait") << offset;
  for (const unsigned offset : {256, 7936})
    EXPECT_EQ(storingAt(offset), "") << offset;
}

TEST(TensorOrder, ARaceOfAnOperandHidesItsWarning) {
  constexpr std::string_view kStores =
      "setp.eq.u32 %p2, %t, 32; @%p2 st.shared.u32 [%smem], 1; @%p1 st.shared.u32 [%smem+16], 1;";
  EXPECT_EQ(verdictOf(64, kStores, kProduct, kCommit, kWait), "unordered-accesses");
}

TEST(TensorOrder, WarpsThatOnlyWatchSeeEveryPhase) {
  const std::string_view second = "X: mbarrier.try_wait.parity.shared.b64 %p3, [bar], 1; @!%p3 bra X;";
  const std::string twice = concat('{', kProduct, kCommit, kWait, kProduct, kCommit, second, '}');
  EXPECT_EQ(verdictOf(128, twice, twice), "");
}

TEST(TensorOrder, WarpsMustWaitAndThenSynchronise) {
  EXPECT_EQ(verdictOf(128, kStore, kWaitForStores, "bar.sync 0;", kProduct, kCommit, kWait), "");
  EXPECT_EQ(verdictOf(128, kStore, "bar.sync 0;", kWaitForStores, kProduct, kCommit, kWait), "tensor-memory-race");
  EXPECT_EQ(verdictOf(128, kLoad, kWaitForLoads, "bar.sync 0;", kProduct, kCommit, kWait), "");
  EXPECT_EQ(verdictOf(128, kLoad, "bar.sync 0;", kProduct, kCommit, kWait), "tensor-load-not-awaited");
}

TEST(TensorOrder, AKernelWithFencesIsHeldToThem) {
  constexpr std::string_view kBefore = "tcgen05.fence::before_thread_sync;";
  constexpr std::string_view kAfter = "tcgen05.fence::after_thread_sync;";
  EXPECT_EQ(
      verdictOf(128, kStore, kWaitForStores, kBefore, "bar.sync 0;", kAfter, kProduct, kCommit, kWait, kAfter, kLoad),
      "");
  EXPECT_EQ(verdictOf(128, kStore, kWaitForStores, "bar.sync 0;", kAfter, kProduct, kCommit, kWait),
            "missing-tcgen05-fence");
  EXPECT_EQ(verdictOf(128, kAfter, kProduct, kCommit, kWait, kLoad), "missing-tcgen05-fence");
}

} // namespace
} // namespace ptxi::blackwell

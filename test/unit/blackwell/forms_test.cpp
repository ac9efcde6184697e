// The instructions that came with sm_100 and sm_120, but for tcgen05. The expected values follow from the PTX manual.

#include "bench.h"
#include "support/text.h"

#include <gtest/gtest.h>

#include <bit>
#include <numeric>

namespace ptxi::blackwell {
namespace {

std::vector<std::uint32_t> counting(std::size_t count) {
  std::vector<std::uint32_t> words(count);
  std::iota(words.begin(), words.end(), 0);
  return words;
}

TEST(NarrowConversion, RoundsTiesToEvenAndSaturates) {
  const auto nibbles = [](std::string_view operands) {
    return evaluate(concat("cvt.rn.satfinite.e2m1x2.f32 %c0, ", operands, "; cvt.u32.u8 %r0, %c0;"));
  };
  EXPECT_EQ(nibbles("2.5, -0.75"), 0x4aU);
  EXPECT_EQ(nibbles("100.0, 0fffc00000"), 0x77U) << "a NaN becomes the largest number";
  EXPECT_EQ(evaluate("cvt.rn.satfinite.relu.e3m2x2.f32 %h0, -1.0, 28.0; cvt.u32.u16 %r0, %h0;"), 0x001fU);
  EXPECT_EQ(evaluate("mov.b16 %h0, 0xe81f; cvt.rn.f16x2.e2m3x2 %r0, %h0;"), 0xbc004780U) << "the padding is ignored";
  EXPECT_EQ(
      evaluate("mov.b32 %r2, 0x3fc0c040; cvt.rn.satfinite.e2m1x2.bf16x2 %c0, %r2; cvt.rn.bf16x2.e2m1x2 %r0, %c0;"),
      0x3fc0c040U);
}

TEST(NarrowConversion, ScalesArePowersOfTwo) {
  EXPECT_EQ(evaluate("cvt.rp.ue8m0x2.f32 %h0, 3.0, -4.0; cvt.u32.u16 %r0, %h0;"), 0x8181U);
  EXPECT_EQ(evaluate("cvt.rz.satfinite.ue8m0x2.f32 %h0, 0f7f800000, 0.0; cvt.u32.u16 %r0, %h0;"), 0xfe00U);
  EXPECT_EQ(evaluate("mov.b16 %h0, 0xff00; cvt.rn.bf16x2.ue8m0x2 %r0, %h0;"), 0x7fff0040U);
}

TEST(NarrowConversion, EachElementHasItsOwnScale) {
  const auto scaled = [](std::string_view modifiers, std::string_view pair, std::string_view scales) {
    return evaluate(concat("mov.b16 %h0, ", pair, "; mov.b16 %h1, ", scales, "; cvt.rn", modifiers,
                           ".scaled::n2::ue8m0.bf16x2.e4m3x2 %r0, %h0, %h1;"));
  };
  EXPECT_EQ(scaled("", "0x3cb8", "0x807e"), 0x4040bf00U) << "1.5 * 2 and -1 / 2";
  EXPECT_EQ(scaled(".relu", "0x3cb8", "0x807e"), 0x40400000U);
  EXPECT_EQ(scaled("", "0x7e38", "0xfeff"), 0x7f807fffU);
  EXPECT_EQ(scaled(".satfinite", "0xfe38", "0xfe00"), 0xff7f0040U);
}

TEST(NarrowArithmetic, RoundsEachOfFourOnce) {
  const auto of = [](std::string_view instruction, std::string_view a, std::string_view b, std::string_view c = "0") {
    return evaluate(concat("mov.b32 %r2, ", a, "; cvt.u16.u32 %h2, %r2; mov.b32 %r3, ", b, "; mov.b32 %r4, ", c, ";",
                           instruction, ";"));
  };
  // From the top: 448 + 448, 1 + 1/16 which is a tie, 1 - 1, and 1 + 1.
  EXPECT_EQ(of("add.e4m3x4.e4m3x4 %r0, %r2, %r3", "0x7e383838", "0x7e18b838"), 0x7f380040U);
  EXPECT_EQ(of("add.satfinite.e4m3x4.e4m3x4 %r0, %r2, %r3", "0x7e383838", "0x7e18b838"), 0x7e380040U);
  // 6, -0, 1 and 0.5, less 1.
  EXPECT_EQ(of("sub.e5m2x4.e2m1x4 %r0, %h2, %r3", "0x7821", "0x3c3c3c3c"), 0x45bc00b8U);
  EXPECT_EQ(of("sub.e5m2x4.e2m1p4x4 %r0, %r2, %r3", "0xf7f8f2f1", "0x3c3c3c3c"), 0x45bc00b8U);
  EXPECT_EQ(of("mul.e5m2x4.ue8m0x4.e4m3x4 %r0, %r2, %r3", "0xfffe8000", "0x38b83c80"), 0x7ffc4280U);
  // 1.5 * 0.75 is a tie between two .e5m2, which the smallest addend breaks.
  EXPECT_EQ(of("fma.e5m2x4.e4m3x4.e4m3x4 %r0, %r2, %r3, %r4", "0x3c3c3c", "0x343434", "0x810100"), 0x3c3d3cU);
}

TEST(MatrixLoad, ExtendsRowsOfSignedNibbles) {
  // An H200 gave these for rows that are eight bytes apart.
  const KernelResult result =
      Kernel{R"(mad.wide.u32 %a0, %t, 8, %data; ld.global.b64 %a1, [%a0]; mad.lo.u32 %r0, %t, 8, %smem;
                st.shared.b64 [%r0], %a1; bar.sync 0; ldmatrix.sync.aligned.m8n16.x1.shared.s8.s4 {%r1}, [%r0];
                mad.wide.u32 %a0, %t, 4, %data; st.global.b32 [%a0], %r1;)",
             [] {
               std::vector<std::uint32_t> words = {0x7a55300b, 0x13e9c49f, 0xa7825d38};
               words.resize(64);
               return words;
             }(),
             "sm_90a"}
          .run();
  EXPECT_EQ(result.verdict, "");
  EXPECT_EQ(std::vector(result.words.begin(), result.words.begin() + 5),
            (std::vector<std::uint32_t>{0x030000fb, 0x07fa0505, 0xfc04f9ff, 0x0103fef9, 0x05fd03f8}));
}

TEST(StochasticRounding, CarriesWhenTheRandomBitsFillTheRest) {
  const auto halves = [](std::string_view random) {
    return evaluate(concat("mov.b32 %r2, ", random, "; cvt.rs.bf16x2.f32 %r0, 0f3f804000, 0fbf804000, %r2;"));
  };
  EXPECT_EQ(halves("0xc000bfff"), 0x3f81bf80U);
  EXPECT_EQ(halves("0xbfffc000"), 0x3f80bf81U);
  EXPECT_EQ(evaluate("mov.b32 %r2, 0x1000efff; cvt.rs.f16x2.f32 %r0, 0f3f801000, 0f3f801000, %r2;"), 0x3c013c00U);
  EXPECT_EQ(evaluate("mov.b32 %r2, 0; cvt.rs.f16x2.f32 %r0, 65536.0, 65535.0, %r2;"), 0x7c007bffU);
}

TEST(StochasticRounding, APairSharesItsBitsAndTheFirstReversesThem) {
  // 1.0625 is halfway between two .e4m3, and 1.25 between two .e2m1, so the top random bit decides.
  const auto bytes = [](std::string_view random) {
    return evaluate(
        concat("mov.b32 %r2, ", random, "; cvt.rs.satfinite.e4m3x4.f32 %r0, {1.0625, 1.0625, 1.0625, 1.0625}, %r2;"));
  };
  EXPECT_EQ(bytes("0x00018000"), 0x39383839U);
  EXPECT_EQ(bytes("0x80000001"), 0x38393938U);
  EXPECT_EQ(evaluate("mov.b32 %r2, 0x00800100; cvt.rs.satfinite.e2m1x4.f32 %h0, {1.25, 1.25, 1.25, 1.25}, %r2; "
                     "cvt.u32.u16 %r0, %h0;"),
            0x3223U);
}

TEST(FusedFloat, PairsRoundEachHalf) {
  const auto pairs = [](std::string_view instruction) {
    return evaluate(concat("mov.b64 %a0, 0x400000003f800000; mov.b64 %a1, 0x4040000033000000; ", instruction,
                           "; mov.b64 {%r0, %r1}, %a2;"));
  };
  EXPECT_EQ(pairs("add.f32x2 %a2, %a0, %a1"), 0x40a000003f800000U);
  EXPECT_EQ(pairs("add.rp.f32x2 %a2, %a0, %a1"), 0x40a000003f800001U);
  EXPECT_EQ(pairs("sub.rz.f32x2 %a2, %a0, %a1"), 0xbf8000003f7fffffU);
  EXPECT_EQ(pairs("mul.f32x2 %a2, %a0, %a1"), 0x40c0000033000000U);
  EXPECT_EQ(pairs("fma.rn.f32x2 %a2, %a0, %a0, %a1"), 0x40e000003f800000U);
}

TEST(FusedFloat, WidensBeforeItAdds) {
  EXPECT_EQ(evaluate("mov.b16 %h0, 0x3fc0; sub.f32.bf16 %r0, %h0, 0.25;"), std::bit_cast<std::uint32_t>(1.25F));
  EXPECT_EQ(evaluate("mov.b16 %h0, 0x7bff; fma.rn.f32.f16 %r0, %h0, %h0, 0.0;"),
            std::bit_cast<std::uint32_t>(65504.0F * 65504));
  EXPECT_EQ(evaluate("mov.b16 %h0, 0x4000; add.sat.f32.f16 %r0, %h0, 0.5;"), 0x3f800000U);
}

TEST(FusedFloat, TakesTheExtremeOfThree) {
  EXPECT_EQ(evaluate("max.f32 %r0, 1.0, 0f7fc00000, -2.0;"), 0x3f800000U);
  EXPECT_EQ(evaluate("max.abs.f32 %r0, 1.0, 0.5, -2.0;"), 0x40000000U);
  EXPECT_EQ(evaluate("min.NaN.f32 %r0, 1.0, 2.0, 0f7fc00000;"), 0x7fffffffU);
  EXPECT_EQ(evaluate("cvt.rn.satfinite.tf32.f32 %r0, 0f7f7fffff;"), 0x7f7fe000U);
}

TEST(WarpReduction, OfFloatsSkipsNansUnlessAsked) {
  const auto reduced = [](std::string_view modifiers) {
    return Kernel{
        concat("cvt.rn.f32.u32 %r0, %t; sub.f32 %r0, 9.0, %r0; setp.eq.u32 %p0, %t, 3; @%p0 mov.b32 %r0, 0x7fc00000;"
               "redux.sync.",
               modifiers, ".f32 %r0, %r0, -1; st.b32 [%data], %r0;"),
        {0}}
        .run()
        .words[0];
  };
  EXPECT_EQ(std::bit_cast<float>(reduced("max")), 9);
  EXPECT_EQ(std::bit_cast<float>(reduced("max.abs")), 22);
  EXPECT_EQ(reduced("min.NaN"), 0x7fffffffU);
}

TEST(LaunchControl, HandsOverClustersThatThenNeverStart) {
  // Each block adds 1 to the word of every place that it works on, and 256 to that of the place where it started.
  const KernelResult result = Kernel{R"(mov.u32 %r0, %ctaid.x; mad.wide.u32 %a0, %r0, 4, %data; red.add.u32 [%a0], 256;
    mbarrier.init.shared.b64 [bar], 1; mov.u32 %r2, 0; setp.eq.u32 %p2, %rank, 0;
  WORK:
    mad.wide.u32 %a0, %r0, 4, %data; red.add.u32 [%a0], 1;
    mbarrier.arrive.expect_tx.shared.b64 _, [bar], 16; fence.proxy.async; barrier.cluster.arrive; barrier.cluster.wait;
    @%p2 clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes.multicast::cluster::all.b128 [%smem], [bar];
  WAIT:
    mbarrier.try_wait.parity.acquire.cluster.shared.b64 %p0, [bar], %r2; @!%p0 bra WAIT; xor.b32 %r2, %r2, 1;
    ld.shared.b128 %w, [%smem]; clusterlaunchcontrol.query_cancel.is_canceled.pred.b128 %p1, %w;
    clusterlaunchcontrol.query_cancel.get_first_ctaid.v4.b32.b128 {%r0, _, _, _}, %w; add.u32 %r0, %r0, %rank;
    @%p1 bra WORK;
    barrier.cluster.arrive; barrier.cluster.wait;)",
                                     std::vector<std::uint32_t>(6),
                                     "sm_100a",
                                     1,
                                     6,
                                     2}
                                  .run();
  EXPECT_EQ(result.verdict, "");
  EXPECT_EQ(result.words, (std::vector<std::uint32_t>{257, 257, 1, 1, 1, 1}));
}

TEST(WideAccess, MovesThirtyTwoAlignedBytes) {
  const std::string load = "ld.global.L2::evict_last.v4.b64 {%a0, %a1, %a2, %a3}, [%data";
  const KernelResult result =
      Kernel{load + "+32]; st.global.v4.b64 [%data], {%a3, %a2, %a1, %a0};", counting(16), "sm_120", 1}.run();
  EXPECT_EQ(result.words, (std::vector<std::uint32_t>{14, 15, 12, 13, 10, 11, 8, 9, 8, 9, 10, 11, 12, 13, 14, 15}));
  EXPECT_EQ((Kernel{load + "+16];", counting(16)}.run().verdict), "misaligned-address");
}

TEST(BulkStore, ClearsAndDefinesItsBytesAlone) {
  const auto after = [](std::string_view size) {
    return Kernel{concat("mov.b64 %a0, ", size,
                         "; st.bulk.shared::cta [%smem], %a0, 0; ld.shared.u32 %r0, [%smem+16]; st.u32 [%data], %r0;"),
                  {7},
                  "sm_100",
                  1}
        .run();
  };
  EXPECT_EQ(after("24").words[0], 0U);
  EXPECT_EQ(after("24").verdict, "");
  EXPECT_EQ(after("16").verdict, "undefined-value");
  EXPECT_EQ(after("20").verdict, "bulk-size-misaligned");
}

TEST(BulkCopy, AMaskPicksBytesOfEachSixteen) {
  const KernelResult result = Kernel{"st.bulk.shared::cta [%smem], 32, 0; fence.proxy.async; mov.b16 %h0, 0x8003;"
                                     "cp.async.bulk.global.shared::cta.bulk_group.cp_mask [%data], [%smem], 32, %h0;"
                                     "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;",
                                     std::vector<std::uint32_t>(8, ~0U), "sm_100", 1}
                                  .run();
  EXPECT_EQ(result.words, (std::vector<std::uint32_t>{0xffff0000, ~0U, ~0U, 0xffffff, 0xffff0000, ~0U, ~0U, 0xffffff}));
}

/// Row r of 16 in shared memory holds the bytes 16 r and up. `code` leaves %r0 and %r1, which each lane stores.
KernelResult afterMatrixMove(std::string_view code) {
  std::vector<std::uint32_t> words;
  for (std::uint32_t word = 0; word < 64; ++word)
    words.push_back(0x03020100 + 0x04040404 * word);
  return Kernel{
      concat("mad.wide.u32 %a0, %t, 8, %data; mad.lo.u32 %r2, %t, 8, %smem; ld.v2.b32 {%r0, %r1}, [%a0];"
             "st.shared.v2.b32 [%r2], {%r0, %r1}; bar.sync 0; and.b32 %r3, %t, 15; mad.lo.u32 %r3, %r3, 16, %smem;",
             code, "st.v2.b32 [%a0], {%r0, %r1};"),
      words}
      .run();
}

TEST(ByteMatrices, AreTransposedAndWidened) {
  const KernelResult transposed = afterMatrixMove("ldmatrix.sync.aligned.m16n16.x1.trans.shared.b8 {%r0, %r1}, [%r3];");
  EXPECT_EQ(transposed.words[2 * 6], 0xb1a19181U) << "lane 6 has rows 8 to 11 of column 1";
  EXPECT_EQ(transposed.words[2 * 6 + 1], 0xb9a99989U);
  const KernelResult nibbles =
      afterMatrixMove("ldmatrix.sync.aligned.m8n16.x2.shared.b8x16.b4x16_p64 {%r0, %r1}, [%r3];");
  EXPECT_EQ(nibbles.words[2 * 6], 0x01050104U) << "lane 6 has bytes 4 and 5 of row 1";
  const KernelResult sixes =
      afterMatrixMove("ldmatrix.sync.aligned.m8n16.x2.shared.b8x16.b6x16_p32 {%r0, %r1}, [%r3];");
  EXPECT_EQ(sixes.words[2 * 6], 0x06011c16U) << "lane 6 has bytes 6 to 8 of row 1";
  const KernelResult stored = afterMatrixMove("stmatrix.sync.aligned.m16n8.x2.trans.shared.b8 [%r3], {%r0, %r1}; "
                                              "bar.sync 0; ld.shared.v2.b32 {%r0, %r1}, [%r2];");
  EXPECT_EQ(stored.words[3 * 4 + 2], 0x6b4b2b0bU) << "row 3 has, in columns 8 to 11, byte 3 of lanes 1, 5, 9 and 13";
}

/// A warp's product of constant matrices, whose lanes have the scale factors `scaleOfA` and `scaleOfB`.
KernelResult scaledProduct(std::string_view form, std::uint32_t a, std::uint32_t b, std::string_view scales) {
  return Kernel{
      concat("mov.b32 %r4, ", a, "; mov.b32 %r5, ", b,
             "; mov.b32 %r6, 0;"
             "mad.lo.u32 %r7, %t, 0x100, 0x7f7f7f7f; and.b32 %r8, %t, 3; mad.lo.u32 %r8, %r8, 0x10000, 0x7f7f7f7f;"
             "mma.sync.aligned.row.col.",
             form, " {%r0, %r1, %r2, %r3}, {%r4, %r4, %r4, %r4}, {%r5, %r5}, {%r6, %r6, %r6, %r6}", scales,
             "; mad.wide.u32 %a0, %t, 16, %data; st.v4.b32 [%a0], {%r0, %r1, %r2, %r3};"),
      std::vector<std::uint32_t>(128), "sm_120a"}
      .run();
}

TEST(NarrowProduct, TakesNibblesFromTheMiddleOfTheirBytes) {
  // 1.5 times 0.25, 32 times.
  const KernelResult result = scaledProduct("m16n8k32.kind::f8f6f4.f32.e2m1.e3m2.f32", 0x0c0c0c0c, 0x04040404, "");
  EXPECT_EQ(std::bit_cast<float>(result.words[77]), 12);
}

TEST(NarrowProduct, SelectorsPickTheBytesAndThreadsOfTheScales) {
  const std::string_view form = "m16n8k32.kind::mxf8f6f4.block_scale.f32.e4m3.e4m3.f32.ue8m0";
  const KernelResult result = scaledProduct(form, 0x38383838, 0x38383838, ", {%r7}, {1, 1}, {%r8}, {2, 3}");
  // Lane 4 has rows 1 and 9, whose scales lanes 6 and 7 hold. Those of B are all 2^3.
  EXPECT_EQ(std::bit_cast<float>(result.words[4 * 4]), 32 << 6 << 3);
  EXPECT_EQ(std::bit_cast<float>(result.words[4 * 4 + 2]), 32 << 7 << 3);
  const KernelResult nibbles = scaledProduct("m16n8k64.kind::mxf4.block_scale.f32.e2m1.e2m1.f32.ue8m0", 0x22222222,
                                             0x55555555, ", %r7, {0, 0}, %r8, {2, 1}");
  EXPECT_EQ(std::bit_cast<float>(nibbles.words[4 * 4]), 3 * (32 * 2 + 32 * 16));
  EXPECT_EQ(scaledProduct(form, 0, 0, ", %r7, {0, %h0}, %r8, {0, 0}").verdict, "undefined-value");
}

TEST(NarrowProduct, SparseMetadataPicksTheRowsOfB) {
  // A is all ones. B is 1, 2, 4 and 6 down each chunk, whether of bytes or of pairs of nibbles.
  const auto sum = [](std::string_view form, std::uint32_t a, std::uint32_t b, std::uint32_t codes,
                      std::string_view scales) {
    const KernelResult result =
        Kernel{concat("mov.b32 %r4, ", a, "; mov.b32 %r5, ", b, "; mov.b32 %r6, 0; mov.b32 %r7, ", codes,
                      "; mov.b32 %r8, 0x7f7f7f7f; mad.lo.u32 %r9, %t, 0x01010101, %r8;",
                      "mma.sp::ordered_metadata.sync.aligned.row.col.", form,
                      " {%r0, %r1, %r2, %r3}, {%r4, %r4, %r4, %r4}, {%r5, %r5, %r5, %r5}, {%r6, %r6, %r6, %r6}, %r7, 0",
                      scales, "; mad.wide.u32 %a0, %t, 4, %data; st.b32 [%a0], %r0;"),
               std::vector<std::uint32_t>(32), "sm_120a"}
            .run();
    EXPECT_EQ(result.verdict, "");
    return std::bit_cast<float>(result.words[4]);
  };
  const std::string_view bytes = "m16n8k64.kind::f8f6f4.f32.e4m3.e2m1.f32";
  EXPECT_EQ(sum(bytes, 0x38383838, 0x1c181008, 0x44444444, ""), 16 * (1 + 2));
  EXPECT_EQ(sum(bytes, 0x38383838, 0x1c181008, 0xdddddddd, ""), 16 * (2 + 6));
  EXPECT_EQ(sum("m16n8k128.kind::mxf4.block_scale.f32.e2m1.e2m1.f32.ue8m0", 0x22222222, 0x77664422, 0x99999999,
                ", %r9, {0, 0}, %r8, {0, 0}"),
            32 * (2 + 4) << 4);
}

TEST(ReleasingReduction, TakesEffectInGlobalMemory) {
  EXPECT_EQ((Kernel{"red.async.release.gpu.add.u32 [%data], %t;", {4}}.run().words[0]), 4U + 31 * 32 / 2);
}

TEST(WideLoads, AreStaleThroughTheReadOnlyCache) {
  const Kernel kernel = {
      .body = "st.global.u32 [%data], 1; ld.global.nc.v8.u32 {%r0, %r1, %r2, %r3, %r4, %r5, %r6, %r7}, [%data];"
              "st.global.u32 [%data+32], %r0;",
      .words = std::vector<std::uint32_t>(16),
      .threads = 1};
  EXPECT_EQ(kernel.run().verdict, "stale-read-only-load");
}

TEST(FloatReductions, OrderZerosAndSkipNansUnlessToldToPassThem) {
  // Lane 0 has the first value, and the other lanes of the lower half have the second.
  const auto reduced = [](std::string_view form, std::uint32_t first, std::uint32_t others) {
    return Kernel{concat("setp.ge.u32 %p0, %t, 16; @%p0 ret; setp.eq.u32 %p0, %t, 0; selp.b32 %r1, ", first, ", ",
                         others, ", %p0; redux.sync.", form, ".f32 %r0, %r1, 0xffff; @%p0 st.global.u32 [%data], %r0;"),
                  {0}}
        .run()
        .words.front();
  };
  constexpr std::uint32_t kMinus = 0x80000000, kOne = 0x3f800000, kTwo = 0x40000000, kNan = 0xffc00001;
  EXPECT_EQ(reduced("min", 0, kMinus), kMinus);
  EXPECT_EQ(reduced("max", 0, kMinus), 0U);
  EXPECT_EQ(reduced("min", kMinus | kOne, kMinus | kTwo), kMinus | kTwo);
  EXPECT_EQ(reduced("max", kMinus | kOne, kMinus | kTwo), kMinus | kOne);
  EXPECT_EQ(reduced("max.abs", kOne, kMinus | kTwo), kTwo);
  EXPECT_EQ(reduced("min.NaN", kOne, kTwo), kOne);
  EXPECT_EQ(reduced("min", kOne, kNan), kOne);
  EXPECT_EQ(reduced("max.NaN", kOne, kNan), 0x7fffffffU);
  EXPECT_EQ(reduced("max", kNan, kNan), 0x7fffffffU);
}

TEST(FloatReductions, MeetOnlyWithTheSameModifiers) {
  const auto verdictWith = [](const std::string& modifier) {
    return Kernel{"setp.lt.u32 %p0, %t, 16; @%p0 bra LOW; redux.sync.min" + modifier +
                      ".f32 %r0, %t, -1; ret;"
                      "LOW: redux.sync.min.f32 %r0, %t, -1;",
                  {0}}
        .run()
        .verdict;
  };
  EXPECT_EQ(verdictWith(""), "");
  EXPECT_EQ(verdictWith(".abs"), "collective-never-completes");
}

} // namespace
} // namespace ptxi::blackwell

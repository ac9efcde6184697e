// tcgen05.mma, cp and shift, against sums of small whole numbers. The layouts are spelled out as CuTe has them.

#include "bench.h"
#include "numeric/soft_float.h"
#include "support/text.h"

#include <gtest/gtest.h>

#include <bit>
#include <functional>

namespace ptxi::blackwell {
namespace {

using numeric::Format;

constexpr unsigned kOffsetOfB = 8192;
constexpr std::uint32_t kF32Sum = 1 << 4;

int valueOfA(unsigned row, unsigned k) { return static_cast<int>((row * 7 + row / 9 + k * 3) % 5) - 2; }
int valueOfB(unsigned k, unsigned column) { return static_cast<int>((column * 5 + column / 7 + k + k / 4) % 7) - 3; }
std::uint32_t bitsOf(Format format, double value) { return numeric::fromDouble(format, value); }
std::uint32_t shapeBits(unsigned m, unsigned n) { return m / 16 << 24 | n / 8 << 17; }

double dot(unsigned row, unsigned column, unsigned first, unsigned end) {
  double sum = 0;
  for (unsigned k = first; k < end; ++k)
    sum += valueOfA(row, k) * valueOfB(k, column);
  return sum;
}

/// Each block gets its part of the rows of A and of the columns of B.
void putFactors(TensorBench& bench, unsigned blocks, unsigned m, unsigned n, unsigned depthOfA, unsigned depthOfB,
                Format a, Format b, unsigned perPiece) {
  for (unsigned row = 0; row < m; ++row)
    for (unsigned k = 0; k < depthOfA; ++k)
      bench.putShared(row / (m / blocks), TensorBench::bitOf(0, row % (m / blocks), k, a.width(), perPiece),
                      bitsOf(a, valueOfA(row, k)));
  for (unsigned column = 0; column < n; ++column)
    for (unsigned k = 0; k < depthOfB; ++k)
      bench.putShared(column / (n / blocks),
                      TensorBench::bitOf(kOffsetOfB, column % (n / blocks), k, b.width(), perPiece),
                      bitsOf(b, valueOfB(k, column)));
}

using CellOf = std::function<std::array<unsigned, 3>(unsigned row, unsigned column)>;
std::array<unsigned, 3> plainCell(unsigned row, unsigned column) { return {row / 128, row % 128, column}; }

void expectSums(TensorBench& bench, unsigned m, unsigned n, const std::function<double(unsigned, unsigned)>& expected,
                const CellOf& cellOf = plainCell) {
  for (unsigned row = 0; row < m; ++row)
    for (unsigned column = 0; column < n; ++column) {
      const std::array<unsigned, 3> at = cellOf(row, column);
      ASSERT_EQ(std::bit_cast<float>(bench.cell(at[0], at[1], at[2])), expected(row, column))
          << "row " << row << ", column " << column;
    }
}

void expectLayout(std::string_view form, unsigned blocks, unsigned m, unsigned n, unsigned lane, const CellOf& cellOf) {
  SCOPED_TRACE(concat(form, " of M = ", m));
  TensorBench bench(blocks);
  putFactors(bench, blocks, m, n, 16, 16, numeric::kF16, numeric::kF16, 8);
  ASSERT_EQ(bench.run(concat(form, ".cta_group::", blocks, ".kind::f16 [%tmem+", lane << 16, "], %a0, %a1, ",
                             kF32Sum | shapeBits(m, n), ", 0;")),
            "");
  expectSums(
      bench, m, n, [](unsigned row, unsigned column) { return dot(row, column, 0, 16); }, cellOf);
}

TEST(TensorProduct, PutsItsSumsWhereTheLayoutSays) {
  using At = std::array<unsigned, 3>;
  expectLayout("tcgen05.mma", 1, 128, 8, 0, plainCell);
  expectLayout("tcgen05.mma", 1, 64, 8, 16, [](unsigned row, unsigned column) {
    return At{0, row / 16 * 32 + 16 + row % 16, column};
  });
  expectLayout("tcgen05.mma", 2, 256, 16, 0, plainCell);
  expectLayout("tcgen05.mma", 2, 128, 32, 0, [](unsigned row, unsigned column) {
    return At{row / 64, row % 64 + column / 16 * 64, column % 16};
  });
  expectLayout("tcgen05.mma.ws", 1, 64, 64, 0, [](unsigned row, unsigned column) {
    return At{0, row + column / 32 * 64, column % 32};
  });
  expectLayout("tcgen05.mma.ws", 1, 32, 64, 0, [](unsigned row, unsigned column) {
    return At{0, row + column / 16 * 32, column % 16};
  });
}

TEST(TensorProduct, ScalesNegatesAndSparesLanes) {
  TensorBench bench;
  putFactors(bench, 1, 128, 8, 16, 16, numeric::kBf16, numeric::kBf16, 8);
  for (unsigned cell = 0; cell < 128 * 8; ++cell)
    bench.cell(0, cell / 8, cell % 8) = bitsOf(numeric::kF32, 12);
  const std::uint32_t descriptor = kF32Sum | 1 << 7 | 1 << 10 | 1 << 13 | shapeBits(128, 8);
  ASSERT_EQ(bench.run(concat("mov.b32 %r1, 0; mov.b32 %r2, 4; tcgen05.mma.cta_group::1.kind::f16 [%tmem], %a0, %a1, ",
                             descriptor, ", {%r1, %r2, %r1, %r1}, 1, 2;")),
            "");
  expectSums(bench, 128, 8, [](unsigned row, unsigned column) { return row == 34 ? 12 : 3 - dot(row, column, 0, 16); });
}

TEST(TensorProduct, TakesNarrowAFromTensorMemoryAfterACopy) {
  TensorBench bench;
  putFactors(bench, 1, 128, 8, 32, 32, numeric::kE2m1, numeric::kE3m2, 16);
  ASSERT_EQ(bench.run(concat("tcgen05.cp.cta_group::1.128x256b.b8x16.b4x16_p64 [%tmem+64], %a0;"
                             "tcgen05.mma.cta_group::1.kind::f8f6f4.ashift [%tmem], [%tmem+64], %a1, ",
                             kF32Sum | 5 << 7 | 4 << 10 | shapeBits(128, 8), ", 0;")),
            "");
  expectSums(bench, 128, 8, [](unsigned row, unsigned column) { return dot(row, column, 0, 32); });
  EXPECT_EQ(bench.cell(0, 0, 64) & 0xff, bitsOf(numeric::kE2m1, valueOfA(1, 0)) << 2) << "A was shifted afterwards";
}

TEST(TensorProduct, TransposesPaddedNibbles) {
  TensorBench bench;
  putFactors(bench, 1, 128, 0, 32, 0, numeric::kE4m3, numeric::kE2m1, 16);
  for (unsigned column = 0; column < 16; ++column)
    for (unsigned k = 0; k < 32; ++k)
      bench.putShared(0, TensorBench::bitOf(kOffsetOfB, k % 8, k / 8 * 16 + column, 4, 16),
                      bitsOf(numeric::kE2m1, valueOfB(k, column)));
  ASSERT_EQ(bench.run(concat("tcgen05.mma.cta_group::1.kind::f8f6f4 [%tmem], %a0, %a1, ",
                             kF32Sum | 5 << 10 | 1 << 16 | shapeBits(128, 16), ", 0;")),
            "");
  expectSums(bench, 128, 16, [](unsigned row, unsigned column) { return dot(row, column, 0, 32); });
}

TEST(TensorProduct, MasksAndShiftsColumnsUnderWs) {
  TensorBench bench;
  putFactors(bench, 1, 128, 72, 16, 16, numeric::kF16, numeric::kF16, 8);
  // The manual's example: four columns are used, then three are zeros. They are shifted by two.
  ASSERT_EQ(bench.run(concat("tcgen05.mma.ws.cta_group::1.kind::f16 [%tmem], %a0, %a1, ", kF32Sum | shapeBits(128, 64),
                             ", 0, 0x0203028000000000;")),
            "");
  expectSums(bench, 128, 64,
             [](unsigned row, unsigned column) { return column % 7 < 4 ? dot(row, column + 2, 0, 16) : 0; });
}

TEST(TensorProduct, MetadataChoosesTheRowsOfB) {
  constexpr std::array<unsigned, 6> kCodes = {0x4, 0x8, 0xc, 0x9, 0xd, 0xe};
  const auto codeOf = [&](unsigned row, unsigned group) { return kCodes[(row + row / 8 + group * 5) % kCodes.size()]; };
  for (const bool bytes : {false, true}) {
    const Format format = bytes ? numeric::kE4m3 : numeric::kF16;
    const unsigned stored = bytes ? 32 : 16;
    TensorBench bench;
    putFactors(bench, 1, 128, 8, stored, 2 * stored, format, format, stored / 2);
    for (unsigned row = 0; row < 128; ++row)
      for (unsigned group = 0; group < stored / 2; ++group)
        if (bytes)
          bench.cell(0, row, 64 + group / 8) |= codeOf(row, group) << group % 8 * 4;
        else
          bench.cell(0, row / 16 * 16 + group / 4 * 8 + row % 8, 65) |= codeOf(row, group)
                                                                        << (row / 8 % 2 * 16 + group % 4 * 4);
    const std::string code =
        concat("tcgen05.mma.sp.cta_group::1.kind::", bytes ? "f8f6f4" : "f16", " [%tmem], %a0, %a1, [%tmem+64], ",
               kF32Sum | (bytes ? 4 : 5) | shapeBits(128, 8), ", 0;");
    ASSERT_EQ(bench.run(code), "");
    expectSums(bench, 128, 8, [&](unsigned row, unsigned column) {
      double sum = 0;
      for (unsigned k = 0; k < stored; ++k)
        sum += valueOfA(row, k) * valueOfB(k / 2 * 4 + (codeOf(row, k / 2) >> k % 2 * 2 & 3), column);
      return sum;
    });
    bench.cell(0, 3, 65) = 0;
    EXPECT_EQ(bench.run(code), "invalid-tensor-sparsity");
  }
}

TEST(TensorProduct, ScalesEachBlockOfNibbles) {
  const auto scaleOf = [](unsigned line, unsigned block) { return 0.5 * (1 + (line + line / 32 + block) % 3); };
  for (const unsigned depth : {64, 96}) {
    TensorBench bench;
    putFactors(bench, 1, 128, 40, depth, depth, numeric::kE2m1, numeric::kE2m1, 32);
    for (unsigned lane = 0; lane < 128; ++lane)
      for (unsigned column = 0; column < 4; ++column)
        for (unsigned block = 0; block < depth / 16; ++block)
          for (const unsigned first : {64, 80})
            bench.cell(0, lane, first + column + block / 4 * 4) |=
                bitsOf(numeric::kE4m3, scaleOf(column * 32 + lane % 32, block + first)) << block % 4 * 8;
    const std::uint32_t descriptor = 1 << 7 | 1 << 10 | shapeBits(128, 40) | (depth == 96 ? 1U << 31 : 0);
    ASSERT_EQ(bench.run(concat("tcgen05.mma.cta_group::1.kind::mxf4nvf4.block_scale.block16 [%tmem], %a0, %a1, ",
                               descriptor, ", [%tmem+64], [%tmem+80], 0;"),
                        "sm_103a"),
              "");
    expectSums(bench, 128, 40, [&](unsigned row, unsigned column) {
      double sum = 0;
      for (unsigned block = 0; block < depth / 16; ++block)
        sum += scaleOf(row, block + 64) * scaleOf(column, block + 80) * dot(row, column, 16 * block, 16 * block + 16);
      return sum;
    });
  }
}

TEST(TensorProduct, RefusesDescriptorsThatTheHardwareLacks) {
  for (const std::uint32_t descriptor :
       {kF32Sum | shapeBits(32, 8), kF32Sum | shapeBits(128, 0), kF32Sum | 1 << 7 | shapeBits(128, 8),
        kF32Sum | 4 | shapeBits(128, 8), 2 << 4 | shapeBits(128, 8)})
    EXPECT_EQ(TensorBench().run(concat("tcgen05.mma.cta_group::1.kind::f16 [%tmem], %a0, %a1, ", descriptor, ", 0;")),
              "invalid-product-descriptor")
        << descriptor;
}

TEST(TensorCopy, RepeatsRowsInTheQuartersThatItNames) {
  TensorBench bench;
  for (unsigned row = 0; row < 64; ++row)
    bench.putShared(0, TensorBench::bitOf(0, row, 1, 32, 4), row);
  ASSERT_EQ(
      bench.run("tcgen05.cp.cta_group::1.32x128b.warpx4 [%tmem], %a0; tcgen05.cp.cta_group::1.64x128b.warpx2::02_13 "
                "[%tmem+8], %a0;"
                "tcgen05.cp.cta_group::1.64x128b.warpx2::01_23 [%tmem+16], %a0; tcgen05.cp.cta_group::1.32x128b.warpx4 "
                "[%tmem+24], %a0;"
                "tcgen05.shift.cta_group::1.down [%tmem+24]; tcgen05.cp.cta_group::1.4x256b [%tmem+0x1f0018], %a0;"),
      "");
  for (unsigned lane = 0; lane < 128; ++lane) {
    EXPECT_EQ(bench.cell(0, lane, 1), lane % 32);
    EXPECT_EQ(bench.cell(0, lane, 9), lane % 64);
    EXPECT_EQ(bench.cell(0, lane, 17), lane / 64 * 32 + lane % 32);
    EXPECT_EQ(bench.cell(0, lane, 25), lane % 32 == 31 ? lane / 32 : lane % 32 + 1);
  }
}

} // namespace
} // namespace ptxi::blackwell

#include "test_kernel.h"

#include <gtest/gtest.h>

namespace ptxi::schedule {
namespace {

bool usesThreads(std::string_view body) {
  TestKernel kernel(body, "", 32, 4);
  return Execution(kernel.program(), kernel.launch(), {.threads = 2}).grid().concurrent;
}

TEST(Threads, AreUsedWhereAllUpdatesCommute) {
  for (const std::string_view body :
       {"red.add.u32 [%out], %t; red.add.s32 [%out], %b;", "red.xor.b32 [%out], %t; red.xor.b64 [%out], %mine;",
        "red.max.s32 [%out], %t; atom.max.s32 %r0, [%out], %b;", "red.inc.u32 [%out], 9; red.inc.u32 [%out], 9;",
        ".shared .u32 own; red.shared.max.u32 [own], %t; red.global.add.u32 [%out], %t;"})
    EXPECT_TRUE(usesThreads(body)) << body;
}

TEST(Threads, AreNotUsedWhereTheOrderOfUpdatesShows) {
  for (const std::string_view body :
       {"red.add.u32 [%out], %t; red.xor.b32 [%out], %b;", "red.add.u32 [%out], %t; red.add.u64 [%out], %mine;",
        "red.min.u32 [%out], %t; red.min.s32 [%out], %b;", "red.max.u32 [%out+4], %t; red.max.u64 [%out], %mine;",
        "red.inc.u32 [%out], %b;", "red.dec.u32 [%out], 9; red.dec.u32 [%out], 5;", "red.add.f32 [%out], %t;",
        "red.global.add.v2.f32 [%out], {%t, %b};", "atom.add.u32 %r0, [%out], 1; st.u32 [%mine], %r0;",
        ".shared .align 16 .b8 own[16]; cp.reduce.async.bulk.global.shared::cta.bulk_group.xor.b32 [%out], [own], 16;"})
    EXPECT_FALSE(usesThreads(body)) << body;
}

TEST(Threads, LeaveTheResultOfMixedUpdatesAlone) {
  const auto resultWith = [](unsigned threads) {
    TestKernel kernel("mul.lo.u32 %r0, %t, 2654435761; red.add.u32 [%out], %r0; red.xor.b32 [%out], %b;", "", 1, 6000);
    kernel.run({.threads = threads});
    return kernel.out().front();
  };
  std::uint32_t expected = 0;
  for (std::uint32_t block = 0; block < 6000; ++block)
    expected = (expected + block * 2654435761U) ^ block;
  EXPECT_EQ(resultWith(1), expected);
  EXPECT_EQ(resultWith(4), expected);
}

} // namespace
} // namespace ptxi::schedule

#include "machine/memory/global_memory.h"

#include "support/diagnostic.h"

#include <gtest/gtest.h>

namespace ptxi::machine {
namespace {

struct Regions : testing::Test {
  GlobalMemory memory{1000, arch::UndefinedFill::Ones};
};

TEST_F(Regions, HaveAGapAfterThem) {
  Region& first = memory.allocate({.name = "first", .size = 256});
  Region& second = memory.allocate({.name = "second", .size = 256, .alignment = 4096});
  EXPECT_EQ(second.base % 4096, 0U);
  EXPECT_EQ(memory.find(first.base + 255), &first);
  EXPECT_EQ(memory.find(first.base + 256), nullptr);
  EXPECT_EQ(memory.nearest(first.base + 256), &first);
  EXPECT_EQ(memory.nearest(second.base - 1), &second);
}

TEST_F(Regions, CountTowardsTheLimitUntilTheyAreFreed) {
  Region& first = memory.allocate({.size = 600});
  EXPECT_THROW(memory.allocate({.size = 600}), Error);
  memory.free(first);
  EXPECT_EQ(memory.bytesInUse(), 0U);
  EXPECT_NE(memory.allocate({.size = 600}).base, first.base);
  EXPECT_EQ(memory.find(first.base), &first);
  EXPECT_TRUE(first.freed);
}

TEST_F(Regions, AreUndefinedUntilTheyAreWritten) {
  Region& region = memory.allocate({.size = 4});
  const std::array<std::uint8_t, 1> seven = {7};
  GlobalMemory::write(region, 1, seven);
  EXPECT_EQ(region.bytes[0], 0xff);
  EXPECT_EQ(region.bytes[1], 7);
  EXPECT_EQ(memory.definednessOf(region)[0], 0);
  EXPECT_EQ(memory.definednessOf(region)[1], 0xff);
}

TEST_F(Regions, OfACloneStayReadOnly) {
  Region& original = memory.allocate({.size = 4});
  original.readOnly = true;
  EXPECT_TRUE(memory.clone()->find(original.base)->readOnly);
}

TEST_F(Regions, OfACloneCanBePutBack) {
  const Region& original = memory.allocate({.size = 4, .zeroed = true});
  const std::unique_ptr<GlobalMemory> clone = memory.clone();
  Region& copy = *clone->find(original.base);
  copy.bytes[2] = 9;
  copy.written = true;
  EXPECT_EQ(original.bytes[2], 0);
  ASSERT_TRUE(clone->revertTo(memory));
  EXPECT_EQ(copy.bytes[2], 0);
  clone->allocate({.size = 4});
  EXPECT_FALSE(clone->revertTo(memory));
}

} // namespace
} // namespace ptxi::machine

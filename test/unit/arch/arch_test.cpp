#include "arch/occupancy.h"

#include <gtest/gtest.h>

namespace ptxi::arch {
namespace {

TEST(Presets, AreFoundByNameAndByTarget) {
  for (const Arch& preset : archPresets()) {
    EXPECT_EQ(archNamed(preset.name).value().target, preset.target);
    EXPECT_EQ(&archFor(preset.target), &preset);
  }
  EXPECT_EQ(defaultArch().name, "sm_90a");
  EXPECT_FALSE(archNamed("sm_90f"));
  EXPECT_FALSE(archNamed("sm_80a"));
}

TEST(Presets, ATargetWithoutOneGetsTheNearestOlder) {
  EXPECT_EQ(archFor({10}).name, "sm_20");
  EXPECT_EQ(archFor({88}).name, "sm_87");
  EXPECT_EQ(archFor({80, 'a'}).name, "sm_80");
  EXPECT_EQ(archFor({107, 'a'}).name, "sm_103a");
  EXPECT_EQ(archFor({101, 'f'}).name, "sm_110f");
}

TEST(Presets, OnlyTheFamiliesOfTcgen05HaveTensorMemory) {
  for (const Arch& preset : archPresets())
    EXPECT_EQ(preset.tensorMemoryColumns, preset.target.sm >= 100 && preset.target.sm < 120 ? 512U : 0U) << preset.name;
}

// The figures are those of the toolkit's occupancy calculator.
TEST(Occupancy, IsBoundByBlocksWarpsOrSharedMemory) {
  const Arch& hopper = defaultArch();
  EXPECT_EQ(occupancy(hopper, {.threads = 1}), 32U);
  EXPECT_EQ(occupancy(hopper, {.threads = 96}), 21U);
  EXPECT_EQ(occupancy(hopper, {.threads = 97}), 16U);
  EXPECT_EQ(occupancy(hopper, {128, 113 << 10}), 2U);
  EXPECT_EQ(occupancy(hopper, {128, 114 << 10}), 1U) << "each block also takes a reserved KiB";
  EXPECT_EQ(occupancy(hopper, {32, 6500}), 30U) << "shared memory comes in units of 128 bytes";
  EXPECT_EQ(occupancy(hopper, {128, 228 << 10}), 0U);
  EXPECT_EQ(residentBlocks(hopper, {.threads = 1024}), 264U);
  EXPECT_EQ(occupancy(archFor({61}), {128, 48 << 10}), 2U) << "a multiprocessor has more than one block may use";
}

TEST(Occupancy, TheLargestBlockAlwaysFits) {
  for (Arch arch : archPresets()) {
    EXPECT_GE(occupancy(arch, {arch.maxThreadsPerBlock, arch.maxSharedBytes}), 1U) << arch.name;
    arch.maxSharedBytes = 1 << 20;
    EXPECT_EQ(occupancy(arch, {32, arch.maxSharedBytes}), 1U) << arch.name;
  }
}

} // namespace
} // namespace ptxi::arch

#include "findings/names.h"
#include "findings/rules/memory.h"
#include "findings/rules/races.h"
#include "findings/suppression.h"

#include <gtest/gtest.h>

#include <algorithm>

namespace ptxi::findings {
namespace {

bool isExcusedIn(const char* kernel, Finding finding) {
  finding.kernel = kernel;
  return std::ranges::any_of(builtInSuppressions(), [&](const Suppression& each) { return each.matches(finding); });
}

Finding undefinedIn(ir::Space space) {
  Finding finding = makeFinding(kMemoryRules["undefined-value"], "");
  finding.memory = {space};
  finding.payload = UndefinedUse{UndefinedUse::Origin::Memory};
  return finding;
}

Finding undefinedRegisterOf(const char* file) {
  Finding finding = makeFinding(kMemoryRules["undefined-value"], "");
  finding.other = {{}, {{.file = file, .line = 1}}};
  finding.payload = UndefinedUse{UndefinedUse::Origin::Register};
  return finding;
}

Finding storeAfter(Operation earlier) {
  Finding finding = makeFinding(kRaceRules["unordered-accesses"], "");
  finding.payload = RacingAccesses{Operation::Store, earlier, RacingAccesses::Distance::OtherBlock};
  return finding;
}

TEST(Patterns, AStarIsAnyText) {
  EXPECT_TRUE(matchesPattern("*", ""));
  EXPECT_TRUE(matchesPattern("a*b*c", "a-c-b-c"));
  EXPECT_FALSE(matchesPattern("ab*bc", "abc"));
  EXPECT_FALSE(matchesPattern("a", "ab"));
  EXPECT_TRUE(matchesPath("src/k.cu", "/home/me/src/k.cu"));
  EXPECT_FALSE(matchesPath("k.cu", "/home/me/ok.cu"));
}

TEST(Patterns, AKernelHasFourSpellings) {
  const KernelName name("_ZN1a1kIiEEvPT_");
  for (const char* pattern : {"_ZN1a1k*", "void a::k<int>(int*)", "a::k<int>", "k", "a::*"})
    EXPECT_TRUE(name.matches(pattern)) << pattern;
  EXPECT_FALSE(name.matches("a"));
}

TEST(Suppression, TheTwoSidesMatchInEitherOrder) {
  Finding finding = storeAfter(Operation::Load);
  finding.sources = {{.file = "a.cu", .line = 3}, {.file = "a.cu", .line = 9}};
  finding.other = {{}, {{.file = "a.cu", .line = 5}}};
  const auto between = [](unsigned line, unsigned other) {
    return Suppression{.place = {"a.cu", line}, .other = {"a.cu", other}};
  };
  EXPECT_TRUE(between(9, 5).matches(finding));
  EXPECT_TRUE(between(5, 3).matches(finding));
  EXPECT_FALSE(between(3, 9).matches(finding));
}

TEST(BuiltInSuppressions, OnlyTheLibrarysOwnStorageMayBeUndefined) {
  EXPECT_TRUE(isExcusedIn("_ZN3cub4sortEv", undefinedIn(ir::Space::Shared)));
  EXPECT_TRUE(isExcusedIn("_ZN3cub4sortEv", undefinedRegisterOf("/opt/cub/block/block_load.cuh")));
  EXPECT_FALSE(isExcusedIn("_ZN3cub4sortEv", undefinedRegisterOf("/home/me/functor.cu")));
  EXPECT_FALSE(isExcusedIn("_ZN3cub4sortEv", undefinedIn(ir::Space::Global)));
  EXPECT_FALSE(isExcusedIn("_Z4cubev", undefinedIn(ir::Space::Shared)));
}

TEST(BuiltInSuppressions, OnlyCompactionMayOverwriteItsInput) {
  EXPECT_TRUE(isExcusedIn("_ZN3cub23DeviceSelectSweepKernelEv", storeAfter(Operation::Load)));
  EXPECT_FALSE(isExcusedIn("_ZN3cub23DeviceSelectSweepKernelEv", storeAfter(Operation::Store)));
  EXPECT_FALSE(isExcusedIn("_ZN3cub13static_kernelEv", storeAfter(Operation::Load)));
}

} // namespace
} // namespace ptxi::findings

#include "findings/rules/barriers.h"
#include "findings/rules/memory.h"
#include "findings/table.h"

#include <gmock/gmock.h>

namespace ptxi::findings {
namespace {

TEST(RuleTable, EachIdIsPlainAndNamesOneRule) {
  for (const Rule* rule : allRules()) {
    EXPECT_THAT(std::string(rule->id), testing::MatchesRegex("[a-z0-9]+(-[a-z0-9]+)+"));
    EXPECT_EQ(ruleNamed(rule->id), rule) << rule->id;
    EXPECT_FALSE(findingKindNamed(rule->id)) << rule->id << " is also the name of a kind";
    EXPECT_TRUE(rule->help.ends_with('.') && !rule->source.empty()) << rule->id;
  }
  EXPECT_EQ(ruleNamed("skipped-barrier"), &kBarrierRules["skipped-barrier"]);
  EXPECT_EQ(ruleNamed("no-such-rule"), nullptr);
}

TEST(RuleTable, WhatEndsALaunchIsAnError) {
  for (const Rule* rule : allRules())
    EXPECT_TRUE(rule->consequence == Consequence::Continues || rule->severity == Severity::Error) << rule->id;
}

TEST(Checks, BoundsCannotBeSwitchedOff) {
  EXPECT_TRUE(Checks::none().reports(kMemoryRules["access-out-of-bounds"]));
  EXPECT_FALSE(Checks::none().reports(kMemoryRules["undefined-value"]));
  EXPECT_TRUE(Checks::none().with(FindingKind::Uninitialized).reports(kMemoryRules["undefined-value"]));
}

TEST(Checks, AHangThatIsNotCheckedIsADeadlock) {
  const Rule& hang = kBarrierRules["barrier-never-completes"];
  EXPECT_TRUE(Checks::none().reports(hang));
  EXPECT_EQ(Checks::none().kindOf(hang), FindingKind::Deadlock);
  EXPECT_EQ(Checks::all().kindOf(hang), FindingKind::BarrierDivergence);
}

TEST(Checks, OnlyAFaultingAccessCanBeSkipped) {
  EXPECT_TRUE(Checks::all().endsLaunch(kMemoryRules["wild-address"]));
  EXPECT_FALSE(Checks::all().keepingGoing().endsLaunch(kMemoryRules["wild-address"]));
  EXPECT_TRUE(Checks::all().keepingGoing().endsLaunch(kBarrierRules["barrier-never-completes"]));
}

} // namespace
} // namespace ptxi::findings

#include "findings/folding.h"
#include "findings/rules/memory.h"
#include "findings/rules/races.h"

#include <gmock/gmock.h>

namespace ptxi::findings {
namespace {

std::vector<Location> linesOfApp(std::initializer_list<unsigned> lines) {
  std::vector<Location> stack;
  for (const unsigned line : lines)
    stack.push_back({.file = "app.cu", .line = line});
  return stack;
}

Finding raceBetween(std::initializer_list<unsigned> own, std::initializer_list<unsigned> other, unsigned ptxLine = 1) {
  Finding finding = makeFinding(kRaceRules["unordered-accesses"], "race");
  finding.location = {.file = "app.ptx", .line = ptxLine};
  finding.sources = linesOfApp(own);
  finding.other = {{}, linesOfApp(other)};
  finding.memory = {.name = "tile"};
  return finding;
}

TEST(Folding, APairOfSourceLinesIsOneMistakeInEitherOrder) {
  EXPECT_EQ(identityOf(raceBetween({3, 10}, {2, 7}, 100)), identityOf(raceBetween({2, 7}, {3, 10}, 200)));
  EXPECT_NE(identityOf(raceBetween({3, 10}, {2, 7})), identityOf(raceBetween({3, 11}, {2, 7})));
  EXPECT_NE(identityOf(raceBetween({3, 10}, {2, 7})), identityOf(raceBetween({3, 10}, {2, 8})));
  EXPECT_NE(identityOf(raceBetween({}, {}, 100)), identityOf(raceBetween({}, {}, 200)));
}

TEST(Folding, ALibrarysFunctionIsToldApartByItsCaller) {
  const auto calledFrom = [](const char* file, unsigned line) {
    Finding finding = raceBetween({}, {});
    finding.sources = {{.file = file, .line = 5}};
    finding.calls = {{"f", {{}, linesOfApp({line})}}};
    return identityOf(finding);
  };
  EXPECT_NE(calledFrom("/usr/include/atomics.h", 20), calledFrom("/usr/include/atomics.h", 21));
  EXPECT_EQ(calledFrom("helpers.h", 20), calledFrom("helpers.h", 21));
}

TEST(Folding, ListsCountRepeatsAcrossAMerge) {
  const Rule* rule = &kRaceRules["unordered-accesses"];
  const int instructions[2] = {};
  FindingList first;
  FindingList second;
  EXPECT_FALSE(first.fold({rule, &instructions[0]}));
  first.add({rule, &instructions[0]}, raceBetween({3}, {2}, 100));
  EXPECT_TRUE(first.fold({rule, &instructions[0]}));
  second.add({rule, &instructions[1]}, raceBetween({2}, {3}, 200));
  second.add(Shortfall{.reason = "no room"});
  first.merge(std::move(second));
  ASSERT_EQ(first.all().size(), 1U);
  EXPECT_EQ(first.all()[0].count, 3U);
  EXPECT_EQ(first.all()[0].location.line, 100U);
  EXPECT_EQ(first.shortfalls().size(), 1U);
}

TEST(Folding, OnlyAValueThatARacingLoadGaveIsPutDownToTheRace) {
  const auto loadedAt = [](unsigned line) {
    Finding finding = makeFinding(kMemoryRules["undefined-value"], std::to_string(line));
    finding.other = {{}, linesOfApp({line})};
    finding.memory = {.name = "tile"};
    finding.payload = UndefinedUse{UndefinedUse::Origin::Memory};
    return finding;
  };
  std::vector<Finding> findings = {loadedAt(3), loadedAt(4), raceBetween({2}, {3})};
  dropConsequencesOfRaces(findings);
  EXPECT_THAT(findings,
              testing::ElementsAre(testing::Field(&Finding::message, "4"), testing::Field(&Finding::message, "race")));
}

} // namespace
} // namespace ptxi::findings

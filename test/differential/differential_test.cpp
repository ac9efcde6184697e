#include "support/processor.h"
#include "test/differential/programs/compare.h"
#include "test/differential/programs/generator.h"
#include "test/recorded/harness/run.h"

#include <gmock/gmock.h>

namespace ptxi::differential {
namespace {

using recording::Case;
using recording::interpret;
using testing::HasSubstr;

// `interpret` throws at any finding, so this also shows that the checkers raise no false alarm on them.
TEST(RandomPrograms, HaveOneResultWhateverTheScheduleAndTheHost) {
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    Case test = caseOf(generate(seed));
    limitProcessorLevel(ProcessorLevel::Baseline);
    test.outputs = interpret(test);
    limitProcessorLevel(seed % 3 == 0 ? ProcessorLevel::Avx2 : ProcessorLevel::Avx512);
    const schedule::RunOptions ways[] = {{.schedule = schedule::Schedule::Reverse},
                                         {.schedule = schedule::Schedule::Random},
                                         {.checks = findings::Checks::none()}};
    for (const schedule::RunOptions& way : ways)
      ASSERT_EQ(firstDifference(test, interpret(test, way)), "") << "seed " << seed;
  }
}

/// A machine on which every `vote.sync.all` is a `vote.sync.any`.
std::vector<recording::Column> withWrongVotes(Case test) {
  constexpr std::string_view kRight = "vote.sync.all";
  for (std::size_t at = 0; (at = test.code.find(kRight)) != std::string::npos;)
    test.code.replace(at, kRight.size(), "vote.sync.any");
  return interpret(test);
}

Mismatch firstMismatch(const Reference& reference) {
  for (std::uint64_t seed = 0; seed < 1000; ++seed)
    if (const std::optional<Mismatch> mismatch = compare(generate(seed), reference))
      return *mismatch;
  throw std::runtime_error("no program found the fault");
}

TEST(RandomPrograms, FindAFaultAndShrinkToIt) {
  const Mismatch mismatch = firstMismatch([](const Case& test, bool /*optimise*/) { return withWrongVotes(test); });
  EXPECT_FALSE(mismatch.optimiserDecides);
  EXPECT_THAT(mismatch.test.code, HasSubstr("vote.sync.all"));
  EXPECT_LE(std::ranges::count(mismatch.test.code, '\n'), 4) << mismatch.test.code;
  const std::vector<Case> stored = recording::parse("stored", recording::format({&mismatch.test, 1}));
  EXPECT_THAT(recording::verify(stored.at(0)), HasSubstr("the GPU gave"));
}

TEST(RandomPrograms, SetApartAFaultOfTheOptimiser) {
  const auto reference = [](const Case& test, bool optimise) {
    return optimise ? withWrongVotes(test) : interpret(test);
  };
  EXPECT_TRUE(firstMismatch(reference).optimiserDecides);
}

} // namespace
} // namespace ptxi::differential

#include "ir/target.h"

#include <gmock/gmock.h>

namespace ptxi::ir {
namespace {

using testing::ElementsAre;

std::vector<std::string> setsOf(Target target) { return featureSetNames(featureSetsOf(target)); }

TEST(Target, HasItsOwnFeatureSetsAndThoseOfEarlierMembersOfItsFamily) {
  EXPECT_THAT(setsOf({90, 'a'}), ElementsAre("sm_90a"));
  EXPECT_THAT(setsOf({100}), ElementsAre());
  EXPECT_THAT(setsOf({100, 'f'}), ElementsAre("sm_100f"));
  EXPECT_THAT(setsOf({103, 'a'}), ElementsAre("sm_100f", "sm_103f", "sm_103a"));
  EXPECT_THAT(setsOf({121, 'f'}), ElementsAre("sm_120f", "sm_121f"));
}

TEST(Target, Sm101IsSm110) {
  EXPECT_THAT(setsOf({101, 'a'}), ElementsAre("sm_110f", "sm_110a"));
  EXPECT_FALSE(includes({103, 'a'}, {101, 'f'}));
}

TEST(Target, IncludesEveryOlderPlainTargetButNoOtherSpecificOne) {
  EXPECT_TRUE(includes({120}, {75}));
  EXPECT_TRUE(includes({90, 'a'}, {90}));
  EXPECT_FALSE(includes({90}, {90, 'a'}));
  EXPECT_FALSE(includes({100, 'a'}, {90, 'a'}));
  EXPECT_FALSE(includes({120, 'a'}, {100, 'f'}));
  EXPECT_FALSE(includes({89}, {90}));
}

} // namespace
} // namespace ptxi::ir

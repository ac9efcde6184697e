#include "support/comments.h"

#include <gtest/gtest.h>

namespace ptxi {
namespace {

TEST(BlankComments, KeepsOffsetsAndLines) {
  EXPECT_EQ(blankComments("a // b\nc /* d\ne */ f"), "a     \nc     \n     f");
  EXPECT_EQ(blankComments("a /*/ b */ / c"), "a          / c");
}

TEST(BlankComments, LeavesStringsAndProse) {
  for (const char* text : {"\"a://b\"", "\"\\\" /* */\"", "see src/*.ptx", "\"\\"})
    EXPECT_EQ(blankComments(text), text);
  EXPECT_EQ(blankComments("'\"' // a"), "'\"'     ");
}

} // namespace
} // namespace ptxi

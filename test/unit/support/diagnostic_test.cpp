#include "support/diagnostic.h"
#include "support/lane_mask.h"
#include "support/text.h"

#include <gtest/gtest.h>

namespace ptxi {
namespace {

TEST(Diagnostic, ShowsLineColumnAndCaret) {
  const SourceFile file("k.ptx", "ret;\n\tadd.u32 a, b;\n");
  EXPECT_EQ(render({Severity::Error, file.locate({6, 7}), "too few operands"}),
            "k.ptx:2:2: error: too few operands\n\tadd.u32 a, b;\n\t^~~~~~~\n");
}

TEST(Diagnostic, QuotesOnlyPartOfALongLine) {
  const SourceFile file("k.ptx", std::string(100000, 'x'));
  const Location location = file.locate({50000, 40000});
  EXPECT_EQ(location.column, 50001U);
  EXPECT_LT(render({Severity::Error, location, "long"}).size(), 600U);
}

TEST(Diagnostic, KeepsEscapesOffTheTerminal) { EXPECT_EQ(render({Severity::Note, {}, "\x1b[2J"}), "note: ?[2J\n"); }

TEST(SourceFile, GeneratedTextPointsIntoItsParent) {
  const auto paste = std::make_shared<SourceFile>("paste", "x;\nasm(\"neg %0;\");");
  const SourceFile ptx(paste, "neg %value;", {{0, {8, 4}}, {4, {12, 2}}, {10, {14, 1}}});
  const Location operand = ptx.locate({4, 6});
  EXPECT_EQ(operand.line, 2U);
  EXPECT_EQ(operand.excerpt.substr(operand.caret, operand.length), "%0");
}

TEST(Text, LanesReadAsRanges) {
  EXPECT_EQ(describeLanes(0x8000009f), "lanes 0-4, 7, 31");
  EXPECT_EQ(laneRanges(kAllLanes, 32), "32-63");
}

TEST(Text, SuggestsOnlyNearWords) {
  const std::vector<std::string_view> words = {"shfl", "vote"};
  EXPECT_EQ(didYouMean("shlf", words), "; did you mean 'shfl'?");
  EXPECT_EQ(didYouMean("barrier", words), "");
}

TEST(Printable, KeepsOnlyWhatCannotSteerATerminal) {
  EXPECT_EQ(printable("é\t漢\n"), "é\t漢\n");
  EXPECT_EQ(printable("\x1b[2J \r \xc2\x9b \x9b \xe2\x80"), "?[2J ? ? ? ??");
  // NOLINTNEXTLINE(misc-misleading-bidirectional): they are what is tested.
  EXPECT_EQ(printable("\xe2\x80\xae \xe2\x81\xa6 \xd8\x9c"), "? ? ?");
}

} // namespace
} // namespace ptxi

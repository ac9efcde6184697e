#include "support/files.h"
#include "support/processor.h"
#include "support/text.h"
#include "test/recorded/harness/run.h"

#include <gmock/gmock.h>

#include <filesystem>
#include <set>

namespace ptxi::recording {
namespace {

using Path = std::filesystem::path;

std::set<Path> recordings() {
  std::set<Path> paths;
  for (const char* folder : {"forms", "programs"})
    for (const auto& entry : std::filesystem::directory_iterator(Path(PTXI_SOURCE_DIR) / "test/recorded" / folder))
      paths.insert(entry.path());
  return paths;
}

class Recorded : public testing::TestWithParam<Path> {};

TEST_P(Recorded, GivesTheBitsOfTheGpu) {
  const std::vector<Case> cases = parse(GetParam(), readText(GetParam()));
  ASSERT_FALSE(cases.empty());
  for (const ProcessorLevel level : {ProcessorLevel::Baseline, ProcessorLevel::Avx2, ProcessorLevel::Avx512}) {
    limitProcessorLevel(level);
    if (processorLevel() != level)
      GTEST_SKIP() << "only the handlers below level " << static_cast<int>(level)
                   << " were checked: this host lacks it";
    for (const Case& test : cases)
      EXPECT_EQ(verify(test), "") << test.code << "at processor level " << static_cast<int>(level);
  }
}

INSTANTIATE_TEST_SUITE_P(Files, Recorded, testing::ValuesIn(recordings()),
                         [](const auto& file) { return file.param.stem().string(); });

TEST(FaultsOfPtxas, AreNotImitated) {
  const std::string path = PTXI_SOURCE_DIR "/test/recorded/ptxas_faults.txt";
  for (const Case& test : parse(path, readText(path)))
    EXPECT_EQ(verify(test), "") << test.comment;
}

constexpr std::string_view kTwoCases = "# Sums.\nin %a b32 1 2\nrun add.u32 %d, %a, %a;\nout %d b32 2 5\n"
                                       "run add.u32 %d, %a, 1;\nout %d b32 2 ?\n";

TEST(Recording, IsWrittenAsItWasRead) { EXPECT_EQ(format(parse("sums", kTwoCases)), kTwoCases); }

TEST(Recording, AWrongValueIsFoundAndAnOpenOneIsNot) {
  const std::vector<Case> cases = parse("sums", kTwoCases);
  EXPECT_EQ(verify(cases[0]), "in thread 1, %d is 0x4; the GPU gave 0x5; %a was 0x2");
  EXPECT_EQ(verify(cases[1]), "");
}

TEST(Recording, AMalformedLineIsNamed) {
  for (const char* line : {"out %d b32 1", "out %d b32 1 x", "out %d f32 1 2", "want %d b32 1 2"})
    EXPECT_THAT([&] { parse("file", concat("in %a b32 1 2\n", line)); },
                testing::ThrowsMessage<Error>(testing::HasSubstr("file:2:")));
}

} // namespace
} // namespace ptxi::recording

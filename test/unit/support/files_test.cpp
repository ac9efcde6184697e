#include "support/diagnostic.h"
#include "support/encoding.h"
#include "support/files.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <istream>

namespace ptxi {
namespace {

using namespace std::string_literals;

class Files : public testing::Test {
protected:
  Files() : folder_(testing::TempDir() + "ptxi-XXXXXX") { EXPECT_NE(mkdtemp(folder_.data()), nullptr); }
  ~Files() override { std::filesystem::remove_all(folder_); }

  std::string path(const std::string& name) const { return folder_ + "/" + name; }
  std::ptrdiff_t fileCount() const { return std::distance(std::filesystem::directory_iterator(folder_), {}); }

private:
  std::string folder_;
};

template <class Action>
std::string errorOf(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

TEST_F(Files, AnAbandonedOutputLeavesTheOldFile) {
  writeFile(path("out"), "old");
  OutputFile(path("out")).write(std::string(1 << 20, 'x'));
  EXPECT_EQ(readFile(path("out"), 3), "old");
  EXPECT_EQ(fileCount(), 1);
}

TEST_F(Files, OutputFollowsALink) {
  std::filesystem::create_symlink("real", path("link"));
  writeFile(path("link"), "new");
  EXPECT_TRUE(std::filesystem::is_symlink(path("link")));
  EXPECT_EQ(readFile(path("real"), 3), "new");
}

TEST_F(Files, ErrorsNameTheFileAndTheCause) {
  EXPECT_EQ(errorOf([] { writeFile("/dev/full", "x"); }), "error: cannot write '/dev/full': No space left on device\n");
  EXPECT_EQ(errorOf([] { readText("/"); }), "error: cannot read '/': Is a directory\n");
  EXPECT_EQ(errorOf([] { readFile("/dev/zero", 1024); }),
            "/dev/zero: error: the file is larger than the limit of 1 KiB\n");
}

TEST_F(Files, NoOutputReplacesAnInputUnderAnyName) {
  writeFile(path("in"), "old");
  std::filesystem::create_symlink("in", path("soft"));
  std::filesystem::create_hard_link(path("in"), path("hard"));
  OutputFile openedEarlier(path("in"));
  readText(path("soft"));
  for (const char* name : {"in", "./in", "soft", "hard"})
    EXPECT_THROW(OutputFile(path(name), FileKind::Data), Error) << name;
  EXPECT_THROW(openedEarlier.commit(), Error);
  EXPECT_EQ(readText(path("in")), "old");
}

TEST_F(Files, OnlyDataReplacesData) {
  writeFile(path("x"), "old");
  readFile(path("x"), 3, FileKind::Data);
  EXPECT_THROW(writeFile(path("x"), "report"), Error);
  OutputFile(path("x"), FileKind::Data).commit();
  EXPECT_EQ(std::filesystem::file_size(path("x")), 0);
}

TEST_F(Files, AStreamProtectsItsFileWhileItIsOpen) {
  writeFile(path("trace"), "old");
  std::unique_ptr<std::istream> stream = openInput(path("trace"));
  EXPECT_THROW(writeFile(path("trace"), "new"), Error);
  stream.reset();
  EXPECT_NO_THROW(writeFile(path("trace"), "new"));
}

TEST(Encoding, EveryWayOfSavingGivesTheSameText) {
  for (const std::string& saved : {"a;\né\n"s,
                                   "\xef\xbb\xbf"
                                   "a;\r\né\r\n"s,
                                   "a;\ré\r"s, "a;\né\n\0"s,
                                   "\xff\xfe"
                                   "a\0;\0\r\0\n\0\xe9\0\n\0"s,
                                   "\xfe\xff\0a\0;\0\n\0\xe9\0\n"s, "a\0;\0\n\0\xe9\0\n\0"s})
    EXPECT_EQ(decodeText(saved), "a;\né\n");
  EXPECT_EQ(decodeText("\0\0"s), "");
}

} // namespace
} // namespace ptxi

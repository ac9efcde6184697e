#include "elf/elf_file.h"

#include <gmock/gmock.h>

namespace ptxi::elf {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

/// GCC made the object from two functions, a variable, a reference to a third function, and "hi" in a section "words".
/// The archive holds it and an index.
#define PTXI_SEED(name) PTXI_SOURCE_DIR "/test/fuzz/elf_seeds/" name

std::vector<std::string> functionsIn(std::string_view file) {
  std::vector<std::string> names;
  forEachFunction(file, [&](const Function& function) { names.emplace_back(function.name); });
  return names;
}

TEST(ElfFile, HasSectionsAndFunctions) {
  const MappedFile object(PTXI_SEED("object"));
  EXPECT_THAT(functionsIn(object.bytes()), ElementsAre("hidden", "shown"));
  EXPECT_EQ(sectionNamed(object.bytes(), "words"), std::string_view("hi\0", 3));
  EXPECT_THAT(sectionNamed(object.bytes(), "word"), IsEmpty());
}

TEST(ElfFile, HasNothingOnceItIsCutShort) {
  const MappedFile object(PTXI_SEED("object"));
  for (std::size_t size = 0; size < object.bytes().size(); ++size)
    EXPECT_THAT(functionsIn(object.bytes().substr(0, size)), IsEmpty()) << size;
  EXPECT_THAT(MappedFile(PTXI_SEED("absent")).bytes(), IsEmpty());
}

TEST(ElfFile, IsFoundInAnArchive) {
  const MappedFile archive(PTXI_SEED("archive"));
  const MappedFile object(PTXI_SEED("object"));
  EXPECT_THAT(archiveMembers(archive.bytes()), ElementsAre(testing::_, object.bytes()));
  EXPECT_THAT(archiveMembers(object.bytes()), IsEmpty());
}

} // namespace
} // namespace ptxi::elf

#include "cuda/images/fat_binary.h"
#include "support/diagnostic.h"
#include "support/files.h"

#include <gmock/gmock.h>

namespace ptxi::cuda {
namespace {

using testing::HasSubstr;

/// NVIDIA's `fatbinary` made each from the same two modules, for sm_75 and sm_90.
struct Packing {
  const char* file;
  Image::Codec codec;

  friend std::ostream& operator<<(std::ostream& out, const Packing& packing) { return out << packing.file; }
};

class FatBinary : public testing::TestWithParam<Packing> {
protected:
  std::string bytes =
      readFile(std::string(PTXI_SOURCE_DIR "/test/fuzz/fat_binary_seeds/") + GetParam().file, kMaxTextBytes);
};

std::string ptxFor(std::uint16_t sm, std::span<const char> fatBinary) {
  return chooseImage({sm}, imagesIn(fatBinary)).ptx->text();
}

/// The PTX that is chosen, and after a slash the machine code that it stands in for.
std::string chosen(ir::Target card, std::initializer_list<ir::Target> ptx,
                   std::initializer_list<ir::Target> machineCode) {
  std::vector<Image> images;
  for (const ir::Target target : ptx)
    images.push_back({Image::Kind::Ptx, target});
  for (const ir::Target target : machineCode)
    images.push_back({Image::Kind::MachineCode, target});
  const ImageChoice choice = chooseImage(card, images);
  return (choice.ptx != nullptr ? targetName(choice.ptx->target) : "none") +
         (choice.bypassed ? '/' + targetName(*choice.bypassed) : "");
}

TEST(ImageChoice, PrefersTheCardsOwnFeatures) {
  EXPECT_EQ(chosen({90, 'a'}, {{90}, {90, 'a'}}, {{90, 'a'}}), "sm_90a");
  EXPECT_EQ(chosen({100, 'a'}, {{90}, {90, 'a'}}, {{90, 'a'}}), "sm_90");
  EXPECT_EQ(chosen({103, 'a'}, {{100}, {100, 'a'}, {100, 'f'}}, {}), "sm_100f");
}

TEST(ImageChoice, FollowsTheMachineCodeThatACardWouldRun) {
  EXPECT_EQ(chosen({86}, {{80}, {86}}, {{80}}), "sm_80");
  EXPECT_EQ(chosen({90, 'a'}, {{80}, {86}}, {{80}}), "sm_86");
  EXPECT_EQ(chosen({90, 'a'}, {{90}}, {{90, 'a'}}), "sm_90/sm_90a");
  EXPECT_EQ(chosen({80}, {{90}}, {{80}, {90}}), "sm_90/sm_80");
  EXPECT_EQ(chosen({80}, {}, {{80}}), "none");
}

TEST_P(FatBinary, GivesTheNewestPtxThatTheDeviceRuns) {
  EXPECT_EQ(fatBinaryAt(bytes.data()).size(), bytes.size());
  EXPECT_EQ(imagesIn(bytes).at(0).codec, GetParam().codec);
  EXPECT_THAT(ptxFor(61, bytes), HasSubstr(".target sm_75"));
  EXPECT_THAT(ptxFor(89, bytes), HasSubstr(".target sm_75"));
  EXPECT_THAT(ptxFor(90, bytes), HasSubstr(".target sm_90"));
}

TEST_P(FatBinary, IsRefusedWhenCutShort) {
  bytes.pop_back();
  EXPECT_THROW(imagesIn(bytes), Error);
  EXPECT_THROW(fatBinariesIn(bytes), Error);
}

INSTANTIATE_TEST_SUITE_P(, FatBinary,
                         testing::Values(Packing{"plain.fatbin", Image::Codec::None},
                                         Packing{"lz4.fatbin", Image::Codec::Lz4},
                                         Packing{"zstd.fatbin", Image::Codec::Zstd}));

} // namespace
} // namespace ptxi::cuda

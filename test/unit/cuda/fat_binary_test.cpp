#include "cuda/fat_binary.h"
#include "support/diagnostic.h"
#include "support/files.h"

#include <gmock/gmock.h>

namespace ptxi::cuda {
namespace {

using testing::HasSubstr;

/// NVIDIA's `fatbinary` made each from the same two modules, for sm_75 and sm_90.
struct Packing {
  const char* file;
  PtxImage::Codec codec;

  friend std::ostream& operator<<(std::ostream& out, const Packing& packing) { return out << packing.file; }
};

class FatBinary : public testing::TestWithParam<Packing> {
protected:
  std::string bytes =
      readFile(std::string(PTXI_SOURCE_DIR "/test/fuzz/fat_binary_seeds/") + GetParam().file, kMaxTextBytes);
};

TEST_P(FatBinary, GivesTheNewestPtxThatTheDeviceRuns) {
  EXPECT_EQ(fatBinaryAt(bytes.data()).size(), bytes.size());
  EXPECT_EQ(ptxImagesIn(bytes).at(0).codec, GetParam().codec);
  EXPECT_THAT(ptxFor(61, bytes), HasSubstr(".target sm_75"));
  EXPECT_THAT(ptxFor(89, bytes), HasSubstr(".target sm_75"));
  EXPECT_THAT(ptxFor(90, bytes), HasSubstr(".target sm_90"));
}

TEST_P(FatBinary, IsRefusedWhenCutShort) {
  bytes.pop_back();
  EXPECT_THROW(ptxImagesIn(bytes), Error);
}

INSTANTIATE_TEST_SUITE_P(, FatBinary,
                         testing::Values(Packing{"plain.fatbin", PtxImage::Codec::None},
                                         Packing{"lz4.fatbin", PtxImage::Codec::Lz4},
                                         Packing{"zstd.fatbin", PtxImage::Codec::Zstd}));

} // namespace
} // namespace ptxi::cuda

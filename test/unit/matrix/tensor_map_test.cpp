#include "machine/async/tensor_map.h"

#include <gmock/gmock.h>

#include <bit>

namespace ptxi::machine {
namespace {

using MapWords = std::array<std::uint32_t, 32>;

TensorMap validMap() {
  return {.element = TensorElement::U32,
          .rank = 2,
          .address = 256,
          .dims = {14, 5, 1, 1, 1},
          .strides = {64},
          .box = {8, 3, 1, 1, 1}};
}

// The words are those of cuTensorMapEncodeTiled with driver 580 on an H200, less two that no instruction reads.
TEST(TensorMap, IsEncodedAsTheDriverDoes) {
  const std::pair<TensorMap, MapWords> cases[] = {
      {{TensorElement::U32, 5, 0x7f4375e00000, {14, 5, 3, 4, 3}, {64, 320, 960, 3840}, {8, 3, 2, 3, 2}},
       {0x75e00000, 0x7f43, 0x140, 4, 0x14, 0x3c, 0xf0, 0, 0xd, 4, 2, 3, 2, 0x7000000, 0x1020102}},
      {{TensorElement::U32, 3, 0x7f9567e00000, {24, 12, 6, 1, 1}, {96, 1152}, {16, 8, 3, 1, 1}, {1, 3, 2, 1, 1}},
       {0x67e00000, 0x7f95, 0x120, 6, 0x48, 0, 0, 0, 0x17, 0xb, 5, 0, 0, 0xf000050, 0x207}},
      {{TensorElement::U16, 3, 0x7fcbe3e00000, {16, 6, 4, 1, 1}, {256, 1536}, {8, 3, 2, 1, 1}, {2, 1, 1, 1, 1}, 16, 64},
       {0xe3e00000, 0x7fcb, 0x48a0, 0x10, 0x60, 0, 0, 0, 0xf, 5, 3, 0, 0, 0x7000001, 0x102}},
      {{TensorElement::Tf32Ftz,
        2,
        0x7fbe07e00000,
        {29, 40, 1, 1, 1},
        {128},
        {32, 40, 1, 1, 1},
        {1, 1, 1, 1, 1},
        0,
        0,
        true},
       {0x7e00000, 0x7fbe, 0x18410, 8, 0, 0, 0, 0, 0x1c, 0x27, 0, 0, 0, 0x1f000000, 0x27}},
  };
  for (const auto& [map, words] : cases) {
    EXPECT_EQ(map.problem(), "");
    EXPECT_EQ(std::bit_cast<MapWords>(map.encode()), words);
    EXPECT_EQ(TensorMap::decode(map.encode()), map);
  }
}

TEST(TensorMap, KeepsTheLargestSizesAndStrides) {
  TensorMap map = validMap();
  map.dims[1] = std::uint64_t{1} << 32;
  map.strides[0] = (std::uint64_t{1} << 40) - 16;
  map.box = {256, 256, 1, 1, 1};
  EXPECT_EQ(map.problem(), "");
  EXPECT_EQ(TensorMap::decode(map.encode()), map);
}

TEST(TensorMap, RefusesWhatTheDriverRefuses) {
  const std::pair<void (*)(TensorMap&), const char*> cases[] = {
      {[](TensorMap& map) { map.rank = 6; }, "1 to 5 dimensions"},
      {[](TensorMap& map) { map.address = 8; }, "multiple of 16"},
      {[](TensorMap& map) { map.dims[1] = 0; }, "size of dimension 1"},
      {[](TensorMap& map) { map.strides[0] = 56; }, "stride of dimension 1"},
      {[](TensorMap& map) { map.box[1] = 257; }, "box of dimension 1"},
      {[](TensorMap& map) { map.box[0] = 3; }, "12 bytes"},
      {[](TensorMap& map) { map.elementStrides[1] = 9; }, "element stride"},
      {[](TensorMap& map) { map.swizzle = 48; }, "not 48"},
      {[](TensorMap& map) { map.swizzle = 32, map.box[0] = 12; }, "more than the swizzle"},
      {[](TensorMap& map) { map.interleave = 16; }, "at least 3"},
      {[](TensorMap& map) { map.fillsWithNan = true; }, "floating-point"},
  };
  for (const auto& [spoil, problem] : cases) {
    TensorMap map = validMap();
    spoil(map);
    EXPECT_THAT(map.problem(), testing::HasSubstr(problem));
  }
}

} // namespace
} // namespace ptxi::machine

#include "machine/async/tensor_map.h"

#include <gmock/gmock.h>

namespace ptxi::machine {
namespace {

/// Six rows of 40 floats, in boxes of 2 by 8.
TensorMap floatMatrix() {
  return {.element = TensorElement::F32,
          .rank = 2,
          .address = 0x10000,
          .dims = {40, 6, 1, 1, 1},
          .strides = {160},
          .box = {8, 2, 1, 1, 1}};
}

TEST(Swizzle, ExchangesPiecesByTheirLine) {
  EXPECT_EQ(swizzled(3 * 128 + 5 * 16 + 7, 128), 3U * 128 + 6 * 16 + 7);
  EXPECT_EQ(swizzled(3 * 128, 32), 3U * 128 + 16);
  EXPECT_EQ(swizzled(5 * 128 + 16, 128, 0, 32), 5U * 128 + 48);
  EXPECT_EQ(swizzled(3 * 128, 0), 3U * 128);
}

TEST(TensorMaps, SurviveEncodingAndReplacement) {
  TensorMap map = floatMatrix();
  ASSERT_EQ(map.problem(), "");
  TensorMapBytes bytes = map.encode();
  EXPECT_EQ(TensorMap::decode(bytes), map);
  replaceField(bytes, TensorMapField::GlobalDim, 1, 99);
  map.dims[1] = 99;
  EXPECT_EQ(TensorMap::decode(bytes), map);
}

TEST(TensorMaps, AreRefusedWhereTheDriverRefusesThem) {
  const auto refused = [](auto change) {
    TensorMap map = floatMatrix();
    change(map);
    return !map.problem().empty();
  };
  EXPECT_TRUE(refused([](TensorMap& map) { map.address += 8; }));
  EXPECT_TRUE(refused([](TensorMap& map) { map.strides[0] = 168; }));
  EXPECT_TRUE(refused([](TensorMap& map) { map.box[1] = 257; }));
  EXPECT_TRUE(refused([](TensorMap& map) { map.box[0] = 3; }));
}

TEST(TensorMaps, ABoxOverTheCornerIsPartlyOutside) {
  const std::array<std::int32_t, 2> corner = {36, 5};
  std::vector<Address> inside;
  std::uint64_t bytes = 0;
  forEachBoxRun(floatMatrix(), corner, 0, false, [&](const BoxRun& run) {
    bytes += run.size;
    if (run.inside)
      inside.insert(inside.end(), {run.offset, run.size, run.address});
  });
  EXPECT_EQ(bytes, 64U);
  EXPECT_THAT(inside, testing::ElementsAre(0, 16, 0x10000 + 5 * 160 + 36 * 4));
}

} // namespace
} // namespace ptxi::machine

#include "launch/data/array.h"
#include "launch/data/values.h"

#include <gtest/gtest.h>

#include <random>

namespace ptxi::launch {
namespace {

constexpr ir::Type kFilledTypes[] = {ir::Type::U8,   ir::Type::S16,   ir::Type::B32,   ir::Type::U64,
                                     ir::Type::F16,  ir::Type::BF16,  ir::Type::F32,   ir::Type::F64,
                                     ir::Type::E4M3, ir::Type::E5M2,  ir::Type::E2M1,  ir::Type::E2M3,
                                     ir::Type::E3M2, ir::Type::UE8M0, ir::Type::UE4M3, ir::Type::E2M1x2};

template <class BitsAt>
void expectElements(const Array& array, BitsAt bitsAt) {
  std::vector<std::uint8_t> expected(array.size());
  for (std::uint64_t i = 0; i < array.count; ++i)
    storeElement(array.type, expected, i, bitsAt(i));
  EXPECT_TRUE(array.bytes() == expected) << ir::nameOf(array.type);
}

TEST(Array, CountsUpInEveryType) {
  for (const ir::Type type : kFilledTypes)
    expectElements({type, type == ir::Type::F16 ? 65600U : 1100U, Array::Iota{}},
                   [&](std::uint64_t i) { return valueOf(type, static_cast<double>(i)); });
}

TEST(Array, DrawsEachElementFromOneOutputOfTheStandardEngine) {
  for (const ir::Type type : kFilledTypes) {
    std::mt19937_64 engine(7);
    expectElements({type, type == ir::Type::F16 ? 50000U : 2100U, Array::Random{7}}, [&](std::uint64_t /*index*/) {
      const std::uint64_t word = engine();
      return ir::isFloat(type) ? std::min(valueOf(type, static_cast<double>(word) * 0x1p-64), valueOf(type, 1) - 1)
                               : word;
    });
  }
}

} // namespace
} // namespace ptxi::launch

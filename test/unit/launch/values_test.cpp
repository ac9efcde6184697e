#include "launch/data/npy.h"
#include "launch/data/values.h"
#include "launch/spec.h"
#include "support/diagnostic.h"

#include <gtest/gtest.h>

#include <random>

namespace ptxi::launch {
namespace {

using enum ir::Type;

TEST(Values, ReadsEveryNotation) {
  const std::tuple<ir::Type, std::string_view, std::uint64_t> cases[] = {
      {U8, "255", 0xff},
      {U32, "-1", 0xffffffff},
      {S8, "-128", 0x80},
      {S32, "0xffffffff", 0xffffffff},
      {U32, "1e3", 1000},
      {U32, "010", 10},
      {U32, "0b101", 5},
      {U64, "18446744073709551615ull", ~0ULL},
      {Pred, "true", 1},
      {F32, "1.5f", 0x3fc00000},
      {F32, "-0", 0x80000000},
      {F32, "-inf", 0xff800000},
      {F32, "0x7fc00001", 0x7fc00001},
      {F32, "0x1.8p1", 0x40400000},
      {F32, "1e-45", 1},
      {F32, "7.038531e-26", 0x15ae43fd}, // Rounding to a double first gives its neighbour.
      {F64, "0f3F800000", 0x3ff0000000000000},
      {F16, "65504", 0x7bff},
      {BF16, "3.14", 0x4049},
      {E4M3, "448", 0x7e},
  };
  for (const auto& [type, text, bits] : cases)
    EXPECT_EQ(parseValue(type, text), bits) << text;
}

TEST(Values, RefusesWhatWouldChange) {
  const std::pair<ir::Type, std::string_view> cases[] = {
      {U8, "256"},      {S8, "128"},
      {S8, "-129"},     {U32, "1.5"},
      {U32, "nan"},     {U64, "1e19"},
      {U32, ""},        {U32, "--1"},
      {F32, "1e39"},    {F16, "65520"},
      {F16, "0x10000"}, {F32, "1,5"},
      {F32, "1 2"},     {U64, "18446744073709551616"},
  };
  for (const auto& [type, text] : cases)
    EXPECT_THROW(parseValue(type, text), Error) << text;
}

TEST(Values, PrintedTextReadsBackAsTheSameBits) {
  std::mt19937_64 random(1);
  for (const ir::Type type : {U8, U64, S16, S64, B32, F16, BF16, F32, F64, E4M3, E5M2})
    for (int i = 0; i < 2000; ++i) {
      const std::uint64_t bits = random() >> (64 - ir::bitsOf(type));
      const std::string text = formatValue(type, bits);
      if (!text.ends_with("nan")) {
        ASSERT_EQ(parseValue(type, text), bits) << text;
      }
    }
  EXPECT_EQ(formatValue(F16, 0x2e66), "0.1");
}

TEST(Values, SizesTakeUnits) {
  EXPECT_EQ(parseByteCount("48K"), 48U << 10);
  EXPECT_EQ(parseByteCount("8 GiB"), 8ULL << 30);
  EXPECT_EQ(parseByteCount("0x1b"), 27U);
  EXPECT_THROW(parseByteCount("4G", UINT32_MAX), Error);
}

TEST(Arguments, SpellBuffersAndValues) {
  const std::pair<std::string_view, std::vector<std::uint8_t>> cases[] = {
      {"u16:7", {7, 0}},           {"bytes:01fF", {1, 255}},
      {"x=u8[3]:iota", {0, 1, 2}}, {"x=u16[3]:258", {2, 1, 2, 1, 2, 1}},
      {"x = s8: -1, 2", {255, 2}}, {"x=f16[1]:ones", {0, 0x3c}},
  };
  for (const auto& [text, bytes] : cases)
    EXPECT_EQ(parseArgument(text).array.bytes(), bytes) << text;
  EXPECT_FALSE(parseArgument("out=f32[4]").array.defined());
}

TEST(Npy, ReadsItsOwnHeader) {
  const std::vector<std::uint64_t> shape = {2, 3};
  const std::string header = npyHeader(F16, shape);
  const NpyHeader read = parseNpyHeader("a.npy", header, header.size() + 12);
  EXPECT_EQ(header.size() % 64, 0U);
  EXPECT_EQ(read.type, F16);
  EXPECT_EQ(read.shape, shape);
  EXPECT_THROW(parseNpyHeader("a.npy", header, header.size() + 11), Error);
}

} // namespace
} // namespace ptxi::launch

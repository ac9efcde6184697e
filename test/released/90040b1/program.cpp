// Uses every name of this release's <ptxi/ptxi.h>, and fills its structs by position, as a user may have.

#include <gtest/gtest.h>
#include <ptxi/ptxi.h>

#include <filesystem>

namespace {

constexpr const char* kInputs = PTXI_SOURCE_DIR "/test/released/90040b1/inputs/";
constexpr const char* kCounter = R"(
  .version 7.0
  .target sm_75
  .address_size 64
  .global .u32 count;
  .entry bump(.param .u32 step) {
    .reg .u32 n, by;
    ld.param.u32 by, [step];
    ld.global.u32 n, [count];
    add.u32 n, n, by;
    mov.u32 by, %laneid; add.u32 n, n, by;
    st.global.u32 [count], n;
  })";

TEST(Release90040b1, BuffersAndLaunchesByPosition) {
  ptxi::Device device("sm_75", 1 << 20);
  const ptxi::Buffer x = device.upload<float>("x", {1, 2, 3});
  const ptxi::Buffer y = device.allocate<float>("y", 3);
  y.write<float>({10, 20, 30});
  const std::string trace = testing::TempDir() + "released.jsonl";
  const ptxi::Launch launch = {"saxpy", ptxi::Extent(1), ptxi::Extent(3, 1, 1), {}, 0, "data-race", 7, 1000, trace};

  const ptxi::Result result =
      device.launch(ptxi::Module::fromFile(std::string(kInputs) + "saxpy.ptx"), launch, {3U, 2.0F, x, y});

  EXPECT_TRUE(result.ok() && result.completed && result.printed.empty()) << result.diagnostics;
  EXPECT_EQ(y.read<float>(), (std::vector<float>{12, 24, 36}));
  EXPECT_NE(x.address(), y.address());
  for (const auto by : {ptxi::CompareBy::Step, ptxi::CompareBy::Thread, ptxi::CompareBy::Result})
    EXPECT_EQ(ptxi::compareTraces(trace, trace, by), std::nullopt);
  std::filesystem::remove(trace);
}

TEST(Release90040b1, VariablesLastAndFindingsAreData) {
  ptxi::Device device;
  const ptxi::Module module = ptxi::Module::fromText(kCounter, "counter.ptx");
  const std::uint32_t start = 100;
  device.symbol(module, "count").writeBytes(&start, sizeof start);
  ptxi::Launch launch;
  launch.block = 1;
  EXPECT_TRUE(device.launch(module, launch, {5U}).ok());
  std::uint32_t count = 0;
  device.symbol(module, "count").readBytes(&count, sizeof count, 0);
  EXPECT_EQ(count, 105U);

  launch.block = 64;
  const ptxi::Result result = device.launch(module, launch, {1U});
  ASSERT_FALSE(result.findings.empty());
  const ptxi::Finding byPosition = {"data-race", true, 12, result.findings.front().message};
  EXPECT_EQ(result.findings.front().kind, byPosition.kind);
  EXPECT_EQ(result.findings.front().isError, byPosition.isError);
  EXPECT_EQ(result.findings.front().line, byPosition.line);
}

TEST(Release90040b1, ExceptionsTellInvalidFromUnsupported) {
  const auto isUnsupported = [](const auto& action) -> std::optional<bool> {
    try {
      action();
    } catch (const ptxi::Exception& error) {
      return error.unsupported();
    }
    return std::nullopt;
  };
  EXPECT_EQ(isUnsupported([] { ptxi::Module::fromText("add.u32 ;"); }), false);
  EXPECT_EQ(isUnsupported([] { ptxi::Device("sm_75", 16).allocateBytes("large", 1024); }), true);
}

} // namespace

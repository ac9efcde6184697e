#include <gtest/gtest.h>
#include <ptxi/ptxi.h>

#include <algorithm>
#include <cstdio>
#include <unistd.h>

namespace ptxi {
namespace {

constexpr const char* kAccumulate = R"(
.version 7.0
.target sm_75
.address_size 64
.global .f32 total;
.entry accumulate(.param .f32 step, .param .u64 out) {
  .reg .f32 value;
  .reg .u64 address;
  ld.param.f32 value, [step];
  atom.global.add.f32 value, [total], value;
  ld.param.u64 address, [out];
  st.global.f32 [address], value;
})";

class Api : public testing::Test {
protected:
  Result accumulate(float step, const std::string& trace = "") {
    return device.launch(module, {.block = 1, .trace = trace}, {step, out});
  }

  Module module = Module::fromText(kAccumulate);
  Device device{"sm_75"};
  Buffer out = device.allocate<float>("out", 1);
};

TEST_F(Api, VariablesLastFromOneLaunchToTheNext) {
  device.symbol(module, "total").write<float>({10});
  EXPECT_TRUE(accumulate(1.5).ok());
  EXPECT_TRUE(accumulate(2).ok());
  EXPECT_EQ(out.read<float>(), std::vector<float>{11.5});
  EXPECT_EQ(device.symbol(module, "total").read<float>(), std::vector<float>{13.5});
}

TEST_F(Api, ExploresOnACopyAndReplays) {
  const Module tickets = Module::fromText(R"(.version 7.0
    .target sm_75
    .address_size 64
    .entry k(.param .u64 out) { .reg .b64 a; .reg .b32 b; ld.param.u64 a, [out]; mov.u32 b, %ctaid.x; atom.exch.b32 b, [a], b; })");
  Buffer last = device.allocate<std::uint32_t>("last", 1);
  last.write<std::uint32_t>({7});
  const Result result = device.launch(tickets, {.grid = 2, .block = 1, .exploreAll = true}, {last});
  EXPECT_TRUE(result.resultsDiffer && !result.decidesEverySchedule);
  EXPECT_EQ(last.read<std::uint32_t>(), std::vector<std::uint32_t>{1});
  const std::size_t word = result.schedules.rfind("v1,");
  device.launch(
      tickets,
      {.grid = 2, .block = 1, .replay = result.schedules.substr(word, result.schedules.find('\n', word) - word)},
      {last});
  EXPECT_EQ(last.read<std::uint32_t>(), std::vector<std::uint32_t>{0});
}

TEST(ApiMemory, ABufferIsFreedWithItsLastHandle) {
  Device device("sm_75", 1000);
  std::optional<Buffer> copy = device.allocateBytes("a", 600);
  EXPECT_THROW(device.allocateBytes("b", 600), Exception);
  copy.reset();
  EXPECT_EQ(device.allocateBytes("b", 600).size(), 600U);
}

TEST(ApiMemory, AModuleIsFreedWithItsLastHandleAndSymbol) {
  const std::string ptx = ".version 7.0\n.target sm_75\n.address_size 64\n.global .u8 table[600] = {7};";
  Device device("sm_75", 1000);
  std::optional<Buffer> table = device.symbol(Module::fromText(ptx), "table");
  EXPECT_THROW(device.symbol(Module::fromText(ptx), "table"), Exception);
  EXPECT_EQ(table->read<std::uint8_t>()[0], 7);
  table.reset();
  EXPECT_EQ(device.symbol(Module::fromText(ptx), "table").size(), 600U);
}

TEST(ApiMemory, ABufferKnownOnlyByItsAddressLastsUntilTheRoomIsNeeded) {
  Device device("sm_75", 1000);
  const Module module = Module::fromText(kAccumulate);
  const std::uint64_t address = device.allocateBytes("a", 600).address();
  EXPECT_TRUE(device.launch(module, {.block = 1}, {1.0F, address}).ok());
  const Buffer other = device.allocateBytes("b", 600);
  EXPECT_FALSE(device.launch(module, {.block = 1}, {1.0F, address}).ok());
}

TEST_F(Api, AFaultIsAFindingAndTheDeviceGoesOn) {
  const Result result = device.launch(module, {.block = 1}, {1.0F, std::uint64_t{0}});
  ASSERT_EQ(result.findings.size(), 1U);
  EXPECT_EQ(result.findings[0].kind, "out-of-bounds");
  EXPECT_EQ(result.findings[0].line, 12U);
  EXPECT_FALSE(result.ok());
  EXPECT_TRUE(accumulate(1).ok());
}

TEST_F(Api, MisuseThrows) {
  EXPECT_THROW(Module::fromText("add.u32;"), Exception);
  EXPECT_THROW(Device("sm_1"), Exception);
  EXPECT_THROW(device.launch(module, {}, {1.0, out}), Exception);
  EXPECT_THROW(device.launch(module, {}, {1, out}), Exception);
  EXPECT_THROW(device.launch(module, {}, {1.0F}), Exception);
  EXPECT_THROW(device.launch(module, {.grid = 0}, {1.0F, out}), Exception);
  EXPECT_THROW(device.launch(Module(), {}), Exception);
  EXPECT_THROW(Device().launch(module, {}, {1.0F, out}), Exception);
  EXPECT_THROW(device.allocate<double>("huge", SIZE_MAX), Exception);
  EXPECT_THROW(device.symbol(module, "totl"), Exception);
  EXPECT_THROW(out.write<float>({1, 2}), Exception);
}

TEST_F(Api, ABufferOutlivesItsDevice) {
  EXPECT_EQ(Device().upload<int>("x", {1, 2}).read<int>(), (std::vector<int>{1, 2}));
}

TEST_F(Api, TracesCompare) {
  const std::string first = testing::TempDir() + "ptxi-api-" + std::to_string(getpid());
  const std::string second = first + "-second";
  accumulate(1, first);
  accumulate(1, second);
  EXPECT_EQ(compareTraces(first, first), std::nullopt);
  EXPECT_NE(compareTraces(first, second, CompareBy::Thread).value_or("").find("atom.global"), std::string::npos);
  std::remove(first.c_str());
  std::remove(second.c_str());
}

TEST(ApiMemory, KernelsWorkOnBorrowedMemoryInPlace) {
  const Module module = Module::fromFile(PTXI_SOURCE_DIR "/samples/saxpy.ptx");
  EXPECT_EQ(module.kernel("saxpy").parameters.at(1).type, "f32");
  std::vector<float> mine = {1, 2, 10, 20};
  Device device(module.arch(), 0);
  const Buffer buffer = device.borrow("mine", mine.data(), sizeof(float) * mine.size());
  const float factor = 3;
  const Result result =
      device.launch(module, {}, {3U, Argument::value(&factor, sizeof factor), buffer, Argument::pointer(buffer, 8)});
  EXPECT_EQ(mine, (std::vector<float>{1, 2, 13, 26}));
  EXPECT_EQ(result.findings.at(0).kind, "out-of-bounds");
  EXPECT_EQ(result.findings.at(0).lanes, 0b100U);
}

TEST(ApiPastes, TakeAndGiveTheBitsOfEachLane) {
  const PasteResult result = runPaste("neg.f32 y, x;", {{"x", "f32", 4, {0x3f800000, std::nullopt}}}, 2);
  ASSERT_TRUE(result.ok()) << result.diagnostics;
  const auto y = std::ranges::find(result.variables, "y", &Variable::name);
  ASSERT_NE(y, result.variables.end());
  EXPECT_EQ(y->bits, (std::vector<std::optional<std::uint64_t>>{0xbf800000, std::nullopt}));
  EXPECT_THROW(runPaste("neg.f32 y;"), Exception);
}

TEST(ApiFindings, AcceptsWhatAnEarlierDeviceFound) {
  const Module racy =
      Module::fromText(".global .u32 x; .reg .u32 lane; mov.u32 lane, %laneid; st.global.u32 [x], lane;");
  const std::string known = testing::TempDir() + "api_known_findings.json";
  Device first;
  EXPECT_EQ(first.launch(racy, {}).findings.at(0).rule, "lanes-store-to-one-address");
  EXPECT_FALSE(first.launch(racy, {}).ok());
  EXPECT_EQ(first.summary(), "1 error");
  first.writeSuppressions(known);

  Device second;
  second.setCheckOptions({.suppress = {known}, .checkLaunches = 1});
  EXPECT_TRUE(second.launch(racy, {}).ok());
  EXPECT_TRUE(second.launch(racy, {}).ok());
  EXPECT_EQ(second.summary(), "no findings, 1 suppressed; 1 of 2 launches ran unchecked");
}

TEST(ApiFindings, NamesItsOwnMembersAsCures) {
  Launch launch;
  launch.maxSteps = 1;
  const std::string text =
      Device().launch(Module::fromText(".reg .u32 i; mov.u32 i, 0; L: add.u32 i, i, 1; bra L;"), launch).diagnostics;
  EXPECT_NE(text.find("Launch::maxSteps raises the limit"), std::string::npos) << text;
}

} // namespace
} // namespace ptxi

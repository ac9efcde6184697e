#include "made_up_trace.h"

#include <gtest/gtest.h>

namespace ptxi::trace {
namespace {

using ir::Type;
using Events = std::vector<Event>;

constexpr std::uint32_t kOne = 0x3f800000;

Verdict verdictOn(Events a, Events b, const CompareOptions& options) {
  for (Events* events : {&a, &b}) {
    if (events->empty() || !std::holds_alternative<Header>(events->front()))
      events->insert(events->begin(), headerOf());
    events->emplace_back(End{});
  }
  Reader first = readerOf(textOf(a), "a");
  Reader second = readerOf(textOf(b), "b");
  return compare(first, second, options);
}

/// The message of the difference, or "same".
std::string answer(Events a, Events b, By by, Tolerance tolerance = {}) {
  const Verdict verdict = verdictOn(std::move(a), std::move(b), {by, tolerance});
  return verdict.difference ? verdict.difference->message : "same";
}

Header gpuHeader(std::vector<Region> memory = {}) { return headerOf(std::move(memory), Header::kGpu); }

TEST(Tolerance, BoundsTheDistanceBetweenFloats) {
  const Tolerance twoUlps{.ulps = 2};
  const Tolerance percent{.relative = 0.01};
  const std::tuple<Tolerance, Type, Bits, Bits, bool> cases[] = {
      {twoUlps, Type::F32, kOne - 1, kOne + 1, true},
      {twoUlps, Type::F32, kOne, kOne + 3, false},
      {twoUlps, Type::F32, 0x80000001, 0x00000001, true},
      {twoUlps, Type::F32, 0x7f7fffff, 0x7f800000, false},
      {twoUlps, Type::F32, 0x7fffffff, 0xffc00000, true},
      {twoUlps, Type::F32, 0x7f800001, 0x7f800000, false},
      {twoUlps, Type::F16x2, 0x3c003c00, 0x3c023c01, true},
      {twoUlps, Type::F16x2, 0x3c003c00, 0x3c033c00, false},
      {twoUlps, Type::U32, 1, 2, false},
      {percent, Type::F32, 0x42c80000, 0x42c90000, true},  // 100 and 100.5
      {percent, Type::F32, 0x42c80000, 0x42cc0000, false}, // 100 and 102
      {percent, Type::F64, 0, 1, false},
      {{}, Type::F32, 0, 0x80000000, false},
  };
  for (const auto& [tolerance, type, a, b, admitted] : cases)
    EXPECT_EQ(tolerance.admits(type, a, b), admitted) << showBits(a, 8) << ' ' << showBits(b, 8);
}

TEST(ByStep, ACopyOfAToleratedFloatIsTolerated) {
  const auto run = [](Bits sum, Bits copy) {
    return Events{stepOf("add;", 1, sum, Type::F32), stepOf("mov;", 1, copy, Type::B32)};
  };
  EXPECT_EQ(answer(run(kOne, kOne), run(kOne + 1, kOne + 1), By::Step, {.ulps = 1}), "same");
  EXPECT_EQ(answer(run(kOne, 6), run(kOne + 1, 7), By::Step, {.ulps = 1}),
            "r differs in lane 0, after 1 step that is the same");
}

TEST(ByThread, GroupingAndOrderDoNotCount) {
  const Events together = {stepOf("a;", 0xf, 0), stepOf("b;", 0xf, 10), stepOf("a;", 1, 5, Type::U32, 1)};
  const Events apart = {stepOf("a;", 1, 5, Type::U32, 1), stepOf("a;", 0x5, 0), stepOf("b;", 0x4, 10),
                        stepOf("a;", 0xa, 0), stepOf("b;", 0xb, 10)};
  EXPECT_EQ(answer(together, apart, By::Thread), "same");
  EXPECT_EQ(answer(apart, together, By::Thread), "same");
  EXPECT_EQ(answer(together, apart, By::Step), "different warps run, after 0 steps that are the same");
}

TEST(ByThread, AThreadThatStopsEarlyDiffersOnEitherSide) {
  const Events all = {stepOf("a;", 0xf, 0), stepOf("b;", 0xf, 0)};
  const Events fewer = {stepOf("a;", 0xf, 0), stepOf("b;", 0xb, 0)};
  for (const unsigned longer : {0, 1}) {
    const Difference difference =
        verdictOn(longer == 0 ? all : fewer, longer == 0 ? fewer : all, {By::Thread}).difference.value();
    EXPECT_EQ(difference.sides[longer].at.instruction, "b;");
    EXPECT_EQ(difference.sides[longer].thread.value().lane, 2U);
    EXPECT_EQ(difference.sides[1 - longer].at.instruction, "");
  }
}

TEST(ByThread, AGpuIsComparedOnItsDefinedAndStableWrites) {
  Step branch = stepOf("bra;", 3, 0);
  branch.writes.clear();
  Step clock = stepOf("clock;", 3, 100);
  clock.writes[0].unstable = true;
  Step padded = stepOf("ld;", 1, 0x0007);
  padded.writes[0].undefined.set(0, 0xff00);
  const Events interpreter = {branch, clock, padded};
  const auto gpu = [](Bits loaded) {
    return Events{gpuHeader(), stepOf("clock;", 1, 5000), stepOf("ld;", 1, loaded), stepOf("clock;", 2, 6000)};
  };
  EXPECT_EQ(answer(interpreter, gpu(0xab07), By::Thread), "same");
  EXPECT_EQ(answer(gpu(0xab07), interpreter, By::Thread), "same");
  const Difference difference = verdictOn(interpreter, gpu(0xab08), {By::Thread}).difference.value();
  EXPECT_EQ(difference.sides[0].value, "0x00000007");
  EXPECT_EQ(difference.sides[1].value, "0x0000ab08");
  EXPECT_NE(errorOf([&] { answer(interpreter, gpu(7), By::Step); }).find("no order of steps"), std::string::npos);
}

TEST(ByThread, PointersAreABufferAndAnOffset) {
  const auto run = [](Header header, std::uint64_t base, std::int64_t offset) {
    header.launch.memory = {{"x", ir::Space::Global, Type::F32, base, 64}};
    return Events{header, stepOf("add;", 1, base + offset, Type::U64)};
  };
  constexpr std::uint64_t kHere = 0x2000'0000'0000;
  constexpr std::uint64_t kThere = 0x7f12'3400'0000;
  EXPECT_EQ(answer(run(headerOf(), kHere, 8), run(gpuHeader(), kThere, 8), By::Thread), "same");
  EXPECT_EQ(answer(run(headerOf(), kHere, -4), run(gpuHeader(), kThere, -4), By::Thread), "same");
  EXPECT_EQ(answer(run(headerOf(), kHere, 8), run(gpuHeader(), kThere, 12), By::Thread), "r differs in lane 0");
}

TEST(ByThread, AFullLogIsNeverTheSame) {
  const Events interpreter = {stepOf("a;", 1, 0), stepOf("b;", 1, 0)};
  const auto gpu = [](Bits first) { return Events{gpuHeader(), stepOf("a;", 1, first), Overflow{{.lanes = 1}}}; };
  EXPECT_NE(errorOf([&] { answer(interpreter, gpu(0), By::Thread); }).find("1 thread overflowed"), std::string::npos);
  EXPECT_EQ(answer(interpreter, gpu(1), By::Thread), "r differs in lane 0");
}

TEST(ByThread, EachLaunchIsComparedWithItsOwn) {
  const Launch next = headerOf().launch;
  const Step step = stepOf("a;", 1, 0);
  EXPECT_EQ(answer({step, next, step}, {step, next, step}, By::Thread), "same");
  EXPECT_EQ(answer({step, step, next}, {step, next, step}, By::Thread), "the thread goes on in only one of the traces");
  EXPECT_EQ(answer({step, next}, {step}, By::Thread), "only one of the programs launches another kernel");
}

TEST(ByResult, LinesAreEachThreadsOwnAndCountInAnyOrder) {
  const auto print = [](unsigned lane, std::string_view text) { return Print::of({.lanes = laneBit(lane)}, text); };
  const Events whole = {print(0, "a1\n"), print(1, "b2\n")};
  EXPECT_EQ(answer(whole, {print(1, "b"), print(0, "a"), print(1, "2\n"), print(0, "1\n")}, By::Result), "same");
  EXPECT_EQ(answer(whole, {print(0, "a1\nb2\na1\n")}, By::Result), "the printed lines differ");
  EXPECT_EQ(answer(whole, {print(0, "a1\nb2\nc")}, By::Result), "the printed lines differ");
}

TEST(ByResult, UndefinedBytesCountExceptAgainstAGpu) {
  const BufferDump undefined{"x", Type::U8, 1, 0, {2, {0}}, {2, {0xff}}};
  const BufferDump garbage{"x", Type::U8, 1, 0, {2, {9}}};
  EXPECT_EQ(answer({undefined}, {garbage}, By::Result), "x[0] differs");
  EXPECT_EQ(answer({undefined}, {gpuHeader(), garbage}, By::Result), "same");
  EXPECT_EQ(answer({undefined}, {}, By::Result), "only one side has x");
}

} // namespace
} // namespace ptxi::trace

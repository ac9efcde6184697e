#include "outcomes.h"

#include <gmock/gmock.h>
#include <llvm/ADT/StringExtras.h>

#include <random>

namespace ptxi::explore {
namespace {

std::string obstaclesOf(const KernelText& kernel) {
  const KernelRun run = runKernel(kernel);
  std::string reasons;
  for (const schedule::Certificate::Obstacle& obstacle : run.outcome.certificate->obstacles)
    reasons += concat(reasons.empty() ? "" : "; ", obstacle.reason);
  return reasons;
}

TEST(Certificate, NamesWhatCouldMakeSchedulesDiffer) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"st.u32 [%mine], %t; bar.sync 0; xor.b64 %a0, %mine, 128; ld.u32 %r0, [%a0];", ""},
      {"red.add.u32 [x], %t; red.add.s32 [x], 1; membar.gl;", ""},
      {"activemask.b32 %r0; st.u32 [%mine], %r0;", ""},
      {"bar.sync 1, 64; bar.sync 1, 64;", ""},
      {"st.u32 [x], %t;", "the findings"},
      {"ld.volatile.u32 %r0, [x];", "volatile or ordered accesses"},
      {"atom.add.u32 %r0, [x], 1; st.u32 [%mine], %r0;", "atomics whose order shows"},
      {"red.add.u32 [x], %t; red.xor.b32 [x], 1;", "atomics whose order shows"},
      {"red.add.f32 [x], %t;", "atomics whose order shows"},
      {"bar.sync 1, 32;", "barrier phases that no wait fixes"},
      {"elect.sync _|%p0, -1;", "the elected lane"},
      {"setp.eq.u32 %p0, %t, 0; @%p0 bra on; st.u32 [%mine], 1; on: activemask.b32 %r0;", "activemask after a branch"},
      {"mov.u32 %r0, %warpid;", "%warpid or %smid"},
      {"mov.u32 %r0, %clock;", "a clock"}};
  for (const auto& [body, reasons] : cases)
    EXPECT_EQ(obstaclesOf({.body = body, .declarations = ".global .u32 x;", .threads = 64}), reasons) << body;
  EXPECT_EQ(obstaclesOf({.body = "", .options = {.checks = findings::Checks::none()}}), "the checks that were off");
}

std::string waitFor(std::string_view barrier, std::string_view parity) {
  return concat("{ retry: mbarrier.try_wait.parity.shared.b64 %p2, [", barrier, "], ", parity,
                "; @!%p2 bra retry; }\n");
}

/// Two warps, whose first threads run `first` and `second`, with the mbarriers `full` and `empty` for one arrival each.
KernelText withMbarriers(const std::string& first, const std::string& second) {
  return {
      .body = concat(
          "setp.eq.u32 %p0, %t, 0; @%p0 mbarrier.init.shared.b64 [full], 1; @%p0 mbarrier.init.shared.b64 [empty], 1;"
          "@%p0 st.shared.u32 [slot], 0; bar.sync 0; mov.u32 %r0, 0; setp.eq.u32 %p1, %t, 32; @%p1 bra second; @!%p0 "
          "ret;\n",
          first, "st.u32 [%mine], %r0; ret;\nsecond:\n", second, "st.u32 [%mine], %r0;"),
      .declarations = ".shared .b64 full, empty; .shared .u32 slot;",
      .threads = 64};
}

constexpr std::string_view kRead = "ld.shared.u32 %r1, [slot]; mad.lo.u32 %r0, %r0, 4, %r1;";
constexpr std::string_view kFill = "mbarrier.arrive.shared.b64 _, [full];\n";
constexpr std::string_view kDrain = "mbarrier.arrive.shared.b64 _, [empty];\n";

TEST(Certificate, HoldsForAPipelineWhoseWaitsFixTheOrder) {
  std::string producer;
  std::string consumer;
  for (unsigned item = 0; item < 4; ++item) {
    producer += concat(waitFor("empty", item % 2 == 0 ? "1" : "0"), "st.shared.u32 [slot], ", item, ';', kFill);
    consumer += concat(waitFor("full", item % 2 == 0 ? "0" : "1"), kRead, kDrain);
  }
  EXPECT_EQ(obstaclesOf(withMbarriers(producer, consumer)), "");
}

TEST(Certificate, FailsWhereAWaitMaySeeAnotherPhase) {
  const std::string unfixed = "barrier phases that no wait fixes";
  const std::string test = "mbarrier.test_wait.parity.shared.b64 %p2, [full], 0;";
  EXPECT_EQ(
      obstaclesOf(withMbarriers(concat(kFill, waitFor("full", "0"), kDrain), concat(waitFor("empty", "0"), kFill))),
      "");
  EXPECT_EQ(
      obstaclesOf(withMbarriers(concat(kFill, kDrain, waitFor("full", "0")), concat(waitFor("empty", "0"), kFill))),
      unfixed);
  EXPECT_EQ(obstaclesOf(withMbarriers(std::string(kFill), test + "selp.u32 %r0, 1, 0, %p2;")), unfixed);
  EXPECT_EQ(obstaclesOf(withMbarriers(std::string(kFill), "retry: add.u32 %r0, %r0, 1;" + test + "@!%p2 bra retry;")),
            unfixed);
  EXPECT_EQ(obstaclesOf(withMbarriers("retry: " + test + "@%p2 bra retry;", "")), unfixed);
}

std::string randomStep(std::mt19937& random) {
  const std::array<std::string_view, 2> barriers = {"full", "empty"};
  const unsigned which = random() % 2;
  switch (random() % 9) {
  case 0: return concat("st.shared.u32 [slot], ", 1 + random() % 3, ';');
  case 1: return std::string(kRead);
  case 2: return which == 0 ? "red.shared.add.u32 [slot], 1;" : "red.shared.xor.b32 [slot], 1;";
  case 3: return which == 0 ? "atom.shared.add.u32 %r0, [slot], 1;" : "ld.volatile.shared.u32 %r0, [slot];";
  case 4:
  case 5: return waitFor(barriers[which], concat(random() % 2));
  default: return concat("mbarrier.arrive.shared.b64 _, [", barriers[which], "];");
  }
}

/// A pipeline of one or two items, with up to two steps left out, added or swapped.
std::array<std::string, 2> mutatedPipeline(std::mt19937& random) {
  std::array<std::vector<std::string>, 2> steps;
  for (unsigned item = 0, items = 1 + random() % 2; item < items; ++item) {
    steps[0].insert(steps[0].end(), {waitFor("empty", concat(1 - item)),
                                     concat("st.shared.u32 [slot], ", item + 1, ';'), std::string(kFill)});
    steps[1].insert(steps[1].end(), {waitFor("full", concat(item)), std::string(kRead), std::string(kDrain)});
  }
  for (unsigned count = 1 + random() % 2; count > 0; --count) {
    std::vector<std::string>& thread = steps[random() % 2];
    const auto place = thread.begin() + static_cast<std::ptrdiff_t>(random() % thread.size());
    if (const unsigned how = random() % 4; how == 0)
      thread.erase(place);
    else if (how == 1)
      std::iter_swap(place, thread.begin() + static_cast<std::ptrdiff_t>(random() % thread.size()));
    else
      thread.insert(place, randomStep(random));
  }
  return {llvm::join(steps[0], ""), llvm::join(steps[1], "")};
}

TEST(Certificate, IsSoundOnRandomKernels) {
  unsigned certified = 0;
  unsigned varying = 0;
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    const std::array<std::string, 2> threads = mutatedPipeline(random);
    KernelText kernel = withMbarriers(threads[0], threads[1]);
    const KernelRun run = runKernel(kernel);
    if (run.outcome.end != schedule::Outcome::End::Completed)
      continue;
    // Reading a clock changes no result, but it keeps the search from relying on the certificate.
    kernel.body = "mov.u32 %r8, %clock;" + kernel.body;
    const KernelRun search = searched(kernel);
    const bool varies = search.outcome.exploration->differing != 0 || search.verdict() != "clean";
    EXPECT_FALSE(run.outcome.certificate->holds() && varies) << kernel.body;
    certified += run.outcome.certificate->holds() ? 1 : 0;
    varying += search.outcome.exploration->differing != 0 ? 1 : 0;
  }
  EXPECT_GT(certified, 10);
  EXPECT_GT(varying, 10);
}

} // namespace
} // namespace ptxi::explore

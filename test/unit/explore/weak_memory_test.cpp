// Litmus tests, whose verdicts follow from the chapter "Memory Consistency Model" of the PTX ISA.
#include "outcomes.h"

#include <gmock/gmock.h>

namespace ptxi::explore {
namespace {

struct Litmus {
  std::string name;
  std::vector<std::string> threads;
  Words weakOutcome;
  bool allowed;
  bool inOneBlock = false;
};

constexpr bool kAllowed = true;
constexpr bool kForbidden = false;

/// The reader sees the flag, and not the data.
Litmus messagePassing(const std::string& name, std::string_view store, std::string_view load, bool allowed,
                      bool inOneBlock = false) {
  return {"MessagePassing" + name,
          {concat("st.relaxed.gpu.u32 [x], 1;", store, ".u32 [y], 1;"), concat(load, "ld.relaxed.gpu.u32 %r1, [x];")},
          {0, 1},
          allowed,
          inOneBlock};
}

/// Each thread misses the other's store.
Litmus storeBuffering(const std::string& name, std::string_view fence, bool allowed, bool inOneBlock = false) {
  return {"StoreBuffering" + name,
          {concat("st.relaxed.gpu.u32 [x], 1;", fence, "ld.relaxed.gpu.u32 %r0, [y];"),
           concat("st.relaxed.gpu.u32 [y], 1;", fence, "ld.relaxed.gpu.u32 %r0, [x];")},
          {0, 0},
          allowed,
          inOneBlock};
}

/// Two readers see two stores in opposite orders.
Litmus independentReads(const std::string& name, std::string_view fence, bool allowed) {
  return {"IndependentReads" + name,
          {"st.relaxed.gpu.u32 [x], 1;", "st.relaxed.gpu.u32 [y], 1;",
           concat("ld.acquire.gpu.u32 %r0, [x];", fence, "ld.acquire.gpu.u32 %r1, [y];"),
           concat("ld.acquire.gpu.u32 %r0, [y];", fence, "ld.acquire.gpu.u32 %r1, [x];")},
          {0, 0, 1, 1},
          allowed};
}

/// A reader that comes after two stores sees first one and then the other.
Litmus racingStores(const std::string& name, std::string_view store, bool allowed) {
  return {"RacingStores" + name,
          {concat(store, ".u32 [x], 1; red.release.gpu.add.u32 [y], 1;"),
           concat(store, ".u32 [x], 2; red.release.gpu.add.u32 [y], 1;"),
           "ld.acquire.gpu.u32 %r2, [y]; setp.eq.u32 %p1, %r2, 2; @%p1 ld.u32 %r0, [x]; @%p1 ld.u32 %r1, [x];"},
          {0, 0, 9},
          allowed};
}

std::vector<Litmus> litmusTests() {
  const std::string relaxed = "ld.relaxed.gpu.u32 %r0, [y];";
  const std::string acquire = "ld.acquire.gpu.u32 %r0, [y];";
  const std::string publish = "st.relaxed.gpu.u32 [x], 1; st.release.gpu.u32 [y], 1;";
  const std::string data = "ld.relaxed.gpu.u32 %r1, [x];";
  return {
      messagePassing("Relaxed", "st.relaxed.gpu", relaxed, kAllowed),
      messagePassing("OnlyReleased", "st.release.gpu", relaxed, kAllowed),
      messagePassing("OnlyAcquired", "st.relaxed.gpu", acquire, kAllowed),
      messagePassing("Ordered", "st.release.gpu", acquire, kForbidden),
      messagePassing("Fenced", "fence.acq_rel.gpu; st.volatile", relaxed + "fence.acq_rel.sys;", kForbidden),
      messagePassing("NarrowRelease", "fence.sc.cta; st.relaxed.gpu", acquire, kAllowed),
      messagePassing("NarrowAcquire", "st.release.gpu", relaxed + "fence.sc.cta;", kAllowed),
      messagePassing("NarrowFlag", "fence.sc.gpu; st.relaxed.cta", acquire, kAllowed),
      messagePassing("WithinBlock", "st.release.cta", "ld.acquire.cta.u32 %r0, [y];", kForbidden, true),
      messagePassing("AcquiringAnotherWord", "st.release.gpu", relaxed + "ld.acquire.gpu.u32 %r2, [z];", kAllowed),
      messagePassing("AcquiringAfterwards", "st.release.gpu", relaxed + "ld.acquire.gpu.u32 %r2, [y];", kForbidden),
      storeBuffering("AcquireRelease", "fence.acq_rel.gpu;", kAllowed),
      storeBuffering("Sc", "fence.sc.gpu;", kForbidden),
      storeBuffering("Membar", "membar.gl;", kForbidden),
      storeBuffering("NarrowSc", "fence.sc.cta;", kAllowed),
      storeBuffering("ScWithinBlock", "fence.sc.cta;", kForbidden, true),
      storeBuffering("Barrier", "bar.sync 0;", kForbidden, true),
      independentReads("Acquired", "", kAllowed),
      independentReads("Sc", "fence.sc.gpu;", kForbidden),
      {"ReadsAreCoherent",
       {"st.relaxed.gpu.u32 [y], 1;", relaxed + "ld.relaxed.gpu.u32 %r1, [y];"},
       {0, 1},
       kForbidden},
      {"WeakReadsAreNot", {"st.u32 [y], 1;", "ld.u32 %r0, [y]; ld.u32 %r1, [y];"}, {0, 1}, kAllowed},
      {"AStoreMayOvertake",
       {"ld.relaxed.gpu.u32 %r0, [x]; st.relaxed.gpu.u32 [y], 1;ld.relaxed.gpu.u32 %r1, [y];",
        "st.relaxed.gpu.u32 [y], 2; st.relaxed.gpu.u32 [x], 1;"},
       {9, 0},
       kAllowed},
      {"ButNotWhatItHasAcquired",
       {"ld.acquire.gpu.u32 %r0, [x]; st.relaxed.gpu.u32 [y], 1; ld.relaxed.gpu.u32 %r1, [y];",
        "st.relaxed.gpu.u32 [y], 2; st.release.gpu.u32 [x], 1;"},
       {9, 0},
       kForbidden},
      racingStores("Weak", "st", kAllowed),
      racingStores("Relaxed", "st.relaxed.gpu", kForbidden),
      {"NarrowAtomicsLoseUpdates",
       {"atom.cta.add.u32 %r0, [x], 1;", "atom.cta.add.u32 %r0, [x], 1;"},
       {0, 0},
       kAllowed},
      {"WideOnesDoNot", {"atom.gpu.add.u32 %r0, [x], 1;", "atom.sys.add.u32 %r0, [x], 1;"}, {0, 0}, kForbidden},
      {"AThreadSeesItsOwnStore", {"st.u32 [y], 1; ld.u32 %r0, [y];", "st.u32 [y], 2;"}, {0, 0}, kForbidden},
      {"ReleaseIsCumulative",
       {"st.relaxed.gpu.u32 [x], 1;", "ld.relaxed.gpu.u32 %r0, [x]; st.release.gpu.u32 [y], 1;", acquire + data},
       {0, 1, 1},
       kForbidden},
      {"AnAtomicCarriesARelease", {publish, "atom.add.u32 %r0, [y], 1;", acquire + data}, {0, 1, 2}, kForbidden},
      {"AStoreDoesNot", {publish, relaxed + "st.relaxed.gpu.u32 [y], 2;", acquire + data}, {0, 1, 2}, kAllowed},
      {"ANarrowLoadIsStaleToo",
       {"st.relaxed.gpu.u32 [x], 0x100; st.relaxed.gpu.u32 [y], 1;", relaxed + "ld.relaxed.gpu.u8 %r1, [x+1];"},
       {0, 1},
       kAllowed},
  };
}

class WeakMemory : public testing::TestWithParam<Litmus> {};

TEST_P(WeakMemory, ShowsTheWeakOutcomeIfAndOnlyIfItIsAllowed) {
  const Litmus& test = GetParam();
  KernelText kernel = litmus(test.threads, test.inOneBlock);
  kernel.options.checks = findings::Checks::none();
  const KernelRun run = searched(kernel);
  EXPECT_THAT(run.outcome.exploration->incomplete, testing::IsEmpty());
  EXPECT_EQ(outcomesOf(run, test.threads.size()).contains(test.weakOutcome), test.allowed);
}

INSTANTIATE_TEST_SUITE_P(Litmus, WeakMemory, testing::ValuesIn(litmusTests()),
                         [](const auto& test) { return test.param.name; });

} // namespace
} // namespace ptxi::explore

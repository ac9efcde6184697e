#include "outcomes.h"

#include <gmock/gmock.h>

namespace ptxi::explore {
namespace {

using schedule::Schedule;
using testing::ElementsAre;
using testing::HasSubstr;

std::set<Words> resultsOfSeeds(KernelText kernel, std::uint64_t seeds, const std::string& verdict = "clean") {
  std::set<Words> results;
  kernel.options.schedule = Schedule::Adversarial;
  for (kernel.options.seed = 1; kernel.options.seed <= seeds; ++kernel.options.seed) {
    const KernelRun run = runKernel(kernel);
    EXPECT_EQ(run.verdict(), verdict) << "seed " << kernel.options.seed << '\n' << run.text();
    results.insert(run.out);
  }
  return results;
}

KernelText relaxedMessagePassing() {
  return litmus(
      {"st.relaxed.gpu.u32 [x], 7;\nst.relaxed.gpu.u32 [y], 1;",
       "spin: ld.relaxed.gpu.u32 %r2, [y]; setp.eq.u32 %p1, %r2, 0; @%p1 bra spin;\nld.relaxed.gpu.u32 %r0, [x];"});
}

TEST(Adversary, TakesEachFreedom) {
  const std::vector<std::string> bodies = {
      "elect.sync %r0|%p0, -1;", "mov.u32 %r0, %warpid;", "atom.exch.b32 %r0, [x], %t;",
      "setp.lt.u32 %p0, %t, 5; @%p0 bra on; st.u32 [%mine], 1; on: activemask.b32 %r0;"};
  for (const std::string& body : bodies)
    EXPECT_GT(resultsOfSeeds({.body = body + "st.u32 [%mine], %r0;", .declarations = ".global .u32 x;"}, 20).size(), 1)
        << body;
  EXPECT_EQ(resultsOfSeeds(relaxedMessagePassing(), 20), (std::set<Words>{{0, 0}, {0, 7}}));
}

TEST(Adversary, MayLandACopyBeforeAnythingWaitsForIt) {
  const KernelText kernel{
      .body = "mbarrier.init.shared.b64 [landed], 1; fence.proxy.async; mbarrier.arrive.expect_tx.shared.b64 _, "
              "[landed], 16;"
              "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [tile], [source], 16, [landed];"
              "mbarrier.test_wait.parity.shared.b64 %p0, [landed], 0; selp.u32 %r0, 1, 0, %p0; st.u32 [%mine], %r0;"
              "retry: mbarrier.try_wait.parity.shared.b64 %p0, [landed], 0; @!%p0 bra retry;",
      .declarations = ".shared .b64 landed; .shared .align 16 .b8 tile[16]; .global .align 16 .b8 source[16];",
      .threads = 1};
  EXPECT_EQ(resultsOfSeeds(kernel, 20), (std::set<Words>{{0}, {1}}));
}

TEST(Adversary, IsFairToBlocksAndLanesThatWait) {
  const KernelText gridBarrier{.body = "red.release.gpu.add.u32 [x], 1; spin: ld.acquire.gpu.u32 %r0, [x]; setp.lt.u32 "
                                       "%p0, %r0, 140; @%p0 bra spin; st.u32 [%mine], %r0;",
                               .declarations = ".global .u32 x;",
                               .threads = 1,
                               .blocks = 140};
  EXPECT_THAT(resultsOfSeeds(gridBarrier, 3), ElementsAre(Words(140, 140)));
  const KernelText lockInWarp{
      .body = "spin: atom.acquire.gpu.cas.b32 %r0, [x], 0, 1; setp.ne.u32 %p0, %r0, 0; @%p0 bra spin;"
              "ld.u32 %r1, [%out]; add.u32 %r1, %r1, 1; st.u32 [%out], %r1; st.release.gpu.u32 [x], 0;",
      .declarations = ".global .u32 x;",
      .threads = 3,
      .blocks = 2};
  EXPECT_THAT(resultsOfSeeds(lockInWarp, 10), ElementsAre(Words{6, 0, 0, 0, 0, 0}));
}

TEST(Adversary, StillFindsADeadlock) {
  resultsOfSeeds(litmus({"", "spin: ld.volatile.u32 %r0, [x]; setp.eq.u32 %p1, %r0, 0; @%p1 bra spin;"}), 5,
                 "error: deadlock");
}

TEST(Adversary, IsNotSwayedByWatchingTheSteps) {
  struct Pauser : machine::Observer {
    Interests interests() const override { return {.steps = true}; }
    bool pausesBefore(machine::Warp& /*warp*/, const machine::Op& /*op*/) override { return true; }
  } pauser;
  KernelText kernel{.body = "atom.add.u32 %r0, [x], 1; bar.sync 0; atom.add.u32 %r1, [x], 1; mad.lo.u32 %r0, %r1, 512, "
                            "%r0; st.u32 [%mine], %r0;",
                    .declarations = ".global .u32 x;",
                    .threads = 64,
                    .blocks = 2};
  const std::set<Words> unwatched = resultsOfSeeds(kernel, 6);
  kernel.options.observers = {&pauser};
  EXPECT_EQ(resultsOfSeeds(kernel, 6), unwatched);
  EXPECT_GT(unwatched.size(), 3);
}

TEST(Witness, TellsTheOneChoiceThatMattersAndRepeats) {
  KernelText kernel = relaxedMessagePassing();
  kernel.options.explore.seeds = 20;
  const KernelRun run = runKernel(kernel);
  EXPECT_EQ(run.out, (Words{0, 7}));
  const schedule::Exploration& exploration = *run.outcome.exploration;
  EXPECT_THAT(exploration.story,
              ElementsAre("block 1 read 'x' at line 16 and got the old 0; nothing orders it after line 11. "
                          "Make line 12 a release, and line 15 an acquire."));
  kernel.options = {.schedule = Schedule::Replay,
                    .script = schedule::Script::parse(exploration.witness->script.text())};
  EXPECT_EQ(runKernel(kernel).out, (Words{0, 0}));
}

TEST(Script, RefusesWhatNoExplorationPrinted) {
  const std::string text = "v1,launch=3,warp@0.2=5,read@1.0=1";
  EXPECT_EQ(schedule::Script::parse(text).text(), text);
  for (const char* bad : {"", "v2", "v1,", "v1,read@1=1", "v1,seed=x", "v1,read@1.0=1x", "v1,seed=1,share",
                          "v1,seed=99999999999999999999"})
    EXPECT_THROW(schedule::Script::parse(bad), Error) << bad;
}

TEST(ThreadsOfExploration, GiveTheResultOfOne) {
  const auto exploredWith = [](unsigned threads) {
    const std::string draw = "atom.add.u32 %r0, [x], 1; setp.eq.u32 %p1, %r0, 2;";
    KernelText kernel = litmus({draw + "@%p1 trap;", draw, draw});
    kernel.options.threads = threads;
    kernel.options.explore.seeds = 30;
    const KernelRun run = runKernel(kernel);
    return std::tuple(run.text(), run.outcome.exploration->differing, run.outcome.exploration->story);
  };
  const auto alone = exploredWith(1);
  EXPECT_THAT(std::get<0>(alone), HasSubstr("[trap]"));
  EXPECT_EQ(exploredWith(4), alone);
}

KernelText workQueue(unsigned items, std::string_view work) {
  return {.body = concat("take: atom.add.u32 %r0, [next], 1; setp.ge.u32 %p0, %r0, ", items, "; @%p0 ret;", work,
                         "bra take;"),
          .declarations = ".global .u32 next;",
          .threads = 1,
          .blocks = 8};
}

TEST(WorkQueue, AMonopolyHidesNoRaceAndChangesNoResult) {
  const KernelRun own = runKernel(workQueue(7, "mad.wide.u32 %a0, %r0, 4, %out; st.u32 [%a0], %t;"));
  EXPECT_EQ(own.verdict(), "clean");
  EXPECT_EQ(own.out, Words(8, 0));
  EXPECT_EQ(runKernel(workQueue(7, "mad.wide.u32 %a0, %r0, 4, %out; st.u32 [%a0], 1; st.u32 [%a0+4], 2;")).verdict(),
            "error: data-race");
}

TEST(WorkQueue, TwoItemsAreEnoughForASecondLook) {
  EXPECT_EQ(runKernel(workQueue(2, "st.u32 [%out], %r0;")).verdict(), "error: data-race");
}

TEST(WorkQueue, MayBeFlagsThatBlocksClaim) {
  KernelText kernel = {.body = "mov.u32 %r0, 0; scan: mov.u64 %a0, taken; mad.wide.u32 %a0, %r0, 4, %a0;"
                               "atom.global.cas.b32 %r1, [%a0], 0, 1; setp.eq.u32 %p0, %r1, 0; @%p0 st.u32 [%out], %r0;"
                               "add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, 16; @%p0 bra scan;",
                       .declarations = ".global .u32 taken[16];",
                       .threads = 1,
                       .blocks = 4};
  EXPECT_EQ(runKernel(kernel).verdict(), "error: data-race");
}

TEST(WorkQueue, MayShareItsInstructionWithOtherCounters) {
  KernelText kernel = workQueue(7, "st.u32 [%out], %r0; mov.u64 %a0, done; call (%r1), bump, (%a0);");
  kernel.body.replace(0, kernel.body.find(';'), "take: mov.u64 %a0, next; call (%r0), bump, (%a0)");
  kernel.declarations =
      ".global .u32 next, done; .func (.reg .u32 old) bump(.reg .u64 at) { atom.global.add.u32 old, [at], 1; }";
  EXPECT_EQ(runKernel(kernel).verdict(), "error: data-race");
}

TEST(WorkQueue, TheBlockThatEmptiesItMaySpendTheStepsOfAll) {
  KernelText kernel = workQueue(6000, "");
  kernel.options = {.checks = findings::Checks::none(), .limits = {.stepsPerWarp = 5000}};
  EXPECT_EQ(runKernel(kernel).verdict(), "clean");
  kernel.body = workQueue(60000, "").body;
  EXPECT_EQ(runKernel(kernel).verdict(), "gave up");
}

} // namespace
} // namespace ptxi::explore

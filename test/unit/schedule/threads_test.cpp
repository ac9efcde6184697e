#include "schedule/threads/pacer.h"
#include "schedule/threads/sharing_plan.h"
#include "test_kernel.h"

#include <gtest/gtest.h>

#include <chrono>
#include <thread>

namespace ptxi::schedule {
namespace {

constexpr std::string_view kCounters = ".global .u32 first; .global .u32 second;";

std::string planOf(std::string_view body) {
  TestKernel kernel(body, kCounters, 32, 4);
  const Execution execution(kernel.program(), kernel.launch(), {});
  const SharingPlan plan(execution.grid());
  if (!plan.isPossible())
    return "one thread";
  if (plan.turnGroupCount() != 0)
    return concat(plan.turnGroupCount(), " in turn");
  return plan.ordersQueues() ? "queued in order" : "any order";
}

TEST(Threads, TakeUpdatesThatCommuteInAnyOrder) {
  for (const std::string_view body :
       {"red.add.u32 [%out], %t; red.add.s32 [%out], %b;", "red.xor.b32 [%out], %t; red.xor.b64 [%out], %mine;",
        "red.max.s32 [%out], %t; atom.max.s32 %r0, [%out], %b;", "red.inc.u32 [%out], 9; red.inc.u32 [%out], 9;",
        ".shared .u32 own; red.shared.max.u32 [own], %t; red.global.add.u32 [%out], %t;",
        "red.add.u32 [%out], %t; red.global.xor.b32 [first], %b; red.global.max.u32 [second], %b;",
        "st.u32 [%mine+4], 1; red.add.u32 [%out], %t;"})
    EXPECT_EQ(planOf(body), "any order") << body;
}

TEST(Threads, KeepOtherUpdatesInOrder) {
  for (const std::string_view body :
       {"red.add.u32 [%out], %t; red.xor.b32 [%out], %b;", "red.add.u32 [%out], %t; red.add.u64 [%out], %mine;",
        "red.min.u32 [%out], %t; red.min.s32 [%out], %b;", "red.max.u32 [%out+4], %t; red.max.u64 [%out], %mine;",
        "red.inc.u32 [%out], %b;", "red.dec.u32 [%out], 9; red.dec.u32 [%out], 5;", "red.add.f32 [%out], %t;",
        "red.global.add.v2.f32 [%out], {%t, %b};"})
    EXPECT_EQ(planOf(body), "queued in order") << body;
  EXPECT_EQ(planOf("atom.add.u32 %r0, [%out], 1; st.u32 [%mine], %r0;"), "1 in turn");
  EXPECT_EQ(planOf("red.add.f32 [%out], %t; st.u32 [%mine+4], 1;"), "1 in turn");
  EXPECT_EQ(planOf("atom.global.add.u32 %r0, [first], 1; st.release.gpu.u32 [%mine], %r0;"), "2 in turn");
}

TEST(Threads, AreNotUsedWhereNothingCanKeepTheOrder) {
  for (const std::string_view body :
       {".shared .align 16 .b8 own[16]; cp.reduce.async.bulk.global.shared::cta.bulk_group.xor.b32 [%out], [own], 16;",
        "ld.u32 %r0, [%out]; atom.cas.b32 %r1, [%out], %r0, %t; st.u32 [%mine], %r1;"})
    EXPECT_EQ(planOf(body), "one thread") << body;
}

class TeamWatcher final : public machine::Observer {
public:
  Interests interests() const override { return {.concurrent = true}; }
  void onClusterBegin(machine::Cluster& cluster) override { inTeam += cluster.worker->teamwork != nullptr ? 1 : 0; }

  /// On a busy host, the cluster that a team has taken over could end the teamwork before a helper has even started.
  void onAccess(machine::Warp& warp, const machine::Op& /*op*/, const machine::Access& /*access*/,
                const machine::Footprint& /*footprint*/) override {
    while (warp.worker->teamwork != nullptr && inTeam == 0 && std::chrono::steady_clock::now() < deadline_)
      std::this_thread::yield();
  }

  std::atomic<unsigned> inTeam = 0;

private:
  std::chrono::steady_clock::time_point deadline_ = std::chrono::steady_clock::now() + std::chrono::seconds(20);
};

/// Each block first idles, so that 48 of them are worth a team.
Outcome::End expectResultOfOneThread(std::string_view body) {
  const auto run = [&](unsigned threads, TeamWatcher& watcher) {
    TestKernel kernel(concat("mov.u32 %r9, 0; idle: add.u32 %r9, %r9, 1; setp.lt.u32 %p0, %r9, 350; @%p0 bra idle;"
                             "setp.eq.u32 %p3, %x, 0; mul.lo.u32 %r8, %t, 2654435761;",
                             body),
                      kCounters, 64, 48);
    const Outcome outcome = kernel.run({.threads = threads, .observers = {&watcher}});
    // After a fault, buffers may hold the work of later blocks too.
    return std::tuple(outcome.end, outcome.statistics.warpInstructions, outcome.findings.size(),
                      outcome.end == Outcome::End::Completed ? kernel.out() : std::vector<std::uint32_t>());
  };
  TeamWatcher alone;
  TeamWatcher team;
  const auto expected = run(1, alone);
  EXPECT_EQ(run(4, team), expected) << body;
  EXPECT_EQ(alone.inTeam, 0);
  EXPECT_GT(team.inTeam, 0) << body;
  return std::get<0>(expected);
}

TEST(Threads, GiveOneThreadsResultOfReductions) {
  for (const std::string_view body : {
           "red.add.u32 [%out], %r8; red.xor.b32 [%out], %b;",
           "and.b32 %r0, %r8, 2047; mad.wide.u32 %a0, %r0, 4, %out; red.max.u32 [%a0], %r8;",
           ("cvt.rn.f32.s32 %r0, %r8; mad.wide.u32 %a0, %x, 4, %out;"
            "red.add.f32 [%a0], %r0; red.add.f32 [%out+8192], %r0;"),
           "cvt.rn.f32.s32 %r0, %r8; red.global.add.v2.f32 [%out], {%r0, %r0}; atom.exch.b32 _, [%out+8], %t;",
           "{ .reg .f64 d; cvt.rn.f64.s32 d, %r8; rcp.rn.f64 d, d; red.add.f64 [%out], d; }",
           // The undefined operand has to bypass the queue.
           "setp.ne.u32 %p0, %b, 30; @%p0 mov.u32 %r0, %r8; red.add.u32 [%out], %r0; red.xor.b32 [%out], %b;",
           "red.add.u32 [%out], %r8; setp.ne.u32 %p0, %t, 0; @%p0 st.u32 [%mine], %t;",
       })
    EXPECT_EQ(expectResultOfOneThread(body), Outcome::End::Completed);
}

TEST(Threads, GiveOneThreadsResultOfTicketsAndFlags) {
  for (const std::string_view body : {
           "atom.global.add.u32 %r0, [first], 1; mad.wide.u32 %a0, %r0, 4, %out; st.u32 [%a0], %r8;",
           "@!%p3 ret; atom.global.add.u32 %r0, [first], 1; mad.wide.u32 %a0, %r0, 4, %out; mov.u32 %r1, 1;"
           "setp.eq.u32 %p0, %r0, 0; @%p0 bra put; look: ld.acquire.gpu.u32 %r1, [%a0+-4]; setp.eq.u32 %p0, %r1, 0;"
           "@%p0 bra look; put: mad.lo.u32 %r1, %r1, 3, 2; st.release.gpu.u32 [%a0], %r1;",
       })
    EXPECT_EQ(expectResultOfOneThread(body), Outcome::End::Completed);
}

/// Blocks 20 and 23 wait until `count` blocks have come. The tickets before and after show the order of all.
std::string waitingFor(unsigned count, std::string_view ending = "") {
  return concat(
      "@!%p3 ret; atom.global.add.u32 %r0, [first], 1; setp.ne.u32 %p0, %b, 20; setp.ne.and.u32 %p0, %b, 23, %p0;"
      "@%p0 bra go; look: ld.acquire.gpu.global.u32 %r1, [first]; setp.lt.u32 %p0, %r1, ",
      count, "; @%p0 bra look; go: atom.global.add.u32 %r1, [second], 1;",
      "mad.lo.u32 %r0, %r1, 256, %r0; red.add.u32 [%mine], %r0; red.xor.b32 [%out], %r8; red.add.u32 [%out], %r0;",
      ending);
}

TEST(Threads, FallBackToOneWhenABlockWaitsForALaterOne) {
  for (const unsigned count : {22, 26, 48})
    EXPECT_EQ(expectResultOfOneThread(waitingFor(count)), Outcome::End::Completed);
  EXPECT_EQ(expectResultOfOneThread(waitingFor(26, "setp.eq.u32 %p0, %b, 22; @%p0 trap;")), Outcome::End::Faulted);
  EXPECT_EQ(expectResultOfOneThread(waitingFor(22, "setp.eq.u32 %p0, %b, 20; @%p0 trap;")), Outcome::End::Faulted);
}

TEST(Threads, JoinALaunchWhileItsFirstBlockRuns) {
  for (const std::string_view body :
       {"red.add.f32 [%out], %r8;", "atom.global.add.u32 %r0, [first], 1; st.u32 [%mine], %r0;",
        // The first block waits for the last.
        "st.release.gpu.u32 [%mine], 1; look: ld.acquire.gpu.u32 %r0, [%out+508]; setp.eq.u32 %p0, %r0, 0; @%p0 bra "
        "look;"}) {
    const auto run = [&](unsigned threads, TeamWatcher& watcher) {
      TestKernel kernel(concat("cvt.rn.f32.u32 %r8, %t; rcp.rn.f32 %r8, %r8;"
                               "mov.u32 %r9, 0; idle: add.u32 %r9, %r9, 1; setp.lt.u32 %p0, %r9, 9000; @%p0 bra idle;",
                               body),
                        kCounters, 64, 2);
      const Outcome outcome = kernel.run({.threads = threads, .observers = {&watcher}});
      return std::tuple(outcome.end, outcome.statistics.warpInstructions, kernel.out());
    };
    TeamWatcher alone;
    TeamWatcher team;
    EXPECT_EQ(run(2, team), run(1, alone)) << body;
    EXPECT_EQ(team.inTeam, 1) << body;
  }
}

TEST(Threads, EndAtTheFaultOfABlockThatHoldsATurn) {
  EXPECT_EQ(expectResultOfOneThread("setp.eq.u32 %p0, %b, 25; @%p0 trap; atom.global.add.u32 %r0, [first], 1;"
                                    "st.u32 [%mine], %r0;"),
            Outcome::End::Faulted);
}

TEST(Pacer, GoesBackToOneThreadOnlyWhileThatIsFaster) {
  const auto at = [](int microseconds) { return Pacer::Clock::time_point(std::chrono::microseconds(microseconds)); };
  Pacer pacer(at(0));
  EXPECT_TRUE(pacer.callsTeam(at(100), 1000));
  EXPECT_FALSE(pacer.doubtsTeam(at(1100), 1001, 16, {}));
  EXPECT_FALSE(pacer.doubtsTeam(at(5100), 500'000, 16, {}));
  EXPECT_TRUE(pacer.doubtsTeam(at(5100), 26'000, 16, {}));
  EXPECT_TRUE(pacer.doubtsTeam(at(5100), 500'000, 16, std::chrono::milliseconds(70)));
  pacer.noteTeamGone(at(5100), 26'000);
  EXPECT_FALSE(pacer.callsTeam(at(6100), 36'000));
  EXPECT_FALSE(pacer.callsTeam(at(50'000), 475'000));
  EXPECT_TRUE(pacer.callsTeam(at(100'000), 975'000));
  pacer.noteTeamGone(at(110'000), 1'175'000);
  EXPECT_TRUE(pacer.callsTeam(at(111'000), 1'185'000));
}

} // namespace
} // namespace ptxi::schedule

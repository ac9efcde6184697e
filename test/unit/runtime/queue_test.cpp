#include "assemble/assemble.h"
#include "runtime/streams/queue.h"

#include <gmock/gmock.h>

#include <bitset>
#include <future>
#include <random>

namespace ptxi::runtime {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* kStreamKernels = R"(
.version 8.0
.target sm_90
.address_size 64
.entry store(.param .u64 data, .param .u64 unused) {
  .reg .u32 thread; .reg .u64 at;
  mov.u32 thread, %tid.x; ld.param.u64 at, [data]; mad.wide.u32 at, thread, 8, at;
  st.global.u32 [at], thread;
}
.entry waitsAndStores(.param .u64 data, .param .u64 unused) {
  .reg .u32 thread; .reg .u64 at;
  mov.u32 thread, %tid.x; ld.param.u64 at, [data]; mad.wide.u32 at, thread, 8, at;
  griddepcontrol.wait;
  st.global.u32 [at], thread;
}
.entry produce(.param .u64 data, .param .u64 flag) {
  .reg .u64 at;
  ld.param.u64 at, [data]; st.global.u32 [at], 7;
  ld.param.u64 at, [flag]; st.release.gpu.global.u32 [at], 1;
}
.entry alternate(.param .u64 data, .param .u64 flag) {
  .reg .u32 turn, seen; .reg .u64 at; .reg .pred again;
  ld.param.u64 at, [data]; atom.global.add.u32 turn, [at], 1;
  ld.param.u64 at, [flag];
POLL:
  ld.volatile.global.u32 seen, [at]; setp.ne.u32 again, seen, turn; @again bra POLL;
  add.u32 seen, seen, 1; st.volatile.global.u32 [at], seen;
  add.u32 turn, turn, 2; setp.lt.u32 again, turn, 20; @again bra POLL;
}
.entry consume(.param .u64 data, .param .u64 flag) {
  .reg .u32 value; .reg .u64 at; .reg .pred unset;
  ld.param.u64 at, [flag];
POLL:
  ld.acquire.gpu.global.u32 value, [at]; setp.eq.u32 unset, value, 0; @unset bra POLL;
  ld.param.u64 at, [data]; ld.global.u32 value, [at]; st.global.u32 [at+4], value;
})";

class ThreadsOfQueue : public testing::Test, public Supervisor {
protected:
  schedule::RunOptions runOptions() const override { return common; }
  void fail(const Error& error) override { rules.emplace_back(error.what()); }
  void report(const findings::Finding& finding) override {
    rules.emplace_back(finding.rule->id);
    message = finding.message;
  }

  std::unique_ptr<LaunchWatch> watchLaunch() override {
    struct Watch final : LaunchWatch {
      void finish(const std::string& /*kernel*/, const schedule::Outcome& outcome) override {
        for (const findings::Finding& finding : outcome.findings)
          test->report(finding);
      }
      ThreadsOfQueue* test = nullptr;
    };
    auto watch = std::make_unique<Watch>();
    watch->test = this;
    return watch;
  }

  Ticket launch(Stream& stream, std::string_view kernel, unsigned threads = 1, bool early = false) {
    const schedule::Launch launch{.kernel = findKernel(module->module(), kernel),
                                  .block = {threads},
                                  .arguments = {argument(data->base), argument(flag->base)}};
    return queue.enqueue(stream, {KernelLaunch{module, launch, false, early}});
  }

  Command fillOf(std::uint64_t offset, std::uint64_t size, std::uint8_t value = 1) const {
    return {Fill{{{data->base + offset}, {size}}, {value}}};
  }

  schedule::RunOptions common;
  Context context{arch::defaultArch()};
  LoadedModule module = context.load(assemble::assemble(std::make_shared<SourceFile>("k.ptx", kStreamKernels)).module);
  Allocation data = context.allocate({"data", 3 * kPageBytes, true});
  Allocation flag = context.allocate({"flag", 4, true});
  std::vector<std::string> rules;
  std::string message;
  std::recursive_mutex mutex;
  Queue queue{context, *this, mutex};
  std::unique_lock<std::recursive_mutex> lock{mutex};
  Stream a{"stream a"};
  Stream b{"stream b"};
};

TEST_F(ThreadsOfQueue, RacesAreFoundByTheByte) {
  launch(a, "store", 32);
  queue.enqueue(b, fillOf(4, 4));
  EXPECT_THAT(rules, ElementsAre());
  queue.enqueue(b, fillOf(10, 8));
  EXPECT_THAT(rules, ElementsAre("unordered-commands"));
  EXPECT_THAT(message, HasSubstr("some of bytes 10 to 17 of buffer 'data'"));
}

TEST_F(ThreadsOfQueue, EventsWaitsAndTheLegacyStreamOrderCommands) {
  const auto event = std::make_shared<Event>();
  queue.enqueue(a, fillOf(0, 8));
  queue.enqueue(a, {RecordEvent{event}});
  queue.enqueue(b, {WaitEvent{event}});
  const Ticket second = queue.enqueue(b, fillOf(0, 8));
  queue.wait({&second, 1});
  queue.enqueue(a, fillOf(0, 8));
  queue.enqueue(queue.legacyStream(), fillOf(0, 8));
  queue.enqueue(b, fillOf(0, 8));
  EXPECT_THAT(rules, ElementsAre());
  Stream apart{"stream c", false};
  queue.enqueue(apart, fillOf(0, 8));
  EXPECT_THAT(rules, ElementsAre("unordered-commands"));
}

TEST_F(ThreadsOfQueue, AnEarlyLaunchIsOrderedFromItsWait) {
  launch(a, "store");
  launch(a, "waitsAndStores", 1, true);
  EXPECT_THAT(rules, ElementsAre());
  launch(a, "store", 1, true);
  EXPECT_THAT(rules, ElementsAre("missing-grid-dependency-wait"));
}

TEST_F(ThreadsOfQueue, AKernelWaitsForALaterOneInAnotherStream) {
  const Ticket consumer = launch(a, "consume");
  EXPECT_FALSE(queue.poll({&consumer, 1}));
  launch(b, "produce");
  queue.waitForAll();
  EXPECT_EQ(data->bytes[4], 7);
  EXPECT_THAT(rules, ElementsAre());
}

TEST_F(ThreadsOfQueue, TwoKernelsTakeTurns) {
  launch(a, "alternate");
  launch(b, "alternate");
  queue.waitForAll();
  EXPECT_EQ(flag->bytes[0], 20);
  EXPECT_THAT(rules, ElementsAre());
}

TEST_F(ThreadsOfQueue, AHostCallHoldsUpItsOwnStreamOnly) {
  std::promise<void> mayReturn;
  queue.enqueue(a, {HostCall{[&] { mayReturn.get_future().wait(); }}});
  queue.enqueue(a, fillOf(0, 1));
  const Ticket other = queue.enqueue(b, fillOf(1, 1));
  queue.wait({&other, 1});
  EXPECT_THAT(std::vector(data->bytes, data->bytes + 2), ElementsAre(0, 1));
  mayReturn.set_value();
  queue.waitForAll();
  EXPECT_EQ(data->bytes[0], 1);
}

TEST_F(ThreadsOfQueue, OnlyTheEdgesOfAGraphOrderItsNodes) {
  const auto graph = std::make_shared<Graph>();
  graph->nodes[1] = {fillOf(0, 8, 1), {{2}}};
  graph->nodes[2] = {fillOf(0, 8, 2)};
  queue.enqueue(a, {Subgraph{graph}});
  EXPECT_EQ(data->bytes[0], 1);
  EXPECT_THAT(rules, ElementsAre());
  graph->nodes[1].dependencies.clear();
  queue.enqueue(a, {Subgraph{graph}});
  EXPECT_THAT(rules, ElementsAre("unordered-commands"));
}

TEST_F(ThreadsOfQueue, TheAdversaryReordersStreamsByItsSeed) {
  const auto lastWriter = [&](std::uint64_t seed, bool ordered) {
    common = {.checks = findings::Checks::none(), .schedule = schedule::Schedule::Adversarial, .seed = seed};
    std::recursive_mutex ownMutex;
    Queue adversary(context, *this, ownMutex);
    const std::lock_guard ownLock(ownMutex);
    Stream first{"first"};
    Stream second{"second"};
    adversary.enqueue(first, fillOf(0, 1, 1));
    adversary.enqueue(ordered ? first : second, fillOf(0, 1, 2));
    adversary.waitForAll();
    return data->bytes[0];
  };
  std::set<int> seen;
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    const int writer = lastWriter(seed, false);
    seen.insert(writer);
    EXPECT_EQ(lastWriter(seed, false), writer);
    EXPECT_EQ(lastWriter(seed, true), 2);
  }
  EXPECT_THAT(seen, ElementsAre(1, 2));
}

/// The oracle keeps every pair of commands. Each round has a name of its own, so that its race is no repeat.
TEST_F(ThreadsOfQueue, RandomCommandsRaceExactlyWhenAnOracleSaysSo) {
  constexpr std::size_t kCommands = 24;
  std::mt19937 random(1);
  for (int round = 0; round < 60; ++round) {
    std::array<Stream, 3> streams = {{{"stream 0", false}, {"stream 1", false}, {"stream 2", false}}};
    std::array<std::bitset<kCommands>, 3> before;
    std::vector<std::pair<std::uint64_t, std::uint64_t>> ranges;
    bool hasRaced = false;
    for (rules.clear(); ranges.size() < kCommands && !hasRaced;) {
      const std::size_t own = random() % 3;
      const std::size_t other = random() % 3;
      if (random() % 3 != 0) {
        const auto event = std::make_shared<Event>();
        queue.enqueue(streams[other], {RecordEvent{event}});
        queue.enqueue(streams[own], {WaitEvent{event}});
        before[own] |= before[other];
        continue;
      }
      const std::uint64_t begin = random() % (2 * kPageBytes);
      const std::uint64_t end = begin + 1 + random() % kPageBytes;
      for (std::size_t i = 0; i < ranges.size(); ++i)
        hasRaced |= !before[own][i] && begin < ranges[i].second && ranges[i].first < end;
      queue.enqueue(streams[own], {Computation{.name = std::to_string(round),
                                               .writes = {{{data->base + begin}, {end - begin}}},
                                               .run = [](Context& /*context*/) {}}});
      before[own].set(ranges.size());
      ranges.emplace_back(begin, end);
      ASSERT_EQ(!rules.empty(), hasRaced) << "round " << round;
    }
    queue.waitForAll();
  }
}

} // namespace
} // namespace ptxi::runtime

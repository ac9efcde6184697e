#include "outcomes.h"

#include <gmock/gmock.h>

#include <random>

namespace ptxi::explore {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// The oracle: it takes every option of every choice, and reduces nothing.
class EveryChoice final : public machine::Chooser {
public:
  std::size_t choose(const machine::Choice& choice) override {
    // A warp's first transition only leads up to an event, and its last only stores its result.
    for (std::size_t i = 0; i < choice.candidates.size(); ++i)
      if (machine::Warp& warp = *choice.candidates[i].warp;
          !warp.started || warp.running().op->next()->detail->leadsToReturn)
        return i;
    if (depth_ == path_.size())
      path_.emplace_back(0, choice.options);
    return path_[depth_++].first;
  }

  bool next() {
    depth_ = 0;
    while (!path_.empty() && ++path_.back().first == path_.back().second)
      path_.pop_back();
    return !path_.empty();
  }

private:
  std::vector<std::pair<std::size_t, std::size_t>> path_;
  std::size_t depth_ = 0;
};

std::string randomAccess(std::mt19937& random, unsigned slot, unsigned value) {
  const std::string word = random() % 2 == 0 ? "[x]" : "[y]";
  const std::string result = concat("%r", slot, ", ");
  switch (random() % 8) {
  case 0: return concat("st.relaxed.gpu.u32 ", word, ", ", value, ';');
  case 1: return concat("st.release.gpu.u32 ", word, ", ", value, ';');
  case 2: return concat("ld.relaxed.gpu.u32 ", result, word, ';');
  case 3: return concat("ld.acquire.gpu.u32 ", result, word, ';');
  case 4: return concat("ld.u32 ", result, word, ';');
  case 5: return concat("atom.cas.b32 ", result, word, ", 0, ", value, ';');
  case 6: return concat("atom.exch.b32 ", result, word, ", ", value, ';');
  default: return concat("red.add.u32 ", word, ", 1;");
  }
}

TEST(Search, FindsTheOutcomesOfASearchWithoutReduction) {
  unsigned varied = 0;
  for (unsigned seed = 0; seed < 8; ++seed) {
    std::mt19937 random(seed);
    std::vector<std::string> threads = {randomAccess(random, 0, 1), randomAccess(random, 0, 2),
                                        randomAccess(random, 0, 3)};
    threads[0] += randomAccess(random, 1, 2);
    threads[1] += randomAccess(random, 1, 1);
    KernelText kernel = litmus(threads);
    kernel.options.checks = findings::Checks::none();
    const KernelRun run = searched(kernel);

    EveryChoice oracle;
    kernel.options.chooser = &oracle;
    std::set<Words> expected;
    do
      expected.insert(runKernel(kernel).out);
    while (oracle.next());
    EXPECT_EQ(outcomesOf(run, 3), expected) << kernel.body;
    varied += expected.size() > 2 ? 1 : 0;
  }
  EXPECT_GT(varied, 4);
}

/// Each holder appends its number to z, and the last puts z into the buffer.
std::string withLock(std::string_view take, std::string_view give, unsigned times) {
  return concat("mov.u32 %r5, 0; again: ", take, "ld.u32 %r3, [z]; mad.lo.u32 %r1, %r3, 4, %r9; st.u32 [z], %r1;", give,
                "add.u32 %r5, %r5, 1; setp.lt.u32 %p1, %r5, ", times, "; @%p1 bra again;");
}

TEST(Search, WaitingForALockAddsNoExecutions) {
  const std::string thread =
      withLock("spin: atom.acquire.gpu.cas.b32 %r2, [x], 0, 1; setp.ne.u32 %p1, %r2, 0; @%p1 bra spin;",
               "st.release.gpu.u32 [x], 0;", 2);
  const KernelRun run = searched(litmus({thread, thread, thread}));
  EXPECT_EQ(run.verdict(), "clean");
  EXPECT_THAT(run.outcome.exploration->incomplete, IsEmpty());
  EXPECT_EQ(run.outcome.exploration->executions, 90); // 6! / (2! 2! 2!)
  EXPECT_EQ(run.outcome.exploration->variants.size(), 89);
}

TEST(Search, FindsEveryOrderOfOtherLocks) {
  const std::string ticket =
      withLock("atom.add.u32 %r2, [x], 1; spin: ld.acquire.gpu.u32 %r4, [y]; setp.ne.u32 %p1, %r4, %r2; @%p1 bra spin;",
               "red.release.gpu.add.u32 [y], 1;", 1);
  const std::string tested = withLock("spin: ld.relaxed.gpu.u32 %r2, [x]; setp.ne.u32 %p1, %r2, 0; @%p1 bra spin; "
                                      "atom.exch.b32 %r2, [x], 1; setp.ne.u32 %p1, %r2, 0; @%p1 bra spin; membar.gl;",
                                      "membar.gl; st.volatile.u32 [x], 0;", 1);
  for (const std::string& thread : {ticket, tested}) {
    const KernelRun run = searched(litmus({thread, thread, thread}));
    EXPECT_EQ(run.verdict(), "clean") << thread;
    EXPECT_THAT(run.outcome.exploration->incomplete, IsEmpty());
    EXPECT_EQ(run.outcome.exploration->variants.size(), 5) << thread;
  }
}

TEST(Search, FindsADeadlockThatOnlyOneOrderHas) {
  const auto takes = [](std::string_view first, std::string_view second) {
    return concat(
        "a: atom.cas.b32 %r2, [", first, "], 0, 1; setp.ne.u32 %p1, %r2, 0; @%p1 bra a;", "b: atom.cas.b32 %r2, [",
        second, "], 0, 1; setp.ne.u32 %p1, %r2, 0; @%p1 bra b; atom.exch.b32 %r2, [x], 0; atom.exch.b32 %r2, [y], 0;");
  };
  EXPECT_EQ(runKernel(litmus({takes("x", "y"), takes("y", "x")})).verdict(), "clean");
  EXPECT_EQ(searched(litmus({takes("x", "y"), takes("y", "x")})).verdict(), "error: deadlock");
  EXPECT_EQ(searched(litmus({takes("x", "y"), takes("x", "y")})).verdict(), "clean");
}

TEST(Search, LooksPastATrap) {
  const KernelRun run = searched(
      litmus({"ld.relaxed.gpu.u32 %r0, [x]; setp.eq.u32 %p1, %r0, 0; @%p1 trap;", "st.relaxed.gpu.u32 [x], 1;"}));
  ASSERT_EQ(run.outcome.exploration->variants.size(), 1);
  EXPECT_THAT(run.outcome.exploration->variants.front().remarks, ElementsAre("the kernel runs to its end"));
}

TEST(Search, TriesTheOrdersOfLaneGroups) {
  const KernelRun run = searched({.body = "setp.eq.u32 %p0, %t, 0; @%p0 bra one; atom.exch.b32 %r0, [x], 2; bra both;"
                                          "one: atom.exch.b32 %r0, [x], 1; both: bar.warp.sync 3; st.u32 [%mine], %r0;",
                                  .declarations = ".global .u32 x;",
                                  .threads = 2});
  EXPECT_EQ(outcomesOf(run, 2), (std::set<Words>{{0, 1}, {2, 0}}));
}

TEST(Search, SaysWhyItIsIncomplete) {
  const std::string draw = "atom.add.u32 %r0, [x], 1;";
  KernelText tickets = litmus({draw, draw, draw, draw});
  tickets.options.explore.maxExecutions = 12;
  EXPECT_THAT(searched(tickets).outcome.exploration->incomplete, ElementsAre(HasSubstr("budget of 12 executions")));

  const KernelText counting =
      litmus({"st.relaxed.gpu.u32 [x], 1;",
              "spin: add.u32 %r0, %r0, 1; ld.relaxed.gpu.u32 %r2, [x]; setp.eq.u32 %p1, %r2, 0; @%p1 bra spin;"});
  EXPECT_THAT(searched(counting).outcome.exploration->incomplete, ElementsAre(HasSubstr("also counts")));

  tickets.blocks = 300;
  EXPECT_THAT(searched(tickets).outcome.exploration->incomplete, ElementsAre(HasSubstr("too many warps")));
}

TEST(Search, AnInterruptKeepsTheOutcomesSoFar) {
  const std::string draw = "atom.add.u32 %r0, [x], 1;";
  KernelText kernel = litmus({draw, draw, draw, draw});
  std::atomic<bool> stop = false;
  kernel.options.interrupt = &stop;
  kernel.options.progress = [&](const schedule::Progress& progress) { stop = progress.schedulesDone == 5; };
  const schedule::Exploration exploration = *searched(kernel).outcome.exploration;
  EXPECT_EQ(exploration.variants.size(), 4);
  EXPECT_THAT(exploration.incomplete, ElementsAre("it was interrupted"));
}

} // namespace
} // namespace ptxi::explore

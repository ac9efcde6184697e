// The screens keep accesses out of the history, and must not change what it finds. Blocks in a cluster have no screen
// for their shared memory, and a very small buffer has none, so the same kernel can run with and without.

#include "race_kernel.h"
#include "support/text.h"

#include <gtest/gtest.h>

#include <functional>
#include <random>

namespace ptxi::check {
namespace {

/// Mostly correct code: few accesses between barriers, and often each thread on bytes of its own.
class ScreenedKernel {
public:
  explicit ScreenedKernel(unsigned seed) : random_(seed), shared_(seed % 4 != 0), bulk_(seed % 4 == 3) {
    // The long loops outgrow the log.
    const unsigned rounds = seed % 37 == 1 ? 700 : 1 + below(3);
    body_ = concat(".reg .b32 at, round, r<4>; .reg .pred on; mad.lo.u32 y, b, 64, t; mov.u32 round, 0; again:\n");
    for (unsigned step = 3 + below(7); step != 0; --step)
      below(5) < 3 ? addAccess() : addOrder();
    body_ += concat(below(2) == 0 ? "cp.async.wait_all; bar.sync 0; " : "",
                    "add.u32 round, round, 1; setp.lt.u32 p, round, ", rounds, "; @p bra again;\n");
    if (below(2) == 0)
      addAccess();
    body_ += "cp.async.wait_all; cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;";
  }

  RaceKernel kernel(bool screened) const {
    return {.body = body_,
            .threads = shared_ ? 64U : 36U,
            .blocks = 2,
            .cluster = shared_ && !screened ? 2U : 1U,
            .globalBytes = shared_ || screened ? 16384U : 768U};
  }

private:
  unsigned below(unsigned limit) { return random_() % limit; }

  void addOrder() {
    constexpr std::array kOrders = {"bar.sync 0;",
                                    "bar.sync 0;",
                                    "bar.warp.sync -1;",
                                    "cp.async.commit_group; cp.async.wait_group 1;",
                                    "cp.async.wait_all; bar.warp.sync -1;",
                                    "@t1 cp.async.wait_all;",
                                    "fence.proxy.async; bar.sync 0;",
                                    "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0; bar.sync 0;"};
    body_ += concat(kOrders[below(!shared_ ? 3 : bulk_ ? 8 : 6)], '\n');
  }

  void addAccess() {
    const unsigned kind = below(!shared_ ? 4 : bulk_ ? 7 : 6);
    const unsigned size = kind == 6   ? 16
                          : kind == 5 ? 4 << below(3)
                          : kind == 4 ? 4 << below(2)
                                      : 1 << below(shared_ ? 5 : 3);
    const unsigned pitch = !shared_ ? 4 : below(4) == 0 ? size : 16;
    const unsigned flip = below(3) != 0 ? 0 : 1 << below(6);
    body_ += concat("setp.lt.u32 on, t, ", below(3) != 0 ? 64 : 1 + below(40), "; xor.b32 at, ", shared_ ? 't' : 'y',
                    ", ", flip, "; mul.lo.u32 at, at, ", below(12) == 0 ? 0 : pitch, "; ");
    if (shared_)
      body_ += concat("mov.u32 x, S; add.u32 at, at, x; add.u32 at, at, ", 1024 * below(3) + (below(8) == 0 ? 512 : 0),
                      "; ");
    else
      body_ += "mad.wide.u32 a, at, 1, G; ";
    const std::string space = shared_ ? ".shared" : ".global";
    const std::string place = shared_ ? "[at]" : "[a]";
    const std::string type = size <= 4 ? concat(".u", 8 * size) : concat(".v", size / 4, ".u32");
    const std::string data = size <= 4 ? "r0" : size == 8 ? "{r0, r1}" : "{r0, r1, r2, r3}";
    body_ += concat("mov.u32 r0, ", below(3) == 0 ? "7" : "y", "; mov.u32 r1, t; mov.u32 r2, t; mov.u32 r3, t; ");
    if (kind <= 1)
      body_ += concat("@on ld", space, type, ' ', data, ", ", place, "; setp.eq.u32 p, r0, 0x12345678; @p trap;\n");
    else if (kind <= 3)
      body_ += concat("@on st", space, type, ' ', place, ", ", data, ";\n");
    else if (kind == 4)
      body_ += concat("@on red.shared.add.u", 8 * size, " [at], 1;\n");
    else if (kind == 5)
      body_ += concat("@on cp.async.ca.shared.global [at], [G], ", size, ";\n");
    else
      body_ += "mad.wide.u32 a, y, 16, G; @on cp.async.bulk.global.shared::cta.bulk_group [a+4096], [at], 16;\n";
  }

  std::mt19937 random_;
  bool shared_;
  bool bulk_;
  std::string body_;
};

/// Threads store to shared words that only some bits of their numbers pick, mostly with values that fit the words.
RaceKernel sharingKernel(unsigned seed, bool screened) {
  std::mt19937 random(seed);
  const auto below = [&](unsigned limit) -> unsigned { return random() % limit; };
  constexpr std::array kMasks = {0, 1, 3, 7, 24, 31, 32, 33, 48, 63};
  constexpr std::array kOrders = {"", "", "bar.sync 0;", "bar.warp.sync -1;"};
  std::string body = concat(".reg .b32 at, round; .reg .pred on; mov.u32 round, 0; again:\n");
  const unsigned usualSize = 1 << below(5);
  for (unsigned step = 1 + below(4); step != 0; --step) {
    const unsigned size = below(5) == 0 ? 1 << below(5) : usualSize;
    const std::string type = size <= 4 ? concat(".u", 8 * size) : concat(".v", size / 4, ".u32");
    const std::string data = size <= 4 ? "v" : size == 8 ? "{y, v}" : "{y, y, y, v}";
    body += concat("setp.", below(2) == 0 ? "lt" : "ge", ".u32 on, t, ", below(2) == 0 ? 32 * below(3) : below(64),
                   "; and.b32 y, t, ", kMasks[below(kMasks.size())], "; mov.u32 x, S; mad.lo.u32 at, y, ", usualSize,
                   ", x; and.b32 at, at, -", size, "; setp.eq.u32 q, t, ", below(4) == 0 ? below(64) : 64,
                   "; selp.u32 v, 99, y, q; ", below(6) == 0 ? "add.u32 v, v, round; " : "");
    body += below(4) == 0 ? concat("@on ld.shared", type, ' ', data, ", [at]; setp.eq.u32 p, v, -5; @p trap;")
                          : concat("@on st.shared", type, " [at], ", data, ';');
    body += concat(kOrders[below(kOrders.size())], '\n');
  }
  body += concat("add.u32 round, round, 1; setp.lt.u32 p, round, ", seed % 41 == 0 ? 3000 : 1 + below(2),
                 "; @p bra again;\n");
  if (below(2) == 0)
    body += concat("setp.eq.u32 on, t, ", below(64), "; @on ld.shared.u8 v, [S]; @on st.u32 [g], v;");
  return {.body = body, .blocks = 2, .cluster = screened ? 1U : 2U};
}

/// Tiles of a warp exchange words between barriers of their own. After some phases one thing may go wrong.
RaceKernel tiledKernel(unsigned seed, bool screened) {
  std::mt19937 random(seed);
  const auto below = [&](unsigned limit) -> unsigned { return random() % limit; };
  const unsigned tile = 4 << below(3);
  const auto barrier = [&](unsigned size) {
    return concat("and.b32 x, lane, -", size, "; shl.b32 x, ", firstLanes(size), ", x; @on bar.warp.sync x;\n");
  };
  const auto step = [&](bool careless) {
    const unsigned reach = careless && below(3) == 0 ? 2 * tile : tile;
    const bool stores = below(2) == 0;
    std::string text =
        concat(below(4) == 0 && !stores ? concat("and.b32 at, t, -", reach) : concat("xor.b32 at, t, ", below(reach)),
               "; mov.u32 x, S; mad.lo.u32 at, at, 4, x; add.u32 y, y, 64; ",
               stores ? "st.shared.u32 [at], y;" : "ld.shared.u32 v, [at]; setp.eq.u32 p, v, -5; @p trap;", '\n');
    text += concat("setp.lt.u32 on, lane, ", careless && below(6) == 0 ? 16 : 32, "; ");
    return text + barrier(careless && below(6) == 0 ? tile / 2 : tile);
  };
  std::string body = ".reg .b32 at; .reg .pred on; mov.u32 y, t;\n";
  for (const bool careless : {false, true}) {
    for (unsigned steps = 2 + below(3); steps != 0; --steps)
      body += step(careless);
    body += "bar.sync 0;\n";
  }
  return {.body = body, .blocks = 2, .cluster = screened ? 1U : 2U};
}

/// Small bulk copies and their mbarrier lie among words that single threads load and store.
RaceKernel crowdedKernel(unsigned seed, bool screened) {
  std::mt19937 random(seed);
  const auto below = [&](unsigned limit) -> unsigned { return random() % limit; };
  constexpr std::array kThreads = {"t0", "t0", "t1", "t32"};
  std::string body = "mad.wide.u32 g, b, 1024, G; @t0 mbarrier.init.shared.b64 [S+64], 1; mov.u32 y, t;\n";
  body += below(8) != 0 ? "fence.proxy.async; bar.sync 0;\n" : "bar.sync 0;\n";
  for (unsigned step = 0, phase = 0, steps = 3 + below(6); step < steps; ++step) {
    const unsigned piece = below(7);
    const std::string place = concat("[S+", 16 * (piece + (piece >= 4 ? 1 : 0)), ']');
    const std::string thread = concat('@', kThreads[below(kThreads.size())], ' ');
    switch (below(8)) {
    case 0:
      body += concat("@t0 mbarrier.arrive.expect_tx.shared.b64 _, [S+64], 16; @t0 cp.async.bulk.shared::cta.global"
                     ".mbarrier::complete_tx::bytes ",
                     place, ", [g], 16, [S+64]; @w0 bra late", step, "; wait", step,
                     ": mbarrier.try_wait.parity.shared.b64 p, [S+64], ", phase++ % 2, "; @!p bra wait", step, "; late",
                     step, ": bar.sync 0;");
      break;
    case 1:
      body += concat(thread, "cp.async.bulk.global.shared::cta.bulk_group [g+", 64 + 16 * step, "], ", place,
                     ", 16; cp.async.bulk.commit_group;", below(3) != 0 ? "cp.async.bulk.wait_group 0;" : "");
      break;
    case 2:
    case 3: body += concat("add.u32 y, y, 64; ", thread, "st.shared.u32 ", place, ", y;"); break;
    case 4:
      body += concat("mov.u32 v, 0; ", thread, "ld.shared.u32 v, ", place, "; setp.eq.u32 p, v, -5; @p trap;");
      break;
    case 5:
      body +=
          concat("mov.u32 v, 0; ", thread, "ld.relaxed.cta.shared.u32 v, ", place, "; setp.eq.u32 p, v, -5; @p trap;");
      break;
    default: body += below(2) == 0 ? "bar.sync 0;" : "fence.proxy.async; bar.sync 0;";
    }
    body += '\n';
  }
  return {.body = body + "cp.async.bulk.wait_group 0;", .blocks = 2, .cluster = screened ? 1U : 2U};
}

/// The first finding, and whether any is an error. After a race, what else is found depends on what the history keeps.
std::string verdictOf(const RaceKernel& kernel) {
  const schedule::Outcome outcome = kernel.run(kernel.assemble(), {.threads = 1});
  EXPECT_EQ(outcome.end, schedule::Outcome::End::Completed) << kernel.body;
  if (outcome.findings.empty())
    return "";
  return concat(outcome.findings.front().location.line, outcome.status() == Status::Ok ? " warning" : " error");
}

void expectSameVerdicts(const std::function<RaceKernel(unsigned seed, bool screened)>& kernelOf) {
  const char* wanted = std::getenv("PTXI_RANDOM_KERNELS");
  const unsigned kernels = wanted != nullptr ? std::stoul(wanted) : 160;
  unsigned clean = 0;
  for (unsigned seed = 0; seed < kernels; ++seed) {
    const std::string expected = verdictOf(kernelOf(seed, false));
    ASSERT_EQ(verdictOf(kernelOf(seed, true)), expected) << "seed " << seed << '\n' << kernelOf(seed, true).body;
    clean += expected.empty() ? 1 : 0;
  }
  EXPECT_GT(clean, kernels / 8);
  EXPECT_LT(clean, kernels * 7 / 8);
}

TEST(Screens, LeaveTheVerdictAlone) {
  expectSameVerdicts([](unsigned seed, bool screened) { return ScreenedKernel(seed).kernel(screened); });
}

TEST(Screens, LeaveTheVerdictOnStoresOfOneValueAlone) { expectSameVerdicts(sharingKernel); }

TEST(Screens, LeaveTheVerdictOnTilesOfAWarpAlone) { expectSameVerdicts(tiledKernel); }

TEST(Screens, LeaveTheVerdictBesideMbarriersAlone) { expectSameVerdicts(crowdedKernel); }

/// Warp 0 passes `barriers` barriers of its own and then stores. Thread 1 reads the word of thread 0 after `last`.
bool racesAfterWarpBarriers(unsigned barriers, std::string_view last) {
  const RaceKernel kernel = {.body = concat("mov.u32 x, 0; more: bar.warp.sync -1; add.u32 x, x, 1; setp.lt.u32 p, x, ",
                                            barriers, "; @p bra more; st.shared.u32 [s], t;", last,
                                            "@t1 ld.shared.u32 v, [S]; st.u32 [g], v;"),
                             .threads = 32};
  return !verdictOf(kernel).empty();
}

TEST(Screens, StayExactWhenAWarpRunsOutOfIntervals) {
  EXPECT_TRUE(racesAfterWarpBarriers(140'000, ""));
  EXPECT_FALSE(racesAfterWarpBarriers(140'000, "bar.warp.sync -1;"));
  EXPECT_FALSE(racesAfterWarpBarriers(70'000, "bar.sync 0;"));
}

TEST(Screens, ABufferOfAtomicsAloneNeedsNoHistory) {
  const auto run = [](std::string_view more) {
    const RaceKernel kernel = {.body = concat("mad.lo.u32 x, b, 64, t; mul.lo.u32 x, x, 40503; and.b32 x, x, 0x3ffff;"
                                              "mad.wide.u32 a, x, 4, G; red.add.u32 [a], 1;",
                                              more),
                               .blocks = 256,
                               .globalBytes = 1 << 20};
    schedule::RunOptions options = {.threads = 1};
    options.limits.raceMemory = more.empty() ? 64 << 10 : 64 << 20;
    return kernel.run(kernel.assemble(), options);
  };
  EXPECT_TRUE(run("").shortfalls.empty());
  for (const std::string_view more : {"@b1 st.u32 [G], 1;", "@b1 red.add.u64 [G], 1;", "@b1 red.cta.add.u32 [G], 1;"}) {
    const schedule::Outcome outcome = run(more);
    EXPECT_EQ(outcome.status(), Status::Finding) << more;
    EXPECT_TRUE(outcome.shortfalls.empty()) << more;
  }
}

} // namespace
} // namespace ptxi::check

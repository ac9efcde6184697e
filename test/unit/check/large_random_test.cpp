// Holds the checker against a judge of every pair of accesses, on launches large enough for each way in which the
// history is packed or pruned: tables, deep stacks, wide stamps, long lists and their summaries, and abandoned blocks.
// A kernel makes many accesses that cannot race with each other, and then a few probes, so a race hangs on few records.

#include "race_kernel.h"
#include "support/text.h"

#include <gtest/gtest.h>

#include <functional>
#include <random>
#include <unordered_map>

namespace ptxi::check {
namespace {

using machine::AccessKind;

/// Keeps every access to every byte. The kernels synchronise only by block barriers and by acq_rel atomics of thread 0
/// just before a barrier, so a clock needs one entry for each block: twice the barriers that it has passed. What thread
/// 0 does comes before its atomic, and so has the lower of the two times between barriers.
class AllPairsJudge final : public machine::Observer {
public:
  explicit AllPairsJudge(unsigned blocks) : clocks_(blocks, BlockClock(blocks)) {}

  bool races() const { return races_; }

  void onBarrierRelease(machine::Block& block, unsigned /*barrier*/, std::uint64_t /*warps*/) override {
    clocks_[block.index][block.index] += 2;
  }

  void onAccess(machine::Warp& warp, const machine::Op& /*op*/, const machine::Access& access,
                const machine::Footprint& footprint) override {
    const auto block = static_cast<unsigned>(warp.block->index);
    BlockClock& clock = clocks_[block];
    if (access.order == machine::Order::AcquireRelease) {
      BlockClock& released = counters_.try_emplace(footprint.address(0), clock).first->second;
      std::ranges::transform(clock, released, clock.begin(), [](unsigned a, unsigned b) { return std::max(a, b); });
      clock[block] &= ~1U;
      released = clock;
      ++released[block];
      return;
    }
    for (const unsigned lane : Lanes(footprint.lanes))
      for (unsigned byte = 0, thread = warp.firstThread() + lane; byte < access.size; ++byte)
        judge(touches_[footprint.address(lane) + byte], access.kind,
              {block, thread, clock[block] + (thread != 0 ? 1 : 0)});
  }

private:
  using BlockClock = std::vector<unsigned>;
  struct Touch {
    unsigned block, thread, time;
  };
  using TouchesByKind = std::array<std::vector<Touch>, 3>;

  void judge(TouchesByKind& earlier, AccessKind kind, const Touch& touch) {
    for (const AccessKind other : {AccessKind::Load, AccessKind::Store, AccessKind::Atomic})
      if (other != kind || kind == AccessKind::Store)
        for (const Touch& each : earlier[static_cast<unsigned>(other)])
          races_ |= each.time >= clocks_[touch.block][each.block] &&
                    (each.block != touch.block || each.thread != touch.thread);
    earlier[static_cast<unsigned>(kind)].push_back(touch);
  }

  std::vector<BlockClock> clocks_;
  std::unordered_map<machine::Address, BlockClock> counters_;
  std::unordered_map<machine::Address, TouchesByKind> touches_;
  bool races_ = false;
};

class LargeKernel {
public:
  explicit LargeKernel(unsigned seed) : random_(seed), shared_(seed % 5 == 0) {
    kernel_.blocks = shared_ ? 1 : pick({3, 20, 90, 140});
    kernel_.threads = shared_ ? 256 : kernel_.blocks > 20 ? pick({1, 3, 8}) : pick({8, 40});
    kernel_.globalBytes = kCounters + 8 * 2048;
    probers_ = shared_ ? 1 : pick({1, 1, 2});
    crowdKind_ = static_cast<AccessKind>(below(3));
    size_ = crowdKind_ == AccessKind::Atomic ? 4 : 1 << below(4);
    // A thread that stores has an element of its own. Others share a few, or very many.
    elements_ = crowdKind_ == AccessKind::Store ? (shared_ ? 256 : 2048) : pick({1, 4, 32, 256});
    multiplier_ = pick({1, 1, 3, 33, 40503});

    kernel_.body = ".reg .b64 r, base; .reg .b32 id, round; .reg .pred on;\n";
    kernel_.body +=
        shared_ ? "mov.u64 base, S; cvta.shared.u64 base, base;" : concat("add.u64 base, G, ", kCounters, ';');
    kernel_.body += concat("mad.lo.u32 id, b, ", kernel_.threads, ", t;\n");
    for (unsigned step = below(2); step < 2; ++step) {
      addCrowd(step);
      if (below(6) != 0)
        addSynchronisation();
    }
    if (below(2) == 0)
      addAccess(concat("setp.eq.u32 on, id, ", below(crowdBlocks() * kernel_.threads), ';'), crowdKind_, "id");
    addProbes();
  }

  const RaceKernel& kernel() const { return kernel_; }

private:
  static constexpr unsigned kCounters = 128;

  unsigned below(unsigned limit) { return random_() % limit; }
  unsigned pick(std::initializer_list<unsigned> choices) { return choices.begin()[below(choices.size())]; }
  unsigned crowdBlocks() const { return shared_ ? 1 : kernel_.blocks - probers_; }

  /// The threads for which `condition` sets `on` touch the element that `number` picks.
  void addAccess(const std::string& condition, AccessKind kind, const std::string& number) {
    // No two instructions store the same byte, so that every pair of stores counts.
    const std::uint64_t value = ++instructions_ * 0x0101010101010101;
    const unsigned bits = kind == AccessKind::Atomic ? 32 : 8 * size_;
    kernel_.body += concat(condition, " mul.lo.u32 x, ", number, ", ", multiplier_, "; and.b32 x, x, ", elements_ - 1,
                           "; mul.lo.u32 x, x, ", size_, "; and.b32 x, x, -", bits / 8,
                           "; mad.wide.u32 a, x, 1, base; mov.b64 r, ", hex(value), "; @on ");
    if (kind == AccessKind::Load)
      kernel_.body += concat("ld.u", bits, " r, [a]; setp.eq.u64 p, r, -2; @p trap;\n");
    else
      kernel_.body += kind == AccessKind::Store ? concat("st.u", bits, " [a], r;\n") : "red.or.b32 [a], 0;\n";
  }

  /// Some rounds pass a barrier, which makes later times, and so wider stamps.
  void addCrowd(unsigned step) {
    const bool moves = crowdKind_ != AccessKind::Store && below(2) == 0;
    const unsigned rounds = kernel_.blocks * kernel_.threads < 30 ? pick({1, 300}) : pick({1, 1, 3});
    kernel_.body += concat("mov.u32 round, 0; crowd", step, ": mad.lo.u32 y, round, ", moves ? 7 : 0, ", id;");
    addAccess(concat("setp.lt.u32 on, b, ", crowdBlocks(), ';'), crowdKind_, "y");
    kernel_.body += concat(!shared_ && below(2) == 0 ? "bar.sync 0; " : "",
                           "add.u32 round, round, 1; setp.lt.u32 p, round, ", rounds, "; @p bra crowd", step, ";\n");
  }

  /// All blocks but perhaps one meet at a counter, or at one of two.
  void addSynchronisation() {
    const unsigned absent = below(3) == 0 ? below(kernel_.blocks) : kernel_.blocks;
    kernel_.body += concat("bar.sync 0; setp.ne.and.u32 on, b, ", absent, ", t0; and.b32 x, b, ", below(6) == 0 ? 1 : 0,
                           "; mad.wide.u32 a, x, 4, G; mov.u32 v, 0; @on atom.acq_rel.gpu.add.u32 v, [a], 1;"
                           " setp.eq.u32 p, v, -1; @p trap; bar.sync 0;\n");
  }

  /// One thread of each of the last blocks touches a few elements in a way that conflicts with the crowd's.
  void addProbes() {
    auto kind = static_cast<AccessKind>((static_cast<unsigned>(crowdKind_) + 1 + below(2)) % 3);
    if (probers_ > 1 && kind == AccessKind::Store)
      kind = crowdKind_ == AccessKind::Load ? AccessKind::Atomic : AccessKind::Load;
    for (unsigned probe = pick({1, 3, 12}); probe-- > 0;)
      addAccess(concat("setp.ge.and.u32 on, b, ", kernel_.blocks - probers_, ", t0;"), kind, concat(below(elements_)));
  }

  std::mt19937 random_;
  bool shared_;
  RaceKernel kernel_;
  unsigned probers_;
  AccessKind crowdKind_;
  unsigned size_;
  unsigned elements_;
  unsigned multiplier_;
  std::uint64_t instructions_ = 0;
};

/// Block 0 shuffles some lines between its barriers until it has leased them. One thread then probes them.
RaceKernel leasingKernel(unsigned seed) {
  std::mt19937 random(seed);
  const auto below = [&](unsigned limit) -> unsigned { return random() % limit; };
  const auto access = [](AccessKind kind, unsigned size, std::uint64_t byte) {
    return kind == AccessKind::Load ? concat("@on ld.u", 8 * size, " r, [a]; setp.eq.u64 p, r, -2; @p trap;\n")
           : kind == AccessKind::Store
               ? concat("mov.b64 r, ", hex(byte * 0x0101010101010101), "; @on st.u", 8 * size, " [a], r;\n")
               : std::string("@on red.or.b32 [a], 0;\n");
  };
  const unsigned size = 1 << below(4);
  const auto element = [&](unsigned shift) {
    return concat("mad.lo.u32 x, t, ", 3 + 2 * below(20), ", round; add.u32 x, x, ", shift,
                  "; and.b32 x, x, 63; mad.wide.u32 a, x, ", size, ", G; add.u64 a, a, 128; ");
  };
  const auto readers = [&] {
    std::string text;
    for (unsigned reader = below(8) == 0 ? 7 : below(3); reader != 0; --reader)
      text += element(reader) + access(AccessKind::Load, size, 0);
    return text;
  };
  const auto barrier = [&] { return below(3) != 0 ? "bar.sync 0;\n" : ""; };
  std::string body =
      concat(".reg .b64 r; .reg .b32 round; .reg .pred on; mov.pred on, b0; mov.u32 round, 0;\n", "again: bar.sync 0;",
             readers(), "bar.sync 0;", element(0), access(AccessKind::Store, size, 1),
             "add.u32 round, round, 1; setp.lt.u32 p, round, 30; @p bra again;\n");
  if (below(2) == 0)
    body += "bar.sync 0;" + readers();
  body += barrier();
  if (below(2) == 0)
    body += "mov.u32 v, 0; @t0 atom.acq_rel.gpu.add.u32 v, [G], 1; setp.eq.u32 p, v, -1; @p trap; bar.sync 0;\n";
  const auto kind = static_cast<AccessKind>(below(3));
  const unsigned probed = kind == AccessKind::Atomic ? 4 : below(3) != 0 ? size : 1 << below(4);
  body += concat("setp.eq.and.u32 on, t, ", below(64), below(3) != 0 ? ", b0" : ", b1", "; add.u64 a, G, ",
                 128 + below(64 * size / probed) * probed, "; ", access(kind, probed, 2));
  return {.body = body, .blocks = 2};
}

void expectVerdictsOfAllPairs(const std::function<RaceKernel(unsigned)>& kernelOf) {
  const char* wanted = std::getenv("PTXI_RANDOM_KERNELS");
  const unsigned kernels = wanted != nullptr ? std::stoul(wanted) : 200;
  unsigned racy = 0;
  for (unsigned seed = 0; seed < kernels; ++seed) {
    const RaceKernel kernel = kernelOf(seed);
    AllPairsJudge judge(kernel.blocks);
    const auto schedule = seed % 7 == 0 ? schedule::Schedule::Random : schedule::Schedule::Default;
    const schedule::Outcome outcome =
        kernel.run(kernel.assemble(), {.schedule = schedule, .seed = seed, .observers = {&judge}});
    ASSERT_EQ(!outcome.findings.empty(), judge.races())
        << "seed " << seed << ", " << kernel.blocks << " blocks of " << kernel.threads << '\n'
        << kernel.body << (outcome.findings.empty() ? "" : render(toDiagnostic(outcome.findings.front())));
    racy += judge.races() ? 1 : 0;
  }
  EXPECT_GT(racy, kernels / 5);
  EXPECT_LT(racy, kernels * 4 / 5);
}

TEST(LargeRandomKernels, RaceExactlyWhenSomePairOfAccessesDoes) {
  expectVerdictsOfAllPairs([](unsigned seed) { return LargeKernel(seed).kernel(); });
}

TEST(Leases, LoseNoRaceAndInventNone) { expectVerdictsOfAllPairs(leasingKernel); }

/// Each warp shuffles a line of its own between its barriers, and then `last` runs.
schedule::Outcome afterLeasingByWarps(std::string_view last, unsigned blocks = 1, unsigned hostThreads = 1) {
  const RaceKernel kernel = {
      .body = concat("mov.u32 y, 0; again: bar.warp.sync -1; mad.lo.u32 x, lane, 5, y; bfi.b32 x, x, t, 0, 5;"
                     "mad.lo.u32 x, b, 64, x; mad.wide.u32 a, x, 4, G; st.u32 [a], y;"
                     "add.u32 y, y, 1; setp.lt.u32 p, y, 30; @p bra again;\n",
                     last),
      .blocks = blocks,
      .globalBytes = 256 * blocks};
  return kernel.run(kernel.assemble(), {.threads = hostThreads});
}

TEST(Leases, KnowWhatAWarpBarrierOrders) {
  EXPECT_EQ(afterLeasingByWarps("bar.warp.sync -1; st.u32 [g], 99;").status(), Status::Ok);
  EXPECT_EQ(afterLeasingByWarps("st.u32 [g], 99;").status(), Status::Finding);
  EXPECT_EQ(afterLeasingByWarps("bar.warp.sync -1; @t32 st.u32 [G], 99;").status(), Status::Finding);
}

TEST(Leases, LetLanesStoreOneValueTogether) {
  EXPECT_EQ(afterLeasingByWarps("bar.warp.sync -1; @w0 st.u32 [G], 99;").status(), Status::Ok);
  EXPECT_EQ(afterLeasingByWarps("bar.warp.sync -1; @w0 st.u32 [G], t;").status(), Status::Finding);
}

TEST(Threads, EndEachOthersLeases) {
  EXPECT_EQ(afterLeasingByWarps("", 256, 4).status(), Status::Ok);
  EXPECT_EQ(afterLeasingByWarps("bar.sync 0; xor.b32 x, b, 128; mad.wide.u32 a, x, 256, G; @t0 st.u32 [a], 99;", 256, 4)
                .status(),
            Status::Finding);
}

} // namespace
} // namespace ptxi::check

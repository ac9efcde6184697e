// A store may repeat the value of an unordered store, but must still come after all that went before that one. The
// owners of some elements use them without a race, and others then repeat the last value, so a verdict hangs on the
// accesses that the last store has superseded. Every way through the checker is held against a judge of all pairs.

#include "race_kernel.h"
#include "support/text.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

namespace ptxi::check {
namespace {

constexpr unsigned kBlockSize = 64;
constexpr unsigned kBlockCount = 2;

/// Keeps a vector clock for each thread, and every access to every byte. Only atomics synchronise between blocks.
class ValueJudge final : public machine::Observer {
public:
  /// Whether two unordered accesses differ in a byte, or one of them is a load.
  bool mustRace() const { return mustRace_; }
  /// The same, if a store has no value to share once any of its bytes has been given another.
  bool mayRace() const { return mayRace_; }

  void onBarrierRelease(machine::Block& block, unsigned /*barrier*/, std::uint64_t /*warps*/) override {
    meet(block.index * kBlockSize, kBlockSize);
  }

  void onWarpBarrier(machine::Warp& warp, const machine::Op& /*op*/, LaneMask /*lanes*/) override {
    meet(threadOf(warp, 0), kWarpSize);
  }

  void beforeStore(machine::Warp& warp, const machine::Op& /*op*/, const machine::Access& access,
                   const machine::Footprint& footprint, const machine::StoredValues& values) override {
    for (const unsigned lane : Lanes(footprint.lanes)) {
      std::array<std::uint8_t, 16> bytes{};
      values.copy(lane, bytes.data());
      overwritten_.push_back(false);
      for (unsigned byte = 0; byte < access.size; ++byte)
        judge(warp, footprint, lane, byte, bytes[byte]);
    }
  }

  void onAccess(machine::Warp& warp, const machine::Op& /*op*/, const machine::Access& access,
                const machine::Footprint& footprint) override {
    for (const unsigned lane : Lanes(footprint.lanes)) {
      if (access.kind == machine::AccessKind::Atomic)
        synchronise(threadOf(warp, lane));
      for (unsigned byte = 0; access.kind == machine::AccessKind::Load && byte < access.size; ++byte)
        judge(warp, footprint, lane, byte, std::nullopt);
    }
  }

private:
  /// By thread, the first of its times that is not known.
  using Times = std::array<unsigned, std::size_t{kBlockSize} * kBlockCount>;

  struct Touch {
    unsigned thread;
    unsigned time;
    std::optional<std::uint8_t> stored;
    std::size_t store; ///< Its index in `overwritten_`.
  };

  static unsigned threadOf(const machine::Warp& warp, unsigned lane) {
    return warp.block->index * kBlockSize + warp.firstThread() + lane;
  }
  static void join(Times& into, const Times& from) {
    std::ranges::transform(into, from, into.begin(), [](unsigned a, unsigned b) { return std::max(a, b); });
  }

  void meet(unsigned first, unsigned count) {
    Times all{};
    for (unsigned thread = first; thread < first + count; ++thread) {
      ++clocks_[thread][thread];
      join(all, clocks_[thread]);
    }
    std::fill_n(clocks_.begin() + first, count, all);
  }

  void synchronise(unsigned thread) {
    ++clocks_[thread][thread];
    join(released_, clocks_[thread]);
    clocks_[thread] = released_;
  }

  void judge(const machine::Warp& warp, const machine::Footprint& footprint, unsigned lane, unsigned byte,
             std::optional<std::uint8_t> stored) {
    const unsigned thread = threadOf(warp, lane);
    const unsigned owner = footprint.region->block != nullptr ? thread / kBlockSize : kBlockCount;
    std::vector<Touch>& touches = touches_[{owner, footprint.address(lane) + byte}];
    for (const Touch& other : touches) {
      const bool unordered = other.thread != thread && other.time >= clocks_[thread][other.thread];
      mustRace_ |= unordered && other.stored != stored;
      mayRace_ |= unordered && (other.stored != stored || (stored && overwritten_[other.store]));
      if (stored && other.stored && stored != other.stored)
        overwritten_[other.store] = true;
    }
    // A thread's later access races with all that its earlier one does.
    std::erase_if(touches, [&](const Touch& other) {
      return other.thread == thread && other.stored == stored && !(stored && overwritten_[other.store]);
    });
    touches.push_back({thread, clocks_[thread][thread], stored, overwritten_.size() - 1});
  }

  std::vector<Times> clocks_ = std::vector<Times>(std::size_t{kBlockSize} * kBlockCount);
  Times released_{};
  std::map<std::pair<unsigned, machine::Address>, std::vector<Touch>> touches_;
  std::vector<bool> overwritten_;
  bool mustRace_ = false;
  bool mayRace_ = false;
};

/// In block 0, warp 0 owns 32 elements of 16 bytes or less, each lane one of them at a time.
class RepeatingKernel {
public:
  RepeatingKernel(unsigned seed, bool shared)
      : random_(seed), shared_(shared), size_(1 << below(shared ? 5 : 4)), mixesSizes_(size_ > 1 && below(4) == 0),
        isLong_(seed % 8 == 7) {
    multiplier_ = std::array{1U, 1U, 5U, 13U}[below(4)];
    body_ = concat(".reg .b32 e, turn, round; .reg .b64 base; .reg .pred owner, on; and.pred owner, w0, b0;\n",
                   shared ? "mov.u64 base, S; cvta.shared.u64 base, base;" : "add.u64 base, G, 128;",
                   " mov.u32 turn, 0; mov.u32 round, 0;\n");
    if (isLong_ || below(3) == 0)
      addLoop(isLong_ ? 1500 : 20);
    const unsigned steps = 1 + below(4);
    const unsigned synchronised = below(steps + 2);
    for (unsigned step = 0; step < steps; ++step) {
      if (step == synchronised)
        addSynchronisation();
      addStep();
    }
    if (synchronised == steps)
      addSynchronisation();
    const unsigned last = below(4);
    addStore("mov.pred on, owner;", last);
    if (below(4) == 0)
      addStore("mov.pred on, owner;", last);
    addRepeat(last);
  }

  /// A block in a cluster has no screen for its shared memory, and a very small buffer has none.
  RaceKernel kernel(bool screened) const {
    return {.body = body_,
            .threads = kBlockSize,
            .blocks = kBlockCount,
            .cluster = shared_ && !screened ? kBlockCount : 1,
            .globalBytes = screened ? 4096U : 768U};
  }

  /// Whether it would take the judge too long.
  bool isLong() const { return isLong_; }

private:
  unsigned below(unsigned limit) { return random_() % limit; }

  /// Points `a` into the lane's element `e`, and returns the size of the access.
  unsigned addAddress() {
    const unsigned size = mixesSizes_ && below(2) == 0 ? size_ / 2 : size_;
    body_ += concat("mad.lo.u32 e, lane, ", multiplier_, ", turn; and.b32 e, e, 31; mad.wide.u32 a, e, ", size_,
                    ", base; add.u64 a, a, ", below(size_ / size) * size, "; ");
    return size;
  }

  static std::string typeOf(unsigned size) {
    return size <= 4 ? concat(".u", 8 * size) : concat(".v", size / 4, ".u32");
  }
  static std::string dataOf(unsigned size) { return size <= 4 ? "v" : size == 8 ? "{v, x}" : "{v, x, y, y}"; }

  /// Two patterns give one value to half of the elements. Pattern 4 changes a few elements in each round.
  void addStore(std::string_view condition, unsigned pattern) {
    const unsigned size = addAddress();
    body_ += pattern == 4 ? "add.u32 v, e, round; shr.u32 v, v, 3; and.b32 v, v, 1; "
                          : concat("and.b32 v, e, ", pattern, "; min.u32 v, v, 1; ");
    body_ += concat(condition, " mul.lo.u32 v, v, 0x01010101; mov.u32 x, v; mov.u32 y, v; @on st", typeOf(size),
                    " [a], ", dataOf(size), ";\n");
  }

  void addLoad() {
    const unsigned size = addAddress();
    body_ +=
        concat("mov.u32 v, 0; @owner ld", typeOf(size), ' ', dataOf(size), ", [a]; setp.eq.u32 p, v, -5; @p trap;\n");
  }

  void addTurn() { body_ += "bar.warp.sync -1; add.u32 turn, turn, 1;\n"; }

  void addStep() {
    if (below(3) == 0)
      addLoad();
    else
      addStore(below(4) != 0 ? "mov.pred on, owner;" : concat("setp.lt.and.u32 on, e, ", below(32), ", owner;"),
               below(5));
    if (below(4) == 0)
      addTurn();
  }

  /// Enough rounds make tables and leases, and outgrow the screens' logs.
  void addLoop(unsigned rounds) {
    body_ += "again:\n";
    for (unsigned step = 1 + below(3); step != 0; --step)
      addStep();
    body_ += concat("add.u32 round, round, 1; setp.lt.u32 p, round, ", rounds, "; @p bra again;\n");
  }

  /// Orders what has gone before with the repeat, or with some lanes of it.
  void addSynchronisation() {
    body_ += below(5) != 0 ? "bar.sync 0;\n" : "bar.warp.sync -1;\n";
    if (!shared_ && below(4) != 0)
      body_ += "mov.u32 v, 0; @t0 atom.acq_rel.gpu.add.u32 v, [G], 1; setp.eq.u32 p, v, -1; @p trap; bar.sync 0;\n";
  }

  /// Other lanes of the warp, another warp or another block store the last value to one element or to all.
  void addRepeat(unsigned pattern) {
    const std::string who = std::array{"owner", "w1", "b1"}[below(shared_ ? 2 : 3)];
    body_ += concat("add.u32 turn, turn, ", 1 + below(3), "; ");
    addStore(below(4) == 0 ? concat("mov.pred on, ", who, ';')
                           : concat("setp.eq.and.u32 on, e, ", below(32), ", ", who, ';'),
             pattern);
  }

  std::mt19937 random_;
  bool shared_;
  unsigned size_;
  bool mixesSizes_;
  bool isLong_;
  unsigned multiplier_ = 1;
  std::string body_;
};

unsigned firstLineOf(const schedule::Outcome& outcome) {
  return outcome.findings.empty() ? 0 : outcome.findings.front().location.line;
}

void expectVerdictsOfAllValues(bool shared) {
  const char* wanted = std::getenv("PTXI_RANDOM_KERNELS");
  const unsigned kernels = wanted != nullptr ? std::stoul(wanted) : 200;
  unsigned racy = 0;
  for (unsigned seed = 0; seed < kernels; ++seed) {
    const RepeatingKernel random(seed, shared);
    const RaceKernel plain = random.kernel(false);
    SCOPED_TRACE(concat("seed ", seed, '\n', plain.body));
    const auto module = plain.assemble();
    ValueJudge judge;
    schedule::RunOptions options = {.threads = 1};
    if (!random.isLong())
      options.observers = {&judge};
    const schedule::Outcome outcome = plain.run(module, options);
    const bool races = !outcome.findings.empty();
    ASSERT_EQ(outcome.end, schedule::Outcome::End::Completed);
    ASSERT_TRUE(random.isLong() || (races ? judge.mayRace() : !judge.mustRace()))
        << (races ? render(toDiagnostic(outcome.findings.front())) : "it has a race");
    ASSERT_EQ(firstLineOf(random.kernel(true).run(module, {.threads = 1})), firstLineOf(outcome));
    racy += races ? 1 : 0;
  }
  EXPECT_GT(racy, kernels / 5);
  EXPECT_LT(racy, kernels * 4 / 5);
}

TEST(RepeatedValues, HideNoRaceInSharedMemory) { expectVerdictsOfAllValues(true); }

TEST(RepeatedValues, HideNoRaceInGlobalMemory) { expectVerdictsOfAllValues(false); }

} // namespace
} // namespace ptxi::check

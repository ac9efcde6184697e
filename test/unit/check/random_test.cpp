// Holds the checker against a brute-force judge of every pair of accesses, on random kernels.

#include "race_kernel.h"
#include "support/text.h"

#include <gtest/gtest.h>

#include <bitset>
#include <random>

namespace ptxi::check {
namespace {

constexpr unsigned kThreadsInBlock = 40;
constexpr unsigned kBlocksInGrid = 2;

/// A random kernel of loads, stores, atomics and barriers, built beside the list of what each thread does.
class RandomKernel {
public:
  explicit RandomKernel(unsigned seed) : random_(seed), global_(seed % 2 == 0) {
    for (unsigned step = 0; step < 8; ++step) {
      if (const unsigned choice = below(8); choice == 0)
        addBlockBarrier();
      else if (choice <= 2)
        addWarpBarrier();
      else
        addAccess();
    }
  }

  RaceKernel kernel() const { return {body_, kThreadsInBlock, kBlocksInGrid}; }
  bool races() const { return races_; }

private:
  enum class Kind : std::uint8_t { Load, Store, Atomic };

  struct Touch {
    unsigned block, thread, offset, size;
    Kind kind;
  };

  /// The touches that a thread is ordered after.
  using Past = std::bitset<8 * kThreadsInBlock * kBlocksInGrid>;

  unsigned below(unsigned limit) { return random_() % limit; }

  void meet(unsigned first, unsigned count) {
    for (auto& block : pasts_) {
      const std::span members = std::span(block).subspan(first, std::min(count, kThreadsInBlock - first));
      Past all;
      for (const Past& past : members)
        all |= past;
      std::fill(members.begin(), members.end(), all);
    }
  }

  void addBlockBarrier() {
    body_ += "bar.sync 0;\n";
    meet(0, kThreadsInBlock);
  }

  void addWarpBarrier() {
    const unsigned tile = 4U << below(4);
    body_ += concat("and.b32 x, lane, ", 32 - tile, "; shl.b32 x, ", hex(firstLanes(tile)), ", x; bar.warp.sync x;\n");
    for (unsigned first = 0; first < kThreadsInBlock; first += tile)
      meet(first, tile);
  }

  /// Some threads of some blocks touch the element `start + (thread ^ flip) * stride`.
  void addAccess() {
    const auto kind = static_cast<Kind>(below(5) % 3);
    const unsigned size = kind == Kind::Atomic ? 4 << below(2) : 1 << below(4);
    const unsigned stride = std::array{1U, 1U, 0U, 2U, 5U}[below(5)];
    const unsigned flip = below(2) * below(8);
    const unsigned start = below(40);
    const unsigned first = below(2) * below(kThreadsInBlock);
    const unsigned count = 1 + below(below(2) == 0 ? 4 : kThreadsInBlock);
    const unsigned blocks = below(4) == 0 ? kBlocksInGrid : 1;

    body_ +=
        concat("sub.u32 x, t, ", first, "; setp.lt.u32 p, x, ", count, "; setp.lt.and.u32 p, b, ", blocks, ", p;\n",
               "xor.b32 x, t, ", flip, "; ", global_ ? "mov.u64 a, G;" : "mov.u64 a, S; cvta.shared.u64 a, a;",
               " mad.wide.u32 a, x, ", stride * size, ", a;\n");
    const std::string place = concat("[a+", start * size, ']');
    // Every byte of a store's value names its thread, so that no two threads store the same.
    body_ += concat("{ .reg .b64 r; mad.lo.u32 x, b, 64, t; cvt.u64.u32 r, x; mul.lo.u64 r, r, 0x0101010101010101;",
                    " add.u64 r, r, 0x0101010101010101; @p ");
    if (kind == Kind::Load)
      body_ += concat("ld.u", 8 * size, " r, ", place, below(2) == 0 ? "" : "; setp.eq.and.u64 p, r, -2, p; @p trap");
    else
      body_ += kind == Kind::Store ? concat("st.u", 8 * size, ' ', place, ", r")
                                   : concat("red.or.b", 8 * size, ' ', place, ", 0");
    body_ += "; }\n";

    for (unsigned block = 0; block < blocks; ++block)
      for (unsigned thread = first; thread < std::min(first + count, kThreadsInBlock); ++thread)
        judge({block, thread, (start + (thread ^ flip) * stride) * size, size, kind});
  }

  void judge(const Touch& touch) {
    Past& past = pasts_[touch.block][touch.thread];
    for (std::size_t index = 0; index < touches_.size(); ++index) {
      const Touch& other = touches_[index];
      const bool overlap = (global_ || other.block == touch.block) && other.offset < touch.offset + touch.size &&
                           touch.offset < other.offset + other.size;
      const bool exempt = other.kind == touch.kind &&
                          (touch.kind == Kind::Load || (touch.kind == Kind::Atomic && other.size == touch.size));
      races_ |= overlap && !exempt && !past[index];
    }
    past.set(touches_.size());
    touches_.push_back(touch);
  }

  std::mt19937 random_;
  bool global_;
  std::string body_;
  std::vector<Touch> touches_;
  std::array<std::array<Past, kThreadsInBlock>, kBlocksInGrid> pasts_;
  bool races_ = false;
};

TEST(RandomKernels, RaceExactlyWhenSomePairOfAccessesDoes) {
  constexpr unsigned kKernels = 400;
  unsigned racy = 0;
  for (unsigned seed = 0; seed < kKernels; ++seed) {
    const RandomKernel random(seed);
    const RaceKernel kernel = random.kernel();
    const auto schedule = static_cast<schedule::Schedule>(seed % 3);
    const schedule::Outcome outcome = kernel.run(kernel.assemble(), {.schedule = schedule, .seed = seed, .threads = 2});
    ASSERT_EQ(!outcome.findings.empty(), random.races())
        << "seed " << seed << '\n'
        << kernel.body << (outcome.findings.empty() ? "" : render(toDiagnostic(outcome.findings.front())));
    racy += random.races() ? 1 : 0;
  }
  EXPECT_GT(racy, kKernels / 5);
  EXPECT_LT(racy, kKernels * 4 / 5);
}

} // namespace
} // namespace ptxi::check

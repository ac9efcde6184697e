// An instruction takes the general path to memory the first time, and quicker ones after that. So the last round of a
// loop must come out the same whether or not other rounds went before.
#include "kernel_run.h"
#include "support/processor.h"
#include "support/text.h"

#include <gtest/gtest.h>

#include <random>
#include <set>

namespace ptxi::runtime {
namespace {

class RandomAccess {
public:
  explicit RandomAccess(unsigned seed) : random_(seed) {
    space_ = pick<std::string>({"global", "shared", "shared", "local"});
    const auto type = pick<std::string>({"u8", "s8", "u16", "s16", "u32", "u32", "u32", "u64"});
    const unsigned bits = std::stoi(type.substr(1));
    const bool atomic = bits >= 32 && space_ != "local" && random_() % 5 == 0;
    const unsigned count = atomic ? 1 : pick<unsigned>({1, 1, 1, 2, bits == 64 ? 1U : 4U});
    const unsigned size = count * bits / 8;
    const unsigned group = pick<unsigned>({1, 4, 8, 16, 32});
    const unsigned across = pick<unsigned>({0, 1, 2, group, group}) * size;
    const unsigned within = pick<unsigned>({0, 1, 1, 1, 2}) * size;
    const bool generic = random_() % 4 == 0;
    const bool narrow = space_ != "global" && !generic && random_() % 2 == 0;
    const auto stray =
        pick<int>({0, 0, 0, 1, static_cast<int>(size), -static_cast<int>(size), 2048 - 16 * static_cast<int>(size)});

    access_ = concat("div.u32 %r0, %tid0, ", group, "; rem.u32 %r1, %tid0, ", group, "; mul.lo.u32 %r2, %r0, ", across,
                     "; mad.lo.u32 %r3, %r1, ", within, ", %r2;\n");
    access_ += stray == 0 ? "mov.u32 %r4, %r3;" : concat("selp.u32 %r5, ", stray, ", 0, %last; add.u32 %r4, %r3, %r5;");
    access_ +=
        narrow ? "mov.u32 %r6, data; add.u32 %at32, %r6, %r4;"
               : concat(generic ? concat("cvta.", space_) : "mov", ".u64 %a0, data; mad.wide.s32 %at, %r4, 1, %a0;");
    access_ +=
        concat("\nshr.u32 %r7, ", pick<std::uint32_t>({kAllLanes, kAllLanes, kAllLanes, 0x20, 0xff00, 0x5a5a1234}),
               ", %tid0; and.b32 %r8, %r7, 1; setp.ne.u32 %p0, %r8, 0;\n@%p0 ");

    std::string values;
    for (unsigned i = 0; i < count; ++i)
      values += concat(i == 0 ? "" : ", ", bits == 64 ? "%w" : "%v", i);
    values = count == 1 ? values : concat('{', values, '}');
    const std::string where = generic ? "" : "." + space_;
    const std::string shape = concat(count == 1 ? "" : concat(".v", count), '.', type);
    const std::string address = narrow ? "[%at32]" : "[%at]";
    if (atomic)
      access_ += concat("atom", where, ".add", shape, ' ', values, ", ", address, ", ", values, ';');
    else if (random_() % 2 == 0)
      access_ += concat("ld", where, shape, ' ', values, ", ", address, ';');
    else
      access_ += concat("st", where, shape, ' ', address, ", ", values, ';');
    filled_ = pick<unsigned>({2048, 2048, 2048, 64});
  }

  KernelText kernel(unsigned rounds, findings::Checks checks) const {
    // Each lane has all of its local memory to itself, and shares out the other kinds.
    const std::string walk = concat("mov.u64 %a1, data; mul.lo.u32 %i, %tid0, ", space_ == "local" ? 0 : 4, ";\n");
    const std::string step = concat("add.u32 %i, %i, ", space_ == "local" ? 4 : 128, ";\n");
    const std::string body = concat(
        ".reg .b32 %tid0, %round, %i, %at32, %v<4>; .reg .b64 %at, %w<2>; .reg .pred %last;\n",
        space_ == "local" ? ".local .align 16 .b8 data[2048];" : "", "mov.u32 %tid0, %tid.x; mov.u32 %round, ", rounds,
        ";\nagain: ", walk, "fill: mad.wide.u32 %a2, %i, 1, %a1; mad.lo.u32 %r9, %i, 0x9e3779b9, %round;\n",
        "setp.lt.u32 %p1, %i, ", filled_, "; @%p1 st.", space_, ".u32 [%a2], %r9;", step,
        "setp.lt.u32 %p1, %i, 2048; @%p1 bra fill; bar.warp.sync -1;\n",
        "mad.lo.u32 %v0, %t, 0x01030507, %round; not.b32 %v1, %v0; add.u32 %v2, %v0, 5; add.u32 %v3, %v1, 9;\n",
        "mov.b64 %w0, {%v0, %v1}; mov.b64 %w1, {%v2, %v3}; setp.eq.u32 %last, %round, 1;\n", access_,
        "\nbar.warp.sync -1; sub.u32 %round, %round, 1; @!%last bra again;\n",
        "mad.lo.u64 %w0, %w0, 3, %w1; mov.b64 {%x, %y}, %w0; mad.lo.u32 %x, %x, 3, %y; mad.lo.u32 %x, %x, 3, %v0;\n",
        "mad.lo.u32 %x, %x, 3, %v1; mad.lo.u32 %x, %x, 3, %v2; mad.lo.u32 %x, %x, 3, %v3;\n", walk,
        "sum: mad.wide.u32 %a2, %i, 1, %a1; ld.", space_, ".u32 %y, [%a2]; mad.lo.u32 %x, %x, 3, %y;", step,
        "setp.lt.u32 %p1, %i, ", filled_, "; @%p1 bra sum; st.global.u32 [%mine], %x;");
    return {.body = body,
            .declarations = space_ == "local" ? "" : concat('.', space_, " .align 16 .b8 data[2048];"),
            .options = {.checks = checks}};
  }

  /// What earlier rounds write beyond the filled part stays there.
  bool roundsAreAlike() const { return filled_ == 2048 || access_.find("@%p0 ld") != std::string::npos; }
  const std::string& access() const { return access_; }

private:
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[random_() % choices.size()];
  }

  std::mt19937 random_;
  std::string space_;
  std::string access_;
  unsigned filled_ = 0;
};

std::set<findings::FindingKind> kindsOf(const KernelRun& run) {
  std::set<findings::FindingKind> kinds;
  for (const findings::Finding& finding : run.outcome.findings)
    kinds.insert(finding.kind);
  return kinds;
}

TEST(QuickAccess, GivesTheResultsAndFindingsOfTheGeneralPath) {
  std::set<findings::FindingKind> seen;
  unsigned clean = 0;
  for (unsigned seed = 0; seed < 600; ++seed) {
    const RandomAccess random(seed);
    if (!random.roundsAreAlike())
      continue;
    limitProcessorLevel(static_cast<ProcessorLevel>(std::min(seed % 5, 2U)));
    const findings::Checks checks = seed % 2 == 0 ? findings::Checks::all() : findings::Checks::none();
    const KernelRun general = runKernel(random.kernel(1, checks));
    const KernelRun quick = runKernel(random.kernel(3, checks));
    SCOPED_TRACE(concat("seed ", seed, '\n', random.access(), '\n', general.text(), quick.text()));
    // A stray last round may be spared a race that the earlier ones have.
    std::set<findings::FindingKind> expected = kindsOf(general);
    if (general.verdict() != "clean" && kindsOf(quick).contains(findings::FindingKind::DataRace))
      expected.insert(findings::FindingKind::DataRace);
    EXPECT_EQ(kindsOf(quick), expected);
    EXPECT_EQ(quick.out, general.out);
    seen.merge(kindsOf(general));
    clean += general.verdict() == "clean" ? 1 : 0;
  }
  limitProcessorLevel(ProcessorLevel::Avx512);
  EXPECT_EQ(seen.size(), 4) << "out-of-bounds, misaligned, uninitialized and data-race";
  EXPECT_GT(clean, 200);
}

} // namespace
} // namespace ptxi::runtime

// What is done to a module before a GPU gets it, and to its logs afterwards. None of it needs a GPU.

#include "assemble/assemble.h"
#include "gpu/fusion.h"
#include "gpu/provenance.h"
#include "ir/print.h"
#include "support/text.h"

#include <gmock/gmock.h>

namespace ptxi::gpu {
namespace {

using testing::HasSubstr;

constexpr std::array<std::uint32_t, 1> kOnlyKernel = {0};

std::shared_ptr<const ir::Module> moduleOf(std::string text) {
  return assemble::assemble(std::make_shared<SourceFile>("k.ptx", std::move(text))).module;
}

std::shared_ptr<const ir::Module> kernelOf(std::string_view body) {
  return moduleOf(concat(".version 8.0 .target sm_80 .address_size 64 .entry k(.param .u64 in) {"
                         ".reg .pred p; .reg .f32 f<4>; .reg .b32 r<4>; .reg .b64 a<4>;\n",
                         body, '}'));
}

bool mayFuse(std::string_view body) { return noteFusablePairs(*kernelOf(body), kOnlyKernel).has_value(); }

TEST(Fusion, FollowsAProductThroughMovesAndNegations) {
  EXPECT_TRUE(mayFuse("mul.f32 f0, f1, f2; add.f32 f3, f1, f0;"));
  EXPECT_TRUE(mayFuse("mul.f32 f0, f1, f2; neg.f32 f1, f0; mov.f32 f2, f1; sub.f32 f3, f2, f3;"));
  EXPECT_FALSE(mayFuse("mul.f32 f0, f1, f2; mov.f32 f0, f1; add.f32 f3, f1, f0;"));
}

TEST(Fusion, IsForbiddenByRoundingOrSaturation) {
  EXPECT_FALSE(mayFuse("mul.rn.f32 f0, f1, f2; add.f32 f3, f1, f0;"));
  EXPECT_FALSE(mayFuse("mul.f32 f0, f1, f2; add.rn.f32 f3, f1, f0;"));
  EXPECT_FALSE(mayFuse("mul.sat.f32 f0, f1, f2; add.f32 f3, f1, f0;"));
}

TEST(Instrument, HasASiteForEachInstructionThatWritesRegisters) {
  const auto module = kernelOf("ld.param.u64 a0, [in]; st.u32 [a0], 1; ld.v2.u32 {r0, r1}, [a0]; ret;");
  const InstrumentedModule logged = instrument(*module, kOnlyKernel);
  ASSERT_EQ(logged.sites.size(), 2U);
  EXPECT_EQ(logged.sites[1].instruction, 2U);
  EXPECT_EQ(logged.sites[1].values.size(), 2U);
  for (const LogSite& site : logged.sites) {
    EXPECT_EQ(site.recordBytes % kLogAlignment, 0U);
    EXPECT_LE(site.values.back().offset + site.values.back().bytes, site.recordBytes);
    EXPECT_LE(site.recordBytes, logged.largestRecord);
  }
}

TEST(Instrument, GivesValidPtxWhoseArithmeticCannotFuse) {
  const auto module = kernelOf("L: mul.f32 f0, f1, f2; add.f32 f3, f1, f0; setp.lt.f32 p, f3, f0; @p bra L;");
  const std::string text = ir::printPtx(instrument(*module, kOnlyKernel).module);
  EXPECT_THAT(text, HasSubstr(kLogDirectory));
  const auto again = moduleOf(text);
  ASSERT_NE(again, nullptr) << text;
  EXPECT_FALSE(noteFusablePairs(*again, kOnlyKernel));
}

TEST(Provenance, ComparesOffsetsButNotWhatElseComesFromAddressesOrClocks) {
  constexpr std::uint64_t kBase = 0x7f00'0000'1000;
  const auto module = kernelOf("ld.param.u64 a0, [in]; add.u64 a1, a0, 8; shr.u64 a2, a1, 4; mov.u32 r0, %clock;"
                               "add.u32 r1, r0, 1; mov.u32 r0, %tid.x; add.u32 r1, r0, 1;");
  const InstrumentedModule logged = instrument(*module, kOnlyKernel);
  Provenance provenance(*module, logged.sites, {{.name = "in", .address = kBase, .size = 64}}, 0);
  Provenance::Thread thread;
  std::vector<bool> comparable;
  for (const trace::Bits value : {kBase, kBase + 8, kBase >> 4, 77UL, 78UL, 3UL, 4UL})
    comparable.push_back(provenance.follow(thread, comparable.size(), {&value, 1}));
  EXPECT_THAT(comparable, testing::ElementsAre(true, true, false, false, false, true, true));
}

} // namespace
} // namespace ptxi::gpu

#include "analysis/needs.h"
#include "analysis/pointer_origins.h"
#include "assemble/assemble.h"
#include "support/text.h"

#include <gtest/gtest.h>

namespace ptxi::analysis {
namespace {

std::shared_ptr<const ir::Module> moduleOf(std::string text) {
  return assemble::assemble(std::make_shared<SourceFile>("k.ptx", std::move(text))).module;
}

/// The kernel k is the module's last function.
std::shared_ptr<const ir::Module> kernelWith(std::string_view code, std::string_view before = "") {
  return moduleOf(concat(".version 8.0\n.target sm_90a\n.address_size 64\n.global .u32 table[4];\n", before, R"(
.entry k(.param .u64 first, .param .align 8 .b8 both[16], .param .u32 count) {
  .reg .b32 n, v; .reg .b64 a, b, c, x, r<100>; .reg .pred p;
  ld.param.u64 a, [first]; ld.param.v2.u64 {b, c}, [both]; ld.param.u32 n, [count]; setp.eq.u32 p, n, 0;
)",
                         code, "\n}"));
}

/// The origins of the last address of data. Those that are not its base are in parentheses.
std::string originsOfLastAddress(const std::shared_ptr<const ir::Module>& module) {
  const ir::Function& function = module->functions.back();
  std::string text;
  followPointers(*module, function, [&](const ir::Instruction& instruction, OriginsOf originsOf) {
    const ir::Operand* address = instruction.operandIn(ir::Role::Data);
    if (address == nullptr)
      return;
    text.clear();
    for (const PointerOrigin& origin : originsOf(*address)) {
      using enum PointerOrigin::Kind;
      const std::string name = origin.kind == Unknown    ? "?"
                               : origin.kind == Register ? function.registers[origin.index].name
                               : origin.kind == Variable
                                   ? '&' + module->variables[origin.index].name
                                   : concat(module->variables[origin.index].name, '+', origin.offset);
      text += concat(text.empty() ? "" : " ", origin.isBase ? name : concat('(', name, ')'),
                     origin.keptWidth ? "" : " widened");
    }
  });
  return text;
}

std::string originsOfX(std::string_view code) {
  return originsOfLastAddress(kernelWith(concat(code, " st.u32 [x], 1;")));
}

Reach reachOfKernel(const ir::Module& module) { return reachOf(module, module.functions.size() - 1); }

TEST(PointerOrigins, PassThroughCopiesAndOffsets) {
  EXPECT_EQ(originsOfX("cvta.to.global.u64 x, c; mad.wide.u32 x, n, 4, x;"), "both+8");
  EXPECT_EQ(originsOfX("selp.b64 x, a, b, p;"), "first+0 both+0");
  EXPECT_EQ(originsOfX("mov.u64 x, table; cvt.u64.u32 b, n; add.u64 x, x, b;"), "&table count+0 widened");
}

TEST(PointerOrigins, ANarrowLoadIntoAWideRegisterIsAnIndex) {
  EXPECT_EQ(originsOfX("ld.u32 b, [c]; shl.b64 b, b, 3; add.u64 x, a, b;"), "first+0 (?) widened");
  EXPECT_EQ(originsOfX("ld.u64 b, [c]; shl.b64 b, b, 3; add.u64 x, a, b;"), "first+0 (?)");
}

TEST(PointerOrigins, OtherArithmeticHidesTheBase) {
  EXPECT_EQ(originsOfX("sub.u64 x, a, b;"), "first+0 (both+0)");
  EXPECT_EQ(originsOfX("and.b64 x, a, -16;"), "(first+0)");
  EXPECT_EQ(originsOfX("shl.b64 x, a, 32;"), "(first+0) (?)");
}

TEST(PointerOrigins, ALoadedPointerIsUnknownButALoadedIndexIsNone) {
  EXPECT_EQ(originsOfX("ld.u64 x, [a];"), "?");
  EXPECT_EQ(originsOfX("ld.u32 v, [a]; mul.wide.u32 x, v, 4; add.u64 x, b, x;"), "both+0");
}

TEST(PointerOrigins, AWriteReplacesThemUnlessItMayBeSkipped) {
  EXPECT_EQ(originsOfX("mov.u64 x, a; mov.u64 x, b;"), "both+0");
  EXPECT_EQ(originsOfX("mov.u64 x, a; @p mov.u64 x, b;"), "both+0 first+0");
  EXPECT_EQ(originsOfX("mov.u64 x, a; @p bra join; mov.u64 x, b; join:"), "first+0 both+0");
}

TEST(PointerOrigins, TravelAroundLoops) {
  EXPECT_EQ(originsOfLastAddress(kernelWith("again: st.u32 [a], 1; mov.u64 a, b; mov.u64 b, c; @p bra again;")),
            "first+0 both+0 both+8");
}

TEST(PointerOrigins, AreUnknownWhereAChainIsTooLongToFollow) {
  std::string code = "again: st.u32 [r0], 1;";
  for (unsigned i = 0; i < 99; ++i)
    code += concat("mov.u64 r", i, ", r", i + 1, ';');
  EXPECT_EQ(originsOfLastAddress(kernelWith(code + "mov.u64 r99, a; @p bra again;")), "?");
}

TEST(PointerOrigins, ASnippetsRegistersBeginWithValues) {
  EXPECT_EQ(originsOfLastAddress(moduleOf(".reg .b64 a, b; add.u64 a, a, 4; mov.b64 b, a; st.u32 [b], 1;")), "a");
}

TEST(WriteSources, NameOnlyTheParametersThatAreWrittenThrough) {
  const auto module = kernelWith("ld.global.u32 v, [a]; red.global.add.u32 [c], v; st.shared.u32 [n], v;");
  const machine::WriteSources sources = writeSourcesOf(*module, reachOfKernel(*module));
  EXPECT_FALSE(sources.unknown || sources.variables);
  EXPECT_EQ(sources.parameters, (decltype(sources.parameters){{1, 8}}));
}

TEST(WriteSources, ATensorMapMayLeadAnywhere) {
  const auto module = kernelWith("cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [a, {n}], [v];");
  EXPECT_TRUE(writeSourcesOf(*module, reachOfKernel(*module)).unknown);
}

TEST(Needs, ComeOnlyFromWhatTheKernelReaches) {
  constexpr std::string_view kHelper = ".func helper() { wgmma.fence.sync.aligned; }";
  const auto unused = kernelWith("", kHelper);
  const machine::Needs few = needsOf(*unused, reachOfKernel(*unused));
  EXPECT_FALSE(few.asyncWork || few.groupProducts);
  const auto called = kernelWith("call helper;", kHelper);
  const machine::Needs many = needsOf(*called, reachOfKernel(*called));
  EXPECT_TRUE(many.asyncWork && many.groupProducts);
  EXPECT_FALSE(many.floatTensorSums);
}

} // namespace
} // namespace ptxi::analysis

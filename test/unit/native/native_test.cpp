// Native code must give the bits of the reference handlers, which the recordings of the hardware vouch for.
#include "../schedule/test_kernel.h"
#include "native/assembler.h"
#include "native/run.h"

#include <gtest/gtest.h>

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Regex.h>

#include <random>
#include <set>

namespace ptxi::native {
namespace {

using lower::Pass;
using lower::Passes;
using schedule::TestKernel;

/// "a(b|c)" gives "ab" and "ac".
std::vector<std::string> expanded(const std::string& pattern) {
  const std::size_t open = pattern.find('(');
  if (open == std::string::npos)
    return {pattern};
  const std::size_t close = pattern.find(')', open);
  std::vector<std::string> all;
  for (const llvm::StringRef choice : llvm::split(llvm::StringRef(pattern).slice(open + 1, close), '|'))
    for (const std::string& rest : expanded(pattern.substr(close + 1)))
      all.push_back(concat(pattern.substr(0, open), choice.str(), rest));
  return all;
}

/// Sixteen awkward values of each width, as integers and as floats.
constexpr std::string_view kEdges = R"(
.global .b16 edges16[16] = {0, 1, 0x8000, 0xffff, 0x7fff, 0x3c00, 0x7c00, 0xfc00, 0x7c01, 0x03ff, 0x7bff, 0x3f80, 0x7f80,
  0x7f81, 0x8080, 15};
.global .b32 edges32[16] = {0, 1, 0x80000000, 0xffffffff, 0x7fffffff, 0x3f800000, 0x7f800000, 0xff800000, 0x7f800001,
  0x007fffff, 0x00800000, 0x3f7fffff, 0x4f000000, 0xbfc00000, 32, 7};
.global .b64 edges64[16] = {0, 1, 0x8000000000000000, 0xffffffffffffffff, 0x7ff8000000000123, 0x3ff0000000000000,
  0x7ff0000000000000, 0xfff0000000000000, 0x7ff0000000000001, 0x000fffffffffffff, 0x7fefffffffffffff, 0x41dfffffffe00000,
  0xc1e0000000100000, 0xbff8000000000000, 0xffffffff, 64};)";

/// The instruction finds operands a, b and c as %ha (16 bits), %wa (32), %da (64) and so on, and %pc. It writes %hr,
/// %hs, %wr, %ws, %dr, %pr or %ps. In the first block a and b go through all pairs of edges; in the others they are
/// random.
std::string kernelFor(const std::string& instruction) {
  std::string body = R"(.reg .b16 %ha, %hb, %hc, %hr, %hs; .reg .b32 %wa, %wb, %wc, %wr, %ws;
    .reg .b64 %da, %db, %dc, %dr; .reg .pred %pc, %pr, %ps;
    setp.eq.u32 %p0, %b, 0; cvt.u64.u32 %a1, %t;)";
  const std::array<std::pair<char, std::string_view>, 3> operands = {
      {{'a', "mov.u32 %r0, %x;"}, {'b', "shr.u32 %r0, %x, 4;"}, {'c', "mul.lo.u32 %r0, %x, 23; shr.u32 %r0, %r0, 3;"}}};
  for (const auto& [name, index] : operands) {
    body += concat(index, "and.b32 %r0, %r0, 15; mad.lo.u64 %a1, %a1, 0x9e3779b97f4a7c15, 1; shr.u64 %a2, %a1, 29;",
                   "xor.b64 %a1, %a1, %a2; mov.b64 %d", name, ", %a1; cvt.u32.u64 %w", name, ", %a2; cvt.u16.u64 %h",
                   name, ", %a1;");
    for (const auto& [letter, bits] : {std::pair('h', 16), {'w', 32}, {'d', 64}})
      body += concat("mov.u64 %a0, edges", bits, "; mad.wide.u32 %a0, %r0, ", bits / 8, ", %a0; @%p0 ld.global.b", bits,
                     " %", letter, name, ", [%a0];\n");
  }
  return concat(body, R"(mov.b16 %hr, 0; mov.b16 %hs, 0; mov.b32 %wr, 0; mov.b32 %ws, 0; mov.b64 %dr, 0;
    mov.pred %pr, 0; mov.pred %ps, 0; setp.lt.s32 %pc, %wc, 0; bra tested;
    tested: )",
                instruction, R"(; bra digest;
    digest: mov.b32 %r1, {%hr, %hs}; mov.b64 {%r2, %r3}, %dr; selp.u32 %r4, 1, 0, %pr; selp.u32 %r5, 2, 0, %ps;
    mad.lo.u32 %r1, %r2, 3, %r1; mad.lo.u32 %r1, %r3, 5, %r1; mad.lo.u32 %r1, %ws, 7, %r1; add.u32 %r1, %r1, %wr;
    add.u32 %r1, %r1, %r4; add.u32 %r1, %r1, %r5; st.global.u32 [%mine], %r1;)");
}

std::vector<std::uint32_t> resultsWith(TestKernel& kernel, Passes passes,
                                       findings::Checks checks = findings::Checks::none()) {
  EXPECT_TRUE(kernel.run({.checks = checks, .passes = passes}).findings.empty());
  return kernel.out();
}

class NativeCode : public testing::Test {
protected:
  void SetUp() override {
    if (!Assembler::forHost())
      GTEST_SKIP() << "native code needs AVX2 and a build with Xbyak";
  }
  void TearDown() override { limitProcessorLevel(own_); }

  /// Runs `test` with each instruction set that the host has.
  template <class Test>
  void atEachLevel(Test test) {
    for (const ProcessorLevel level : std::set{ProcessorLevel::Avx2, own_}) {
      SCOPED_TRACE(level == ProcessorLevel::Avx2 ? "AVX2" : "AVX-512");
      limitProcessorLevel(level);
      test();
    }
  }

private:
  ProcessorLevel own_ = processorLevel();
};

/// AVX2 cannot choose the rounding of an operation, and has no conversions of 64-bit integers.
bool needsAvx512(const std::string& instruction) {
  return llvm::Regex(R"(\.r[zmp]\.|^fma\.rn\.bf16|^cvt.*f64\.[us]64)").match(instruction) &&
         !llvm::Regex(R"(^cvt.*f64\.[us]32)").match(instruction);
}

class EachInstruction : public NativeCode, public testing::WithParamInterface<const char*> {};

TEST_P(EachInstruction, GivesTheBitsOfItsReference) {
  const Passes native = Passes::none().with(Pass::Vectorise).with(Pass::BasicBlocks).with(Pass::NativeCode);
  for (const std::string& instruction : expanded(GetParam()))
    atEachLevel([&] {
      TestKernel kernel(kernelFor(instruction), kEdges, 256, 2);
      const std::vector<machine::Op>& ops = kernel.lowered({lower::Instrumentation::None, native}).entry->ops;
      const machine::Op& tested = *std::ranges::find_if(ops, &machine::Op::target)->target;
      EXPECT_EQ(tested.inBasicBlock != tested.handler, useAvx512() || !needsAvx512(instruction)) << instruction;
      const std::vector<std::uint32_t> expected = resultsWith(kernel, Passes::none());
      const std::vector<std::uint32_t> actual = resultsWith(kernel, native);
      const std::size_t thread = std::ranges::mismatch(actual, expected).in1 - actual.begin();
      EXPECT_EQ(thread, actual.size()) << instruction << " gives " << hex(actual[thread]) << ", not "
                                       << hex(expected[thread]);
    });
}

/// These have a vectorised handler, and no native code.
class EachHandler : public testing::TestWithParam<const char*> {};

TEST_P(EachHandler, GivesTheBitsOfItsReference) {
  for (const std::string& instruction : expanded(GetParam())) {
    TestKernel kernel(kernelFor(instruction), kEdges, 256, 4);
    const std::vector<machine::Op>& ops = kernel.lowered({lower::Instrumentation::None}).entry->ops;
    EXPECT_NE(std::ranges::find_if(ops, &machine::Op::target)->target->detail->semantics.reference, nullptr)
        << instruction;
    const std::vector<std::uint32_t> expected = resultsWith(kernel, Passes::none());
    EXPECT_TRUE(resultsWith(kernel, Passes::all()) == expected) << instruction;
  }
}

INSTANTIATE_TEST_SUITE_P(
    SmallTypes, EachHandler,
    testing::Values("cvt.(rni|rzi|rmi|rpi).(s8|u8|s16|u32|s32).(f32 %wr, %wa|f16 %wr, %ha)",
                    "cvt.rzi.(s|u)32.bf16 %wr, %ha",
                    "cvt.rn.(f16|sat.f16|bf16).(s16 %hr, %ha|u32 %hr, %wa|s32 %hr, %wa)",
                    "cvt.rn.(relu|satfinite).(|b)f16(.f32 %hr, %wa|x2.f32 %wr, %wa, %wb)",
                    "cvt.rn.(f16.bf16|bf16.f16) %hr, %ha",
                    "cvt.rn.satfinite(|.relu).(e4m3|e5m2)x2.(f32 %hr, %wa, %wb|f16x2 %hr, %wa)",
                    "cvt.rn(|.relu).f16x2.(e4m3|e5m2)x2 %wr, %ha",
                    "fma.rn.(relu.f16|sat.f16|relu.bf16)(x2 %wr, %wa, %wb, %wc| %hr, %ha, %hb, %hc)",
                    "(add.sat|mul.sat|min|max.NaN|max.ftz.xorsign.abs).f16(x2 %wr, %wa, %wb| %hr, %ha, %hb)",
                    "(abs|neg).(|b)f16(x2 %wr, %wa| %hr, %ha)",
                    "set.(eq|ne|lt|ge|gtu|leu|num|nan).(f16x2.f16x2|u32.bf16x2|ftz.s32.f16x2) %wr, %wa, %wb",
                    "set.(le|neu).(u32.f16 %wr|f16.f16 %hr|bf16.f16 %hr), %ha, %hb",
                    "setp.(eq|lt|geu|nan).(f16|ftz.f16|bf16) %pr, %ha, %hb"));

INSTANTIATE_TEST_SUITE_P(Approximations, EachHandler, testing::Values("(tanh|ex2|lg2|sin|rsqrt).approx.f32 %wr, %wa"));

INSTANTIATE_TEST_SUITE_P(DirectedRounding, EachHandler,
                         testing::Values("(add|sub|mul|div).(rz|rm|rp).(f32 %wr, %wa, %wb|f64 %dr, %da, %db)",
                                         "fma.(rz|rm|rp).(f32 %wr, %wa, %wb, %wc|f64 %dr, %da, %db, %dc)",
                                         "(rcp|sqrt).(rz|rm|rp).(f32 %wr, %wa|f64 %dr, %da)"));

TEST_F(NativeCode, HasEveryTruthTable) {
  std::string code;
  for (unsigned table = 0; table < 256; ++table)
    code += concat("lop3.b32 %ws, %wa, %wb, %wc, ", table, "; mad.lo.u32 %wr, %wr, 3, %ws;");
  atEachLevel([&] {
    TestKernel kernel(kernelFor(code + "mov.b32 %ws, 0"), kEdges, 32, 2);
    const std::vector<std::uint32_t> expected = resultsWith(kernel, Passes::none());
    EXPECT_EQ(resultsWith(kernel, Passes::all()), expected);
  });
}

INSTANTIATE_TEST_SUITE_P(
    Bits, EachInstruction,
    testing::Values("(and|or|xor).(b16 %hr, %ha, %hb|b32 %wr, %wa, %wb|b64 %dr, %da, %db|pred %pr, %p0, !%pc)",
                    "(not|mov).(b16 %hr, %ha|b32 %wr, %wa|b64 %dr, %da|pred %pr, %pc)",
                    "lop3.b32 %wr, %wa, %wb, %wc, (0x96|0xe8|0x1b)", "selp.(b32 %wr, %wa, %wb|b64 %dr, %da, %db), %pc",
                    "mov.(b32 %wr, {%ha, %hb}|b64 %dr, {%wa, %wb}|b32 {%hr, %hs}, %wa|b64 {%wr, %ws}, %da)",
                    "prmt.b32 %wr, %wa, %wb, (%wc|0x3210|0x7531|0xba98|0x0f4c)",
                    "(shl.b|shr.u|shr.s)(16 %hr, %ha|32 %wr, %wa|64 %dr, %da), (%wb|3)",
                    "shf.(l|r).(clamp|wrap).b32 %wr, %wa, %wb, %wc", "bfe.(u|s)(32 %wr, %wa|64 %dr, %da), (0, 32|3, 5)",
                    "cvta(|.to).(shared|local|global).u64 %dr, %da"));

INSTANTIATE_TEST_SUITE_P(
    Integers, EachInstruction,
    testing::Values("(add|sub|mul.lo).s(16 %hr, %ha, %hb|32 %wr, %wa, %wb|64 %dr, %da, %db|32 %wr, %wa, 8)",
                    "(min|max).(u|s)(16 %hr, %ha, %hb|32 %wr, %wa, %wb|64 %dr, %da, %db)",
                    "(neg|abs).s(16 %hr, %ha|32 %wr, %wa|64 %dr, %da)",
                    "mad.lo.s(32 %wr, %wa, %wb, %wc|64 %dr, %da, %db, %dc)",
                    "mul.wide.(u|s)(16 %wr, %ha, %hb|32 %dr, %wa, %wb|32 %dr, %wa, -4)",
                    "mad.wide.(u|s)(16 %wr, %ha, %hb, %wc|32 %dr, %wa, %wb, %dc)",
                    "(mul.hi|div|rem).(u|s)32 %wr, %wa, (%wb|3|-7|0|%x)", "dp4a.(u|s)32.(u|s)32 %wr, %wa, %wb, %wc",
                    "setp.(eq|ne|lt|le|gt|ge).(u|s)(16 %pr, %ha, %hb|32 %pr, %wa, %wb|64 %pr, %da, %db)",
                    "setp.(ne.and|le.or|gt.xor).s32 %pr|%ps, %wa, %wb, !%pc"));

INSTANTIATE_TEST_SUITE_P(
    Floats, EachInstruction,
    testing::Values("(add|sub|mul|div).(rn|rz|rm|rp)(|.ftz).f32 %wr, %wa, %wb",
                    "(add|sub|mul|div).(rn|rz|rm|rp).f64 %dr, %da, %db", "(add|mul)(|.ftz).sat.f32 %wr, %wa, %wb",
                    "fma.(rn|rz|rm|rp).(f32 %wr, %wa, %wb, %wc|f64 %dr, %da, %db, %dc)",
                    "fma.(rn|rz|rm|rp).(ftz|sat).f32 %wr, %wa, %wb, %wc",
                    "(rcp.rn|rcp.rm|sqrt.rn|sqrt.rp|abs|neg).(f32 %wr, %wa|f64 %dr, %da)",
                    "(rcp.rn|sqrt.rn|abs|neg).ftz.f32 %wr, %wa", "(min|max)(|.ftz)(|.NaN).f32 %wr, %wa, %wb",
                    "(add|sub|mul).(|b)f16(x2 %wr, %wa, %wb| %hr, %ha, %hb)",
                    "fma.rn.(|b)f16(x2 %wr, %wa, %wb, %wc| %hr, %ha, %hb, %hc)",
                    "setp.(eq|ne|lt|le|gt|ge|equ|neu|ltu|leu|gtu|geu|num|nan).f32 %pr, %wa, %wb",
                    "setp.(lt|neu).(ftz.f32 %pr, %wa, %wb|f64 %pr, %da, %db|bf16 %pr, %ha, %hb)",
                    "setp.le.f16x2 %pr|%ps, %wa, %wb",
                    "mul.f32 %r0, %wa, %wb; (neg.f32 %wr, %r0|max.f32 %wr, %r0, %wc|not.b32 %wr, %r0|mov.b32 %wr, %r0)",
                    "mul.f32 %r0, %wa, %wb; cvt.(f64.f32 %dr|rn.bf16.f32 %hr|rzi.s32.f32 %wr), %r0"));

INSTANTIATE_TEST_SUITE_P(
    Conversions, EachInstruction,
    testing::Values("cvt.(u|s)(8|16|32).(u8 %wr, %wa|s16 %wr, %ha|s64 %wr, %da)",
                    "cvt.(u|s)(8|64).(s8 %dr, %wa|u32 %dr, %wa|s32 %dr, %wa|s32 %dr, %da)",
                    "cvt.(rn|rz|rp).f32.(u|s)(16 %wr, %ha|32 %wr, %wa)",
                    "cvt.(rn|rm).f64.(u|s)(32 %dr, %wa|64 %dr, %da)",
                    "cvt.(rni|rzi|rmi|rpi)(|.ftz).(u32|s32|f32).f32 %wr, %wa",
                    "cvt.(rni|rzi|rmi|rpi).(s32.f64 %wr|f64.f64 %dr), %da", "cvt.(rn|rz|rm|rp).f32.f64 %wr, %da",
                    "cvt.(f64.f32 %dr, %wa|sat.f32.f32 %wr, %wa|f32.f16 %wr, %ha|f32.bf16 %wr, %ha)",
                    "cvt.rn.(|b)f16(.f32 %hr, %wa|x2.f32 %wr, %wa, %wb)"));

/// Long runs with more values alive than the host has registers, in a loop that the lanes leave one by one.
std::string crowdedKernel(unsigned seed, bool mixesVectors) {
  constexpr unsigned kCount = 24;
  std::mt19937 random(seed);
  std::vector<std::string> shapes = {"add.u32 W, W, W",
                                     "mov.b32 W, W",
                                     "mov.b32 W, W",
                                     "mov.b32 W, 77",
                                     "add.u32 W, %b, 5",
                                     "xor.b32 W, W, %x",
                                     "mad.lo.u32 W, W, W, W",
                                     "fma.rn.f32 W, W, W, W",
                                     "selp.b32 W, W, W, P",
                                     "selp.b64 D, D, D, P",
                                     "setp.lt.u32 P, W, W",
                                     "setp.lt.xor.s64 P, D, D, P",
                                     "not.pred P, P",
                                     "mov.b64 D, D",
                                     "mad.wide.u32 D, W, W, D",
                                     "mov.b64 {W, W}, D",
                                     "lop3.b32 W, W, W, W, 0x96"};
  // Without these, no vector of a row has to do with another.
  if (!mixesVectors)
    std::erase_if(shapes, [](const std::string& shape) { return shape.find_first_of("DP") != std::string::npos; });
  std::string body = concat(".reg .b32 %W<", kCount, ">; .reg .b64 %D<", kCount, ">; .reg .pred %P<", kCount, ">;");
  std::string digest;
  for (unsigned i = 0; i < kCount; ++i) {
    body += concat("mad.lo.u32 %W", i, ", %t, ", random() | 1, ", %x; mul.wide.u32 %D", i, ", %W", i, ", ", random(),
                   "; setp.lt.s32 %P", i, ", %W", i, ", 0;\n");
    digest += concat("mov.b64 {%r2, %r3}, %D", i, "; selp.b32 %r2, %r2, %r3, %P", i, "; xor.b32 %r2, %r2, %W", i,
                     "; mad.lo.u32 %r1, %r1, 3, %r2;\n");
  }
  body += "rem.u32 %r0, %t, 3; mov.u32 %r1, 0; again:\n";
  for (unsigned op = 0; op < 300; ++op) {
    for (const char letter : shapes[random() % shapes.size()])
      body += std::isupper(letter) != 0 ? concat('%', letter, random() % kCount) : std::string(1, letter);
    body += ";\n";
  }
  return concat(body, "setp.ne.u32 %p0, %r0, 0; sub.u32 %r0, %r0, 1; @%p0 bra again;", digest,
                "st.global.u32 [%mine], %r1;");
}

TEST_F(NativeCode, KeepsEveryValueWhenRegistersRunOut) {
  for (unsigned seed = 0; seed < 16; ++seed)
    atEachLevel([&] {
      TestKernel kernel(crowdedKernel(seed, seed < 8), "", 48, 2);
      const std::vector<std::uint32_t> expected = resultsWith(kernel, Passes::none());
      EXPECT_EQ(resultsWith(kernel, Passes::all()), expected) << seed;
    });
}

TEST_F(NativeCode, FinishesOneVectorBeforeTheNextIfThatSavesLoads) {
  // An outer product, in which the registers can hold only one vector of each row of B.
  limitProcessorLevel(ProcessorLevel::Avx2);
  constexpr unsigned kSide = 8;
  std::string body = concat(".reg .b32 %A<", kSide, ">, %B<", kSide, ">, %C<", kSide * kSide, ">;");
  for (unsigned i = 0; i < kSide * kSide; ++i)
    body += concat("mad.lo.u32 %C", i, ", %A", i / kSide, ", %B", i % kSide, ", %C", i, ";");
  TestKernel kernel(body);
  const machine::Kernel& lowered = kernel.lowered({lower::Instrumentation::None, Passes::none()});
  native::Run run(lowered.constants.data(), ProcessorLevel::Avx2);
  const std::span<const machine::Op> ops = lowered.entry->ops;
  for (const machine::Op& op : ops.last(kSide * kSide + 1).first(kSide * kSide))
    ASSERT_TRUE(run.append(op));
  const Steps steps = allocateRegisters(run.graph(), std::vector<bool>(run.graph().nodes().size(), true));
  EXPECT_EQ(std::ranges::count(steps.steps, Opcode::Load, &Step::opcode), 2 * (kSide * kSide + 2 * kSide));
}

constexpr std::string_view kMixer = R"(
.func (.param .b64 mixed) mix(.param .b32 word, .param .b64 wide) {
  .reg .b32 %w; .reg .b64 %d;
  ld.param.u32 %w, [word]; ld.param.u64 %d, [wide]; mad.wide.u32 %d, %w, %w, %d; st.param.b64 [mixed], %d;
  ret;
})";

/// Calls kMixer in some of the lanes, with whatever `setsWord` gives it.
std::string callOfMixer(std::string_view setsWord) {
  return concat(
      ".param .b32 word; .param .b64 wide, mixed; rem.u32 %r0, %t, 3; setp.eq.u32 %p0, %r0, 0; @%p0 bra done;",
      "setp.ne.u32 %p1, %t, 1;", setsWord, R"(st.param.b64 [wide], 5; call (mixed), mix, (word, wide);
    ld.param.b64 %a0, [mixed]; cvt.u32.u64 %r1, %a0; st.global.u32 [%mine], %r1; done:)");
}

TEST_F(NativeCode, MovesParameters) {
  atEachLevel([&] {
    TestKernel kernel(callOfMixer("st.param.b32 [word], %t;"), kMixer, 48, 2);
    const machine::Kernel& lowered = kernel.lowered({lower::Instrumentation::None});
    EXPECT_EQ(lowered.routines[0]->ops.front().onward->instruction().opcode(), "ret");
    for (const findings::Checks checks : {findings::Checks::none(), findings::Checks::all()}) {
      const std::vector<std::uint32_t> results = resultsWith(kernel, Passes::all(), checks);
      for (std::uint32_t thread = 0; thread < results.size(); ++thread)
        EXPECT_EQ(results[thread], thread % 3 == 0 ? 0 : thread * thread + 5);
    }
  });
}

TEST_F(NativeCode, LeavesAnUndefinedParameterToTheHandlers) {
  for (const std::string_view setsWord :
       {"", "@!%p1 bra unset; st.param.b32 [word], %t; unset:", "st.param.b16 [word], 1;",
        "@%p1 mov.u32 %r2, 1; st.param.b32 [word], %r2;", "st.param.b32 [word], %r2;"}) {
    TestKernel kernel(callOfMixer(setsWord), kMixer);
    const schedule::Outcome expected = kernel.run({.passes = Passes::none()});
    const schedule::Outcome actual = kernel.run({.passes = Passes::all()});
    ASSERT_EQ(expected.findings.size(), 1) << setsWord;
    ASSERT_EQ(actual.findings.size(), 1) << setsWord;
    EXPECT_EQ(actual.findings.front().message, expected.findings.front().message) << setsWord;
    EXPECT_EQ(actual.statistics.threadInstructions, expected.statistics.threadInstructions) << setsWord;
  }
}

TEST_F(NativeCode, LeavesARunThatReadsAnUndefinedValueToTheHandlers) {
  // Only lane 1 has an undefined value. Its frame is tainted from there on.
  const auto findingsOf = [](std::string_view source) {
    TestKernel kernel(concat("setp.ne.u32 %p0, %t, 1; @%p0 mov.u32 %r0, 5; add.u32 %r1, %r0, 1; mov.u32 %r2, %r1;",
                             "bra on; on: add.u32 %r2, ", source, ", 1; st.global.u32 [%mine], %r2;"));
    return kernel.run().findings.size();
  };
  EXPECT_EQ(findingsOf("%r1"), 1);
  EXPECT_EQ(findingsOf("%t"), 0);
}

} // namespace
} // namespace ptxi::native

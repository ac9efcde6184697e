#include "grammar/host_rules.h"
#include "paste/readers/language.h"
#include "paste/snippet.h"
#include "support/text.h"

#include <gtest/gtest.h>
#include <random>
#include <tao/pegtl/contrib/analyze.hpp>

namespace ptxi::paste {
namespace {

/// The PTX that a paste stands for, on one line, with each operand as its variable's name.
std::string translate(std::string_view text, std::string* remarks = nullptr) {
  Definitions definitions;
  Paste paste = read(std::make_shared<SourceFile>("p", std::string(text)), {90, 'a'}, definitions, {});
  const Snippet snippet = substitute(paste);
  paste.remarks.insert(paste.remarks.end(), paste.skipped.begin(), paste.skipped.end());
  for (const Diagnostic& remark : paste.remarks)
    if (remarks != nullptr)
      *remarks += concat(remark.location.line, ": ", remark.message, '\n');
  std::string line;
  for (const char character : snippet.withOperandNames(snippet.source->text()))
    if (std::isspace(static_cast<unsigned char>(character)) == 0 || !line.ends_with(' '))
      line += std::isspace(static_cast<unsigned char>(character)) != 0 ? ' ' : character;
  return std::string(trim(line));
}

struct Example {
  std::string_view text;
  std::string_view expected;
};

// clang-format off
constexpr Example kTranslations[] = {
    // C and C++
    {R"x(__asm__ __volatile__("not.b32 %0, %1;"::"r"(a[ 1+1 ]),"r"((p)->x):"memory"))x", "not.b32 a[2], p->x;"},
    {R"x(asm(R"(mov.u32 %0, %%laneid;)" : "=r"(y));)x", "mov.u32 y, %laneid;"},
    {R"x(asm("x %0 %1 %2 %3" :: "n"(0xffffffffu), "n"(true), "n"((unsigned char)200), "n"(sizeof(float4) << 1));)x", "x -1 1 -56 32"},
    {R"x(asm("add.u32 %0, %1, 1;" : "=r"(y) : "0"(x));)x", "mov.b32 y, x; add.u32 y, y, 1;"},
    {R"x(enum { kA = 2 }; static constexpr int kB = kA * 3, kC = kB + 1; asm("x %0" :: "n"(kC));)x", "x 7"},
    {R"x(struct M { static constexpr char mode[] = ".rz"; }; asm("cvt%0" :: "C"(M::mode));)x", "cvt.rz"},
    {R"x(constexpr int N = 2; if constexpr (N == 1) asm("a;"); else if (N == 2) { asm("b;"); } else asm("c;");)x", "b;"},
    {"Here's my code (it doesn't work):\n__device__ int f(int x) { int r; asm(\"a %0;\" : \"=r\"(r)); return r; }\nThanks!", "a r;"},
    {"asm(\"a;\");\nadd.u32 %r1, %r1, 1;\nv.x = 1;\nasm(\"b;\");", "a; add.u32 %r1, %r1, 1; b;"},
    {R"x(int inline_asm(unsigned __int128 w, const int n = 4) { asm("a %0, %1;" :: "q"(w), "r"(n)); })x", "a w, n;"},
    // The preprocessor
    {"#define S_(x) #x\n#define S(x) S_(x)\n#define N 4\nasm(\"v\" S(N) \";\");", "v4;"},
    {"#define CAT(a, b) a##b\n#define OP_1(...) asm(\"x %0, %1;\" :: __VA_ARGS__)\nCAT(OP_, 1)(\"r\"(CAT(v, 2)), \"r\"(w));", "x v2, w;"},
    {"#define x x\n#define R(a) do { asm(\"x %0;\" :: \"r\"((a))); } while (0)\nR(x);", "x x;"},
    {"#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 1000\nasm(\"a;\");\n#elif __CUDA_ARCH__ >= 800\nasm(\"b;\");\n#else\nasm(\"c;\");\n#endif", "b;"},
    {"#if defined(MMA_ENABLED)\nasm(\"a;\");\n#else\nassert(0);\n#endif", "a;"},
    {"asm(\"a;\");\n#else\nasm(\"b;\");\n#endif", "a;"},
    // Damage
    {"asm(&quot;shl.b32 %0, %1, 1;&quot; : &quot;=r&quot;(p-&gt;x) : &quot;r&quot;(x));", "shl.b32 p->x, x, 1;"},
    {"> > asm(\"a %0;\"\n> >   :: \"r\"(x));", "a x;"},
    {"  9 | asm(\"a %0;\"\n 10 |     :: \"r\"(x));", "a x;"},
    {"k.cu:9:asm(\"a %0;\"\nk.cu:10:  :: \"r\"(x));", "a x;"},
    {"Try \"this:\n```cpp\n**asm** **volatile**(\"a %0;\" :: \"r\"(my\\_x));\n```\nasm(\"not this\");", "a my_x;"},
    {"--- a/k.cu\n+++ b/k.cu\n@@ -1,2 +1,2 @@ void f(\n-asm(\"a;\");\n+asm(\"b;\");", "b;"},
    {"asm\uff08\"a\u00a0%0, \u22121;\"\uff1a\uff1a\"r\"(t[code])\uff09;", "a t[code], -1;"},
    {"asm(\"a %0,\n %0;\" \\  \r\n :: \"r\"(x));", "a x, x;"},
    // The other dialects
    {"lo, hi = tl.inline_asm_elementwise('mov.b64 {$0, $1}, $2; // $$', '=r,=r,l', [w], (tl.int32, tl.int32), True, 1)", "mov.b64 {lo, hi}, w; // $"},
    {"def f(a):  # it's CuTe\n  return Float32(llvm.inline_asm(T.f32(), [Float32(a).ir_value(loc=loc)], \"ex2 $0, \" \"$1;\", \"=f,f\"))", "ex2 $0, a;"},
    {"mode = 'rz'\nPTX = f'{{ cvt.{mode} $0, $1; }}'\ny = tl.inline_asm_elementwise(PTX, constraints='=r,r', args=[x])", "{ cvt.rz y, x; }"},
    {"(c, d) = tl.inline_asm_elementwise(asm='a $1, $2;', constraints=(\n# two outputs\n'=r,=r,'\n'r'), args=[x])", "a d, x;"},
    {"op = ir.InlineAsm(fty, 'not.b32 $0, $1;', '=r,r')\nreturn builder.call(op, [v])", "not.b32 $0, v;"},
    {"%1 = call { i32, i32 } asm \"a $0, ${1:r}, $2;\", \"=r,=r,n\"(i32 -4) ; it's\n%hi = extractvalue { i32, i32 } %1, 1", "a %1[0], %hi, -4;"},
    {"fn f<'a>() { unsafe { asm!(r#\"a {}, {}, {n};\"#, inout(reg32) x => y, in(reg64) *p, n = const 1 << 2, options(pure)); } }", "mov.b32 y, x; a y, *p, 4;"},
};

constexpr Example kRefusals[] = {
    {R"x(asm("mov.u32 %0, %r1;" : "=r"(y));)x", "p:1:18: error: nvcc reads '%r1' as an operand with the modifier 'r'; write '%%r1'"},
    {R"x(asm("mov.u32 %%q, 1;");)x", "p:1:14: error: an asm with no colon"},
    {R"x(asm("a %1;" :: "r"(x));)x", "p:1:8: error: there is no operand 1"},
    {R"x(asm("" :: "m"(x));)x", "p:1:11: error: CUDA has no memory constraint"},
    {R"x(asm("" :: "rn"(x));)x", "a constraint has one letter"},
    {R"x(asm("" :: "b"(x));)x", "no predicate constraint"},
    {R"x(asm("" ::: "cc");)x", "refuses the \"cc\" clobber"},
    {R"x(asm("" :: "C"(".rn"));)x", "a named array, not a literal"},
    {R"x(asm("" : "r"(x));)x", "an output's constraint begins with"},
    {R"x(float x; asm("" :: "r"(x));)x", "convert it with (uint32_t)x, or pass its bits with __float_as_uint(x), or use \"f\""},
    {R"x(void f(bool on) { asm("" :: "r"(on)); })x", "'on' has type bool"},
    {R"x(const int* a; asm("" :: "f"(a[1]));)x", "\"f\" takes a float, but 'a[1]' has type int32_t"},
    {R"x(asm("" :: "l"(1));)x", "\"l\" takes a 64-bit integer"},
    {R"x(asm("ld" CACHE ".u32");)x", "p:1:10: error: expected ':' or the ')' that ends the statement, found 'CACHE'"},
    {"asm(\"a\"\n  : \"=r\"(y),\n  : \"r\"(x));", "p:3:3: error: expected an operand"},
    {R"x(asm("a" : "=r"(y)x", "but the text ends"},
    {"#define F(a, b) asm(a b)\nF(\"x\");", "p:2:1: error: 'F' takes 2 arguments, not 1"},
    {"#define A(x) x x x x x x x x\nA(A(A(A(A(A(A(A(A(asm(\"\");)))))))))", "macros expand to more than"},
    {R"x(asm!("{ a; }");)x", "write {{ and }}"},
};

constexpr Example kRemarks[] = {
    {"x += 1;\nasm(\"\" :: \"r\"(x));", "1: this C is skipped; it would have changed 'x'"},
    {"asm(\"\" : \"=r\"(y));\ny <<= 2;", "2: this C is skipped; it would have changed 'y'"},
    {"for (int i = 0; i < 4; ++i)\n  asm(\"\" :: \"r\"(a[i]));", "1: this loop is skipped"},
    {"if (lane == 0) asm(\"a;\");", "1: this condition is skipped"},
    {"asm(\"mov.u32 %0, %laneid;\" : \"=r\"(y));", "clang needs '%%laneid'"},
    {"asm(\"mov.u32 %r1, %%laneid;\" ::: \"memory\");", "clang needs '%%r1'"},
    {"asm(\"mov.u32 x, %%laneid;\" ::);", "nvcc leaves both signs"},
    {"asm(\"%0\" :: \"i\"(1));", "nvcc refuses \"i\""},
    {"asm(\"a\u00a0b\");", "non-breaking spaces"},
    {"#if __CUDA_ARCH__ < 700\nasm(\"a;\");\n#endif", "1: the asm in this branch is left out; __CUDA_ARCH__ is 900"},
};
// clang-format on

TEST(Paste, BecomesPtx) {
  for (const auto& [text, expected] : kTranslations)
    EXPECT_EQ(translate(text), expected) << text;
}

TEST(Paste, IsRefusedWithAPlaceAndACure) {
  for (const auto& [text, expected] : kRefusals) {
    try {
      ADD_FAILURE() << text << " became " << translate(text);
    } catch (const Error& error) {
      EXPECT_NE(std::string_view(error.what()).find(expected), std::string_view::npos) << error.what();
    }
  }
}

TEST(Paste, SaysWhatItSkipsOrRepairs) {
  for (const auto& [text, expected] : kRemarks) {
    std::string remarks;
    translate(text, &remarks);
    EXPECT_NE(remarks.find(expected), std::string::npos) << text << '\n' << remarks;
  }
}

TEST(Paste, DamagedAtRandomIsReadOrRefused) {
  constexpr std::string_view kDebris = "()[]{}\"'\\#%$:;,=\n <>*&/";
  std::mt19937 random(1);
  unsigned refused = 0;
  constexpr unsigned kRounds = 1000;
  for (unsigned round = 0; round < kRounds; ++round) {
    std::string text(kTranslations[random() % std::size(kTranslations)].text);
    for (unsigned edits = 1 + random() % 3; edits > 0 && !text.empty(); --edits) {
      const std::size_t at = random() % text.size();
      const std::size_t removed = random() % 4;
      text.replace(at, removed, random() % 2, kDebris[random() % kDebris.size()]);
    }
    try {
      completenessOf(text, {});
      translate(text);
    } catch (const Error& error) {
      ++refused;
      EXPECT_NE(error.diagnostics().front().location.line, 0U) << text;
    }
  }
  EXPECT_GT(refused, 0U);
  EXPECT_LT(refused, kRounds);
}

TEST(Expression, FollowsTheRulesOfC) {
  const std::pair<std::string_view, Scalar> examples[] = {
      {"1 + 2 * 3 << 1", {ir::Type::S32, 14}},
      {"-7 / 2 + -7 % 2", {ir::Type::S32, 0xfffffffc}},
      {"-1 < 0u ? 1 : 2", {ir::Type::S32, 2}},
      {"0x80000000 >> 31", {ir::Type::U32, 1}},
      {"2147483648", {ir::Type::S64, 0x80000000}},
      {"~0ull", {ir::Type::U64, ~0ULL}},
      {"0b11'11 + 010 + 'a'", {ir::Type::S32, 15 + 8 + 97}},
      {"static_cast<unsigned short>(-1)", {ir::Type::U16, 0xffff}},
      {"0.1f", {ir::Type::F32, 0x3dcccccd}},
      {"1 / 2.", {ir::Type::F64, 0x3fe0000000000000}},
      {"__float_as_uint(-0x1p1f)", {ir::Type::U32, 0xc0000000}},
      {"1_000u32 as u64", {ir::Type::U64, 1000}},
  };
  for (const auto& [text, expected] : examples) {
    const Scalar value = evaluate(text, {}).value.value_or(Scalar{ir::Type::None});
    EXPECT_EQ(value.type, expected.type) << text;
    EXPECT_EQ(value.bits, expected.bits) << text;
  }
  for (const std::string_view text : {"1 / 0", "1 << 32", "x", "1 +", "(1", "1.5 & 1", "09"})
    EXPECT_FALSE(evaluate(text, {}).value) << text;
}

TEST(Completeness, FollowsTheStatement) {
  for (const char* text :
       {"asm(\"{\");\n", "asm(\"a;\")\n", "{ .reg .b32 t;\n", "L:\n", "}\n", ".loc 1 2 3\n", "#define N 1\n"})
    EXPECT_EQ(completenessOf(text, {}), Completeness::Complete) << text;
  for (const char* text : {"add.u32 a, b,\n", "mma.sync {\n", "__device__ int f(int x)\n", "void f() { asm(\"\");\n",
                           "#if 1\nasm(\"\");\n", ".version 9.0\n", "asm(\"\"); \\\n", "Help :(\nasm(\"\");\n"})
    EXPECT_EQ(completenessOf(text, {}), Completeness::Unfinished) << text;
  for (const char* text : {"asm(\"a;\"\n", "/* a\n", "y = tl.inline_asm_elementwise(\"\"\"\n"})
    EXPECT_EQ(completenessOf(text, {}), Completeness::Open) << text;
}

TEST(HostGrammar, HasNoCycleWithoutProgress) {
  namespace rules = grammar::host::rules;
  EXPECT_EQ((tao::pegtl::analyze<tao::pegtl::sor<rules::Statement, rules::Arguments, rules::Tokens>>()), 0U);
}

} // namespace
} // namespace ptxi::paste

#include "toolchain/input_kind.h"

#include "support/text.h"

#include <gtest/gtest.h>

namespace ptxi::toolchain {
namespace {

InputKind kindOfText(std::string name, std::string text) {
  return kindOf(SourceFile(std::move(name), std::move(text)));
}

struct Example {
  const char* name;
  const char* text;
  InputKind kind;
};

/// Each has C's comments.
constexpr Example kExamples[] = {
    {"a.ptx", ".version 8.0\n.target sm_80\n.entry k() { ret; }\n", InputKind::Ptx},
    {"a.ptx", ".global .u32 x;\nst.global.u32 [x], 1;\n", InputKind::Ptx},
    {"a.ptx", "mov.u32 a, %laneid;\nld.global.u32 b, [p];\n", InputKind::Instructions},
    {"a.txt", "asm(\"mov.u32 %0, 1;\" : \"=r\"(x));\n", InputKind::InlineAsm},
    {"a.cu", "__device__ void f(int x) { asm(\"mov.u32 %0, 1;\" : \"=r\"(x)); }\n", InputKind::InlineAsm},
    {"a.cu", "__global__ void k() { asm(\"exit;\"); }\n", InputKind::CudaKernels},
    {"a.cu", "#include \"kernels.cuh\"\n", InputKind::CudaKernels},
    {"a.cu", "int\nmain (void) { asm(\"nop\"); }\n", InputKind::CudaProgram},
};

TEST(InputKind, CodeDecides) {
  for (const Example& example : kExamples)
    EXPECT_EQ(kindOfText(example.name, example.text), example.kind) << example.text;
}

TEST(InputKind, CommentsDoNot) {
  for (const Example& example : kExamples)
    for (const char* remark :
         {".target sm_80", ".func", ".global .u32", "run it with ptxi: it works", "int main() {}", "__global__",
          "asm(\"exit;\");", "tl.inline_asm_elementwise(x)", "it's \"odd", "#define A 1", "``` asm(\"exit;\"); ```"})
      for (const std::string& text :
           {concat("// ", remark, '\n', example.text), concat("/*\n", remark, "\n*/\n", example.text),
            concat("/*\n```\n", remark, "\n```\n*/\n", example.text), concat(trim(example.text), " // ", remark, '\n')})
        EXPECT_EQ(kindOfText(example.name, text), example.kind) << text;
}

TEST(InputKind, StringsDoNot) {
  EXPECT_EQ(kindOfText("a.cu", "__global__ void k() { printf(\"\\\" int main()\"); }"), InputKind::CudaKernels);
  EXPECT_EQ(kindOfText("a.cu", "char quote = '\"'; const char* url = \"a://b\"; int main() {}"),
            InputKind::CudaProgram);
}

TEST(InputKind, AnOptionLineAsksForALaunch) {
  const std::string text = "  // ptxi: --block 64\nmov.u32 a, 1; // ptxi: not this one\n";
  EXPECT_EQ(kindOfText("a.ptx", text), InputKind::Ptx);
  const std::vector<SourceRange> lines = findOptionLines(text);
  ASSERT_EQ(lines.size(), 1U);
  EXPECT_EQ(text.substr(lines[0].offset, lines[0].length), "--block 64");
}

} // namespace
} // namespace ptxi::toolchain

#include "toolchain/build_flags.h"

#include "support/text.h"

#include <gtest/gtest.h>

namespace ptxi::toolchain {
namespace {

/// Also checks that a second adjustment changes nothing, or the loader would restart the tool for ever.
std::string adjusted(std::string_view tool, std::string_view arguments) {
  const std::vector<std::string_view> given = split(arguments, ' ');
  const std::vector<std::string> words = adjustedForPtxi(buildToolNamed(tool), {given.begin(), given.end()});
  EXPECT_EQ(adjustedForPtxi(buildToolNamed(tool), words), words);
  std::string line;
  for (const std::string& word : words)
    line += concat(line.empty() ? "" : " ", word);
  return line;
}

TEST(BuildFlags, KnowAToolByAnyOfItsNames) {
  EXPECT_EQ(buildToolNamed("llvm-strip-18"), BuildTool::Strip);
  EXPECT_EQ(buildToolNamed("ld.lld-18"), BuildTool::Linker);
  EXPECT_EQ(buildToolNamed("x86_64-linux-gnu-ld"), BuildTool::Linker);
  EXPECT_EQ(buildToolNamed("gcc-12"), BuildTool::Other);
}

TEST(BuildFlags, AddLineInformation) {
  EXPECT_EQ(adjusted("nvcc", "-arch=sm_80 a.cu"), "-lineinfo -g -arch=sm_80 a.cu");
  EXPECT_EQ(adjusted("nvcc", "-g -G a.cu"), "-g -G a.cu");
}

TEST(BuildFlags, KeepThePtxOfEachArchitecture) {
  const std::string ptx80 = "-gencode=arch=compute_80,code=compute_80 ";
  for (const std::string flags :
       {"-G -g -gencode arch=compute_80,code=sm_80", "-G -g -arch compute_80 -code sm_80,sm_86",
        "-G -g --generate-code=code=[sm_80,sm_86],arch=compute_80"})
    EXPECT_EQ(adjusted("nvcc", flags), ptx80 + flags);
  for (const char* flags : {"-G -g --generate-code=arch=compute_90a,code=[compute_90a,sm_90a]",
                            "-G -g -gencode arch=compute_80,code=\"sm_80,compute_80\"", "-G -g -arch=compute_80",
                            "-G -g -ptx -gencode arch=compute_80,code=sm_80", "-G -g -gencode"})
    EXPECT_EQ(adjusted("nvcc", flags), flags);
}

TEST(BuildFlags, ReplaceWhatHoldsNoPtx) {
  EXPECT_EQ(adjusted("nvcc", "-G -g -dlto -gencode arch=compute_80,code=lto_80 lto_native.cu"),
            "-gencode=arch=compute_80,code=compute_80 -G -g -gencode arch=compute_80,code=sm_80 lto_native.cu");
  EXPECT_EQ(adjusted("nvcc", "-G -g -arch=native -cubin"), "-G -g -arch=sm_90 -fatbin");
}

TEST(BuildFlags, KeepTheRuntimesNames) {
  EXPECT_EQ(adjusted("x86_64-linux-gnu-ld.bfd", "-s a.o"), "a.o");
  EXPECT_EQ(adjusted("llvm-strip", "a.so"), "--wildcard --keep-symbol=cuda* --keep-symbol=__cuda* a.so");
  EXPECT_EQ(adjusted("make", "-s"), "-s");
}

} // namespace
} // namespace ptxi::toolchain

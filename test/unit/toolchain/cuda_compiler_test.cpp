#include "toolchain/cuda_compiler.h"

#include "support/diagnostic.h"
#include "support/files.h"
#include "support/text.h"

#include <gmock/gmock.h>

#include <filesystem>
#include <unistd.h>

namespace ptxi::toolchain {
namespace {

using testing::HasSubstr;
using testing::Not;

/// $CUDACXX is a script that writes its own arguments as the PTX.
class MockNvcc : public testing::Test {
protected:
  void SetUp() override {
    std::filesystem::create_directory(folder_);
    const std::string script = folder_ / "nvcc";
    writeFile(script, R"(#!/bin/sh
[ "$1" = --list-gpu-arch ] && exec printf 'compute_75\ncompute_90\ncompute_80\n'
all="$*"
while [ "$1" != -o ]; do shift; done
[ "$3" != broken.cu ] && echo "$all" >"$2"
)");
    std::filesystem::permissions(script, std::filesystem::perms::owner_all);
    setenv("CUDACXX", script.c_str(), 1);
  }

  void TearDown() override {
    unsetenv("CUDACXX");
    std::filesystem::remove_all(folder_);
  }

  static std::string argumentsFor(ir::Target target, std::vector<std::string> flags = {}) {
    return CudaCompiler("k.cu", target, std::move(flags)).compileKernels();
  }

private:
  std::filesystem::path folder_ = testing::TempDir() + concat("ptxi-mock-nvcc-", getpid());
};

TEST_F(MockNvcc, CompilesForTheNearestArchitecture) {
  EXPECT_THAT(argumentsFor({61}), HasSubstr("=compute_75,code=compute_75 "));
  EXPECT_THAT(argumentsFor({86}), HasSubstr("=compute_80,code=compute_80 "));
  EXPECT_THAT(argumentsFor({90, 'a'}), HasSubstr("=compute_90a,code=compute_90a "));
}

TEST_F(MockNvcc, YieldsToTheUsersFlags) {
  EXPECT_THAT(argumentsFor({80}), HasSubstr("-lineinfo"));
  EXPECT_THAT(argumentsFor({80}, {"-G"}), Not(HasSubstr("-lineinfo")));
  EXPECT_THAT(argumentsFor({80}, {"-arch=sm_75"}), Not(HasSubstr("compute_80")));
}

TEST_F(MockNvcc, RefusesWhatItCannotCompile) {
  EXPECT_THROW(CudaCompiler("broken.cu", {}, {}).compileKernels(), Error);
  EXPECT_THROW(CudaCompiler("$(date).cu", {}, {}), Error);
}

} // namespace
} // namespace ptxi::toolchain

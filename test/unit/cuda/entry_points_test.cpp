// The entry points, called as a CUDA 12 program would. Unlike test/programs, this needs no toolkit and can be
// sanitized.

#include "cuda/entry.h"

#include <gmock/gmock.h>

namespace ptxi::cuda {

// NOLINTBEGIN(readability-identifier-naming): the names are CUDA's.
extern "C" {
Code cudaDeviceReset();
Code cudaDeviceSynchronize();
Code cudaGetLastError();
Code cudaMalloc(Address* address, std::size_t size);
Code cudaMallocManaged(Address* address, std::size_t size, unsigned flags);
Code cudaFree(Address address);
Code cudaMemGetInfo(std::size_t* free, std::size_t* total);
Code cudaMemcpy(Address to, Address from, std::size_t size, unsigned direction);
Code cudaMemcpy2D(Address to, std::size_t toPitch, Address from, std::size_t fromPitch, std::size_t width,
                  std::size_t height, unsigned direction);
Code cudaLibraryLoadData(Module** library, const char* image, const int* options, void** values, unsigned count);
Code cudaLibraryUnload(const void* library);
Code cudaLibraryGetKernel(Kernel** kernel, const void* library, const char* name);
Code cudaLaunchKernel(const void* kernel, ir::Dim3 grid, ir::Dim3 block, void** arguments, std::size_t sharedBytes,
                      Handle stream);
Code cuMemAlloc_v2(Address* address, std::size_t size);
Code cuMemsetD2D16_v2(Address to, std::size_t pitch, std::uint16_t value, std::size_t width, std::size_t height);
Code cuLaunchCooperativeKernel(const void* kernel, unsigned gridX, unsigned gridY, unsigned gridZ, unsigned blockX,
                               unsigned blockY, unsigned blockZ, unsigned sharedBytes, Handle stream, void** arguments);
}
// NOLINTEND(readability-identifier-naming)

namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::vector<std::string> messages;

struct SilentWatch final : runtime::LaunchWatch {
  void finish(const std::string& /*kernel*/, const schedule::Outcome& /*outcome*/) override {}
};

class TestHost final : public Host {
public:
  arch::Arch arch(const arch::Arch& fallback) const override { return fallback; }
  runtime::Policy policy() const override { return {.memoryLimit = 1 << 20}; }
  schedule::RunOptions runOptions() const override { return {}; }
  bool reportsLeaks() const override { return false; }
  int runtimeVersion() const override { return kLastCuda12; }
  std::unique_ptr<runtime::LaunchWatch> watchLaunch() override { return std::make_unique<SilentWatch>(); }
  void report(const findings::Finding& finding) override { messages.push_back(finding.message); }
  void warn(const Diagnostic& diagnostic) override { messages.push_back(diagnostic.message); }
  void fail(const Error& error) override { messages.emplace_back(error.what()); }
};

constexpr const char* kPtx = R"(
.version 8.0
.target sm_80
.address_size 64
.global .u8 table[1000];
.entry number(.param .u64 out) .maxntid 64 {
  .reg .u32 thread;
  .reg .u64 at;
  mov.u32 thread, %tid.x;
  ld.param.u64 at, [out];
  mad.wide.u32 at, thread, 2, at;
  st.u16 [at], thread;
})";

class EntryPoints : public testing::Test {
protected:
  void SetUp() override {
    messages.clear();
    ASSERT_EQ(cudaLibraryLoadData(&library, kPtx, nullptr, nullptr, 0), Code::Success);
    ASSERT_EQ(cudaLibraryGetKernel(&kernel, library, "number"), Code::Success);
    ASSERT_EQ(cudaMalloc(&buffer, sizeof(words)), Code::Success);
  }

  void TearDown() override {
    cudaDeviceReset();
    cudaLibraryUnload(library);
  }

  Code launch(std::uint32_t threads) { return cudaLaunchKernel(kernel, {}, {threads}, arguments.data(), 0, 0); }
  Code readBack() { return cudaMemcpy(addressOfPointer(words.data()), buffer, sizeof(words), 2); }

  static std::size_t bytesInUse() {
    std::size_t free = 0;
    std::size_t total = 0;
    cudaMemGetInfo(&free, &total);
    return total - free;
  }

  Module* library = nullptr;
  Kernel* kernel = nullptr;
  Address buffer = 0;
  std::array<void*, 1> arguments = {&buffer};
  std::array<std::uint16_t, 6> words{};
};

TEST_F(EntryPoints, LaunchFillAndCopy) {
  EXPECT_EQ(launch(6), Code::Success);
  EXPECT_EQ(cuMemsetD2D16_v2(buffer + 2, 6, 900, 2, 2), Code::Success);
  EXPECT_EQ(readBack(), Code::Success);
  EXPECT_THAT(words, ElementsAre(0, 900, 900, 3, 900, 900));
  EXPECT_THAT(messages, ElementsAre());
}

TEST_F(EntryPoints, ReportReadingBackWhatNothingWrote) {
  EXPECT_EQ(readBack(), Code::Success);
  EXPECT_THAT(messages, ElementsAre(HasSubstr("nothing has written")));
}

TEST_F(EntryPoints, RefuseFillsThatOverflow) {
  EXPECT_EQ(cuMemsetD2D16_v2(buffer, 0, 0, (SIZE_MAX >> 1) + 2, 1), Code::InvalidValue);
  EXPECT_EQ(cuMemsetD2D16_v2(buffer, SIZE_MAX, 0, 1, 2), Code::InvalidValue);
}

TEST_F(EntryPoints, ManagedMemoryIsAttachedGloballyOrToTheHost) {
  EXPECT_EQ(cudaMallocManaged(&buffer, 4, 0), Code::InvalidValue);
  EXPECT_EQ(cudaGetLastError(), Code::InvalidValue);
  EXPECT_EQ(cudaMallocManaged(&buffer, 4, 1), Code::Success);
  EXPECT_EQ(cudaMallocManaged(&buffer, 4, 2), Code::Success);
}

TEST_F(EntryPoints, EvenOneRowMustFitItsPitch) {
  const Address host = addressOfPointer(words.data());
  EXPECT_EQ(cudaMemcpy2D(buffer, 4, host, 8, 8, 1, 1), Code::InvalidPitch);
  EXPECT_EQ(cudaMemcpy2D(buffer, 8, host, 4, 8, 1, 1), Code::InvalidPitch);
  EXPECT_EQ(cudaGetLastError(), Code::InvalidPitch);
  EXPECT_EQ(cudaMemcpy2D(buffer, 8, host, 8, 8, 1, 1), Code::Success);
}

TEST_F(EntryPoints, OnlyTheRuntimeOfCuda12CallsABadShapeAConfiguration) {
  EXPECT_EQ(launch(2000), Code::InvalidConfiguration);
  EXPECT_EQ(launch(0), Code::InvalidConfiguration);
  EXPECT_EQ(launch(65), Code::InvalidValue);
  EXPECT_EQ(cuLaunchCooperativeKernel(kernel, 1, 1, 1, 2000, 1, 1, 0, 0, arguments.data()), Code::InvalidValue);
}

TEST_F(EntryPoints, OnlyTheRuntimeKeepsALastError) {
  EXPECT_EQ(cuMemAlloc_v2(&buffer, 0), Code::InvalidValue);
  EXPECT_EQ(cudaGetLastError(), Code::Success);
  EXPECT_EQ(cudaFree(buffer + 1), Code::InvalidValue);
  EXPECT_EQ(cudaGetLastError(), Code::InvalidValue);
}

TEST_F(EntryPoints, AFaultStaysUntilAReset) {
  buffer = 0;
  EXPECT_EQ(launch(1), Code::Success);
  EXPECT_EQ(cudaDeviceSynchronize(), Code::IllegalAddress);
  EXPECT_EQ(cudaMalloc(&buffer, 2), Code::IllegalAddress);
  EXPECT_EQ(cudaDeviceReset(), Code::Success);
  EXPECT_EQ(cudaMalloc(&buffer, 2), Code::Success);
}

TEST_F(EntryPoints, UnloadingFreesAModulesVariables) {
  const std::size_t before = bytesInUse();
  EXPECT_EQ(cudaLibraryUnload(library), Code::Success);
  EXPECT_EQ(before - bytesInUse(), 1000);
  EXPECT_EQ(launch(1), Code::InvalidHandle);
}

TEST_F(EntryPoints, AResetFreesEverything) {
  EXPECT_EQ(cudaDeviceReset(), Code::Success);
  EXPECT_EQ(bytesInUse(), 0);
}

} // namespace

Host& host() {
  static TestHost instance;
  return instance;
}

} // namespace ptxi::cuda

#include "assemble/assemble.h"
#include "runtime/context.h"

#include <gtest/gtest.h>

namespace ptxi::runtime {
namespace {

std::shared_ptr<const ir::Module> moduleWith(const std::string& text) {
  const std::string ptx = ".version 8.0\n.target sm_90\n.address_size 64\n" + text;
  return assemble::assemble(std::make_shared<SourceFile>("k.ptx", ptx)).module;
}

constexpr const char* kMallocAndFree = R"(
.extern .func (.param .b64 r) malloc(.param .b64 n);
.extern .func free(.param .b64 p);
.entry k(.param .u64 size) {
  .reg .b64 p;
  ld.param.u64 p, [size];
  { .param .b64 a; .param .b64 r; st.param.b64 [a], p; call (r), malloc, (a); ld.param.b64 p, [r]; }
  { .param .b64 a; st.param.b64 [a], p; call free, (a); }
})";

TEST(Context, AllocationsAndModulesFreeThemselves) {
  Context context(arch::defaultArch());
  {
    const Allocation buffer = context.allocate({"buffer", 100});
    const LoadedModule module =
        context.load(moduleWith(".global .u8 own[20];\n.global .u8 shared[100];"), {{"shared", buffer.get()}});
    EXPECT_EQ(context.memory().bytesInUse(), 120U);
  }
  EXPECT_EQ(context.memory().bytesInUse(), 0U);
}

TEST(Context, AModuleThatDoesNotFitLeavesNothingBehind) {
  Context context(arch::defaultArch(), {.memoryLimit = 100});
  EXPECT_THROW((void)context.load(moduleWith(".global .u8 a[60];\n.global .u8 b[60];")), Error);
  EXPECT_EQ(context.memory().bytesInUse(), 0U);
}

TEST(Context, AddressesStartOverAndStepAroundWhatIsLive) {
  constexpr std::uint64_t kAlignment = std::uint64_t{1} << 38;
  Context context(arch::defaultArch());
  const Allocation kept = context.allocate({.name = "kept", .size = 4, .alignment = kAlignment});
  for (int round = 0; round < 100; ++round) {
    const Allocation passing = context.allocate({.name = "passing", .size = 4, .alignment = kAlignment});
    ASSERT_LT(passing->base, machine::kReservationBase);
    ASSERT_EQ(context.memory().find(passing->base), passing.get());
    ASSERT_EQ(context.memory().find(kept->base), kept.get());
  }
}

TEST(Context, FreedHeapBlocksAreForgottenBetweenLaunches) {
  Context context(arch::defaultArch());
  const LoadedModule module = context.load(moduleWith(kMallocAndFree));
  const schedule::Launch launch{
      .kernel = findKernel(module->module()), .block = {1024}, .arguments = {argument(std::uint64_t{4})}};
  for (int round = 0; round < 12; ++round)
    ASSERT_EQ(context.launch(*module, launch, {.checks = findings::Checks::none()}).status(), Status::Ok);
  EXPECT_LT(context.memory().regionCount(), 6 * 1024U);
}

TEST(Context, AnEmptyHeapBlockCanBeFreed) {
  Context context(arch::defaultArch());
  const LoadedModule module = context.load(moduleWith(kMallocAndFree));
  const schedule::Launch launch{.kernel = findKernel(module->module()), .arguments = {argument(std::uint64_t{0})}};
  EXPECT_EQ(context.launch(*module, launch).status(), Status::Ok);
}

} // namespace
} // namespace ptxi::runtime

#include "cuda/library_kernels.h"

#include <gmock/gmock.h>

namespace ptxi::cuda {
namespace {

using findings::Finding;
using testing::ElementsAre;

std::vector<Severity> severitiesIn(std::string_view kernel, std::vector<Finding> findings) {
  excuseLibraryKernel(kernel, findings);
  std::vector<Severity> severities(findings.size());
  std::ranges::transform(findings, severities.begin(), &Finding::severity);
  return severities;
}

Finding undefinedIn(ir::Space space) {
  return {.memory = findings::Memory{space}, .payload = findings::UndefinedUse{findings::UndefinedUse::Origin::Memory}};
}

Finding storeAfter(findings::Operation earlier) {
  return {.payload = findings::RacingAccesses{findings::Operation::Store, earlier,
                                              findings::RacingAccesses::Distance::OtherBlock}};
}

TEST(LibraryKernels, OnlyTheirOwnStorageMayBeUndefined) {
  const std::vector<Finding> findings = {
      {.payload = findings::UndefinedUse()}, undefinedIn(ir::Space::Shared), undefinedIn(ir::Space::Global)};
  EXPECT_THAT(severitiesIn("_ZN3cub4sortEv", findings), ElementsAre(Severity::Warning, Severity::Error));
  EXPECT_THAT(severitiesIn("_Z4cubev", findings), ElementsAre(Severity::Error, Severity::Error, Severity::Error));
}

TEST(LibraryKernels, OnlyCompactionMayOverwriteItsInput) {
  const std::vector<Finding> findings = {storeAfter(findings::Operation::Load), storeAfter(findings::Operation::Store)};
  EXPECT_THAT(severitiesIn("_ZN3cub23DeviceSelectSweepKernelEv", findings),
              ElementsAre(Severity::Warning, Severity::Error));
  EXPECT_THAT(severitiesIn("_ZN3cub13static_kernelEv", findings), ElementsAre(Severity::Error, Severity::Error));
}

} // namespace
} // namespace ptxi::cuda

#include "findings/library_kernels.h"

#include <gmock/gmock.h>

namespace ptxi::findings {
namespace {

using testing::ElementsAre;

std::vector<Severity> severitiesIn(std::string_view kernel, std::vector<Finding> findings) {
  for (Finding& finding : findings)
    finding.kernel = kernel;
  excuseLibraryKernel(findings);
  std::vector<Severity> severities(findings.size());
  std::ranges::transform(findings, severities.begin(), &Finding::severity);
  return severities;
}

Finding undefinedIn(ir::Space space) {
  return {.memory = Memory{space}, .payload = UndefinedUse{UndefinedUse::Origin::Memory}};
}

Finding storeAfter(Operation earlier) {
  return {.payload = RacingAccesses{Operation::Store, earlier, RacingAccesses::Distance::OtherBlock}};
}

TEST(LibraryKernels, OnlyTheirOwnStorageMayBeUndefined) {
  const std::vector<Finding> findings = {
      {.payload = UndefinedUse()}, undefinedIn(ir::Space::Shared), undefinedIn(ir::Space::Global)};
  EXPECT_THAT(severitiesIn("_ZN3cub4sortEv", findings), ElementsAre(Severity::Warning, Severity::Error));
  EXPECT_THAT(severitiesIn("_Z4cubev", findings), ElementsAre(Severity::Error, Severity::Error, Severity::Error));
}

TEST(LibraryKernels, OnlyCompactionMayOverwriteItsInput) {
  const std::vector<Finding> findings = {storeAfter(Operation::Load), storeAfter(Operation::Store)};
  EXPECT_THAT(severitiesIn("_ZN3cub23DeviceSelectSweepKernelEv", findings),
              ElementsAre(Severity::Warning, Severity::Error));
  EXPECT_THAT(severitiesIn("_ZN3cub13static_kernelEv", findings), ElementsAre(Severity::Error, Severity::Error));
}

} // namespace
} // namespace ptxi::findings

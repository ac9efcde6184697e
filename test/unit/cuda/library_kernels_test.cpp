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

Finding undefined(const char* origin) {
  return {.kind = findings::FindingKind::Uninitialized, .notes = {{.message = origin}}};
}

Finding race(const char* message) { return {.kind = findings::FindingKind::DataRace, .message = message}; }

TEST(LibraryKernels, OnlyTheirOwnStorageMayBeUndefined) {
  const std::vector<Finding> findings = {
      undefined("it comes from register '%r1', which had not been written when this read it"),
      undefined("it was loaded here from offset 0 of shared variable 's', which nothing had written"),
      undefined("it was loaded here from offset 0 of buffer 'keys', which nothing had written")};
  EXPECT_THAT(severitiesIn("_ZN3cub4sortEv", findings), ElementsAre(Severity::Warning, Severity::Error));
  EXPECT_THAT(severitiesIn("_Z4cubev", findings), ElementsAre(Severity::Error, Severity::Error, Severity::Error));
}

TEST(LibraryKernels, OnlyCompactionMayOverwriteItsInput) {
  const std::vector<Finding> findings = {race("this store races with a load by another block, on buffer 'keys'"),
                                         race("this store races with a store by another block, on buffer 'keys'")};
  EXPECT_THAT(severitiesIn("_ZN3cub23DeviceSelectSweepKernelEv", findings),
              ElementsAre(Severity::Warning, Severity::Error));
  EXPECT_THAT(severitiesIn("_ZN3cub13static_kernelEv", findings), ElementsAre(Severity::Error, Severity::Error));
}

} // namespace
} // namespace ptxi::cuda

#include "findings/library_kernels.h"

#include <llvm/ADT/StringRef.h>

#include <algorithm>

namespace ptxi::findings {
namespace {

/// They cancel out, as when an exclusive sum is the inclusive one less the thread's own value. Undefined values from
/// the program's buffers are another matter.
bool usesSpareThreadsValues(const Finding& finding) {
  const auto* use = std::get_if<UndefinedUse>(&finding.payload);
  return use != nullptr && (use->origin == UndefinedUse::Origin::Register ||
                            (finding.memory && finding.memory->space == ir::Space::Shared));
}

bool compacts(llvm::StringRef kernel) {
  return kernel.contains("DeviceSelectSweepKernel") || kernel.contains("DeviceUniqueByKeySweepKernel") ||
         kernel.contains("UniqueAgent");
}

/// A block overwrites the input of earlier ones once it has their counts, which depend on that input.
bool overwritesAnotherBlocksInput(const Finding& finding) {
  const auto* race = std::get_if<RacingAccesses>(&finding.payload);
  return race != nullptr && race->operation == Operation::Store && race->earlierOperation == Operation::Load &&
         race->distance == RacingAccesses::Distance::OtherBlock;
}

void excuse(std::vector<Finding>& findings, bool (*applies)(const Finding&), std::string reason) {
  const auto first = std::ranges::find_if(findings, applies);
  if (first == findings.end())
    return;
  first->severity = Severity::Warning;
  first->notes.push_back({{}, std::move(reason)});
  findings.erase(std::remove_if(first + 1, findings.end(), applies), findings.end());
}

} // namespace

void excuseLibraryKernel(std::vector<Finding>& findings) {
  const std::string mangledName = findings.empty() ? "" : findings.front().kernel;
  if (!mangledName.starts_with("_ZN3cub") && !mangledName.starts_with("_ZN6thrust"))
    return;
  excuse(findings, usesSpareThreadsValues,
         "spare threads of Thrust and CUB do this harmlessly; if you passed a functor, check its variables");
  if (compacts(mangledName))
    excuse(findings, overwritesAnotherBlocksInput,
           "Thrust and CUB do this when they compact in place, and rely on a flag without a fence");
}

} // namespace ptxi::findings

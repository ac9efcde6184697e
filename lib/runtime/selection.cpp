#include "runtime/selection.h"

#include "findings/names.h"

#include <algorithm>

namespace ptxi::runtime {

bool LaunchSelection::checksNext(const std::string& kernel, const Policy& policy) {
  if (policy.checkedKernels.empty() && !policy.checkedLaunches)
    return true;
  const auto [entry, isNew] = remaining_.try_emplace(kernel, policy.checkedLaunches.value_or(UINT64_MAX));
  if (isNew && !policy.checkedKernels.empty()) {
    const findings::KernelName name(kernel);
    if (std::ranges::none_of(policy.checkedKernels, [&](const std::string& pattern) { return name.matches(pattern); }))
      entry->second = 0;
  }
  if (entry->second == 0)
    return false;
  --entry->second;
  return true;
}

UncheckedWrites::UncheckedWrites(machine::GlobalMemory& memory) : memory_(memory) {
  for (machine::Region* region : memory_.liveRegions())
    if (region->defined != nullptr && region->written.exchange(false))
      writtenBefore_.push_back(region);
}

UncheckedWrites::~UncheckedWrites() {
  for (machine::Region* region : memory_.liveRegions())
    if (region->written)
      region->defined = nullptr;
  for (machine::Region* region : writtenBefore_)
    region->written = true;
}

} // namespace ptxi::runtime

#pragma once

#include "machine/memory/global_memory.h"
#include "runtime/policy.h"

#include <unordered_map>

namespace ptxi::runtime {

/// Decides which launches of a context are checked.
class LaunchSelection {
public:
  /// Counts a launch of the kernel.
  bool checksNext(const std::string& kernel, const Policy& policy);

private:
  /// For each kernel, how many more of its launches are checked.
  std::unordered_map<std::string, std::uint64_t> remaining_;
};

/// An unchecked launch does not say which bytes it defines. While this lives, it notes the buffers that are written,
/// and then it takes all of their bytes to be defined, so that later launches raise no false alarm.
class UncheckedWrites {
public:
  explicit UncheckedWrites(machine::GlobalMemory& memory);
  UncheckedWrites(const UncheckedWrites&) = delete;
  UncheckedWrites& operator=(const UncheckedWrites&) = delete;
  ~UncheckedWrites();

private:
  machine::GlobalMemory& memory_;
  std::vector<machine::Region*> writtenBefore_;
};

} // namespace ptxi::runtime

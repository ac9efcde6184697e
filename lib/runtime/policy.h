#pragma once

#include <cstdint>

namespace ptxi::runtime {

inline constexpr std::uint64_t kDefaultMemoryLimit = std::uint64_t{4} << 30;

/// What the user has chosen for all the work of a context. Every front end passes it on whole.
struct Policy {
  std::uint64_t memoryLimit = kDefaultMemoryLimit;
  /// Warnings count as errors.
  bool strict = false;
};

} // namespace ptxi::runtime

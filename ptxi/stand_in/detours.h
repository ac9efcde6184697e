#pragma once

#include <cstdint>
#include <span>

namespace ptxi::cli {

/// A function whose callers are to arrive somewhere else.
struct Detour {
  char* function = nullptr;
  std::uint64_t size = 0;
  void* target = nullptr;
  const void* argument = nullptr; ///< Unless it is null, it replaces the first argument.
};

/// Overwrites the start of each function with a jump. They must all be in one file, whose code no thread has run yet. A
/// function that is shorter than a jump is left alone. Throws Error.
void installDetours(std::span<const Detour> detours);

} // namespace ptxi::cli

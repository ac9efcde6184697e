#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

namespace ptxi::cuda {

/// A buffer that the program has provided for the messages of a load or a link.
struct JitLog {
  char* buffer = nullptr;
  std::uint32_t size = 0;

  void write(std::string_view text) const {
    if (buffer != nullptr && size != 0)
      buffer[text.copy(buffer, size - 1)] = '\0';
  }
};

/// The options of a load or a link: their numbers in CUjit_option, and their values. Only the logs matter here.
struct JitOptions {
  unsigned count = 0;
  const int* options = nullptr;
  void** values = nullptr;

  /// Empties both logs, and returns the one for errors.
  JitLog startLogs() const {
    constexpr int kInfoLog = 3;
    constexpr int kErrorLog = 5;
    logAt(kInfoLog).write("");
    logAt(kErrorLog).write("");
    return logAt(kErrorLog);
  }

private:
  /// The option after a log's gives its size.
  JitLog logAt(int option) const {
    return {static_cast<char*>(valueOf(option)),
            static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(valueOf(option + 1)))};
  }

  void* valueOf(int option) const {
    const int* found = std::find(options, options + count, option);
    return found != options + count ? values[found - options] : nullptr;
  }
};

} // namespace ptxi::cuda

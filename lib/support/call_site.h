#pragma once

#include "support/source.h"

#include <array>

namespace ptxi {

/// Where a program called into the library that holds this code. Taking it is cheap, and naming it is not.
class CallSite {
public:
  struct Place {
    /// Its line is 0 unless the program has debug information.
    Location location;
    /// Demangled; empty if the program has no symbols, or the machine has no addr2line.
    std::string function;
  };

  static std::shared_ptr<const CallSite> here();
  /// For a signal handler: where the signal interrupted the program.
  static CallSite ofSignal();

  /// The innermost caller that the programmer wrote: not a wrapper from CUDA's headers, nor the host's function for
  /// the `kernel` that is launched.
  Place place(std::string_view kernel = {}) const;

  auto operator<=>(const CallSite&) const = default;

private:
  std::array<void*, 28> returnAddresses_{};
  bool isOfSignal_ = false;
};

} // namespace ptxi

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

  /// The innermost caller that the programmer wrote: not a wrapper from CUDA's headers, nor the host's function for
  /// the `kernel` that is launched.
  Place place(std::string_view kernel = {}) const;

private:
  std::array<void*, 20> returnAddresses_{};
};

} // namespace ptxi

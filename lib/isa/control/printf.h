#pragma once

#include <cstdint>
#include <string>

namespace ptxi::isa {

class PrintfMemory {
public:
  virtual ~PrintfMemory() = default;
  /// 1, 4 or 8 bytes; zero if they are not there.
  virtual std::uint64_t read(std::uint64_t address, unsigned size) = 0;
};

/// Up to the terminating zero, or `most` characters. A null pointer gives "(null)".
std::string readString(PrintfMemory& memory, std::uint64_t address, std::size_t most = std::string::npos);

/// A GPU's printf takes no more than these, and prints garbage for the rest.
inline constexpr unsigned kMostPrintfArguments = 32;

struct Printed {
  std::string text;
  unsigned arguments = 0; ///< How many were consumed, which is what the device's printf returns.
  /// The first conversion that a GPU gets wrong, as the format has it; empty if there is none.
  std::string unsupported;
};

/// The device's vprintf. `arguments` lie one after another, each at its own alignment. A conversion that it does not
/// know is printed as it stands.
Printed formatPrintf(PrintfMemory& memory, std::uint64_t format, std::uint64_t arguments);

} // namespace ptxi::isa

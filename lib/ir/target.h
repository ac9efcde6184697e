#pragma once

#include <cstdint>
#include <string>

namespace ptxi::ir {

/// A PTX ISA version, ten to a major release: 7.8 is 78.
using Version = std::uint16_t;

/// What `.target` names: sm_90a is {90, 'a'}.
struct Target {
  std::uint16_t sm = 90;
  char suffix = 0; ///< 'a', 'f' or none.

  bool operator==(const Target&) const = default;
};

/// "7.8" and "sm_90a"
std::string versionName(Version version);
std::string targetName(Target target);

/// The versions and targets on which something exists.
struct Gate {
  Version version = 10;
  std::uint16_t sm = 10;
  /// Only on the architecture-specific target of exactly that number, such as sm_90a.
  bool archSpecific = false;
  /// Gone where both the version and the target have reached these. Zero if it never went.
  Version removedInVersion = 0;
  std::uint16_t removedOnSm = 0;
};

} // namespace ptxi::ir

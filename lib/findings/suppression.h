#pragma once

#include "findings/finding.h"

namespace ptxi::findings {

/// Describes one line of a stack, or an instruction's line in the PTX. What is left empty matches anything.
struct LinePattern {
  std::string file;
  unsigned line = 0;
  /// The text of the line, whatever its spacing. Where the file cannot be read, it is taken to match.
  std::string code;

  bool operator==(const LinePattern&) const = default;
};

/// Accepts the findings that match all of its parts. `rule`, `kernel` and the files may have `*`.
struct Suppression {
  /// The id of a rule, or a kind.
  std::string rule = "*";
  std::string kernel = "*";
  /// The two sides of a finding, in either order.
  LinePattern place;
  LinePattern other;
  std::string reason;
  /// A further condition, which only built-in suppressions have.
  bool (*applies)(const Finding&) = nullptr;

  bool matches(const Finding& finding) const;
  bool operator==(const Suppression&) const = default;
};

/// A suppression for a finding in `kernel` that still matches once the code is compiled again, or its lines have moved.
Suppression suppressionFor(const Finding& finding, const std::string& kernel);

/// What Thrust and CUB do against PTX's rules without changing a result, and their users cannot mend.
std::span<const Suppression> builtInSuppressions();

} // namespace ptxi::findings

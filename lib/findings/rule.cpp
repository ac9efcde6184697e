#include "findings/rule.h"

#include <algorithm>

namespace ptxi::findings {

std::span<const std::string_view> findingKindNames() {
  static constexpr std::array<std::string_view, 11> kNames = {
      "out-of-bounds", "misaligned", "uninitialized", "data-race",     "member-mask", "barrier-divergence",
      "deadlock",      "trap",       "invalid-free",  "printf-format", "leak"};
  return kNames;
}

std::string_view nameOf(FindingKind kind) { return findingKindNames()[static_cast<std::size_t>(kind)]; }

std::optional<FindingKind> findingKindNamed(std::string_view name) {
  const auto names = findingKindNames();
  const auto found = std::find(names.begin(), names.end(), name);
  return found != names.end() ? std::optional(static_cast<FindingKind>(found - names.begin())) : std::nullopt;
}

} // namespace ptxi::findings

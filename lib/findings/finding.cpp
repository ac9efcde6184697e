#include "findings/finding.h"

#include "support/text.h"

#include <algorithm>
#include <array>

namespace ptxi::findings {

std::span<const std::string_view> findingKindNames() {
  static constexpr std::array<std::string_view, 9> kNames = {"out-of-bounds", "misaligned",  "uninitialized",
                                                             "data-race",     "member-mask", "barrier-divergence",
                                                             "deadlock",      "trap",        "invalid-free"};
  return kNames;
}

std::string_view nameOf(FindingKind kind) { return findingKindNames()[static_cast<std::size_t>(kind)]; }

std::optional<FindingKind> findingKindNamed(std::string_view name) {
  const auto names = findingKindNames();
  const auto found = std::find(names.begin(), names.end(), name);
  return found != names.end() ? std::optional(static_cast<FindingKind>(found - names.begin())) : std::nullopt;
}

std::string describeThreads(ir::Dim3 block, unsigned warp, LaneMask lanes) {
  return concat(laneCount(lanes) == 1 ? "thread " : "threads ", laneRanges(lanes, warp * kWarpSize), " of block (",
                block.x, ',', block.y, ',', block.z, ')');
}

Diagnostic toDiagnostic(const Finding& finding) {
  Diagnostic diagnostic{finding.severity, finding.location, concat(finding.message, " [", nameOf(finding.kind), ']')};
  std::string who = concat("in ", describeThreads(finding.block, finding.warp, finding.lanes));
  if (finding.count > 1)
    who += concat(", and ", counted(finding.count - 1, "more time"));
  if (finding.lanes != 0) // A GPU does not tell who it was.
    diagnostic.notes.push_back({finding.source.line != 0 ? finding.source : Location(), who});
  diagnostic.notes.insert(diagnostic.notes.end(), finding.notes.begin(), finding.notes.end());
  return diagnostic;
}

bool FindingList::fold(const Key& key, std::uint64_t count) {
  const auto found = positions_.find(key);
  if (found != positions_.end())
    findings_[found->second].count += count;
  return found != positions_.end();
}

void FindingList::add(const Key& key, Finding finding) {
  positions_[key] = findings_.size();
  keys_.push_back(key);
  findings_.push_back(std::move(finding));
}

void FindingList::merge(FindingList&& later) {
  for (std::size_t i = 0; i < later.keys_.size(); ++i)
    if (!fold(later.keys_[i], later.findings_[i].count))
      add(later.keys_[i], std::move(later.findings_[i]));
}

} // namespace ptxi::findings

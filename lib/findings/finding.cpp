#include "findings/finding.h"

#include "support/text.h"

#include <algorithm>

namespace ptxi::findings {

Finding makeFinding(const Rule& rule, std::string message) {
  return {.kind = rule.kind, .severity = rule.severity, .message = std::move(message), .rule = &rule};
}

std::string identityOf(const Finding& finding) {
  return concat(finding.rule->id, '\n', finding.location.file, ':', finding.location.line, ':',
                finding.location.column);
}

std::string describeThreads(ir::Dim3 block, unsigned warp, LaneMask lanes) {
  return concat(laneCount(lanes) == 1 ? "thread " : "threads ", laneRanges(lanes, warp * kWarpSize), " of block (",
                block.x, ',', block.y, ',', block.z, ')');
}

Note withSourceLine(Note note) {
  if (!note.sources.empty())
    note.message += concat(" (", note.sources.back().file, ':', note.sources.back().line, ')');
  return note;
}

Diagnostic toDiagnostic(const Finding& finding) {
  Diagnostic diagnostic{finding.severity, finding.location, concat(finding.message, " [", nameOf(finding.kind), ']')};
  std::string who = concat("in ", describeThreads(finding.block, finding.warp, finding.lanes));
  if (finding.count > 1)
    who += concat(", and ", counted(finding.count - 1, "more time"));
  if (finding.lanes != 0) // A GPU does not tell who it was.
    diagnostic.notes.push_back({finding.source, who});
  diagnostic.notes.insert(diagnostic.notes.end(), finding.notes.begin(), finding.notes.end());
  return diagnostic;
}

bool FindingList::fold(const Key& key) {
  const auto found = byKey_.find(key);
  if (found != byKey_.end())
    ++findings_[found->second].count;
  return found != byKey_.end();
}

std::size_t FindingList::insert(Finding finding) {
  const auto [found, isNew] = byIdentity_.emplace(identityOf(finding), findings_.size());
  if (isNew)
    findings_.push_back(std::move(finding));
  else
    findings_[found->second].count += finding.count;
  return found->second;
}

void FindingList::add(const Key& key, Finding finding) { byKey_[key] = insert(std::move(finding)); }

void FindingList::add(Shortfall shortfall) {
  if (std::ranges::find(shortfalls_, shortfall) == shortfalls_.end())
    shortfalls_.push_back(std::move(shortfall));
}

void FindingList::merge(FindingList&& later) {
  for (Finding& finding : later.findings_)
    insert(std::move(finding));
  for (Shortfall& shortfall : later.shortfalls_)
    add(std::move(shortfall));
}

} // namespace ptxi::findings

#include "findings/folding.h"

#include "findings/stack.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::findings {
namespace {

std::string linesOf(std::span<const Location> stack) {
  std::string text;
  for (const Location& line : stack)
    text += concat(line.file, ':', line.line, '\t');
  return text;
}

/// A library's function is the same for all its callers, so the calls count up to the user's own line.
std::string linesOf(const Finding& finding) {
  const std::vector<Location> stack = stackOf(finding);
  const auto own = static_cast<std::size_t>(ownLine(stack) - stack.data());
  return linesOf(std::span(stack).first(std::max(own + 1, finding.sources.size())));
}

} // namespace

std::string identityOf(const Finding& finding) {
  const Location& place = finding.location;
  if (stackOf(finding).empty())
    return concat(finding.rule->id, '\n', finding.kernel, '\n', place.file, ':', place.line, ':', place.column, '\n',
                  place.line != 0 ? place.excerpt : finding.message);
  const std::string own = linesOf(finding);
  const std::string other = finding.other ? linesOf(finding.other->sources) : "";
  return concat(finding.rule->id, '\n', std::min(own, other), '\n', std::max(own, other));
}

void dropConsequencesOfRaces(std::vector<Finding>& findings) {
  const auto nameOfPlace = [](const CodePlace& place) {
    return place.sources.empty() ? concat(place.instruction.line, ':', place.instruction.column)
                                 : linesOf(place.sources);
  };
  std::set<std::pair<std::string, std::string>> racing;
  for (const Finding& finding : findings)
    if (finding.kind == FindingKind::DataRace && finding.severity == Severity::Error && finding.other &&
        finding.memory) {
      racing.emplace(finding.memory->name, nameOfPlace({finding.location, finding.sources}));
      racing.emplace(finding.memory->name, nameOfPlace(*finding.other));
    }
  std::erase_if(findings, [&](const Finding& finding) {
    return std::holds_alternative<UndefinedUse>(finding.payload) && finding.other && finding.memory &&
           racing.contains({finding.memory->name, nameOfPlace(*finding.other)});
  });
}

void abridgeUnlocated(std::vector<Finding>& findings) {
  constexpr std::size_t kKept = 4;
  struct Group {
    std::size_t members = 0;
    std::size_t lastKept = 0;
  };
  std::map<std::pair<const Rule*, std::string>, Group> groups;
  std::vector<Finding> kept;
  for (Finding& finding : findings) {
    if (stackOf(finding).empty() && finding.suppressedBecause.empty() && !finding.endedLaunch) {
      Group& group = groups[{finding.rule, finding.memory ? finding.memory->name : ""}];
      if (++group.members > kKept) {
        kept[group.lastKept].count += finding.count;
        continue;
      }
      group.lastKept = kept.size();
    }
    kept.push_back(std::move(finding));
  }
  for (const auto& [key, group] : groups)
    if (group.members > kKept)
      kept[group.lastKept].notes.push_back(
          {.message = concat("likewise at ", counted(group.members - kKept, "more instruction"),
                             "; with line information (nvcc -lineinfo), findings fold by source line")});
  findings = std::move(kept);
}

bool FindingList::fold(const Key& key) {
  const auto found = byKey_.find(key);
  if (found != byKey_.end())
    ++findings_[found->second].count;
  return found != byKey_.end();
}

std::size_t FindingList::insert(Finding finding) {
  // Whoever asks why a launch ended looks at its last finding.
  const auto [found, isNew] =
      byIdentity_.emplace(concat(identityOf(finding), finding.endedLaunch ? "\nfatal" : ""), findings_.size());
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

#include "runtime/verdict.h"

#include "findings/folding.h"
#include "support/text.h"

namespace ptxi::runtime {
namespace {

using findings::Finding;

std::string reasonToSuppress(const Finding& finding, const Policy& policy) {
  for (const std::span<const findings::Suppression> table :
       {std::span(policy.suppressions), findings::builtInSuppressions()})
    for (const findings::Suppression& suppression : table)
      if (suppression.matches(finding))
        return suppression.reason;
  return "";
}

/// A kernel that is renamed or misspelt would otherwise make an accepted finding come back without a cause.
void noteNearMiss(Finding& finding, const Policy& policy) {
  for (const findings::Suppression& suppression : policy.suppressions) {
    if (suppression.rule != finding.rule->id || (suppression.place.code.empty() && suppression.place.line == 0) ||
        finding.sources.empty())
      continue;
    findings::Suppression inAnyKernel = suppression;
    inAnyKernel.kernel = "*";
    if (inAnyKernel.matches(finding))
      return finding.notes.push_back(
          {.message =
               concat("a suppression names this rule and line, but only in the kernel ", quote(suppression.kernel))});
  }
}

void applyPolicy(Finding& finding, const Policy& policy) {
  // The program has lost that launch's results, and no reason makes up for that.
  if (!finding.endedLaunch)
    finding.suppressedBecause = reasonToSuppress(finding, policy);
  if (!finding.endedLaunch && finding.suppressedBecause.empty())
    noteNearMiss(finding, policy);
  if (policy.strict)
    finding.severity = Severity::Error;
}

void applyPolicy(schedule::Outcome& outcome, bool checked, std::uint64_t number, const Policy& policy) {
  if (outcome.end == schedule::Outcome::End::Faulted && !outcome.findings.empty())
    outcome.findings.back().endedLaunch = true;
  if (!checked)
    std::erase_if(outcome.findings, [](const Finding& finding) { return !finding.endedLaunch; });
  for (Finding& finding : outcome.findings) {
    finding.launch = number;
    applyPolicy(finding, policy);
  }
  findings::abridgeUnlocated(outcome.findings);
  if (policy.strict && outcome.exploration && outcome.exploration->differing != 0)
    outcome.exploration->status = Status::Finding;
}

void dropSuppressed(std::vector<Finding>& findings) {
  std::erase_if(findings, [](const Finding& finding) { return !finding.suppressedBecause.empty(); });
}

} // namespace

void judgeLaunch(schedule::Outcome& outcome, LaunchRecord record, std::uint64_t number, const Policy& policy) {
  applyPolicy(outcome, record.checked, number, policy);
  if (policy.ledger)
    policy.ledger->addLaunch(std::move(record), outcome);
  dropSuppressed(outcome.findings);
}

void judgePausedLaunch(schedule::Outcome& outcome, bool checked, std::uint64_t number, const Policy& policy) {
  applyPolicy(outcome, checked, number, policy);
  dropSuppressed(outcome.findings);
}

void judge(std::vector<Finding>& findings, const Policy& policy) {
  for (Finding& finding : findings) {
    applyPolicy(finding, policy);
    if (policy.ledger)
      policy.ledger->addHostFinding(finding);
  }
  dropSuppressed(findings);
}

} // namespace ptxi::runtime

#include "ptxi/job.h"

#include "findings/stack.h"
#include "ptxi/terminal/terminal.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::cli {

std::unique_ptr<launch::Instance> Job::load(const arch::Arch& arch) const {
  return std::make_unique<launch::Instance>(plan, arch, execution.policy);
}

unsigned Job::lineOf(const findings::Finding& finding) const {
  const std::vector<Location> stack = findings::stackOf(finding);
  return compiled && !stack.empty() ? findings::ownLine(stack)->line : finding.location.line;
}

void Job::showOutcome(const schedule::Outcome& outcome) const {
  for (const findings::Finding& finding : outcome.findings)
    show(toDiagnostic(finding, compiled ? findings::View::Source : findings::View::Ptx));
  show(outcome.diagnostics);
}

std::string Job::verdict(const schedule::Outcome& outcome) const {
  const std::size_t warnings = std::ranges::count(outcome.findings, Severity::Warning, &findings::Finding::severity);
  std::vector<std::string> parts;
  if (outcome.findings.size() > warnings)
    parts.push_back(counted(outcome.findings.size() - warnings, "error"));
  if (warnings > 0)
    parts.push_back(counted(warnings, "warning"));
  if (outcome.end != schedule::Outcome::End::Completed)
    parts.emplace_back("stopped early");
  return parts.empty() ? "clean" : listed(parts, "and");
}

} // namespace ptxi::cli

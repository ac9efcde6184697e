#include "ptxi/job.h"

#include "ptxi/cuda_source.h"
#include "ptxi/terminal/terminal.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::cli {

std::unique_ptr<launch::Instance> Job::load(const arch::Arch& arch) const {
  return std::make_unique<launch::Instance>(plan, arch, execution.policy);
}

void Job::record(const launch::Instance& instance, const schedule::RunOptions& options,
                 const schedule::Outcome& outcome) {
  report.add(outcome, plan.kernel().name, instance.arch().name, options);
}

void Job::showOutcome(const schedule::Outcome& outcome) const {
  for (const findings::Finding& finding : outcome.findings)
    show(compiled ? atSourceLine(finding) : toDiagnostic(finding));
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

void finishRun(const launch::Report& report, OutputFile* file) {
  if (file != nullptr) {
    file->write(report.json());
    file->commit();
  }
  if (ProgressWatch::interrupted())
    endByInterrupt();
}

} // namespace ptxi::cli

#include "explore/tally.h"

#include "findings/folding.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::explore {
namespace {

/// A fault says more than a new finding, and that says more than another value.
unsigned interestOf(const Trial& trial) {
  if (trial.differs())
    return trial.faulted() ? 4 : (trial.outcome.findings.empty() ? 2 : 3);
  return trial.outcome.findings.empty() ? 0 : 1;
}

} // namespace

void Tally::add(Trial trial, std::uint64_t rank, llvm::function_ref<schedule::Script()> scriptOf) {
  ++exploration_.executions;
  exploration_.differing += trial.differs() ? 1 : 0;
  exploration_.reordersPrinting |= trial.reordersPrinting;
  if (trial.outcome.end == schedule::Outcome::End::GaveUp)
    exploration_.status = Status::Unsupported;
  for (const findings::Finding& finding : trial.outcome.findings) {
    const std::string identity = identityOf(finding);
    if (const auto known = findings_.find(identity); known == findings_.end() || rank < known->second.rank)
      findings_.insert_or_assign(identity, NewFinding{rank, finding, scriptOf()});
  }
  if (listsVariants_ && trial.differs() && results_.insert(trial.result).second) {
    exploration_.variants.push_back(trial.variant);
    exploration_.variants.back().script = scriptOf();
  }
  const unsigned best = oddest_ ? interestOf(oddest_->trial) : 0;
  if (interestOf(trial) > best || (oddest_ && interestOf(trial) == best && rank < oddest_->rank)) {
    trial.variant.script = scriptOf();
    oddest_ = {std::move(trial), rank};
  }
}

std::vector<findings::Finding> Tally::findings(const Subject& subject) const {
  std::vector<const NewFinding*> ordered;
  for (const auto& [identity, each] : findings_)
    ordered.push_back(&each);
  std::ranges::stable_sort(ordered, {},
                           [](const NewFinding* each) { return std::pair(each->rank, each->finding.location.line); });
  std::vector<findings::Finding> findings;
  for (const NewFinding* each : ordered) {
    findings.push_back(each->finding);
    findings.back().notes.push_back(
        {{}, concat("it takes another schedule; to repeat it: ", subject.commandFor(subject.script(each->script)))});
  }
  return findings;
}

schedule::Exploration Tally::exploration(const Subject& subject) const {
  schedule::Exploration exploration = exploration_;
  for (schedule::Variant& variant : exploration.variants) {
    variant.script = subject.script(variant.script);
    variant.command = subject.commandFor(variant.script);
  }
  return exploration;
}

} // namespace ptxi::explore

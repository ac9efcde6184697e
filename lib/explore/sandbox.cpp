#include "explore/sandbox.h"

#include "findings/folding.h"
#include "findings/stack.h"
#include "support/text.h"

#include <llvm/ADT/Hashing.h>
#include <llvm/Support/MathExtras.h>

#include <algorithm>

namespace ptxi::explore {
namespace {

using End = schedule::Outcome::End;

/// Threads may print in any order, so only other lines make another result.
std::vector<std::string_view> sortedLines(std::string_view text) {
  std::vector<std::string_view> lines = split(text, '\n');
  std::ranges::sort(lines);
  return lines;
}

schedule::RegionChange changeBetween(const machine::Region& expected, const machine::Region& actual) {
  constexpr std::size_t kMostWords = 8;
  schedule::RegionChange change{.name = expected.name, .size = expected.size};
  for (std::uint64_t offset = 0; offset < expected.size; offset += sizeof(std::uint64_t)) {
    schedule::RegionChange::Word word{offset};
    const std::size_t size = std::min<std::uint64_t>(sizeof(std::uint64_t), expected.size - offset);
    std::memcpy(&word.expected, expected.bytes + offset, size);
    std::memcpy(&word.actual, actual.bytes + offset, size);
    if (word.expected == word.actual)
      continue;
    if (change.first.size() < kMostWords)
      change.first.push_back(word);
    for (unsigned scale = 0; scale < change.counts.size(); ++scale)
      for (unsigned shift = 0; shift < 64; shift += 8 << scale)
        change.counts[scale] +=
            ((word.expected ^ word.actual) >> shift & llvm::maskTrailingOnes<std::uint64_t>(8 << scale)) != 0 ? 1 : 0;
  }
  return change;
}

std::string summaryOf(const findings::Finding& finding) {
  const std::vector<Location> stack = findings::stackOf(finding);
  if (stack.empty())
    return concat(nameOf(finding.kind), " at line ", finding.location.line);
  return concat(nameOf(finding.kind), " at ", findings::ownLine(stack)->file, ':', findings::ownLine(stack)->line);
}

} // namespace

schedule::Script Subject::script(schedule::Script script) const {
  script.launch = options.explore.namesLaunch ? std::optional(id) : std::nullopt;
  return script;
}

std::string Subject::commandFor(const schedule::Script& script) const {
  return options.explore.commandFor ? options.explore.commandFor(script)
                                    : concat("replay the schedule ", script.text());
}

Sandbox::Sandbox(const Subject& subject) : subject_(subject) {
  for (const findings::Finding& finding : subject.outcome.findings)
    knownFindings_.insert(identityOf(finding));
}

Trial Sandbox::run(machine::Chooser& chooser, machine::Observer* observer) {
  if (!memory_ || !memory_->revertTo(*subject_.initial))
    memory_ = subject_.initial->clone();
  const Checkers checkers = subject_.makeCheckers != nullptr
                                ? subject_.makeCheckers(subject_.program, subject_.launch, subject_.options.checks)
                                : Checkers();
  std::atomic<bool> stop = subject_.isInterrupted();
  const schedule::RunOptions& original = subject_.options;
  schedule::RunOptions options{.checks = original.checks,
                               .limits = original.limits,
                               .threads = 1,
                               .interrupt = original.interrupt,
                               .passes = original.passes,
                               .chooser = &chooser,
                               .memory = memory_.get()};
  if (mostSteps_ != UINT64_MAX) {
    options.interrupt = &stop;
    options.progress = [&](const schedule::Progress& progress) {
      stop = progress.warpInstructions >= mostSteps_ || subject_.isInterrupted();
    };
  }
  const auto harness = original.explore.makeHarness ? original.explore.makeHarness() : nullptr;
  if (harness)
    options.observers.push_back(harness.get());
  for (const auto& checker : checkers)
    options.observers.push_back(checker.get());
  if (observer != nullptr)
    options.observers.push_back(observer);

  schedule::Execution execution(subject_.program, subject_.launch, std::move(options), subject_.id);
  execution.run();
  Trial trial{execution.outcome()};
  compareEnds(trial);
  // What a launch has done by the time that it is stopped always depends on the schedule.
  if (trial.outcome.end == End::Completed && subject_.outcome.end == End::Completed)
    compareResults(trial, harness.get());
  return trial;
}

void Sandbox::compareEnds(Trial& trial) const {
  std::vector<findings::Finding>& findings = trial.outcome.findings;
  const End end = trial.outcome.end;
  if (end != subject_.outcome.end) {
    trial.variant.remarks.emplace_back(end == End::Completed ? "the kernel runs to its end" : "the kernel stops early");
    trial.result = llvm::hash_combine(end, trial.faulted() && !findings.empty() ? identityOf(findings.back()) : "") | 1;
    for (const Diagnostic& diagnostic : trial.outcome.diagnostics)
      trial.variant.remarks.push_back(diagnostic.message);
  }
  findings::dropConsequencesOfRaces(findings);
  std::erase_if(findings,
                [&](const findings::Finding& finding) { return knownFindings_.contains(identityOf(finding)); });
  for (const findings::Finding& finding : findings)
    trial.variant.remarks.push_back(concat("a new finding: ", summaryOf(finding)));
}

void Sandbox::compareResults(Trial& trial, const schedule::Harness* harness) const {
  if (harness != nullptr)
    for (const auto& [remark, digest] : harness->differences()) {
      trial.variant.remarks.push_back(remark);
      trial.result = llvm::hash_combine(trial.result, digest) | 1;
    }
  if (trial.outcome.printed != subject_.outcome.printed) {
    const std::vector<std::string_view> lines = sortedLines(trial.outcome.printed);
    trial.reordersPrinting = lines == sortedLines(subject_.outcome.printed);
    if (!trial.reordersPrinting) {
      trial.variant.remarks.emplace_back("printf prints other lines");
      for (const std::string_view line : lines)
        trial.result = llvm::hash_combine(trial.result, std::hash<std::string_view>()(line)) | 1;
    }
  }
  for (const machine::Region* initial : subject_.initial->liveRegions()) {
    const machine::Region* expected = subject_.program.memory().region(initial->id);
    const machine::Region* actual = memory_->region(initial->id);
    if (expected == nullptr || expected->size != actual->size || (!expected->written && !actual->written) ||
        std::ranges::equal(expected->contents(), actual->contents()))
      continue;
    trial.variant.changes.push_back(changeBetween(*expected, *actual));
    trial.result = llvm::hash_combine(trial.result, initial->id,
                                      llvm::hash_combine_range(actual->bytes, actual->bytes + actual->size)) |
                   1;
  }
}

} // namespace ptxi::explore

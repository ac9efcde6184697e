#include "ptxi/job.h"

#include "ptxi/terminal/terminal.h"
#include "support/text.h"

#include <algorithm>
#include <set>

namespace ptxi::cli {
namespace {

/// Threads may print in any order, so only other lines make another result.
std::vector<std::string_view> sortedLines(std::string_view text) {
  std::vector<std::string_view> lines = split(text, '\n');
  std::ranges::sort(lines);
  return lines;
}

class Exploration {
public:
  Exploration(Job& job, const launch::Instance& reference, const schedule::Outcome& expected)
      : job_(job), reference_(reference), expected_(expected), expectedLines_(sortedLines(expected.printed)) {
    for (const findings::Finding& finding : expected.findings)
      isNew(finding);
  }

  void tryOne(std::uint64_t seed) {
    schedule::RunOptions options = job_.execution.runOptions();
    options.schedule = schedule::Schedule::Random;
    options.seed = seed;
    options.threads = 1;
    progress_.watch(options, concat("schedule ", tried_ + 1));
    const std::unique_ptr<launch::Instance> instance = job_.load(reference_.arch());
    schedule::Outcome outcome = instance->run(options);
    if (outcome.end == schedule::Outcome::End::Interrupted)
      return;
    ++tried_;
    worst_ = std::max(worst_, outcome.status());
    reordersPrinting_ |= outcome.printed != expected_.printed;

    std::erase_if(outcome.findings, [&](const findings::Finding& finding) { return !isNew(finding); });
    if (!outcome.findings.empty()) {
      showNote(concat("with --schedule random --seed ", seed, ':'));
      job_.showOutcome(outcome);
    }

    std::vector<std::string> differences = differencesOf(*instance, outcome);
    if (!differences.empty() && odd_++ == 0) {
      oddSeed_ = seed;
      oddDifferences_ = std::move(differences);
    }
  }

  std::string summary(const std::function<std::string(std::uint64_t)>& commandFor) const {
    const std::string tried = counted(tried_, "random schedule");
    if (odd_ == 0)
      return concat("the results are the same under ", tried,
                    reordersPrinting_ ? ", but for the order of printf's lines\n" : "\n");
    std::string text = concat("the results differ under ", odd_, " of ", tried, "; with seed ", oddSeed_, ":\n");
    for (const std::string& difference : oddDifferences_)
      text += concat("  ", difference, '\n');
    return printable(concat(text, "to repeat it:\n  ", commandFor(oddSeed_), '\n'));
  }

  Status status() const {
    return std::max(worst_, odd_ > 0 && job_.execution.policy.strict ? Status::Finding : Status::Ok);
  }

private:
  bool isNew(const findings::Finding& finding) {
    return seen_.emplace(finding.kind, finding.severity, finding.location.line).second;
  }

  std::vector<std::string> differencesOf(const launch::Instance& instance, const schedule::Outcome& outcome) const {
    std::vector<std::string> differences;
    if (outcome.end != expected_.end)
      differences.emplace_back(outcome.end == schedule::Outcome::End::Completed ? "the kernel runs to its end"
                                                                                : "the kernel stops early");
    for (const findings::Finding& finding : outcome.findings)
      differences.push_back(concat("a new finding: ", nameOf(finding.kind), " at line ", job_.lineOf(finding)));
    // What a launch has done by the time it is stopped always depends on the schedule.
    if (outcome.end != schedule::Outcome::End::Completed || expected_.end != schedule::Outcome::End::Completed)
      return differences;
    if (sortedLines(outcome.printed) != expectedLines_)
      differences.emplace_back("printf prints other lines");
    for (std::size_t i = 0; i < instance.buffers().size(); ++i) {
      const launch::Buffer* versions[] = {&reference_.buffers()[i], &instance.buffers()[i]};
      if (std::ranges::equal(versions[0]->bytes(), versions[1]->bytes()))
        continue;
      const launch::BufferDifference difference = launch::compareBuffers(versions);
      const std::uint64_t index = difference.first.front();
      differences.push_back(concat(versions[0]->name, '[', index, "] is ", versions[1]->element(index), ", not ",
                                   versions[0]->element(index),
                                   difference.count > 1 ? concat(", and ", difference.count - 1, " more differ") : ""));
    }
    return differences;
  }

  Job& job_;
  const launch::Instance& reference_;
  const schedule::Outcome& expected_;
  std::vector<std::string_view> expectedLines_;
  ProgressWatch progress_;
  std::set<std::tuple<findings::FindingKind, Severity, unsigned>> seen_;
  Status worst_ = Status::Ok;
  bool reordersPrinting_ = false;
  std::uint64_t tried_ = 0;
  std::uint64_t odd_ = 0;
  std::uint64_t oddSeed_ = 0;
  std::vector<std::string> oddDifferences_;
};

} // namespace

Status exploreSchedules(Job& job, const launch::Instance& reference, const schedule::Outcome& expected,
                        std::uint64_t count, const std::function<std::string(std::uint64_t)>& commandFor) {
  Exploration exploration(job, reference, expected);
  for (std::uint64_t i = 1; i <= count && !ProgressWatch::interrupted(); ++i)
    exploration.tryOne(job.execution.seed.value_or(0) + i);
  const std::string summary = exploration.summary(commandFor);
  if (job.quiet)
    showNote(std::string(trim(summary)));
  else
    print(summary);
  return exploration.status();
}

} // namespace ptxi::cli

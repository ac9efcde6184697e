#include "ptxi/job.h"

#include "ptxi/terminal/terminal.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::cli {
namespace {

struct ArchTrial {
  std::string name;
  std::unique_ptr<launch::Instance> instance;
  std::optional<schedule::Outcome> outcome; ///< Empty if the launch could not begin.
};

/// A table with a column for each architecture. What all of them agree on is printed once, above it.
class SideBySide {
public:
  SideBySide(const Job& job, std::span<const ArchTrial> trials) : job_(job), trials_(trials) {
    rows_.resize(2);
    rows_[0] = {""};
    rows_[1] = {"verdict"};
    for (const ArchTrial& trial : trials) {
      rows_[0].push_back(trial.name);
      rows_[1].push_back(trial.outcome ? job.verdict(*trial.outcome) : "cannot run");
      if (trial.outcome)
        ran_.push_back(&trial);
    }
    if (ran_.empty())
      return;
    addFindings();
    addPrinted();
    for (std::size_t i = 0; i < ran_.front()->instance->buffers().size(); ++i)
      addBuffer(i);
  }

  std::string text() const { return common_ + (common_.empty() ? "" : "\n") + tabulate(rows_); }

private:
  void addRow(std::string title, const std::function<std::string(const ArchTrial&)>& cell) {
    rows_.push_back({std::move(title)});
    for (const ArchTrial& trial : trials_)
      rows_.back().push_back(trial.outcome ? cell(trial) : "");
  }

  void addFindings() {
    std::map<std::pair<unsigned, findings::FindingKind>, std::map<const ArchTrial*, Severity>> places;
    for (const ArchTrial* trial : ran_)
      for (const findings::Finding& finding : trial->outcome->findings) {
        Severity& worst = places[{job_.lineOf(finding), finding.kind}][trial];
        worst = std::max(worst, finding.severity);
      }
    for (const auto& place : places)
      addRow(concat(nameOf(place.first.second), ", line ", place.first.first), [&](const ArchTrial& trial) {
        return std::string(place.second.contains(&trial) ? nameOf(place.second.at(&trial)) : "-");
      });
  }

  void addPrinted() {
    const std::string& first = ran_.front()->outcome->printed;
    if (std::ranges::all_of(ran_, [&](const ArchTrial* trial) { return trial->outcome->printed == first; })) {
      common_ += first;
      return;
    }
    std::map<const ArchTrial*, std::vector<std::string_view>> lines;
    std::size_t longest = 0;
    for (const ArchTrial* trial : ran_) {
      const std::string_view text = trial->outcome->printed;
      lines[trial] = split(text.substr(0, text.size() - (text.ends_with('\n') ? 1 : 0)), '\n');
      longest = std::max(longest, lines[trial].size());
    }
    const auto lineOf = [&](const ArchTrial* trial, std::size_t i) {
      return i < lines[trial].size() ? lines[trial][i] : "";
    };
    constexpr std::size_t kMostLines = 32;
    std::size_t differing = 0;
    for (std::size_t i = 0; i < longest; ++i) {
      const auto differs = [&](const ArchTrial* trial) { return lineOf(trial, i) != lineOf(ran_.front(), i); };
      if ((longest <= kMostLines || std::ranges::any_of(ran_, differs)) && ++differing <= kMostLines)
        addRow(concat("printf line ", i + 1), [&](const ArchTrial& trial) { return std::string(lineOf(&trial, i)); });
    }
    addRemainder("printf", differing - std::min(differing, kMostLines));
  }

  void addBuffer(std::size_t position) {
    std::vector<const launch::BufferView*> versions;
    for (const ArchTrial* trial : ran_)
      versions.push_back(&trial->instance->buffers()[position]);
    if (std::ranges::none_of(versions, [](const launch::BufferView* buffer) { return buffer->region->written.load(); }))
      return;
    const launch::BufferDifference difference = launch::compareBuffers(versions);
    if (difference.count == 0)
      common_ += versions.front()->abridged();
    for (const std::uint64_t index : difference.first)
      addRow(concat(versions.front()->name, '[', index, ']'),
             [&](const ArchTrial& trial) { return trial.instance->buffers()[position].element(index); });
    addRemainder(versions.front()->name, difference.count - difference.first.size());
  }

  void addRemainder(std::string_view title, std::uint64_t count) {
    if (count > 0)
      rows_.push_back({concat(title, ": ", count, " more differ")});
  }

  const Job& job_;
  std::span<const ArchTrial> trials_;
  std::vector<const ArchTrial*> ran_;
  std::vector<std::vector<std::string>> rows_;
  std::string common_;
};

} // namespace

Status compareArchs(Job& job, std::span<const arch::Arch> archs) {
  ProgressWatch progress;
  Status worst = Status::Ok;
  std::vector<ArchTrial> trials;
  for (const arch::Arch& arch : archs) {
    ArchTrial& trial = trials.emplace_back(ArchTrial{arch.name, job.load(arch)});
    schedule::RunOptions options = job.execution.runOptions();
    progress.watch(options, arch.name);
    try {
      trial.outcome = trial.instance->run(options);
    } catch (const Error& error) {
      showNote(concat("on ", arch.name, ':'));
      show(error.diagnostics());
      job.execution.policy.ledger->addRefusal(error.status(), error.diagnostics().front());
      worst = std::max(worst, error.status());
      continue;
    }

    if (job.quiet && !job.silent)
      print(trial.outcome->printed);
    if (!trial.outcome->findings.empty() || !trial.outcome->diagnostics.empty())
      showNote(concat("on ", arch.name, ':'));
    job.showOutcome(*trial.outcome);
    worst = std::max(worst, trial.outcome->status());
    if (ProgressWatch::interrupted())
      break;
  }
  if (!job.quiet)
    print(SideBySide(job, trials).text());
  return worst;
}

} // namespace ptxi::cli

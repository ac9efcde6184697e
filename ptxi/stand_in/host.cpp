// The part of `ptxi exec` that lives in the program's process.

#include "cuda/entry.h"

#include "ptxi/coverage.h"
#include "ptxi/options/program_options.h"
#include "ptxi/report_log.h"
#include "ptxi/stand_in/process.h"
#include "ptxi/stand_in/redirect.h"
#include "ptxi/terminal/progress.h"
#include "ptxi/terminal/terminal.h"
#include "support/text.h"

#include <unistd.h>

#include <chrono>
#include <set>
#include <utility>

namespace ptxi::cli {
namespace {

/// Not through OptionTable::parse, which would disturb the program's own use of getopt.
void applyEncodedOptions(const OptionTable& table, std::string_view encoded) {
  const std::vector<std::string_view> fields = split(encoded, kOptionSeparator);
  for (std::size_t i = 0; i + 1 < fields.size(); i += 2)
    for (const OptionTable::Section& section : table.sections())
      for (const Option& option : section.options)
        if (option.name == fields[i])
          option.apply(std::string(fields[i + 1]));
}

class ProgramHost final : public cuda::Host {
public:
  ProgramHost() {
    tell(Status::Ok);
    try {
      OptionTable table;
      options_.declare(table);
      applyEncodedOptions(table, inheritedVariable(kOptionsVariable));
      expectDescriptorsToBeClosed();
      options_.tracing.open(outputs_);
    } catch (const Error& error) {
      show(error.diagnostics());
      std::_Exit(static_cast<int>(error.status()));
    }
    explainHostUseOfDevicePointers();
    finishBeforeStopping(finishProgram);
  }

  arch::Arch arch(const arch::Arch& fallback) const override { return options_.execution.singleArch(fallback); }
  runtime::Policy policy() const override { return options_.execution.policy; }
  schedule::RunOptions runOptions() const override { return options_.execution.runOptions(); }
  bool reportsLeaks() const override { return options_.leaks; }
  int runtimeVersion() const override { return linkedRuntimeVersion(); }

  std::unique_ptr<runtime::LaunchWatch> watchLaunch() override {
    auto watch = std::make_unique<Watch>(*this);
    watch->options = runOptions();
    if (!finished_)
      options_.tracing.watch(watch->options);
    progress_->watch(watch->options);
    return watch;
  }

  void report(const findings::Finding& finding) override { present({.findings = {finding}}); }

  void warn(const Diagnostic& diagnostic) override { showOnce(diagnostic.message, {&diagnostic, 1}); }

  void fail(const Error& error) override {
    tell(error.status());
    if (error.status() == Status::Unsupported && !shown_.contains(error.what()))
      tellExecOfRefusal();
    showOnce(error.what(), error.diagnostics());
    options_.reporting.ledger().addRefusal(error.status(), error.diagnostics().front());
    passOnNews();
  }

  bool isInForkedChild() const { return getpid() != process_; }

  /// At the program's end.
  void finish() {
    if (finished_)
      return;
    cuda::finishDevice(wasStopped());
    finished_ = true;
    if (repeats_ != 0)
      showNote(concat("left out ", counted(repeats_, "repeat"), " of the messages above"));
    coverage_.finish(options_.quiet);
    passOnReport(wasStopped());
    try {
      options_.tracing.showProfile(true);
      tell(options_.tracing.finish(lastEnd_));
    } catch (const Error& error) {
      fail(error);
    }
  }

private:
  /// Launches can overlap, and share one ProgressWatch while they do.
  class Watch final : public runtime::LaunchWatch {
  public:
    explicit Watch(ProgramHost& host) : host_(host) {
      if (host_.launchesWatched_++ == 0)
        host_.progress_.emplace();
    }
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;
    ~Watch() override {
      if (--host_.launchesWatched_ == 0)
        host_.progress_.reset();
    }

    void finish(const std::string& kernel, const schedule::Outcome& outcome) override {
      host_.lastEnd_ = outcome.end;
      host_.present(outcome);
      host_.coverage_.add(kernel, outcome);
      if (outcome.end == schedule::Outcome::End::Interrupted) {
        host_.finish();
        endByInterrupt();
      }
    }

  private:
    ProgramHost& host_;
  };

  bool wasStopped() const { return stopRequested() || lastEnd_ == schedule::Outcome::End::Interrupted; }

  /// A program that launches in a loop would repeat them without end.
  void showOnce(std::string key, std::span<const Diagnostic> diagnostics) {
    const bool isNew = shown_.insert(std::move(key)).second;
    if (isNew)
      show(diagnostics);
    repeats_ += isNew ? 0 : 1;
  }

  void present(const schedule::Outcome& outcome) {
    for (const findings::Finding& finding : outcome.findings)
      if (finding.isRepeat)
        ++repeats_;
      else
        show(toDiagnostic(finding, findings::View::Source));
    show(outcome.diagnostics);
    tell(outcome.status());
    passOnNews();
  }

  /// The program may well abort next.
  void passOnNews() {
    const runtime::Ledger& ledger = options_.reporting.ledger();
    const std::size_t news = ledger.entries().size() + ledger.shortfalls().size() + ledger.refusals().size() +
                             (ledger.launches().empty() ? 0 : 1);
    if (std::exchange(newsPassedOn_, news) != news)
      passOnReport(!ledger.entries().empty() || !ledger.refusals().empty());
  }

  /// With `saves`, the user's report is brought up to date too, in case `ptxi exec` does not live to write it.
  void passOnReport(bool saves) {
    const std::string log = inheritedVariable(kReportLogVariable);
    if (log.empty())
      return;
    try {
      appendToReportLog(log, name_, options_.reporting.report(findings::View::Source));
      if (saves)
        options_.reporting.saveProgress([&] { return mergeReportLog(log).report; });
    } catch (const Error& error) {
      tell(error.status());
      showOnce(error.what(), error.diagnostics());
    }
  }

  void tell(Status status) {
    if (told_.insert(status).second)
      tellExec(status);
  }

  ProgramOptions options_;
  Outputs outputs_;
  std::optional<ProgressWatch> progress_;
  unsigned launchesWatched_ = 0;
  ProgramCoverage coverage_;
  /// The system reuses the numbers of processes.
  std::string name_ = concat(getpid(), '-', std::chrono::steady_clock::now().time_since_epoch().count());
  std::size_t newsPassedOn_ = 0;
  schedule::Outcome::End lastEnd_ = schedule::Outcome::End::Completed;
  std::set<std::string> shown_;
  std::uint64_t repeats_ = 0;
  std::set<Status> told_;
  pid_t process_ = getpid();
  bool finished_ = false;
};

/// Never destroyed, since programs call CUDA from their own destructors.
ProgramHost* programHost = nullptr;

} // namespace

/// At exit it runs after those destructors.
[[gnu::destructor]] void finishProgram() {
  // In a child, the thread that held the lock at the fork no longer exists.
  if (programHost == nullptr || programHost->isInForkedChild())
    return;
  const auto lock = cuda::lockEntryPoints();
  programHost->finish();
  if (stopRequested())
    endByInterrupt();
  exitIfUnheard();
}

} // namespace ptxi::cli

ptxi::cuda::Host& ptxi::cuda::host() {
  const auto lock = lockEntryPoints();
  if (cli::programHost == nullptr)
    cli::programHost = new cli::ProgramHost;
  return *cli::programHost;
}

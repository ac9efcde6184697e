#include "ptxi/tracing.h"

#include "ptxi/options/compare_options.h"
#include "ptxi/options/filter_options.h"
#include "ptxi/terminal/terminal.h"
#include "support/text.h"

#include <filesystem>

namespace ptxi::cli {

void Tracing::declare(OptionTable& options) {
  options.section("Traces");
  options.flag("profile", "Print where lanes diverge, and the bank conflicts and sectors of each line", profile_);
  options.text("trace", "FILE", "Write every step as JSON Lines, for 'ptxi diff' and 'ptxi view'", tracePath_);
  declareFilterOptions(options, "trace-", selection_);
  options.text("expect", "GOLDEN", "Compare the run with this trace as it goes; a difference exits with 1",
               goldenPath_);
  options.flag("update", "With --expect, write the golden trace instead of comparing with it", update_);
  declareCompareOptions(options, compare_);
}

void Tracing::checkOptions() const {
  const auto refuseIf = [](bool wrong, const char* message) {
    if (wrong)
      throw Error(Status::Invalid, message);
  };
  refuseIf(update_ && goldenPath_.empty(), "--update needs --expect GOLDEN, which names the trace to write");
  refuseIf(goldenPath_.empty() && (compare_.by != trace::By::Step || !compare_.tolerance.exact()),
           "--by, --ulps and --relative need --expect GOLDEN, which names the trace to compare with");
  refuseIf(!records() && selection_ != trace::Selection{}, "a filter needs --trace FILE or --expect GOLDEN");
}

void Tracing::open(Outputs& outputs) {
  checkOptions();
  if (update_) {
    goldenFile_ = outputs.open(goldenPath_);
  } else if (!goldenPath_.empty()) {
    if (std::error_code unknown; goldenPath_ != "-" && !std::filesystem::exists(goldenPath_, unknown) && !unknown)
      throw Error(Status::Invalid, concat("there is no golden trace '", goldenPath_, "'; add --update to write it"));
    outputs.protect(goldenPath_);
    golden_.emplace(goldenPath_);
    comparison_.emplace(*golden_, "this run", compare_);
    if (selection_ == trace::Selection{})
      selection_ = golden_->header().filter;
  }
  traceFile_ = outputs.open(tracePath_);
  if (traceFile_ != nullptr || goldenFile_ != nullptr)
    writer_.emplace([this](std::string_view text) {
      for (OutputFile* file : {traceFile_, goldenFile_})
        if (file != nullptr)
          file->write(text);
    });
}

void Tracing::watch(schedule::RunOptions& options, trace::BufferTypes types) {
  if (records() && !recorder_)
    recorder_.emplace(*this, trace::Filter(selection_), std::move(types));
  if (recorder_)
    options.observers.push_back(&*recorder_);
  if (profile_)
    options.observers.push_back(&profiler_);
}

void Tracing::write(const trace::Event& event) {
  try {
    if (writer_ && !failure_)
      writer_->write(event);
    if (comparison_ && !failure_)
      comparison_->write(event);
  } catch (const Error&) { // Thrown through the launch, it would pass for the kernel's fault.
    failure_ = std::current_exception();
  }
  hasStep_ = hasStep_ || std::holds_alternative<trace::Step>(event);
  ended_ = std::holds_alternative<trace::End>(event);
}

void Tracing::showProfile(bool reserved) const {
  for (const trace::Profile& profile : profiler_.profiles()) {
    if (reserved)
      showText(trace::render(profile, wantsColour(stderr)));
    else
      print(trace::render(profile, wantsColour(stdout)));
  }
}

Status Tracing::finish(schedule::Outcome::End end) {
  if (recorder_ && recorder_->started())
    recorder_->finish(end);
  if (failure_)
    std::rethrow_exception(failure_);
  if (!records())
    return Status::Ok;
  if (!ended_)
    throw Error(Status::Invalid, "no kernel was launched, so there is no trace");
  if (!hasStep_ && selection_ != trace::Selection{} && trace::Filter(selection_).keepsKind(trace::Step::kName))
    show({Severity::Warning, {}, concat("the trace has no step: nothing ran in ", describe(selection_))});
  if (traceFile_ != nullptr)
    traceFile_->commit();
  if (end == schedule::Outcome::End::Interrupted || (update_ && end == schedule::Outcome::End::GaveUp)) {
    if (update_)
      showNote(concat("the kernel did not finish, so '", goldenPath_, "' was left as it is"));
    return Status::Ok;
  }
  if (goldenFile_ != nullptr) {
    goldenFile_->commit();
    showNote(concat("wrote the golden trace '", goldenPath_, '\''));
  }
  return comparison_ ? showVerdict() : Status::Ok;
}

Status Tracing::showVerdict() {
  trace::Verdict verdict = comparison_->finish();
  if (verdict.difference)
    verdict.notes.emplace_back("if the change is intended, add --update to rewrite the golden trace");
  showText(trace::render(verdict, wantsColour(stderr)));
  return verdict.difference ? Status::Finding : Status::Ok;
}

} // namespace ptxi::cli

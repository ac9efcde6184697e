#include "ptxi/tracing.h"

#include "ptxi/options/compare_options.h"
#include "ptxi/options/filter_options.h"
#include "ptxi/terminal/terminal.h"
#include "support/text.h"

#include <filesystem>

namespace ptxi::cli {

void Tracing::declare(OptionTable& options) {
  options.section("Traces");
  options.flag("profile", "Print where lanes diverge, and the bank conflicts and sectors of each line",
               request_.profile);
  options.text("trace", "FILE",
               "Write every step for 'ptxi diff' and 'ptxi view'; a name that ends in .zst compresses it", tracePath_);
  declareFilterOptions(options, "trace-", request_.selection);
  options.text("expect", "GOLDEN", "Compare the run with this trace as it goes; a difference exits with 1",
               goldenPath_);
  options.flag("update", "With --expect, write the golden trace instead of comparing with it", update_);
  declareCompareOptions(options, request_.comparison);
}

void Tracing::checkOptions() const {
  const auto refuseIf = [](bool wrong, const char* message) {
    if (wrong)
      throw Error(Status::Invalid, message);
  };
  refuseIf(update_ && goldenPath_.empty(), "--update needs --expect GOLDEN, which names the trace to write");
  refuseIf(goldenPath_.empty() && (request_.comparison.by != trace::By::Step || !request_.comparison.tolerance.exact()),
           "--by, --ulps and --relative need --expect GOLDEN, which names the trace to compare with");
  refuseIf(!records() && request_.selection != trace::Selection{}, "a filter needs --trace FILE or --expect GOLDEN");
}

void Tracing::open(Outputs& outputs) {
  checkOptions();
  if (update_) {
    request_.newGolden = outputs.open(goldenPath_);
  } else if (!goldenPath_.empty()) {
    if (std::error_code unknown; goldenPath_ != "-" && !std::filesystem::exists(goldenPath_, unknown) && !unknown)
      throw Error(Status::Invalid, concat("there is no golden trace '", goldenPath_, "'; add --update to write it"));
    protectInput(goldenPath_);
    request_.golden = goldenPath_;
  }
  request_.file = outputs.open(tracePath_);
  tracer_ = std::make_unique<runtime::Tracer>(request_);
}

void Tracing::showProfile(bool reserved) const {
  for (const trace::Profile& profile : tracer_->profiles()) {
    if (reserved)
      showText(trace::render(profile, wantsColour(stderr)));
    else
      printStyled(trace::render(profile, wantsColour(stdout)));
  }
}

Status Tracing::finish(schedule::Outcome::End end) {
  runtime::TraceResult result = tracer_->finish(end);
  if (result.selectedNothing)
    show({Severity::Warning, {}, concat("the trace has no step: nothing ran in ", describe(tracer_->selection()))});
  if (update_)
    showNote(result.wroteGolden ? concat("wrote the golden trace '", goldenPath_, '\'')
                                : concat("the kernel did not finish, so '", goldenPath_, "' was left as it is"));
  if (!result.verdict)
    return Status::Ok;
  if (result.verdict->difference)
    result.verdict->notes.emplace_back("if the change is intended, add --update to rewrite the golden trace");
  showText(trace::render(*result.verdict, wantsColour(stderr)));
  return result.verdict->difference ? Status::Finding : Status::Ok;
}

} // namespace ptxi::cli

#include "ptxi/coverage.h"

#include "launch/coverage_text.h"
#include "ptxi/terminal/terminal.h"
#include "support/text.h"

namespace ptxi::cli {

void showAsNote(const std::string& exploration) { showNote(std::string(trim(exploration))); }

void ProgramCoverage::add(std::string_view kernel, const schedule::Outcome& outcome) {
  if (outcome.certificate && outcome.certificate->holds())
    ++certified_;
  else if (outcome.certificate && uncertified_++ == 0)
    firstObstacles_ = concat("for ", quote(demangle(kernel)), " that is because of ",
                             launch::describeObstacles(*outcome.certificate));
  if (!outcome.exploration)
    return;
  const schedule::Exploration& exploration = *outcome.exploration;
  if (!exploration.witness && exploration.incomplete.empty()) {
    ++alikeLaunches_;
    alikeExecutions_ += exploration.executions;
  } else if (kernelsShown_.insert(concat(kernel, exploration.witness ? "!" : "?")).second) {
    showAsNote(concat("in a launch of ", quote(demangle(kernel)), ", ", launch::describe(exploration)));
  }
}

void ProgramCoverage::finish(bool quiet) const {
  if (alikeLaunches_ != 0)
    showNote(concat("for ", alikeLaunches_, alikeLaunches_ == 1 ? " launch" : " launches",
                    ", the results are the same in ", counted(alikeExecutions_, "explored execution")));
  if (quiet || certified_ + uncertified_ == 0)
    return;
  if (uncertified_ == 0)
    showNote("this run decides every schedule of each launch, for these inputs");
  else if (certified_ + uncertified_ == 1)
    showNote(concat("this run does not decide every schedule of its launch; ", firstObstacles_));
  else
    showNote(concat("this run does not decide every schedule of ", uncertified_, " of its ", certified_ + uncertified_,
                    " launches; ", firstObstacles_));
}

} // namespace ptxi::cli

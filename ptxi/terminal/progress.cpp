#include "ptxi/terminal/progress.h"

#include "ptxi/terminal/terminal.h"
#include "support/text.h"

namespace ptxi::cli {

ProgressWatch::ProgressWatch() {
  catchStopSignals();
  struct sigaction action {};
  action.sa_handler = requestStop;
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  sigaction(SIGINT, &action, &previous_);
}

ProgressWatch::~ProgressWatch() {
  sigaction(SIGINT, &previous_, nullptr);
  eraseStatusLine();
}

void ProgressWatch::watch(schedule::RunOptions& options, std::string label) {
  options.interrupt = &stopRequested();
  if (isTerminal(stderr))
    options.progress = [this, label = std::move(label)](const schedule::Progress& progress) {
      update(label, progress);
    };
}

bool ProgressWatch::interrupted() { return stopRequested(); }

void ProgressWatch::update(const std::string& label, const schedule::Progress& progress) {
  const Clock::time_point now = Clock::now();
  if (now < nextUpdate_)
    return;
  nextUpdate_ = now + std::chrono::milliseconds(200);
  if (progress.schedulesDone)
    return showStatusLine(concat(
        "exploring: ", *progress.schedulesDone, progress.schedules != 0 ? concat(" of ", progress.schedules) : "",
        " executions done, ", (now - start_) / std::chrono::seconds(1), " s; Ctrl-C gives the outcomes so far"));
  showStatusLine(concat(printable(label), label.empty() ? "" : ": ", progress.blocksDone, " of ",
                        counted(progress.blocks, "block"), " done, ", progress.warpInstructions / 1'000'000,
                        " M warp instructions, ", (now - start_) / std::chrono::seconds(1), " s; Ctrl-C stops"));
}

} // namespace ptxi::cli

#include "ptxi/terminal/progress.h"

#include "ptxi/terminal/terminal.h"
#include "support/text.h"

namespace ptxi::cli {
namespace {

std::atomic<bool> interruptRequested;
static_assert(std::atomic<bool>::is_always_lock_free, "a signal handler sets it");

} // namespace

ProgressWatch::ProgressWatch() {
  interruptRequested = false;
  struct sigaction action {};
  action.sa_handler = [](int) { interruptRequested = true; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  sigaction(SIGINT, &action, &previous_);
}

ProgressWatch::~ProgressWatch() {
  sigaction(SIGINT, &previous_, nullptr);
  eraseStatusLine();
}

void ProgressWatch::watch(schedule::RunOptions& options, std::string label) {
  options.interrupt = &interruptRequested;
  if (isTerminal(stderr))
    options.progress = [this, label = std::move(label)](const schedule::Progress& progress) {
      update(label, progress);
    };
}

bool ProgressWatch::interrupted() { return interruptRequested; }

void ProgressWatch::update(const std::string& label, const schedule::Progress& progress) {
  const Clock::time_point now = Clock::now();
  if (now < nextUpdate_)
    return;
  nextUpdate_ = now + std::chrono::milliseconds(200);
  showStatusLine(concat(printable(label), label.empty() ? "" : ": ", progress.blocksDone, " of ",
                        counted(progress.blocks, "block"), " done, ", progress.warpInstructions / 1'000'000,
                        " M warp instructions, ", (now - start_) / std::chrono::seconds(1), " s; Ctrl-C stops"));
}

void endByInterrupt() {
  finishPrinting();
  std::signal(SIGINT, SIG_DFL);
  std::raise(SIGINT);
  std::_Exit(128 + SIGINT);
}

} // namespace ptxi::cli

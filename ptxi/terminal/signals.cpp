#include "ptxi/terminal/signals.h"

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fcntl.h>
#include <initializer_list>
#include <semaphore.h>
#include <unistd.h>

namespace ptxi::cli {
namespace {

constexpr unsigned kSecondsToStop = 10;

std::atomic<bool> stopFlag;
std::atomic<int> stopSignal;
static_assert(std::atomic<bool>::is_always_lock_free && std::atomic<int>::is_always_lock_free, "a handler sets them");
sem_t stopSemaphore;
pid_t stoppableProcess = 0;

void restoreAndRaise(int signal) {
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

} // namespace

void catchStopSignals() {
  [[maybe_unused]] static const bool kDone = [] {
    stoppableProcess = getpid();
    sem_init(&stopSemaphore, 0, 0);
    for (const int signal : {SIGTERM, SIGHUP, SIGPIPE}) {
      struct sigaction action {};
      if (sigaction(signal, nullptr, &action) != 0 || action.sa_handler != SIG_DFL)
        continue;
      // The handler stays, since timeout(1) sends its signal twice: to the process, and to its group.
      action.sa_handler = requestStop;
      action.sa_flags = SA_RESTART;
      sigaction(signal, &action, nullptr);
    }
    return true;
  }();
}

void requestStop(int signal) {
  if (getpid() != stoppableProcess) // A forked child has nothing to save.
    return restoreAndRaise(signal);
  if (int none = 0; !stopSignal.compare_exchange_strong(none, signal))
    return;
  stopFlag = true;
  sem_post(&stopSemaphore);
  if (signal == SIGTERM || signal == SIGHUP) // A kernel on a GPU, or a write to a full pipe, may never return.
    alarm(kSecondsToStop);
}

const std::atomic<bool>& stopRequested() { return stopFlag; }

void awaitStopRequest() {
  while (sem_wait(&stopSemaphore) != 0) {
  }
}

void endByInterrupt() {
  constexpr int kSignalledExit = 128;
  const int signal = stopSignal != 0 ? stopSignal.load() : SIGINT;
  std::fflush(stdout);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  restoreAndRaise(signal);
  std::_Exit(kSignalledExit + signal); // The first process of a container is deaf to it.
}

void reserveStandardStreams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    if (fcntl(stream, F_GETFD) < 0)
      open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

} // namespace ptxi::cli

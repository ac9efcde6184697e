#include "runtime/streams/threads.h"

#include <atomic>
#include <csignal>
#include <filesystem>

namespace ptxi::runtime {
namespace {

std::atomic<std::ptrdiff_t> serviceThreads = 0;

} // namespace

std::thread startServiceThread(std::function<void()> body) {
  sigset_t blocked;
  sigset_t before;
  sigfillset(&blocked);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT})
    sigdelset(&blocked, fault);
  pthread_sigmask(SIG_SETMASK, &blocked, &before);
  ++serviceThreads;
  std::thread thread([body = std::move(body)] {
    body();
    --serviceThreads;
  });
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return thread;
}

bool programHasOtherThreads() {
  std::error_code unknown;
  const std::ptrdiff_t threads = std::distance(std::filesystem::directory_iterator("/proc/self/task", unknown), {});
  return unknown || threads > serviceThreads + 1;
}

} // namespace ptxi::runtime

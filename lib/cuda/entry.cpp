#include "cuda/entry.h"

#include "support/text.h"

#include <pthread.h>

namespace ptxi::cuda {
namespace {

// Never destroyed, since programs call CUDA from their own destructors.
Device* theDevice = nullptr;
std::atomic<bool> driverInitialised = false;
/// As with NVIDIA's driver, a child of a process that has used CUDA cannot use it.
bool lostAtFork = false;

std::recursive_mutex& entryMutex() {
  static std::recursive_mutex* mutex = [] {
    pthread_atfork(nullptr, nullptr, [] {
      mutex = new std::recursive_mutex; // The thread that held the old one does not exist in the child.
      lostAtFork = theDevice != nullptr;
    });
    return new std::recursive_mutex;
  }();
  return *mutex;
}

void explain(const Failure& failure, std::string_view entry) {
  const CodeText& text = *textOf(failure.code);
  const bool isChevrons = entry == "__cudaLaunchKernel";
  host().warn({.severity = Severity::Warning,
               .message = concat(isChevrons ? "a launch" : entry, " fails with ",
                                 isInRuntime(entry) || text.driverName == nullptr ? text.runtimeName : text.driverName,
                                 ": ", failure.reason),
               .setting = failure.setting});
}

/// The runtime falls back on the primary context, and starts it.
void requireContext(Device& device, std::string_view entry) {
  if (isInRuntime(entry) && currentContext() <= kPrimaryContext) {
    currentContext() = kPrimaryContext;
    device.contexts().activatePrimaryForRuntime();
  }
  require(currentContext() != 0, Code::InvalidContext);
  require(device.contexts().exists(currentContext()), Code::ContextIsDestroyed);
}

Code attemptWork(Work work, const char* entry) {
  const auto lock = lockEntryPoints();
  try {
    if (theDevice == nullptr)
      theDevice = new Device(host(), entryMutex());
    work(*theDevice);
    return Code::Success;
  } catch (const Failure& failure) {
    if (!failure.reason.empty())
      explain(failure, entry);
    return failure.code;
  } catch (const Error& error) {
    host().fail(error);
    return error.status() == Status::Invalid ? Code::InvalidPtx : Code::NotSupported;
  } catch (const std::bad_alloc&) {
    host().fail(Error(Status::Unsupported, "the host is out of memory"));
    return Code::OutOfMemory;
  }
}

} // namespace

std::unique_lock<std::recursive_mutex> lockEntryPoints() { return std::unique_lock(entryMutex()); }

Code query(Work work, const char* entry) {
  if (isInRuntime(entry))
    initialiseDriver();
  const Code code = driverInitialised && !lostAtFork ? attemptWork(work, entry) : Code::NotInitialised;
  if (isInRuntime(entry) && code != Code::Success && code != Code::NotReady)
    lastError() = code;
  return code;
}

Code call(Work work, AfterFault afterFault, const char* entry) {
  return query(
      [&](Device& device) {
        if (runtime::Queue::isInHostCall())
          throw Failure{Code::NotPermitted, "a host function or a callback must not call CUDA"};
        requireContext(device, entry);
        if (afterFault == AfterFault::Fails)
          device.requireHealthy();
        work(device);
      },
      entry);
}

Code askDevice(int number, Work work, const char* entry) {
  return query(
      [&](Device& device) {
        require(number == 0, Code::InvalidDevice);
        work(device);
      },
      entry);
}

void initialiseDriver() { driverInitialised = true; }

Code& lastError() {
  thread_local Code code = Code::Success;
  return code;
}

void finishDevice(bool wasStopped) {
  if (theDevice != nullptr)
    theDevice->finish(wasStopped);
}

} // namespace ptxi::cuda

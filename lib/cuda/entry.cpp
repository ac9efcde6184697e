#include "cuda/entry.h"

#include "support/text.h"

namespace ptxi::cuda {
namespace {

// Never destroyed, since programs call CUDA from their own destructors.
Device* theDevice = nullptr;
std::atomic<bool> driverInitialised = false;

void explain(const Failure& failure, std::string_view entry) {
  const CodeText& text = *textOf(failure.code);
  const bool isChevrons = entry == "__cudaLaunchKernel";
  host().warn({Severity::Warning,
               {},
               concat(isChevrons ? "a launch" : entry, " fails with ",
                      isInRuntime(entry) || text.driverName == nullptr ? text.runtimeName : text.driverName, ": ",
                      failure.reason)});
}

Code attemptWork(Work work, AfterFault afterFault, const char* entry) {
  const auto lock = lockEntryPoints();
  try {
    if (theDevice == nullptr)
      theDevice = new Device(host());
    if (afterFault == AfterFault::Fails)
      theDevice->requireHealthy();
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

Code attemptInRuntime(Work work, AfterFault afterFault, const char* entry) {
  initialiseDriver();
  if (currentContext() == 0)
    currentContext() = kPrimaryContext;
  const Code code = attemptWork(work, afterFault, entry);
  if (code != Code::Success)
    lastError() = code;
  return code;
}

} // namespace

std::unique_lock<std::recursive_mutex> lockEntryPoints() {
  static std::recursive_mutex& mutex = *new std::recursive_mutex;
  return std::unique_lock(mutex);
}

Code call(Work work, AfterFault afterFault, const char* entry) {
  if (isInRuntime(entry))
    return attemptInRuntime(work, afterFault, entry);
  if (!driverInitialised)
    return Code::NotInitialised;
  return currentContext() == 0 ? Code::InvalidContext : attemptWork(work, afterFault, entry);
}

Code query(Work work, const char* entry) {
  if (isInRuntime(entry))
    return attemptInRuntime(work, AfterFault::Works, entry);
  return driverInitialised ? attemptWork(work, AfterFault::Works, entry) : Code::NotInitialised;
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

Handle& currentContext() {
  thread_local Handle context = 0;
  return context;
}

Code& lastError() {
  thread_local Code code = Code::Success;
  return code;
}

void flushDevice() {
  const auto lock = lockEntryPoints();
  if (theDevice != nullptr)
    theDevice->flushPrinted();
}

} // namespace ptxi::cuda

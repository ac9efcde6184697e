#pragma once

// ptxi's threads inside somebody else's process.

#include <functional>
#include <thread>

namespace ptxi::runtime {

/// Starts a thread that leaves the process's signals to the program's own threads.
std::thread startServiceThread(std::function<void()> body);

/// Whether the process has a thread that is neither the caller nor a service thread.
bool programHasOtherThreads();

} // namespace ptxi::runtime

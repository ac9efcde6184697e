#pragma once

// Ctrl-C, a time-out, a closed terminal and a closed pipe all ask ptxi to stop. It then ends the launch, shows what it
// has found and writes its files, and only after that dies of the signal.

#include <atomic>

namespace ptxi::cli {

/// From now on SIGTERM, SIGHUP and SIGPIPE are requests to stop. One that is ignored or has a handler is left alone.
void catchStopSignals();

/// A signal handler. A process that has not ended ten seconds after a request from outside is killed.
void requestStop(int signal);

const std::atomic<bool>& stopRequested();

/// Blocks until there is a request. Only one thread may call it.
void awaitStopRequest();

/// Ends the process as the signal would have, so that a shell's loop around it stops too.
[[noreturn]] void endByInterrupt();

/// Keeps the numbers of closed standard streams from going to the next files that are opened. Using such a stream
/// still fails.
void reserveStandardStreams();

} // namespace ptxi::cli

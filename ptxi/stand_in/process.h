#pragma once

// The program's process, as the stand-ins see it from inside.

#include "support/diagnostic.h"

namespace ptxi::cli {

/// A variable that `ptxi exec` has set, though the program may have cleared its environment since. Empty if it has
/// none.
std::string inheritedVariable(std::string_view name);

/// Lets `ptxi exec` know that the program has come to this status.
void tellExec(Status status);
/// Lets it know that the program has asked for something that ptxi lacks.
void tellExecOfRefusal();
/// If a failure could not be told, as under another user, this process's own exit code must carry it.
void exitIfUnheard();

/// Shows what is left to show and writes the report and the trace, once. It is defined in host.cpp.
void finishProgram();

/// Whether the program, or a library that it has loaded, asks for the shared library of that name.
bool isLinkedWith(std::string_view library);

/// From now on, a crash at an address of the device says so. A program's own handler is left alone.
void explainHostUseOfDevicePointers();

/// From now on, a signal that would kill the program first has `finish` called, on a thread of its own.
void finishBeforeStopping(void (*finish)());

} // namespace ptxi::cli

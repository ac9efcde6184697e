#pragma once

// The program's process, as the stand-ins see it from inside.

#include <string_view>

namespace ptxi::cli {

/// Whether the program, or a library that it has loaded, asks for the shared library of that name.
bool isLinkedWith(std::string_view library);

/// From now on, a crash at an address of the device says so. A program's own handler is left alone.
void explainHostUseOfDevicePointers();

/// From now on, a signal that would kill the program first has `finish` called, on a thread of its own.
void finishBeforeStopping(void (*finish)());

} // namespace ptxi::cli

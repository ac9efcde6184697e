#pragma once

// The program's process, as the stand-ins see it from inside.

#include <string_view>

namespace ptxi::cli {

/// Whether the program, or a library that it has loaded, asks for the shared library of that name.
bool isLinkedWith(std::string_view library);

/// From now on, a crash at an address of the device says so. A program's own handler is left alone.
void explainHostUseOfDevicePointers();

} // namespace ptxi::cli

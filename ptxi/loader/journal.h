#pragma once

#include "ptxi/loader/protocol.h"

namespace ptxi::loader {

/// Reads the environment, which the program may later change. The functions below call it if nobody has yet.
void rememberEnvironment();

/// The value of kSettingsVariable as the process began.
std::string_view inheritedSettings();

/// Keeps errno, and is safe in the child of a vfork.
void record(Record::Event event, int process, std::string_view program = {});

} // namespace ptxi::loader

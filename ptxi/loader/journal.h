#pragma once

#include "ptxi/loader/protocol.h"

namespace ptxi::loader {

/// The value of kSettingsVariable as the process began.
std::string_view inheritedSettings();

/// Keeps errno, and is safe in the child of a vfork.
void record(Record::Event event, int process, std::string_view program = {});

} // namespace ptxi::loader

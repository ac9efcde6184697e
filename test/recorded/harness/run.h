#pragma once

#include "gpu/device.h"
#include "schedule/launch.h"
#include "test/recorded/harness/recording.h"

namespace ptxi::recording {

/// The case's outputs, computed under all checks. Throws Error if the code is invalid or gives an error finding.
std::vector<Column> interpret(const Case& test, const schedule::RunOptions& options = {});

/// The same on a GPU. The driver gets the text itself, so that a fault of our assembler cannot reach both sides.
std::vector<Column> runOn(gpu::Card& device, const Case& test, bool optimise = true);

/// Says how the interpreter departs from what was recorded, or nothing.
std::string verify(const Case& test);

} // namespace ptxi::recording

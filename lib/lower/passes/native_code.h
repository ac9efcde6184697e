#pragma once

#include "machine/code.h"

namespace ptxi::lower {

/// Gives each run of arithmetic in a basic block one generated handler, where the host has an assembler. The values
/// within a run stay in the host's registers, and only those that something else reads go to their rows. `instrumented`
/// is as for Semantics::refine.
void generateNativeCode(machine::Kernel& kernel, bool instrumented);

} // namespace ptxi::lower

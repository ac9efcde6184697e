#pragma once

#include "machine/code.h"

namespace ptxi::lower {

/// The last step of lowering: numbers the memory instructions, refines handlers and finds the basic blocks.
void tuneOps(machine::Kernel& kernel, machine::Scrutiny scrutiny);

} // namespace ptxi::lower

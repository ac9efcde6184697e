#pragma once

#include "machine/code.h"

// A streak is a sequence of ops that the run loop can issue with nothing in between: none has a guard or branches, and
// none can meet an undefined register while its frame is untainted.
namespace ptxi::exec {

/// The last step of lowering: numbers the memory instructions, refines handlers and finds the streaks and the
/// pairs in them.
void tuneOps(machine::Kernel& kernel, machine::Scrutiny scrutiny);

} // namespace ptxi::exec

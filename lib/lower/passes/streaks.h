#pragma once

#include "machine/code.h"

// A streak is a sequence of ops that the run loop can issue with nothing in between: none has a guard or branches, and
// none can meet an undefined register while its frame is untainted.
namespace ptxi::lower {

/// For a routine whose handlers are final. Also pairs up ops within the streaks. `watched` is as for Semantics::refine.
void findStreaks(machine::Routine& routine, bool watched);

} // namespace ptxi::lower

#pragma once

#include "machine/code.h"

// A basic block is a sequence of ops that the run loop can issue with nothing in between: none has a guard or branches,
// and none can meet an undefined register while its frame is untainted.
namespace ptxi::lower {

/// For a routine whose handlers are final. Also pairs up ops within the basic blocks. `watched` is as for
/// Semantics::refine.
void findBasicBlocks(machine::Routine& routine, bool watched);

} // namespace ptxi::lower

#pragma once

#include "machine/code.h"

// The run loop issues the ops of a basic block with nothing in between. So here a basic block has no guard and no
// branch, and none of its ops can meet an undefined register while its frame is untainted. Lanes may enter it at any
// op.
namespace ptxi::lower {

/// For a routine whose handlers are final. `instrumented` is as for Semantics::refine.
void linkBasicBlocks(machine::Routine& routine, bool instrumented);

/// Gives one handler to two neighbours in a basic block, wherever isa/alu/superinstructions.h has one for them.
void fuseSuperinstructions(machine::Routine& routine);

} // namespace ptxi::lower

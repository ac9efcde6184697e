#pragma once

#include "machine/code.h"

namespace ptxi::lower {

/// Compilers give every value a register of its own, so a block's frames overflow the host's cache. This lets values
/// whose live range has no branch target in it share their storage. Each keeps its own definedness. Afterwards
/// Routine::registers says where a value lies only for parameters and results.
void packShortLivedRows(machine::Routine& routine);

} // namespace ptxi::lower

#pragma once

#include "machine/code.h"

namespace ptxi::analysis {

/// Whether the kernel could learn from `op` how far an mbarrier's phase has got. It cannot if `op` is a wait that is
/// simply retried until it succeeds, or an arrival whose token goes only to waits.
bool showsMbarrierState(const machine::Routine& routine, const machine::Op& op);

} // namespace ptxi::analysis

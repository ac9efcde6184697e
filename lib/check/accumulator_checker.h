#pragma once

#include "machine/observer.h"

namespace ptxi::check {

/// Reports, as a data race, a register that is used or overwritten between its wgmma.mma_async and the wgmma.wait_group
/// that covers it, and a missing wgmma.fence. Null for a module without wgmma, since it has to watch every step.
std::unique_ptr<machine::Observer> makeAccumulatorChecker(const ir::Module& module);

} // namespace ptxi::check

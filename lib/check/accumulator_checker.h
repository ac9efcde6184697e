#pragma once

#include "machine/observer.h"

namespace ptxi::check {

/// Reports, as a data race, a register that is used or overwritten between its wgmma.mma_async and the wgmma.wait_group
/// that covers it, and a missing wgmma.fence. It watches every step, which slows a run down.
std::unique_ptr<machine::Observer> makeAccumulatorChecker();

} // namespace ptxi::check

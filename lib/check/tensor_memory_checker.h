#pragma once

#include "machine/observer.h"

namespace ptxi::check {

/// Finds races in tensor memory, and columns that a block never frees.
std::unique_ptr<machine::Observer> makeTensorMemoryChecker();

} // namespace ptxi::check

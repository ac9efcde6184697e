#pragma once

#include "machine/observer.h"

#include <memory>

namespace ptxi::check {

/// Finds accesses to another block's shared memory that the block's exit does not wait for, even if this run had them
/// in time. For one launch in clusters.
std::unique_ptr<machine::Observer> makeLifetimeChecker();

} // namespace ptxi::check

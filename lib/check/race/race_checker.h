#pragma once

#include "machine/observer.h"

namespace ptxi::check {

/// Reports the data races of one launch, by happens-before under the PTX memory model. See docs/reference/races.md.
std::unique_ptr<machine::Observer> makeRaceChecker();

} // namespace ptxi::check

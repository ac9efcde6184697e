#pragma once

#include "machine/observer.h"

#include <memory>

namespace ptxi::check {

/// Holds each setmaxnreg against the registers that its block has. The interpreter lets every request through, so this
/// finds the ones at which a GPU would wait for ever.
std::unique_ptr<machine::Observer> makeRegisterChecker();

} // namespace ptxi::check

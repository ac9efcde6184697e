#pragma once

#include "isa/control/device_runtime.h"

namespace ptxi::isa {

/// A function with which kernels launch kernels, under any of its names; null if there is none.
const RuntimeFunction* launchFunctionNamed(std::string_view name);

} // namespace ptxi::isa

#pragma once

#include "schedule/launch.h"

namespace ptxi::schedule {

/// Throws Error, as a driver would refuse it, if the launch does not suit the kernel or the architecture.
void validateLaunch(const ir::Module& module, const arch::Arch& arch, const Launch& launch);

} // namespace ptxi::schedule

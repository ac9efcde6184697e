#pragma once

#include "machine/code.h"

namespace ptxi::analysis {

/// Works out how a schedule could show in a kernel whose routines are analysed. It fills in each op's exposure and its
/// late join, and the kernel's `ordersBlocks`, `drawsTickets` and `sensitiveOps`.
void analyseExposure(machine::Kernel& kernel);

} // namespace ptxi::analysis

#pragma once

#include "schedule/launch.h"

#include <llvm/ADT/STLFunctionalExtras.h>

namespace ptxi::runtime {

/// What a grid has left behind.
struct EndedGrid {
  schedule::Outcome outcome;
  std::vector<machine::DeviceCommand> issued;
};

/// Does the work that a grid has issued, and all that this work issues in turn, with `run` for each launch. A grid's
/// work comes in the order of its issue, but its tail stream last. The outcome is that of them all, as of one launch.
schedule::Outcome runChildGrids(EndedGrid parent, machine::GlobalMemory& memory,
                                llvm::function_ref<EndedGrid(const schedule::Launch&)> run);

} // namespace ptxi::runtime

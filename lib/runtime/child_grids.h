#pragma once

#include "runtime/order/family_checker.h"

#include <llvm/ADT/STLFunctionalExtras.h>

namespace ptxi::runtime {

/// What a grid has left behind.
struct EndedGrid {
  schedule::Outcome outcome;
  std::vector<machine::DeviceCommand> issued;
  /// Empty unless races are checked.
  std::vector<Stretch> stretches;
};

/// Does the work that a grid of `kernel` has issued, and all that this work issues in turn, with `run` for each launch.
/// A grid's work comes in the order of its issue, but its tail stream last. The outcome is that of them all, as of one
/// launch.
schedule::Outcome runChildGrids(lower::Program& program, std::uint32_t kernel, EndedGrid parent,
                                machine::GlobalMemory& memory,
                                llvm::function_ref<EndedGrid(const schedule::Launch&)> run);

} // namespace ptxi::runtime

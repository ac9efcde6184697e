#pragma once

#include "machine/grid.h"

// How a witness names warps, places and choices.
namespace ptxi::schedule {

/// "block 1", "warp 2" or "warp 2 of block 1": as little as tells it from the others.
std::string nameOf(const machine::Warp& warp);

/// "line 20" of the PTX, or "k.cu:7" if it has line information.
std::string lineOf(const machine::Grid& grid, const machine::Op& op);

/// A sentence about an option other than the usual one.
std::string describeChoice(const machine::Choice& choice, std::size_t option);

} // namespace ptxi::schedule

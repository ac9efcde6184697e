#pragma once

#include "findings/finding.h"
#include "machine/warp/warp.h"

namespace ptxi::machine {

/// The line that `.loc` gives for an instruction, and then the calls that inlined it.
std::vector<Location> sourcesOf(const ir::Module& module, const Op& op);

/// The calls that have led the warp to `op`, the innermost first. Recursion from one place counts once.
std::vector<findings::Call> callsTo(const Warp& warp, const Op& op);
/// Tells apart the innermost few of those calls, without making any text.
std::size_t digestOfCallsTo(const Warp& warp, const Op& op);

/// Sets the finding's memory. For a CUDA program's buffer, whose name says little, a note tells which one it is.
void describeMemory(const Grid& grid, const Region& region, findings::Finding& finding);

} // namespace ptxi::machine

#pragma once

#include "repl/snippet/snippet_run.h"

namespace ptxi::repl {

/// `:print`, with whatever follows the command. Throws Error.
void print(std::string_view request, const State& state, const Environment& environment, unsigned warp);

/// Throws the Error for a name that the state lacks.
[[noreturn]] void refuseUnknown(const State& state, std::string_view name);

/// The operands of the last matrix instruction that ran, as whole matrices. `which` is empty, a letter from A to D, or
/// the name of a variable or register among them. Throws Error.
std::string describeMatrices(std::string_view which, const History& history, const TensorCells* tensorMemory,
                             unsigned warp, unsigned width);

} // namespace ptxi::repl

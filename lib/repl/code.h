#pragma once

#include "repl/snippet/snippet_run.h"

namespace ptxi::repl {

/// Runs an input that is no command: a module, lines of PTX, inline assembly, or C with or without it. Returns false if
/// the run did not complete, and then `state` must be dropped, but for its definitions; so it must after an Error.
bool runCode(State& state, const paste::SourcePtr& source, Environment& environment);

/// Compiles the kernels of a .cu file, and loads them as the module. Throws Error.
void loadCudaFile(State& state, const std::string& path, Environment& environment);

/// Keeps the macros, types and functions of a text in C, as far as they can be read, and runs nothing.
void defineAllOf(const paste::SourcePtr& source, State& state);

} // namespace ptxi::repl

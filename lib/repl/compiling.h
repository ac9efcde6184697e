#pragma once

// Hands the C of a paste to clang or nvcc. Both functions throw an Error: Invalid with the compiler's errors at their
// places in the paste, or Unsupported if there is no compiler.

#include "paste/compile/program.h"
#include "repl/snippet/snippet_run.h"

namespace ptxi::repl {

/// The program's entries as asm statements on the state's variables. The state remembers what they declare.
paste::Paste compileProgram(const paste::Program& program, State& state, const Environment& environment);

/// The PTX module of the program's kernels.
paste::SourcePtr compileKernels(const paste::Program& program, const State& state, const Environment& environment);

} // namespace ptxi::repl

#pragma once

// The module that the dialogue has loaded, and places in it.

#include "repl/snippet/snippet_run.h"

namespace ptxi::repl {

/// The first instruction at or after a line of the PTX, at a label, in a function, or for a `FILE:LINE` of `.loc`.
/// Throws Error.
const ir::Instruction& findInstruction(const ir::Module& module, std::string_view place);

/// The loaded module. Throws Error if there is none.
const ir::Module& moduleOf(const State& state);

/// Assembles a module, and gives its variables their memory in `state`. Throws Error.
void loadModule(State& state, paste::SourcePtr source, Environment& environment);

/// Unless the user has chosen an architecture, a module runs under its own.
State underModulesArch(State state);

/// "line 12 (k.cu:4): add.s32 ..."
std::string describePlace(const ir::Module& module, const ir::Instruction& instruction);
/// "k.cu:4"; empty if `.loc` says nothing.
std::string sourcePlaceOf(const ir::Module& module, const ir::DebugLocation& place);

/// The lines around an instruction: of its source file if that can be read and `prefersSource`, or else of the PTX.
std::string listAround(const ir::Module& module, const ir::Instruction& instruction, bool prefersSource);

} // namespace ptxi::repl

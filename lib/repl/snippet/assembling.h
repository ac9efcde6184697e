#pragma once

#include "repl/snippet/snippet_run.h"

namespace ptxi::repl {

/// Fills in a paste's templates and assembles them. What the user has not chosen is chosen so that they assemble, with
/// a note: "n" operands, the architecture, and predicates that another statement would have declared. Throws Error.
Fitted assemblePaste(State& state, paste::Paste& paste, FitOptions& options, Environment& environment);

/// Warns of what nvcc would compile without a word, in statements that will run as a part of compiled C.
void warnOfMistakes(State& state, paste::Paste paste, Environment& environment);

/// The architectures to try for code that the present one cannot run; none if the user has chosen it.
std::vector<const arch::Arch*> otherArchsFor(const State& state);
void switchArch(State& state, const arch::Arch& arch, Environment& environment);

} // namespace ptxi::repl

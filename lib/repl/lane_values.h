#pragma once

#include "repl/state/state.h"

namespace ptxi::repl {

/// The value of a C expression in each thread. It may name `lane`, `tid`, `threadIdx.x`, variables, registers and
/// buffers; a buffer stands for its address, and arithmetic on addresses counts bytes. Throws Error.
Value evaluateInThreads(const State& state, std::string_view expression);

/// What follows the name in `:set`: a type perhaps, then values, an expression, `[...]`, `random(SEED)`, `edges` or
/// `@FILE`. Without a type, `random` and `edges` are of `formerType`. Throws Error.
Value parseLaneValues(const State& state, std::string_view text, std::optional<ir::Type> formerType);

/// A value that has no type yet, as one of `type`. Throws Error.
Value withType(const Value& value, ir::Type type);

/// The buffer that `out` or `out[3]` names, which may be null, and the subscript. Throws Error for one beyond its end.
std::pair<const Buffer*, std::optional<std::uint64_t>> elementNamed(const State& state, std::string_view name);

/// The variables that hold one value in all threads.
paste::Lookup uniformVariables(const State& state);

} // namespace ptxi::repl

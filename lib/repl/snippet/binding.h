#pragma once

#include "repl/console.h"
#include "repl/snippet/fitting.h"
#include "runtime/policy.h"

namespace ptxi::repl {

/// Finds the value that each register of the snippet begins with. An input that has none gets a default, with a note,
/// and an address gets a buffer; those join `state`. Throws Error.
Seeds bindInputs(State& state, const paste::Paste& paste, const Fitted& fitted, Console& console,
                 const runtime::Policy& policy);

} // namespace ptxi::repl

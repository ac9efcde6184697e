#pragma once

#include "repl/console.h"
#include "repl/snippet/fitting.h"
#include "runtime/policy.h"

namespace ptxi::repl {

/// Finds the value that each register of the snippet begins with. An input that has none gets a default, with a note,
/// and an address gets a buffer; those join `state`. Code that is skipped is noted in `paste`. Throws Error.
Seeds bindInputs(State& state, paste::Paste& paste, const Fitted& fitted, Console& console,
                 const runtime::Policy& policy);

} // namespace ptxi::repl

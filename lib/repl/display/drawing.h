#pragma once

#include "repl/state/history.h"

namespace ptxi::repl {

/// `:explain`: how the last instruction that moves lanes or bits about made its result in a thread. If none ran, the
/// operands of the last instruction. Throws Error if the thread ran nothing.
std::string drawLastInstruction(const History& history, unsigned thread, unsigned width);

} // namespace ptxi::repl

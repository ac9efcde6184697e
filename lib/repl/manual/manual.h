#pragma once

#include <string>
#include <vector>

namespace ptxi::repl {

/// `:help shfl` or `:help cp.async.bulk`: what the instruction does, its forms, its operands and an example. Empty if
/// there is no such instruction.
std::string describeInstruction(std::string_view name);

/// PTX that runs by itself and uses the instruction; empty if none can be made.
std::string exampleOf(std::string_view name);

} // namespace ptxi::repl

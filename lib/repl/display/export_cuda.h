#pragma once

#include "repl/snippet/snippet_run.h"

namespace ptxi::repl {

/// A CUDA program that runs the same statements on the same values, prints the results, and compares them with ours.
/// Throws Error for what it cannot repeat.
std::string exportCuda(const SnippetRun& run, const History& history, const arch::Arch& arch);

} // namespace ptxi::repl

#pragma once

#include "findings/finding.h"
#include "repl/state/history.h"
#include "repl/state/state.h"

namespace ptxi::repl {

using Histories = std::span<const std::unique_ptr<History>>;

/// The steps that made a register's value in a thread, last first, as lines of text. `histories.back()` may still run.
std::string explain(Histories histories, Writer writer, const ir::Function* function, unsigned thread, unsigned width);

/// The same for the byte at `offset` in a buffer, which has a writer.
std::string explainMemory(Histories histories, const Buffer& buffer, std::uint64_t offset, unsigned width);

/// If a finding of the run `history` is about a value that an earlier input left undefined, says how that came about.
void traceEarlierOrigin(findings::Finding& finding, const History& history, Histories histories);

/// Makes the record at `index` the writer of the buffers that it stored to.
void markWriters(State& state, const History& history, std::size_t index);

} // namespace ptxi::repl

#pragma once

#include "repl/console.h"
#include "repl/state/state.h"

namespace ptxi::repl {

/// What follows a doubtful value.
inline constexpr std::string_view kDoubtMark = "   (without the skipped code)";

/// A value that an input wrote.
struct Change {
  std::string name;
  Value value;
  std::vector<LaneMask> written; ///< For each warp.
};

/// A line for each change, then for each stretch of memory in which `state` differs from `before`.
void showChanges(std::span<const Change> changes, const Buffers& before, const State& state, unsigned warp,
                 Console& console, std::string_view event = "change");

/// The first `count` threads' values.
std::vector<Held> threadsOf(const Value& value, unsigned count);
/// A warp's 32 lanes; those beyond `count` threads are undefined.
std::vector<Held> lanesOf(const Value& value, unsigned warp, unsigned count);

/// "lanes 0-4" or "threads 32-40": where a predicate holds.
std::string describeThreadsIn(const Value& predicate);

} // namespace ptxi::repl

#pragma once

// Which bytes a recorded load read for a register, and which recorded store had put them there.

#include "repl/state/history.h"

namespace ptxi::repl {

struct LoadedBytes {
  const History::Touch* touch = nullptr;
  /// The lane that gave the address. A matrix's rows are named by other lanes than those that get them.
  unsigned addressLane = 0;
  /// One for the whole register, or one for each half of a transposed matrix's. None if the layout is not known.
  std::vector<std::uint64_t> offsets;
};

/// For the register `index` in a lane; none if the step loaded nothing for it.
std::optional<LoadedBytes> bytesLoadedBy(const History::Step& step, std::uint32_t index, unsigned lane);

struct RecordedStore {
  std::size_t history = 0;
  std::size_t step = 0;
  unsigned thread = 0;
  std::uint64_t within = 0; ///< How far into the thread's bytes the one lies that was asked about.
  bool wasSkipped = false;  ///< It stored to the same region in other lanes, but its guard was false in this one.
};

/// The last store to a byte before a step, also in earlier inputs. If there is none, one that `thread` skipped.
std::optional<RecordedStore> lastStoreTo(std::span<const std::unique_ptr<History>> histories, std::size_t history,
                                         std::size_t step, machine::Address base, std::uint64_t offset,
                                         unsigned thread);

} // namespace ptxi::repl

#pragma once

#include "trace/event.h"
#include "trace/format/json_cursor.h"

namespace ptxi::trace {

/// What the first line of a file claims to be. Whatever it does not say stays empty.
struct Claim {
  std::string format;
  std::optional<std::uint64_t> version;
};

/// Never throws, so that it can be tried on anything.
Claim claimOf(std::string_view line);

/// Reads the line under `cursor` into `event`, keeping its storage if it is of the same kind. Keys may come in any
/// order, and unknown ones are skipped. Throws Malformed.
void parseEvent(JsonCursor& cursor, Event& event);

} // namespace ptxi::trace

#pragma once

// The words that follow a command.

#include "ir/type.h"

#include <string>

namespace ptxi::repl {

/// Takes the first word off `text`. It may hold spaces within brackets, or within quotes around all of it.
std::string_view takeWord(std::string_view& text);
/// Takes `NAME`, `NAME =` or `NAME=` off `text`.
std::string takeAssignedName(std::string_view& text);
/// Takes `NAME` or `NAME[COUNT]` off `text`.
std::pair<std::string, std::uint64_t> takeCountedName(std::string_view& text);
std::string_view unquoted(std::string_view word);
/// Takes a leading `shared` or `global` off `text`.
ir::Space takeSpace(std::string_view& text);

/// The N of `replicas=N`, or 0 if the text does not begin with that. Throws Error.
unsigned takeReplicas(std::string_view& text);

} // namespace ptxi::repl

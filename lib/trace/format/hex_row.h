#pragma once

#include "trace/event.h"

namespace ptxi::trace {

/// Reads a row from the start of `text`, if it is spelled just as the Writer spells one of up to 64 bits a lane. Rows
/// are most of a trace, so this is what makes reading quick. Returns the bytes read, or 0 for any other text.
std::size_t readPlainRow(std::string_view text, Row& row);

} // namespace ptxi::trace

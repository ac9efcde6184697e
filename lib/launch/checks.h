#pragma once

#include "findings/finding.h"

namespace ptxi::launch {

/// `all`, `none`, or kinds of finding between commas. Throws Error.
findings::Checks parseChecks(std::string_view text);

} // namespace ptxi::launch

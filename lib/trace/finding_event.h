#pragma once

#include "findings/finding.h"
#include "trace/event.h"

namespace ptxi::trace {

/// A finding as a trace holds it, with its notes and with its files' names free of folders.
Finding eventOf(const findings::Finding& finding);

} // namespace ptxi::trace

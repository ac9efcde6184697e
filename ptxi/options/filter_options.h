#pragma once

#include "ptxi/options/options.h"
#include "trace/event.h"

namespace ptxi::cli {

/// The options that narrow a trace: `prefix` and then blocks, warps, lines and events. Repeating one adds to its list.
void declareFilterOptions(OptionTable& options, std::string_view prefix, trace::Selection& target);

} // namespace ptxi::cli

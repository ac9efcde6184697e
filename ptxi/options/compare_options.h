#pragma once

#include "ptxi/options/options.h"
#include "trace/diff/compare.h"

namespace ptxi::cli {

/// How to compare, for `diff` and for `run --expect`.
void declareCompareOptions(OptionTable& options, trace::CompareOptions& target);

} // namespace ptxi::cli

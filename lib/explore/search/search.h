#pragma once

#include "explore/tally.h"

namespace ptxi::explore {

/// Runs one execution of the launch for each class of executions that differ only in the order of independent events.
/// Returns why it has not covered all of them; nothing if it has.
std::vector<std::string> searchExecutions(const Subject& subject, Tally& tally);

} // namespace ptxi::explore

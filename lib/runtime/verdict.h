#pragma once

#include "runtime/ledger.h"
#include "runtime/policy.h"

// Every finding passes through here before a front end sees it, so that a kernel gets the same verdict by every route.
// Each function gives the findings their final severities, and takes out those that are suppressed.

namespace ptxi::runtime {

/// For a launch that has ended, which it enters in the ledger. `number` counts the context's launches; 0 leaves the
/// launch unnamed.
void judgeLaunch(schedule::Outcome& outcome, LaunchRecord record, std::uint64_t number, const Policy& policy);

/// For the findings so far of a launch that has paused. They keep their order in the final outcome.
void judgePausedLaunch(schedule::Outcome& outcome, bool checked, std::uint64_t number, const Policy& policy);

/// For mistakes of the host, which it enters in the ledger.
void judge(std::vector<findings::Finding>& findings, const Policy& policy);

} // namespace ptxi::runtime

#pragma once

#include "runtime/policy.h"
#include "schedule/launch.h"

namespace ptxi::runtime {

/// Gives findings their final severities. Every finding passes through here once before a front end sees it, so that a
/// kernel gets the same verdict by every route.
void judge(std::vector<findings::Finding>& findings, const Policy& policy);

} // namespace ptxi::runtime

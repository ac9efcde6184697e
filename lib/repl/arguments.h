#pragma once

#include "launch/plan.h"
#include "repl/device.h"

#include <set>

namespace ptxi::repl {

/// Makes a plan's buffers on the device, sets its symbols, and gives the launch with its arguments. The buffers named
/// in `existing` are on the device already, and are passed as they are. Throws Error.
exec::Launch bindArguments(const launch::Plan& plan, const std::set<std::string>& existing, Device& device,
                           exec::Program& program);

} // namespace ptxi::repl

#pragma once

#include "explore/certificate/phase_order.h"
#include "schedule/launch.h"

namespace ptxi::explore {

/// Judges whether a launch that has ended would end alike under every schedule.
///
/// It would if it had no data race, and if nothing but barriers with a fixed membership ordered its threads: then every
/// load has only one store that it can read. `phases` has watched the launch, if its kernel has barriers whose
/// membership may vary.
schedule::Certificate certify(const machine::Grid& grid, const schedule::Outcome& outcome, const PhaseOrder* phases);

} // namespace ptxi::explore

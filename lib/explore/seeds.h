#pragma once

#include "explore/tally.h"

namespace ptxi::explore {

using SeedRuns = std::vector<schedule::Outcome::SeedRun>;

/// Runs the launch under as many adversarial schedules as its options ask for, on all cores. The tally does not depend
/// on the number of those.
SeedRuns trySeeds(const Subject& subject, Tally& tally);

} // namespace ptxi::explore

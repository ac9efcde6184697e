#pragma once

#include "explore/sandbox.h"

namespace ptxi::explore {

/// Shrinks an odd trial to the fewest choices that keep it odd, and gives `exploration` that witness and its story. A
/// trial that needs more choices than a reader could follow is kept as it is, with no story.
void findWitness(const Subject& subject, const Trial& odd, schedule::Exploration& exploration);

} // namespace ptxi::explore
